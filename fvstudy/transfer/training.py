"""Trains a stance classifier, alone or as the student of a teacher (section 2.2)."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss

from fvstudy.data.records import STANCES, Pair
from fvstudy.learning.classifier import Tokens
from fvstudy.learning.finetuning import finetune, plan_batches
from fvstudy.sampling import balanced_stream
from fvstudy.scoring.labels import score_confusion, tally_labels
from fvstudy.transfer.model import StanceModel


def distillation_loss(student: Tensor, teacher: Tensor, target: Tensor, weight: float) -> Tensor:
    """Logits are [batch, stances]. The teacher is not detached: each pulls on the other."""
    supervised = cross_entropy(student, target) + cross_entropy(teacher, target)
    return weight * supervised + mse_loss(student, teacher)


def dev_score(model: StanceModel, dev: Sequence[Pair]) -> float:
    """Macro-F1 over the four stances, with the pairs' weights."""
    predicted = [prediction.predicted_label for prediction in model.predict(dev, "fnc")]
    tallies = tally_labels([pair.label for pair in dev], predicted, STANCES)
    return score_confusion(np.tensordot([pair.weight for pair in dev], tallies, 1))["macro_f1"]


class _Together(nn.ModuleList):
    """One module, so that one optimizer and one checkpoint serve student and teacher."""

    def forward(self, views: Sequence[Sequence[Tokens]]) -> list[Tensor]:
        return [model(tokens)[0] for model, tokens in zip(self, views, strict=True)]


def train_classifier(
    student: StanceModel,
    pairs: Sequence[Pair],
    dev: Sequence[Pair],
    seed: int,
    teacher: tuple[StanceModel, Sequence[Pair]] | None = None,
    checkpoint_path: Path | None = None,
) -> list[dict[str, float]]:
    """`teacher` comes with its own view of the same pairs. Dev judges only the student."""
    settings = student.settings
    learners = [(student, pairs), *([teacher] if teacher else [])]
    views = [model.classifier.tokenize(model.texts(view)) for model, view in learners]
    # A model with no output for `unrelated` learns to call it `discuss`, the stance before it.
    last = len(student.classifier.labels) - 1
    targets = torch.tensor([min(STANCES.index(pair.label), last) for pair in pairs])

    def loss_of(together: nn.Module, batch: Sequence[int]) -> Tensor:
        logits = together([[view[index] for index in batch] for view in views])
        target = targets[batch].to(logits[0].device)
        if teacher is None:
            return cross_entropy(logits[0], target)
        return distillation_loss(logits[0], logits[1], target, settings.supervised_weight)

    order = balanced_stream([pair.label for pair in pairs], settings.examples, seed)
    lengths = [len(tokens["input_ids"]) for tokens in views[0]]
    return finetune(
        _Together(model.classifier for model, _ in learners),
        plan_batches(order, lengths, settings.batch_size, seed),
        loss_of,
        lambda: dev_score(student, dev),
        settings,
        seed,
        checkpoint_path,
    )
