"""The selector: a small ranker that scores each sentence as the next piece of evidence."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from fvstudy.data.fever import titled
from fvstudy.data.records import Sentence
from fvstudy.errors import StudyError
from fvstudy.learning.classifier import TextClassifier
from fvstudy.learning.finetuning import finetune
from fvstudy.precise.settings import SelectorSettings
from fvstudy.precise.steps import Fit, Step
from fvstudy.runtime import Runtime
from fvstudy.sampling import cycle, early_choice

KIND = "selector"
PAIRS_PADDED_TOGETHER = 16


class Selector(NamedTuple):
    classifier: TextClassifier

    @classmethod
    def start(cls, settings: SelectorSettings, runtime: Runtime) -> "Selector":
        """A ranker keeps its one output."""
        return cls(TextClassifier.start(settings, ["relevance"], runtime, settings.seed))

    @classmethod
    def load(cls, folder: Path, runtime: Runtime) -> "Selector":
        return cls(TextClassifier.load(folder, KIND, runtime).for_inference())

    def save(self, folder: Path, settings: SelectorSettings) -> None:
        self.classifier.save(folder, KIND, settings)

    def scores(self, steps: Sequence[Step]) -> list[Tensor]:
        """For each step, [offered]."""
        texts = [text for step in steps for text in _texts(step)]
        logits = self.classifier.logits(texts, "select")[:, 0]
        return list(logits.split([len(step.offered) for step in steps])) if steps else []

    def best(self, steps: Sequence[Step]) -> list[Sentence]:
        scores = self.scores(steps)
        return [step.offered[int(own.argmax())] for step, own in zip(steps, scores, strict=True)]

    def accuracy(self, steps: Sequence[Step]) -> float:
        picks = zip(steps, self.best(steps), strict=True)
        return float(np.mean([pick in step.right() for step, pick in picks]))


def _texts(step: Step) -> list[tuple[str, str]]:
    """The sentences held join the query, so the next is read in their light."""
    query = f"{step.claim.text} {titled(step.held)}".strip()
    return [(query, titled([sentence])) for sentence in step.offered]


def draw_lists(steps: Sequence[Step], count: int, settings: SelectorSettings) -> list[Step]:
    """`count` shuffled steps, each cut to one right sentence and, after it, wrong ones."""
    rng = np.random.default_rng(settings.seed)
    usable = [step for step in steps if step.having(Fit.OFF)]
    if not usable:
        raise StudyError("no claim offers the selector both a gold sentence and another")
    single = [step for step in usable if not step.claim.needs_several]
    multi = [step for step in usable if step.claim.needs_several]
    drawn = cycle(multi, round(count * settings.multi_share), rng)
    drawn += cycle(single or multi, count - len(drawn), rng)
    return [
        step._replace(
            offered=early_choice(step.right(), 1, rng)
            + early_choice(step.having(Fit.OFF), settings.list_size - 1, rng)
        )
        for step in cycle(drawn, count, rng)
    ]


def train_selector(
    selector: Selector,
    lists: Sequence[Step],
    dev: Sequence[Step],
    settings: SelectorSettings,
    checkpoint_path: Path | None = None,
) -> list[dict[str, float]]:
    """A softmax over each list, whose first sentence is the right one."""
    tokens = selector.classifier.tokenize([text for step in lists for text in _texts(step)])

    def loss_of(model: nn.Module, batch: Sequence[int]) -> Tensor:
        # A list's sentences differ in length, so they are regrouped to spare the padding.
        order = torch.tensor([len(tokens[index]["input_ids"]) for index in batch]).argsort(
            stable=True
        )
        parts = order.split(PAIRS_PADDED_TOGETHER)
        scores = torch.cat([model([tokens[batch[row]] for row in part])[0] for part in parts])
        return -scores[order.argsort()].view(-1, settings.list_size).log_softmax(1)[:, 0].mean()

    size = max(1, settings.batch_size // settings.list_size) * settings.list_size
    batches = [range(len(tokens))[start : start + size] for start in range(0, len(tokens), size)]
    return finetune(
        selector.classifier, batches, loss_of, lambda: selector.accuracy(dev), settings,
        settings.seed, checkpoint_path, together=settings.list_size,
    )  # fmt: skip
