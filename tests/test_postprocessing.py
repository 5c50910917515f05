from itertools import pairwise

import numpy as np
import pytest

from fvstudy.data.records import LABELS, Label, Prediction
from fvstudy.dqn.postprocessing import (
    F,
    N,
    Rollouts,
    T,
    Thresholds,
    best_threshold,
    decide,
    fit_thresholds,
    margins,
    predict,
    predict_five,
)
from tests.helpers import case, line
from tests.notebook import defined_in

NAN = np.nan


@pytest.mark.parametrize(
    ("q", "label"),
    [
        ([[1, 0], [0, 0], [4, 3]], N),  # N's lowest is 2 above T, past its threshold of 1
        ([[2, 0], [0, 0], [2.5, 2.4]], T),  # N leads, but by 0.4; T's margin of -0.5 passes -1
        ([[1, 0], [0, 0], [4, 1]], N),  # N does not settle it, and T's margin of -3 fails
        ([[0, 0], [1, 3], [2, 1]], F),  # a margin of 1 passes 0.5
        ([[0, 0], [1, 2.5], [2, 1]], N),  # a margin of 0.5 does not
        ([[3, 0], [3, 0], [0, 0]], N),  # a tie goes to F, whose margin is then 0
        ([[2, NAN], [0, NAN], [1, NAN]], T),  # one candidate
        ([[NAN, NAN]] * 3, N),  # none
    ],
)
def test_algorithm_3_on_cases_worked_by_hand(q, label):
    assert decide([q], Thresholds(-1, 0.5, 1))[0] == [LABELS[label]]


def test_margins_are_to_each_peak_or_to_the_same_step():
    q = np.array([[[1.0, 3], [2, 0], [2.5, 1]]])
    assert margins(q, "peak").side_margin == 3 - 2.5
    assert margins(q, "same_step").side_margin == 3 - 1


def test_the_evidence_is_the_better_side_up_to_its_peak_whatever_the_label():
    picks = np.array([[[0, 1, 2], [2, 0, 1], [1, 2, 0]], [[-1] * 3] * 3])
    q = np.array([[[1, 0, 0], [1, 2, 0], [3, 2, 1]], [[NAN] * 3] * 3])
    cases, rollouts = [case(Label.NEI, 3), case(Label.NEI, 0, claim_id="2")], Rollouts(picks, q)
    for thresholds, label in ((None, Label.NEI), (Thresholds(0, -2, 0), Label.REFUTES)):
        assert predict(cases, rollouts, thresholds, "peak") == [
            Prediction("1", label, (line(2), line(0))),
            Prediction("2", Label.NEI),
        ]


def test_a_threshold_is_a_midpoint_and_ties_take_the_largest():
    assert best_threshold(np.array([4.0, 0, 2, 8]), np.array([0, -1, 1, 1]), 0) == 1
    assert best_threshold(np.array([4.0, 0, 2, 8]), np.array([0, -1, 0, 1]), 0) == 6


def test_too_few_margins_leave_the_highest_peak_in_charge():
    q = np.array([[[2.0], [0], [1]], [[0], [1], [3]]])
    assert fit_thresholds(q, ["REFUTES", "SUPPORTS"]) == (0, 0, 0)
    q = np.random.default_rng(0).normal(size=(200, 3, 4))
    assert decide(q, Thresholds()) == decide(q, None)
    assert decide(q, None)[0] == [LABELS[label] for label in q.max(2).argmax(1)]


def algorithm_4(q, gold):
    """Line by line, trying every midpoint."""

    def search(stored, gain):
        values = sorted(value for value, _ in stored)
        midpoints = [(a + b) / 2 for a, b in pairwise(values)]
        return max(midpoints, key=lambda m: (sum(gain(v > m, y) for v, y in stored), m), default=0)

    rows = [(max(t), max(f), max(n), min(n), y) for (t, f, n), y in zip(q, gold, strict=True)]
    led = [(low - max(t, f), y) for t, f, n, low, y in rows if n > max(t, f)]
    alpha_n = search(led, lambda above, y: above == (y == N))
    stored = {T: [], F: []}
    for t, f, n, low, y in rows:
        if n <= max(t, f) or low - max(t, f) <= alpha_n:
            stored[T if t > f else F].append((max(t, f) - max(min(t, f), n), y))
    alphas = [
        search(stored[side], lambda above, y, side=side: above * ((y == side) - (y == N)))
        for side in (T, F)
    ]
    return (*alphas, alpha_n)


@pytest.mark.parametrize("seed", range(40))
def test_algorithm_4_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    gold = rng.integers(3, size=1 + 2 * seed)
    q = rng.normal(size=(len(gold), 3, 3)) + (gold[:, None] == np.arange(3))[..., None]
    q = q.round() if seed % 2 else q  # whole numbers tie often
    names = [str(LABELS[label]) for label in gold]
    assert fit_thresholds(q, names) == algorithm_4(q.tolist(), gold.tolist())


def test_fever_at_5_keeps_every_sentence_and_reads_the_last_step():
    picks = np.array([[[0, 1, -1], [1, 0, -1], [0, 1, -1]]])
    q = np.array([[[9, 0, NAN], [0, 2, NAN], [5, 1, NAN]]])
    answers = predict_five({"dev": [case(Label.NEI, 2)]}, {"dev": Rollouts(picks, q)}, True, "peak")
    assert answers == {"dev": [Prediction("1", Label.REFUTES, (line(1), line(0)))]}


def test_baselines_rank_by_relevance_and_keep_the_best_sentences_probabilities():
    supports, refutes, nei = LABELS
    baselines = defined_in("13_evidence_baselines", tau=0.8)
    cases = [case(refutes, 3, [2]), case(nei, 1), case(supports, 0, [0])]
    rows = np.split(
        np.array([[0.5, 0, 0.5], [0, 0.1, 0.9], [0.2, 0.7, 0.1], [0.7, 0, 0.3]]), [3, 4]
    )
    top = [baselines.top_k(*one, 2, 0.8) for one in zip(cases, rows, strict=True)]
    assert top == [
        Prediction("1", refutes, (line(2), line(0))),
        Prediction("1", nei, (line(0),)),
        Prediction("1", nei),
    ]
    assert top[0].probabilities == {supports: 0.2, refutes: 0.7, nei: 0.1}
    kept = [baselines.above(*one, 0.4) for one in zip(cases, rows, strict=True)]
    assert [one.predicted_evidence for one in kept] == [(line(2), line(0)), (line(0),), ()]


def test_the_oracle_takes_the_smallest_group_within_reach():
    answer = defined_in("13_evidence_baselines").oracle(
        case(Label.SUPPORTS, 4, [9], [0, 1, 2], [1, 3]), None
    )
    assert answer == Prediction("1", Label.SUPPORTS, (line(1), line(3)))
