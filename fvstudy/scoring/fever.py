"""FEVER's scores, and `exact`: the stated aim of Wan et al., which they do not measure."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fvstudy.data.records import Claim, Label, Prediction
from fvstudy.errors import StudyError
from fvstudy.scoring.join import in_gold_order

MAX_EVIDENCE = 5
# Means over the gold SUPPORTS and REFUTES claims, whatever was predicted; the rest are over all.
VERIFIABLE_ONLY = (
    "precision",
    "recall",
    "f1",
    "mean_size",
    "empty_share",
    "unnecessary",
    "unnecessary_std",
)


class Tally(NamedTuple):
    """What one claim adds to the totals. A gold-NEI claim needs only its label."""

    claims: float
    right: float
    right_and_covered: float
    right_and_exact: float
    verifiable: float = 0
    precision: float = 0
    covered: float = 0
    size: float = 0
    empty: float = 0
    unnecessary: float = 0  # sentences in no gold group
    unnecessary_squared: float = 0


def _tally(claim: Claim, prediction: Prediction) -> Tally:
    if claim.label is None:
        raise StudyError(f"claim {claim.id} has no gold label to score against")
    right = prediction.predicted_label == claim.label
    if claim.label == Label.NEI:
        return Tally(1, right, right, right)
    evidence, gold = prediction.predicted_evidence[:MAX_EVIDENCE], claim.gold
    covered = any(set(group) <= set(evidence) for group in claim.groups)
    unnecessary = sum(found not in gold for found in evidence)
    return Tally(
        claims=1,
        right=right,
        right_and_covered=right and covered,
        right_and_exact=right and any(set(group) == set(evidence) for group in claim.groups),
        verifiable=1,
        # The official scorer gives empty evidence a precision of 1, hence `empty_share`.
        precision=sum(found in gold for found in evidence) / len(evidence) if evidence else 1,
        covered=covered,
        size=len(evidence),
        empty=not evidence,
        unnecessary=unnecessary,
        unnecessary_squared=unnecessary**2,
    )


def match_predictions(claims: Sequence[Claim], predicted: Sequence[Prediction]) -> list[Prediction]:
    keyed = [(f"id {prediction.id}", prediction) for prediction in predicted]
    return in_gold_order([f"id {claim.id}" for claim in claims], keyed)


def tally_claims(claims: Sequence[Claim], predictions: Sequence[Prediction]) -> np.ndarray:
    """[claims, fields of Tally]"""
    return np.array(list(map(_tally, claims, match_predictions(claims, predictions))), float)


def score_tallies(totals: np.ndarray) -> dict[str, float]:
    """With no verifiable claim, precision is 1 and recall 0, as in the official scorer."""
    total = Tally(*totals.tolist())
    verifiable = total.verifiable or 1
    precision = total.precision / verifiable if total.verifiable else 1.0
    recall = total.covered / verifiable
    unnecessary, recalled = (
        total.unnecessary / verifiable,
        total.claims - total.verifiable + total.covered,
    )
    return {
        "fever": total.right_and_covered / total.claims,
        "label_accuracy": total.right / total.claims,
        "precision": precision,
        "recall": recall,
        "f1": 2 * precision * recall / (precision + recall) if precision + recall else 0.0,
        "exact": total.right_and_exact / total.claims,
        "mean_size": total.size / verifiable,
        "empty_share": total.empty / verifiable,
        # LA* of Table 4: label accuracy, leaving out the claims whose evidence was missed.
        "la_star": total.right_and_covered / (recalled or 1),
        "unnecessary": unnecessary,
        "unnecessary_std": max(0, total.unnecessary_squared / verifiable - unnecessary**2) ** 0.5,
    }


def score_fever(claims: Sequence[Claim], predictions: Sequence[Prediction]) -> dict[str, float]:
    """Predictions are joined by id, and only their first five sentences count."""
    return score_tallies(tally_claims(claims, predictions).sum(0))
