"""How often the report's interval holds the truth, in simulated studies."""

import numpy as np
import pandas as pd
import pytest

from fvstudy.report.evaluation import Scored
from fvstudy.report.intervals import estimate
from fvstudy.report.results import ResultRow
from fvstudy.scoring.intervals import SAMPLES, interval

STUDIES, PAGES, GAIN = 500, 100, 0.04
DRAWS = np.random.default_rng(0).multinomial(PAGES, [1 / PAGES] * PAGES, SAMPLES) / PAGES


def simulated(rng, accuracy, difficulty, seeds, seed_noise, role="paper"):
    """A system's runs. A page's score varies with the page, with the system and with the seed."""
    of_system, runs = accuracy + difficulty + rng.normal(0, 0.1, PAGES), []
    for seed in range(seeds):
        pages = of_system + rng.normal(0, seed_noise) + rng.normal(0, 0.05, PAGES)
        row = ResultRow("", "", "", "", str(seed), "accuracy", pages.mean(), PAGES, "", "")
        runs.append(Scored([row], pd.DataFrame({"accuracy": DRAWS @ pages}), role=role))
    return runs


def intervals(seeds, baseline_seeds, seed_noise):
    """The intervals of a system's gain over a baseline, in each study, as [studies, 2]."""
    rng, found = np.random.default_rng(0), []
    for _ in range(STUDIES):
        difficulty = rng.normal(0, 0.1, PAGES)
        ours = simulated(rng, 0.5 + GAIN, difficulty, seeds, seed_noise)
        if baseline_seeds:
            other = simulated(rng, 0.5, difficulty, baseline_seeds, seed_noise)
        else:
            other = simulated(rng, 0.5, difficulty, 1, 0, "baseline")
        found.append(estimate(ours, "accuracy", other)[1:])
    return np.array(found)


# The data alone gives a difference a standard error of 0.015. With no seeds a baseline is a rule.
@pytest.mark.parametrize("seed_noise", [0.001, 0.05])
@pytest.mark.parametrize(("seeds", "baseline_seeds"), [(3, 3), (3, 0), (1, 3)])
def test_the_interval_covers_the_truth_and_is_not_needlessly_wide(
    seeds, baseline_seeds, seed_noise
):
    low, high = intervals(seeds, baseline_seeds, seed_noise).T
    assert np.mean((low < GAIN) & (high > GAIN)) >= 0.93
    # Were all the variances known, 1.96 standard errors would do. Student's t for 3 seeds is 4.3.
    assert np.mean(high - low) / 2 < 4.3 * np.std((low + high) / 2)


def test_with_one_seed_each_the_interval_is_the_bootstraps():
    rng = np.random.default_rng(0)
    ours, other = (simulated(rng, accuracy, 0, 1, 0) for accuracy in (0.6, 0.5))
    samples = ours[0].resamples["accuracy"] - other[0].resamples["accuracy"]
    assert estimate(ours, "accuracy", other)[1:] == pytest.approx(interval(samples))


def test_several_tests_widen_the_interval_by_bonferronis_correction():
    runs = simulated(np.random.default_rng(0), 0.5, 0, 1, 0)
    alone, among = (estimate(runs, "accuracy", tests=tests) for tests in (1, 10))
    assert (among.high - among.low) / (alone.high - alone.low) == pytest.approx(2.807 / 1.96, 1e-3)
