"""95% intervals of each system's mean over seeds, and of its differences from baselines."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from fvstudy.data.records import SOURCES
from fvstudy.report.comparisons import FROM_OTHER_SOURCE, Comparison, tests_beside
from fvstudy.report.evaluation import Scored
from fvstudy.report.names import NOT_SHARES
from fvstudy.report.results import ALL_SEEDS, USERS, ResultRow, difference_metric
from fvstudy.scoring.claims import MEASURES
from fvstudy.scoring.intervals import SAMPLES, interval_with_seeds

WITH_INTERVALS = (
    "fever", "label_accuracy", "precision", "recall", "f1", "exact", "la_star", "unnecessary",
    "accuracy", "macro_f1", "fnc_score", "entity_attention", "changed", "balanced_accuracy",
    "accuracy_paper_mix", *(f"{measure}_f1" for measure in MEASURES),
)  # fmt: skip


class Estimate(NamedTuple):
    """A score or a difference, and the two ends of its interval."""

    value: float
    low: float
    high: float


def _by_seed(seeds: Sequence[Scored], metric: str) -> dict[str, float]:
    return {row.seed: row.value for one in seeds for row in one.rows if row.metric == metric}


def mean_of(seeds: Sequence[Scored], metric: str) -> float:
    """Return a metric's mean over seeds."""
    return float(np.mean(list(_by_seed(seeds, metric).values())))


def _seed_errors(sides: Sequence[Sequence[Scored]], metric: str) -> list[tuple[float, int]]:
    """Return the standard errors that the seeds give to a mean, or to a difference of two."""
    scores = [_by_seed(side, metric) for side in sides]
    if len(sides) == 2 and scores[0].keys() == scores[1].keys():  # paired by seed
        scores = [{seed: score - scores[1][seed] for seed, score in scores[0].items()}]
    # A system that was trained once is taken to vary as much as the seeds of the other do.
    once = any(len(side) == 1 and side[0].role not in ("baseline", "outside") for side in sides)
    return [
        (np.std(list(side.values()), ddof=1) * (1 / len(side) + once) ** 0.5, len(side) - 1)
        for side in scores
        if len(side) > 1
    ]


def estimate(
    seeds: Sequence[Scored], metric: str, baseline: Sequence[Scored] = (), tests: int = 1
) -> Estimate:
    """Return a system's mean over seeds, minus any baseline's, with its 95% interval.

    The two are paired by item, and by seed if they have the same seeds. If the interval is one of
    several `tests`, it is widened so that all of them hold together.
    """
    sides = [
        [one for one in side if metric in one.resamples]  # an older run has no probes
        for side in (seeds, baseline)
        if side
    ]
    value, samples = 0.0, np.zeros(SAMPLES)
    for sign, side in zip((1, -1), sides, strict=False):
        value += sign * mean_of(side, metric)
        samples += sign * np.mean([one.resamples[metric] for one in side], 0)
    ends = interval_with_seeds(value, pd.Series(samples), _seed_errors(sides, metric), tests)
    most = np.inf if metric in NOT_SHARES else 1
    return Estimate(value, *np.clip(ends, -most if baseline else 0, most).tolist())


def _rows(row: ResultRow, **values: float) -> list[ResultRow]:
    return [row._replace(metric=f"{row.metric}_{end}", value=v) for end, v in values.items()]


def _difference_rows(
    row: ResultRow, baseline: str, ours: Sequence[Scored], other: Sequence[Scored]
) -> list[ResultRow]:
    if ours[0].rows[0].n != other[0].rows[0].n:
        ours, other = ([one.shared or one for one in seeds] for seeds in (ours, other))
        row = row._replace(n=ours[0].rows[0].n)
    if row.metric not in other[0].resamples:
        return []
    value, low, high = estimate(ours, row.metric, other)
    difference = row._replace(metric=difference_metric(row.metric, baseline), value=value)
    rows = [difference, *_rows(difference, low=low, high=high)]
    if tests := tests_beside(Comparison(row.system, baseline, row.metric)):
        rows += _rows(difference, adjusted_high=estimate(ours, row.metric, other, tests).high)
    return rows


def _baselines(
    ours: Scored, name: str, by_source: Mapping[str, list[Scored]]
) -> Mapping[str, list[Scored]]:
    """Return the runs of a baseline that a system is compared with, by their name in results.csv.

    They are those of the system's own source. An outside system has none, and meets every source's.
    """
    source = train = ours.rows[0].train
    if name.endswith(FROM_OTHER_SOURCE):
        source = dict(zip(SOURCES, reversed(SOURCES), strict=True)).get(train, "")
    if source in by_source or ours.role != "outside" or not by_source:
        return {name: by_source[source]} if source in by_source else {}
    first, *others = by_source.values()
    has_no_source = first[0].role == "baseline" or ours.rows[0].study != "transfer"
    if has_no_source and all(seeds[0].resamples.equals(first[0].resamples) for seeds in others):
        return {name: first}
    return {f"{name}/from-{source}": seeds for source, seeds in by_source.items()}


def interval_rows(
    scored: Sequence[Scored], comparisons: Sequence[Comparison]
) -> Iterator[ResultRow]:
    """Yield the rows of results.csv for the intervals, and for each comparison's difference.

    On dev, where the study's systems were tuned, only a user's systems are compared.
    """
    runs: dict[tuple[str, str, str], dict[str, list[Scored]]] = defaultdict(dict)
    for one in scored:
        row = one.rows[0]
        runs[row.study, row.system, row.eval].setdefault(row.train, []).append(one)
    wanted = defaultdict(list)
    for system, baseline, metric in dict.fromkeys(comparisons):
        wanted[system, metric].append(baseline)
    for ours in (seeds for by_source in runs.values() for seeds in by_source.values()):
        for row in (row for row in ours[0].rows if row.metric in WITH_INTERVALS):
            row, (_, low, high) = row._replace(seed=ALL_SEEDS), estimate(ours, row.metric)
            yield from _rows(row, low=low, high=high)
            is_compared = ours[0].role in USERS or not row.eval.endswith("dev")
            for name in wanted[row.system, row.metric] if is_compared else ():
                found = runs.get((row.study, name.removesuffix(FROM_OTHER_SOURCE), row.eval), {})
                for baseline, other in _baselines(ours[0], name, found).items():
                    yield from _difference_rows(row, baseline, ours, other)
