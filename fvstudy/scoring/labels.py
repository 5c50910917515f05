"""Scores of labels alone: accuracy, macro-F1, FNC-1's weighted score and calibration."""

from collections.abc import Sequence

import numpy as np

from fvstudy.data.records import STANCES

PAIR_METRICS = ("accuracy", "balanced_accuracy", "macro_f1")
FNC_METRICS = ("accuracy", "macro_f1", "fnc_score")
# Points by gold stance (rows) and predicted stance (columns), in the order of STANCES.
FNC_POINTS = np.array([[1, 0.25, 0.25, 0], [0.25, 1, 0.25, 0], [0.25, 0.25, 1, 0], [0, 0, 0, 0.25]])
BINS = 10


def tally_labels(
    gold: Sequence[str], predicted: Sequence[str], labels: Sequence[str]
) -> np.ndarray:
    """Return a one-hot array [items, gold, predicted], whose sum is the confusion matrix."""
    tallies = np.zeros((len(gold), len(labels), len(labels)))
    for item, (truth, guess) in enumerate(zip(gold, predicted, strict=True)):
        tallies[item, labels.index(truth), labels.index(guess)] = 1
    return tallies


def fnc_points(confusion: np.ndarray) -> tuple[float, float]:
    """Return the FNC-1 points that a confusion matrix earns, and the most that it could earn."""
    return float((confusion * FNC_POINTS).sum()), float(confusion.sum(1) @ FNC_POINTS.diagonal())


def score_confusion(
    confusion: np.ndarray,
    metrics: Sequence[str] = PAIR_METRICS,
    in_gold: Sequence[bool] | None = None,
) -> dict[str, float]:
    """Return the named metrics of a confusion matrix [gold, predicted].

    Macro-F1 and balanced accuracy are means over the labels that the gold has, so they divide by
    the same number for every system. Any other answer is simply wrong. For a bootstrap resample,
    `in_gold` says which labels the whole set has, so that macro-F1 keeps one that was not drawn.
    `fnc_score` is left out unless the labels are the four stances.
    """
    right, gold = confusion.diagonal(), confusion.sum(1)
    occurrences = confusion.sum(0) + gold
    counted = np.logical_and(gold > 0 if in_gold is None else in_gold, occurrences > 0)
    scores = {
        "accuracy": confusion.trace() / confusion.sum(),
        "balanced_accuracy": (right[gold > 0] / gold[gold > 0]).mean(),
        "macro_f1": (2 * right[counted] / occurrences[counted]).mean(),
    }
    scores["label_accuracy"] = scores["accuracy"]  # its name among the scores of claims
    if len(confusion) == len(STANCES):
        won, most = fnc_points(confusion)
        scores["fnc_score"] = won / most
    return {name: float(scores[name]) for name in metrics if name in scores}


def accuracy_in_mix(confusion: np.ndarray, mix: Sequence[float]) -> float:
    """Return the accuracy on a test whose gold labels are in the proportions `mix`.

    It is the labels' recalls, weighted by `mix`. A label that the gold lacks is left out.
    """
    gold = confusion.sum(1)
    weights = np.where(gold > 0, mix, 0)
    return float(weights @ (confusion.diagonal() / np.where(gold > 0, gold, 1)) / weights.sum())


def labels_in_gold(tallies: np.ndarray) -> tuple[bool, ...]:
    """Return whether the gold has each label, given tallies [items, gold, predicted]."""
    return tuple(tallies.any((0, 2)).tolist())


def score_labels(gold: Sequence[str], predicted: Sequence[str]) -> dict[str, float]:
    """Return the accuracy, balanced accuracy and macro-F1 of predicted labels."""
    return score_confusion(tally_labels(gold, predicted, sorted({*gold, *predicted})).sum(0))


def calibration_error(confidence: np.ndarray, is_right: np.ndarray) -> float:
    """Return the expected calibration error of the top label, in ten bins of equal width."""
    bins = np.minimum(confidence * BINS, BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidence - is_right)).sum() / len(bins))


def fit_temperature(logits: np.ndarray, is_right: np.ndarray) -> float:
    """Temperature scaling: return the T between 0.5 and 10 that minimises the log loss.

    Both arguments are [items, labels]. Several labels of an item may be right, and their
    probabilities are then summed.
    """
    from scipy.optimize import minimize_scalar  # here, as SciPy would slow the start of `score`
    from scipy.special import log_softmax, logsumexp

    def loss(temperature: float) -> float:
        return -logsumexp(log_softmax(logits / temperature, 1), 1, is_right).mean()

    return float(minimize_scalar(loss, bounds=(0.5, 10), method="bounded").x)
