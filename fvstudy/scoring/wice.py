"""WiCE's scores: evidence against the gold set that it matches best."""

from collections.abc import Collection, Iterable

import numpy as np

from fvstudy.data.records import Claim, Label, Prediction, SentenceId


def best_f1(groups: Iterable[Collection[SentenceId]], evidence: Collection[SentenceId]) -> float:
    given = set(evidence)
    return max((2 * len(given & set(g)) / (len(given) + len(g)) for g in groups), default=0.0)


def tally_wice(claim: Claim, prediction: Prediction) -> np.ndarray:
    """The label is only whether the claim is wholly supported. Evidence counts whatever it is."""
    is_right = (prediction.predicted_label == Label.SUPPORTS) == (claim.label == Label.SUPPORTS)
    evidence, has_gold = prediction.predicted_evidence, bool(claim.groups)
    f1 = best_f1(claim.groups, evidence)
    is_exact = is_right and (f1 == 1 or not has_gold)
    return np.array([1, is_right, is_exact, has_gold, f1, has_gold * len(evidence)], float)


def score_wice(totals: np.ndarray) -> dict[str, float]:
    claims, right, exact, with_gold, f1, size = totals.tolist()
    return {
        "f1": f1 / (with_gold or 1),
        "exact": exact / claims,
        "label_accuracy": right / claims,
        "mean_size": size / (with_gold or 1),
    }
