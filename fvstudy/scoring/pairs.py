"""Scores of pairs' labels, whatever those are."""

from collections.abc import Sequence

import numpy as np

from fvstudy.scoring.labels import balanced_accuracy, score_confusion, tally_labels


def score_pair_confusion(confusion: np.ndarray) -> dict[str, float]:
    scores = score_confusion(confusion)
    return {
        "accuracy": scores["accuracy"],
        "balanced_accuracy": balanced_accuracy(confusion),
        "macro_f1": scores["macro_f1"],
    }


def score_labels(gold: Sequence[str], predicted: Sequence[str]) -> dict[str, float]:
    return score_pair_confusion(tally_labels(gold, predicted, sorted({*gold, *predicted})).sum(0))
