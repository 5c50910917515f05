"""Scores of pairs' labels, whatever those are."""

from collections.abc import Sequence

import numpy as np

from fvstudy.scoring.labels import score_confusion, tally_labels


def score_pair_confusion(confusion: np.ndarray) -> dict[str, float]:
    """Balanced accuracy is the mean recall of the gold labels."""
    scores, totals = score_confusion(confusion), confusion.sum(1)
    balanced = (confusion.diagonal()[totals > 0] / totals[totals > 0]).mean()
    return {
        "accuracy": scores["accuracy"],
        "balanced_accuracy": float(balanced),
        "macro_f1": scores["macro_f1"],
    }


def score_labels(gold: Sequence[str], predicted: Sequence[str]) -> dict[str, float]:
    return score_pair_confusion(tally_labels(gold, predicted, sorted({*gold, *predicted})).sum(0))
