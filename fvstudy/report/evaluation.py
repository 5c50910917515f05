"""Scores stored predictions. Every system of a study goes through the same functions."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fvstudy.data.records import LABELS, Pair, PairPrediction, Prediction
from fvstudy.evidence.cases import Case
from fvstudy.report.results import ALL_SEEDS, Row, confusion_metric, difference_metric
from fvstudy.runs import Run
from fvstudy.scoring.fever import VERIFIABLE_ONLY, match_predictions, score_tallies, tally_claims
from fvstudy.scoring.join import in_gold_order
from fvstudy.scoring.labels import score_confusion, tally_labels
from fvstudy.scoring.significance import bootstrap, interval
from fvstudy.transfer.labels import DOMAIN_LABELS, gold_labels
from fvstudy.transfer.settings import Domain

WITH_INTERVALS = ("fever", "label_accuracy", "f1", "exact", "accuracy", "macro_f1", "fnc_score")


@dataclass(frozen=True)
class Scored:
    """One system and seed on one evaluation set."""

    rows: list[Row]
    resamples: pd.DataFrame  # [samples, metrics]


def _blank_row(run: Run, system: str, evaluation: str, n: int, data: str) -> Row:
    return Row(
        run.study, system, run.train, evaluation, str(run.seed), "", 0.0, n, data,
        run.selected_on[system],
    )  # fmt: skip


def _confusion_rows(blank: Row, confusion: np.ndarray, labels: Sequence[str]) -> list[Row]:
    """As shares of each gold label."""
    return [
        blank._replace(metric=confusion_metric(gold, guess), value=count / total, n=int(total))
        for gold, counts, total in zip(labels, confusion, confusion.sum(1), strict=True)
        for guess, count in zip(labels, counts, strict=True)
        if total
    ]


def score_evidence(run: Run, system: str, split: str, cases: Sequence[Case], data: str) -> Scored:
    claims = [case.claim for case in cases]
    predictions = match_predictions(claims, run.table(Prediction, system, split))
    tallies = tally_claims(claims, predictions)
    blank = _blank_row(run, system, split, len(claims), data)
    verifiable = sum(bool(claim.groups) for claim in claims)
    tuned = run.tuned.get(system, {}) if split == "dev" else {}
    rows = [
        blank._replace(
            metric=name, value=value, n=verifiable if name in VERIFIABLE_ONLY else blank.n
        )
        for name, value in (score_tallies(tallies.sum(0)) | tuned).items()
    ]
    labels = [str(claim.label) for claim in claims], [p.predicted_label for p in predictions]
    rows += _confusion_rows(blank, tally_labels(*labels, LABELS).sum(0), LABELS)
    pages = [case.candidates[0].id.page if case.candidates else case.claim.id for case in cases]
    return Scored(rows, bootstrap(tallies, pages, score_tallies))


def score_transfer(
    run: Run, system: str, domain: Domain, pairs: Sequence[Pair], data: str
) -> Scored:
    keyed = [(p.id, p.predicted_label) for p in run.table(PairPrediction, system, domain)]
    predicted = in_gold_order([pair.id for pair in pairs], keyed)
    tallies = tally_labels(gold_labels(pairs, domain), predicted, DOMAIN_LABELS[domain])
    blank, confusion = _blank_row(run, system, domain, len(pairs), data), tallies.sum(0)
    rows = [blank._replace(metric=name, value=v) for name, v in score_confusion(confusion).items()]
    rows += _confusion_rows(blank, confusion, DOMAIN_LABELS[domain])
    return Scored(rows, bootstrap(tallies, [pair.group for pair in pairs], score_confusion))


def interval_rows(scored: Sequence[Scored], rivals: Mapping[str, Sequence[str]]) -> Iterator[Row]:
    """95% intervals of each system's mean over seeds, and of its lead over its `rivals`.

    They cover the draw of the evaluation data. The spread over seeds is not in them.
    """
    seeds = defaultdict(list)
    for one in scored:
        row = one.rows[0]
        seeds[row.system, row.train, row.eval].append(one)
    resamples = {key: sum(one.resamples for one in own) / len(own) for key, own in seeds.items()}
    means = {
        key: pd.DataFrame(row for one in own for row in one.rows).groupby("metric")["value"].mean()
        for key, own in seeds.items()
    }
    for key, own in seeds.items():
        system, train, evaluation = key
        for row in own[0].rows:
            if row.metric not in WITH_INTERVALS:
                continue
            row, samples = row._replace(seed=ALL_SEEDS), resamples[key][row.metric]
            yield from _bounds(row, samples)
            for rival in rivals.get(system, ()):
                if (other := (rival, train, evaluation)) in seeds:
                    lead = means[key][row.metric] - means[other][row.metric]
                    ahead = row._replace(metric=difference_metric(row.metric, rival), value=lead)
                    yield ahead
                    yield from _bounds(ahead, samples - resamples[other][row.metric])


def _bounds(row: Row, samples: pd.Series) -> Iterator[Row]:
    for end, value in zip(("low", "high"), interval(samples), strict=True):
        yield row._replace(metric=f"{row.metric}_{end}", value=value)
