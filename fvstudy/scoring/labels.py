"""Scores of labels alone: accuracy, macro-F1 and FNC-1's weighted score."""

from collections.abc import Sequence

import numpy as np

from fvstudy.data.records import STANCES

# Points by gold stance (rows) and predicted stance (columns), in the order of STANCES.
FNC_POINTS = np.array([[1, 0.25, 0.25, 0], [0.25, 1, 0.25, 0], [0.25, 0.25, 1, 0], [0, 0, 0, 0.25]])


def confusion(
    gold: Sequence[str],
    predicted: Sequence[str],
    labels: Sequence[str],
    weights: Sequence[float] | None = None,
) -> np.ndarray:
    """Counts by [gold, predicted]."""
    counts = np.zeros((len(labels), len(labels)))
    cells = [labels.index(label) for label in gold], [labels.index(label) for label in predicted]
    np.add.at(counts, cells, 1.0 if weights is None else weights)
    return counts


def score_labels(
    gold: Sequence[str],
    predicted: Sequence[str],
    labels: Sequence[str],
    weights: Sequence[float] | None = None,
) -> dict[str, float]:
    """Macro-F1 is over the labels that occur on either side. Stances also get the FNC score."""
    counts = confusion(gold, predicted, labels, weights)
    occurrences = counts.sum(0) + counts.sum(1)
    seen = occurrences > 0
    scores = {
        "accuracy": counts.trace() / counts.sum(),
        "macro_f1": (2 * counts.diagonal()[seen] / occurrences[seen]).mean(),
    }
    if tuple(labels) == STANCES:
        scores["fnc_score"] = (counts * FNC_POINTS).sum() / (counts.sum(1) @ FNC_POINTS.diagonal())
    return {name: float(value) for name, value in scores.items()}
