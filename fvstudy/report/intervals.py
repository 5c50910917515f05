"""95% intervals of each system's mean over seeds, and of its leads over others."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from fvstudy.report.evaluation import Scored
from fvstudy.report.leads import Lead
from fvstudy.report.results import ALL_SEEDS, Row, difference_metric
from fvstudy.scoring.significance import SAMPLES, interval

WITH_INTERVALS = (
    "fever", "label_accuracy", "precision", "recall", "f1", "exact", "la_star", "unnecessary",
    "accuracy", "macro_f1", "fnc_score",
)  # fmt: skip


def _over_seeds(seeds: Sequence[Scored]) -> pd.DataFrame:
    """Each resample of the data also draws the seeds anew, so their spread widens the interval."""
    count = len(seeds)
    shares = np.random.default_rng(1).multinomial(count, [1 / count] * count, SAMPLES) / count
    return sum(one.resamples.mul(share, axis=0) for one, share in zip(seeds, shares.T, strict=True))


def _mean(seeds: Sequence[Scored], metric: str) -> float:
    return float(np.mean([row.value for one in seeds for row in one.rows if row.metric == metric]))


def _bounds(row: Row, samples: pd.Series) -> Iterator[Row]:
    for end, value in zip(("low", "high"), interval(samples), strict=True):
        yield row._replace(metric=f"{row.metric}_{end}", value=value)


def interval_rows(scored: Sequence[Scored], leads: Sequence[Lead]) -> Iterator[Row]:
    """Dev gets none: the systems were tuned on it."""
    seeds = defaultdict(list)
    for one in scored:
        if (row := one.rows[0]).eval != "dev":
            seeds[row.system, row.train, row.eval].append(one)
    resamples = {key: _over_seeds(own) for key, own in seeds.items()}
    for key, own in seeds.items():
        for row in (row for row in own[0].rows if row.metric in WITH_INTERVALS):
            row, samples = row._replace(seed=ALL_SEEDS), resamples[key][row.metric]
            yield from _bounds(row, samples)
            for system, rival, metric in leads:
                other = rival, row.train, row.eval
                if (system, metric) == (row.system, row.metric) and other in seeds:
                    lead = _mean(own, metric) - _mean(seeds[other], metric)
                    ahead = row._replace(metric=difference_metric(metric, rival), value=lead)
                    yield ahead
                    yield from _bounds(ahead, samples - resamples[other][metric])
