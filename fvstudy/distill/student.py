"""Teacher-student distillation (section 2.2), and the same classifier trained with no teacher.

The paper's three methods share this code. `lex` trains one classifier on the original text, and
`delex` one on delexicalized text. `ts` trains a student on delexicalized text together with a
teacher on the original, and keeps only the student.
"""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, mse_loss
from transformers import AddedToken

from fvstudy.data.records import STANCES, Pair
from fvstudy.data.sampling import balanced_stream
from fvstudy.distill.masking import ID_TOKENS
from fvstudy.distill.settings import PLAIN
from fvstudy.models.classifier import TextClassifier, are_nli, finetune_classifiers
from fvstudy.models.runtime import Runtime
from fvstudy.models.settings import ScheduleSettings, TrainingSettings
from fvstudy.models.training import Curve, SecondChoice
from fvstudy.scoring.labels import score_confusion, tally_labels

STANCE_CLASSIFIER = "stance classifier"
# The steps of training that a caller can replace.
# A loss of the student's and the teacher's logits [batch, labels], and the gold labels [batch].
StudentLoss = Callable[[Tensor, Tensor, Tensor], Tensor]
# It gets the student, the teacher if there is one, and the number of updates so far.
AfterUpdate = Callable[[TextClassifier, TextClassifier | None, int], None]
# From the pairs' labels, a number of examples and a seed, to the positions to train on.
Sample = Callable[[Sequence[str], int, int], Sequence[int]]
DevScore = Callable[[TextClassifier, Sequence[Pair]], float]  # the higher the better


def distillation_loss(student: Tensor, teacher: Tensor, target: Tensor, weight: float) -> Tensor:
    """Return the paper's loss: both models' cross-entropies plus the consistency loss.

      loss = weight * (CE(student, target) + CE(teacher, target)) + MSE(student, teacher)

    `student` and `teacher` are logits [batch, labels], and `target` is [batch]. The teacher is not
    detached, so the consistency loss pulls each model towards the other.
    """
    supervised = cross_entropy(student, target) + cross_entropy(teacher, target)
    return weight * supervised + mse_loss(student, teacher)


class Teacher(NamedTuple):
    """A teacher model, its view of the training pairs, and the loss that ties it to the student."""

    model: TextClassifier
    pairs: Sequence[Pair]  # the student's pairs, in the same order, as the teacher reads them
    loss: StudentLoss


def start_classifier(
    settings: TrainingSettings,
    text: str,
    runtime: Runtime,
    seed: int,
    labels: Sequence[str] = STANCES,
) -> TextClassifier:
    """Load a pretrained encoder with a new head for `labels`.

    `text` is `plain`, or the masking scheme that the model will read, which needs the id tokens.
    With NLI's labels, the evidence is read first and an NLI model keeps its trained head.
    """
    is_nli = are_nli(labels)
    classifier = TextClassifier.start(settings, labels, runtime, seed, is_nli, not is_nli)
    if text != PLAIN:
        add_id_tokens(classifier)
    return classifier


@torch.no_grad()
def add_id_tokens(classifier: TextClassifier) -> list[int]:
    """Add C1 to C20 and E1 to E20 to the vocabulary (section 2.3), and return their token ids.

    Each new embedding starts as the mean of the word pieces that spelt the token before. With the
    usual initialisation, all the ids would look alike.
    """
    model, tokenizer = classifier.model, classifier.tokenizer
    pieces = tokenizer(ID_TOKENS, add_special_tokens=False)["input_ids"]
    starts = torch.stack([model.get_input_embeddings().weight[ids].mean(0) for ids in pieces])
    tokenizer.add_tokens([AddedToken(token, single_word=True, lstrip=True) for token in ID_TOKENS])
    embeddings = model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    ids = [token for (token,) in tokenizer(ID_TOKENS, add_special_tokens=False)["input_ids"]]
    embeddings.weight[ids] = starts
    return ids


def stance_probabilities(model: TextClassifier, pairs: Sequence[Pair]) -> np.ndarray:
    """Return a classifier's probabilities, [pairs, stances].

    A model trained on related pairs only has no output for `unrelated`, which then gets zero.
    """
    found = model.probabilities([pair.texts for pair in pairs])
    return np.pad(found, [(0, 0), (0, len(STANCES) - found.shape[1])])


def most_probable(probabilities: np.ndarray) -> list[int]:
    """Return each row's most probable column. A tie goes to the last, as in `labels.likeliest`."""
    return (probabilities.shape[1] - 1 - probabilities[:, ::-1].argmax(1)).tolist()


def dev_macro_f1(model: TextClassifier, dev: Sequence[Pair]) -> float:
    """Return a classifier's macro-F1 on the dev pairs, using their weights."""
    gold = [pair.label for pair in dev]
    labels = list(dict.fromkeys([*model.labels, *gold]))
    columns = most_probable(model.probabilities([pair.texts for pair in dev]))
    tallies = tally_labels(gold, [labels[column] for column in columns], labels)
    return score_confusion(np.tensordot([pair.weight for pair in dev], tallies, 1))["macro_f1"]


def train_classifier(
    student: TextClassifier,
    pairs: Sequence[Pair],
    dev: Sequence[Pair],
    settings: ScheduleSettings,
    seed: int,
    teacher: Teacher | None = None,
    checkpoint_path: Path | None = None,
    sample: Sample = balanced_stream,
    dev_score: DevScore = dev_macro_f1,
    after_update: AfterUpdate | None = None,
    second: SecondChoice | None = None,
) -> Curve:
    """Fine-tune a classifier, with or without a teacher, and return the learning curve.

    With no teacher the loss is cross-entropy. By default the labels are sampled equally often, and
    the best checkpoint is chosen by the student's macro-F1 on `dev`.
    """
    learners = [(student, pairs)]
    if teacher:
        learners.append((teacher.model, teacher.pairs))
    # A model with no output for `unrelated` learns to call it `discuss`, the stance before it.
    column = {label: at for at, label in enumerate(student.labels)}
    targets = [column.get(pair.label, len(column) - 1) for pair in pairs]
    return finetune_classifiers(
        [(model, [pair.texts for pair in view]) for model, view in learners],
        torch.tensor(targets),
        lambda: dev_score(student, dev),
        settings,
        seed,
        checkpoint_path,
        loss=teacher.loss if teacher else cross_entropy,
        order=sample([pair.label for pair in pairs], settings.examples, seed),
        after_update=after_update and partial(after_update, student, teacher and teacher.model),
        second=second,
    )
