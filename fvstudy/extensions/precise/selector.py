"""The sentence selector of our evidence agent, `precise`, and its training.

Evidence is built one sentence at a time. This module also says which sentences may come next, and
how a set of sentences compares with the gold evidence.
"""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from fvstudy.data.records import Case, Claim, Sentence, titled
from fvstudy.data.sampling import cycle, early_choice
from fvstudy.errors import StudyError
from fvstudy.extensions.settings import SelectorSettings
from fvstudy.models.classifier import TextClassifier
from fvstudy.models.training import Curve, finetune
from fvstudy.search.index import PageIndex
from fvstudy.search.retrieval import HopWeights, named_sentences, rank_hops

PAIRS_PADDED_TOGETHER = 16
Selected = tuple[Sentence, ...]


class Fit(StrEnum):
    """How a set of sentences compares with a claim's gold evidence groups."""

    WHOLE = "whole"  # contains a gold group
    PART = "part"  # is a proper subset of one
    OFF = "off"


FITS = tuple(Fit)


def fit_of(claim: Claim, selected: Sequence[Sentence]) -> Fit:
    """Return whether the selected sentences contain a gold group, are part of one, or neither."""
    ids, groups = {sentence.id for sentence in selected}, [set(group) for group in claim.groups]
    if any(group <= ids for group in groups):
        return Fit.WHOLE
    return Fit.PART if any(ids < group for group in groups) else Fit.OFF


class Step(NamedTuple):
    """One choice of the next sentence: a claim, the sentences selected, and the candidates."""

    claim: Claim
    selected: Selected
    offered: Sequence[Sentence]

    def having(self, fit: Fit) -> list[Sentence]:
        """Return the candidates that would give the selected set this fit."""
        return [
            found for found in self.offered if fit_of(self.claim, (*self.selected, found)) == fit
        ]

    def right(self) -> list[Sentence]:
        """Return the candidates that complete a gold group, or else those that are part of one."""
        return self.having(Fit.WHOLE) or self.having(Fit.PART)


def next_step(case: Case, selected: Selected, index: PageIndex, limit: int | None) -> Step:
    """Return the next step, whose candidates at first are the claim's own.

    Later steps add the sentences of the pages that the selected ones name, and keep the `limit`
    best by word overlap.
    """
    if not selected:
        return Step(case.claim, selected, case.candidates)
    offered = [
        s for s in (*named_sentences(selected, index), *case.candidates) if s not in selected
    ]
    return Step(
        case.claim, selected, rank_hops(case.claim.text, selected, offered, HopWeights())[:limit]
    )


def gold_steps(case: Case, index: PageIndex, limit: int | None) -> list[Step]:
    """Return the steps of an oracle that takes the first right sentence, while there is one."""
    steps: list[Step] = []
    selected: Selected = ()
    while fit_of(case.claim, selected) == Fit.PART:
        step = next_step(case, selected, index, limit)
        right = step.right()
        if not right:
            break
        steps.append(step)
        selected += (right[0],)
    return steps


def _texts(step: Step) -> list[tuple[str, str]]:
    """Return a step's (query, candidate) inputs. The query is the claim and the evidence so far."""
    query = f"{step.claim.text} {titled(step.selected)}".strip()
    return [(query, titled([sentence])) for sentence in step.offered]


def score_steps(selector: TextClassifier, steps: Sequence[Step]) -> list[Tensor]:
    """Return the selector's scores for each step's candidates, one tensor [offered] a step."""
    logits = selector.logits([text for step in steps for text in _texts(step)], "select")[:, 0]
    return list(logits.split([len(step.offered) for step in steps])) if steps else []


def best_sentences(selector: TextClassifier, steps: Sequence[Step]) -> list[Sentence]:
    """Return the candidate that the selector scores highest at each step."""
    scored = zip(steps, score_steps(selector, steps), strict=True)
    return [step.offered[int(scores.argmax())] for step, scores in scored]


def selector_accuracy(selector: TextClassifier, steps: Sequence[Step]) -> float:
    """Return the share of steps at which the selector's top candidate is a right one."""
    picks = zip(steps, best_sentences(selector, steps), strict=True)
    return float(np.mean([pick in step.right() for step, pick in picks]))


def draw_lists(steps: Sequence[Step], count: int, settings: SelectorSettings) -> list[Step]:
    """Draw `count` shuffled training steps, each with one positive and then its negatives."""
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
    selector: TextClassifier,
    lists: Sequence[Step],
    dev: Sequence[Step],
    settings: SelectorSettings,
    checkpoint_path: Path | None = None,
) -> Curve:
    """Fine-tune the selector with a listwise softmax loss, and return the learning curve.

    The first sentence of each list is the positive.
    """
    tokens = selector.tokenize([text for step in lists for text in _texts(step)])

    def loss_of(model: nn.Module, batch: Sequence[int]) -> Tensor:
        # A list's sentences differ in length, so they are regrouped to reduce padding.
        order = torch.tensor([len(tokens[index]["input_ids"]) for index in batch]).argsort(
            stable=True
        )
        parts = order.split(PAIRS_PADDED_TOGETHER)
        scores = torch.cat([model([tokens[batch[row]] for row in part])[0] for part in parts])
        return -scores[order.argsort()].view(-1, settings.list_size).log_softmax(1)[:, 0].mean()

    size = max(1, settings.batch_size // settings.list_size) * settings.list_size
    batches = [range(len(tokens))[start : start + size] for start in range(0, len(tokens), size)]
    return finetune(
        selector, selector.runtime, batches, loss_of, lambda: selector_accuracy(selector, dev),
        settings, settings.seed, checkpoint_path,
    )  # fmt: skip
