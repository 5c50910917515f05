"""Scores stored predictions. Every system of a study goes through the same functions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd

from fvstudy.data.records import LABELS, Claim, Loss, Prediction, Stage
from fvstudy.evidence.cases import Case
from fvstudy.report.results import Row, confusion_metric
from fvstudy.runs import FIVE, LOSSES, Run
from fvstudy.scoring.fever import VERIFIABLE_ONLY, score_fever, score_tallies, tally_claims
from fvstudy.scoring.join import in_gold_order
from fvstudy.scoring.labels import tally_labels
from fvstudy.scoring.significance import bootstrap

TEST_MULTI = "test-multi"
Record = TypeVar("Record", Prediction, Loss)


@dataclass(frozen=True)
class Scored:
    """One system and seed on one evaluation set."""

    rows: list[Row]
    resamples: pd.DataFrame  # [samples, metrics]
    shared: "Scored | None" = None  # on the pairs that all systems answer, if it answers more


def blank_row(run: Run, system: str, evaluation: str, n: int, data: str) -> Row:
    return Row(
        run.study, system, run.train, evaluation, str(run.seed), "", 0.0, n, data,
        run.selected_on[system],
    )  # fmt: skip


def confusion_rows(blank: Row, confusion: np.ndarray, labels: Sequence[str]) -> list[Row]:
    """As shares of each gold label."""
    return [
        blank._replace(metric=confusion_metric(gold, guess), value=count / total, n=int(total))
        for gold, counts, total in zip(labels, confusion, confusion.sum(1), strict=True)
        for guess, count in zip(labels, counts, strict=True)
        if total
    ]


def _by_claim(
    run: Run, kind: type[Record], system: str, evaluation: str, claims: Sequence[Claim]
) -> list[Record]:
    """In the order of `claims`. test-multi has no table of its own, but is cut from test's."""
    records = run.table(kind, system, evaluation.removesuffix("-multi"))
    ids = [claim.id for claim in claims]
    if evaluation == TEST_MULTI:
        records = [record for record in records if record.id in ids]
    return in_gold_order(ids, [(record.id, record) for record in records])


def score_evidence(
    run: Run, system: str, evaluation: str, cases: Sequence[Case], data: str
) -> Scored:
    claims = [case.claim for case in cases]
    predictions = _by_claim(run, Prediction, system, evaluation, claims)
    tallies = tally_claims(claims, predictions)
    values = score_tallies(tallies.sum(0))
    if run.has(five := f"{system}/{FIVE}"):
        answers = _by_claim(run, Prediction, five, evaluation, claims)
        values["fever_at_5"] = score_fever(claims, answers)["fever"]
    if run.has(losses := f"{system}/{LOSSES}"):
        stages = [loss.stage for loss in _by_claim(run, Loss, losses, evaluation, claims)]
        values |= {f"lost/{stage}": stages.count(stage) / len(claims) for stage in Stage}
    if evaluation == "dev":
        values |= run.tuned.get(system, {})

    blank = blank_row(run, system, evaluation, len(claims), data)
    sizes = dict.fromkeys(VERIFIABLE_ONLY, sum(bool(claim.groups) for claim in claims))
    rows = [blank._replace(metric=m, value=v, n=sizes.get(m, blank.n)) for m, v in values.items()]
    if evaluation == "test":
        labels = [str(claim.label) for claim in claims], [p.predicted_label for p in predictions]
        rows += confusion_rows(blank, tally_labels(*labels, LABELS).sum(0), LABELS)
    pages = [case.candidates[0].id.page if case.candidates else case.claim.id for case in cases]
    return Scored(rows, bootstrap(tallies, pages, score_tallies))
