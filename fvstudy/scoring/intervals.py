"""Confidence intervals: by the cluster bootstrap for the data, and by Student's t for the seeds.

Whole groups are resampled, since the errors on claims about one page, or on pairs of one topic, are
correlated.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from math import hypot

import numpy as np
import pandas as pd

SAMPLES = 1000
COUNTS_AT_ONCE = 2**23  # of resamples times groups, which bounds the memory


def _draw(groups: int) -> Iterator[np.ndarray]:
    """Yield how often each group is drawn in each resample, in blocks [samples, groups].

    A group is drawn once on average, so a byte holds its count.
    """
    rng, shares = np.random.default_rng(0), np.full(groups, 1 / groups)
    block = max(1, COUNTS_AT_ONCE // groups)
    for start in range(0, SAMPLES, block):
        yield rng.multinomial(groups, shares, min(block, SAMPLES - start)).astype(np.uint8)


@lru_cache(maxsize=8)
def _drawn_once(groups: int) -> list[np.ndarray]:
    """Keep the draws for a set, since a study or a comparison scores several systems on it."""
    return list(_draw(groups))


def bootstrap(
    tallies: np.ndarray, groups: Sequence[str], score: Callable[[np.ndarray], dict[str, float]]
) -> pd.DataFrame:
    """Return the metrics of each bootstrap resample of the groups, [samples, metrics].

    `tallies` is [items, ...], and `score` computes the metrics from its sum over a resample. The
    same `groups` always give the same resamples, so differences between systems are paired.
    """
    names, group = np.unique(np.array(groups, object), return_inverse=True)  # str would pad them
    by_group = np.zeros((len(names), *tallies.shape[1:]))
    np.add.at(by_group, group, tallies)
    draw = _drawn_once if SAMPLES * len(names) <= 8 * COUNTS_AT_ONCE else _draw
    blocks = (times.astype(float) for times in draw(len(names)))
    totals = np.concatenate([np.tensordot(times, by_group, 1) for times in blocks])
    return pd.DataFrame(map(score, totals))


def interval(samples: pd.Series) -> tuple[float, float]:
    """Return the 95% percentile interval of a metric's bootstrap samples."""
    low, high = np.nanquantile(samples, [0.025, 0.975]).tolist()
    return low, high


def interval_with_seeds(
    value: float, samples: pd.Series, seed_errors: Sequence[tuple[float, int]], tests: int = 1
) -> tuple[float, float]:
    """Return the 95% interval of a mean over seeds, for the noise of both the data and the seeds.

    `samples` are the bootstrap samples of `value`. Each of `seed_errors` is a standard error due to
    the seeds, with its degrees of freedom, and gives a margin by Student's t: resampling three
    seeds would understate their spread. All margins are added in squares.
    With several `tests`, Bonferroni's correction widens the interval.
    """
    from scipy.special import ndtri, stdtrit  # here, as it would slow the start of `score`

    quantile = 1 - 0.025 / tests
    of_seeds = [stdtrit(freedom, quantile) * error for error, freedom in seed_errors]
    # A thousand samples are too few for a more extreme percentile, so the 95% one is scaled.
    scale, (low, high) = ndtri(quantile) / ndtri(0.975), interval(samples)
    below, above = (
        hypot(scale * max(0, reach), *of_seeds) for reach in (value - low, high - value)
    )
    return value - below, value + above
