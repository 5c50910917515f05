import tracemalloc

import numpy as np
import pytest
from sklearn.metrics import f1_score

from fvstudy.data.records import LABELS, STANCES, Prediction
from fvstudy.errors import StudyError
from fvstudy.scoring.claims import score_fever
from fvstudy.scoring.intervals import bootstrap, interval
from fvstudy.scoring.labels import (
    accuracy_in_mix,
    calibration_error,
    fit_temperature,
    score_confusion,
    tally_labels,
)
from tests.helpers import claim, line

T, F, N = LABELS
AGREE, DISAGREE, DISCUSS, UNRELATED = STANCES


def answer(claim_id, label, *lines):
    return Prediction(claim_id, label, tuple(map(line, lines)))


def test_fever_scores_on_a_case_worked_by_hand():
    gold = [
        claim(T, [0], [1, 2], claim_id="a"),
        claim(F, [1, 2], claim_id="b"),
        claim(T, [3], claim_id="c"),
        claim(F, [0], claim_id="d"),
        claim(N, claim_id="e"),
    ]
    predicted = [
        answer("e", N, 4),  # NEI needs only its label
        answer("d", F),  # empty: precision 1, recall 0
        answer("c", F, 3),  # a wrong label still earns precision and recall
        answer("b", F, 1, 5),  # half a group: precision 1/2, recall 0
        answer("a", T, 0, 1),  # all gold and a group covered, but not exactly one
    ]
    assert score_fever(gold, predicted) == pytest.approx(
        {
            "fever": 2 / 5,
            "label_accuracy": 4 / 5,
            "precision": 3.5 / 4,
            "recall": 2 / 4,
            "f1": 7 / 11,
            "exact": 1 / 5,
            "mean_size": 5 / 4,
            "empty_share": 1 / 4,
            "la_star": 2 / 3,  # of a, c and e
            "unnecessary": 1 / 4,
            "unnecessary_std": 3**0.5 / 4,
        }
    )


def test_exact_takes_a_group_in_any_order():
    assert score_fever([claim(T, [1, 2])], [answer("1", T, 2, 1)])["exact"] == 1


def test_only_five_sentences_count_and_nothing_divides_by_zero():
    scores = score_fever([claim(T, [5])], [answer("1", T, 0, 1, 2, 3, 4, 5)])
    assert (scores["fever"], scores["precision"], scores["f1"]) == (0, 0, 0)
    assert score_fever([claim(N)], [answer("1", N)])["f1"] == 0


def test_missing_duplicate_and_unknown_ids_are_all_named():
    gold = [claim(N, claim_id="1"), claim(N, claim_id="2")]
    message = r"1 missing \(id 2\); 1 duplicate \(id 1\); 1 unknown \(id 9\)"
    with pytest.raises(StudyError, match=message):
        score_fever(gold, [answer("1", N), answer("1", N), answer("9", N)])


@pytest.mark.parametrize("seed", range(10))
def test_macro_f1_agrees_with_scikit_learn(seed):
    gold, guesses = np.random.default_rng(seed).choice(STANCES, (2, 6)).tolist()
    ours = score_confusion(tally_labels(gold, guesses, STANCES).sum(0))["macro_f1"]
    assert ours == pytest.approx(f1_score(gold, guesses, labels=sorted({*gold}), average="macro"))


def test_a_resample_keeps_a_label_of_the_whole_gold_in_its_macro_f1():
    resample = np.array([[1, 1, 1], [0, 0, 0], [0, 0, 0]])
    assert score_confusion(resample)["macro_f1"] == 0.5
    assert score_confusion(resample, in_gold=[True, True, False])["macro_f1"] == 0.25


def test_the_bootstrap_gives_the_same_samples_in_blocks_and_holds_only_one(monkeypatch):
    tallies = np.random.default_rng(0).integers(0, 2, (2000, 1))
    groups = ["a long claim " * 500, *map(str, range(1999))]
    whole = bootstrap(tallies, groups, lambda total: {"right": total[0]})
    monkeypatch.setattr("fvstudy.scoring.intervals.COUNTS_AT_ONCE", 2000 * 7)
    monkeypatch.setattr("fvstudy.scoring.intervals._drawn_once", None)
    tracemalloc.start()
    in_blocks = bootstrap(tallies, groups, lambda total: {"right": total[0]})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert in_blocks.equals(whole)
    assert peak < 4e6  # all of the draws take 32 MB, and the padded names 52 MB


def test_the_bootstrap_resamples_whole_groups_and_pairs_its_systems():
    tallies = np.repeat([[1.0, 1], [0, 1]], 200, axis=0)  # right, items

    def accuracies(groups):
        return bootstrap(tallies, groups, lambda total: {"accuracy": total[0] / total[1]})[
            "accuracy"
        ]

    rows = [str(item) for item in range(400)]
    assert set(accuracies(["a"] * 200 + ["b"] * 200)) == {0, 0.5, 1}
    # A share of 1/2 in 400 has a standard error of 0.025.
    assert interval(accuracies(rows)) == pytest.approx((0.451, 0.549), abs=0.008)
    assert accuracies(rows).equals(accuracies(rows))


def test_accuracy_in_another_label_mix_weights_the_recalls():
    confusion = np.array([[9, 1, 0], [8, 2, 0], [0, 5, 5]])
    assert accuracy_in_mix(confusion, [55, 20, 25]) == pytest.approx(0.495 + 0.04 + 0.125)
    confusion[2] = 0
    assert accuracy_in_mix(confusion, [3, 1, 25]) == pytest.approx((2.7 + 0.2) / 4)


def test_calibration():
    assert calibration_error(
        np.array([0.95, 0.95, 0.55, 1]), np.array([1, 0, 1, 1])
    ) == pytest.approx((0.9 + 0.45) / 4)
    logits, is_right = np.array([[4.0, 0]] * 4), np.eye(2, dtype=bool)[[0, 0, 0, 1]]
    assert fit_temperature(logits, is_right) == pytest.approx(4 / np.log(3), abs=1e-3)


def test_a_temperature_is_fitted_to_the_sum_of_the_labels_that_are_right():
    logits, is_right = np.array([[4.0, 0, 0]] * 4), np.array([[1, 0, 0]] * 3 + [[0, 1, 1]], bool)
    assert fit_temperature(logits, is_right) == pytest.approx(4 / np.log(6), abs=1e-3)
