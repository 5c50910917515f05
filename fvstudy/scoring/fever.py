"""FEVER's scores, and `exact`: the stated aim of Wan et al., which they do not measure."""

from collections.abc import Sequence
from statistics import fmean

from fvstudy.data.records import Claim, Label, Prediction
from fvstudy.errors import StudyError
from fvstudy.scoring.join import in_gold_order

MAX_EVIDENCE = 5
# Means over the gold SUPPORTS and REFUTES claims, whatever was predicted; the rest are over all.
VERIFIABLE_ONLY = ("precision", "recall", "f1", "mean_size", "empty_share")


def match_predictions(claims: Sequence[Claim], predicted: Sequence[Prediction]) -> list[Prediction]:
    keyed = [(f"id {prediction.id}", prediction) for prediction in predicted]
    return in_gold_order([f"id {claim.id}" for claim in claims], keyed)


def score_claim(claim: Claim, prediction: Prediction) -> dict[str, float]:
    if claim.label is None:
        raise StudyError(f"claim {claim.id} has no gold label to score against")
    right = prediction.predicted_label == claim.label
    if claim.label == Label.NEI:
        return {"fever": right, "label_accuracy": right, "exact": right}
    evidence, gold = prediction.predicted_evidence[:MAX_EVIDENCE], claim.gold
    covered = any(set(group) <= set(evidence) for group in claim.groups)
    return {
        "fever": right and covered,
        "label_accuracy": right,
        "exact": right and any(set(group) == set(evidence) for group in claim.groups),
        # The official scorer gives empty evidence a precision of 1, hence `empty_share`.
        "precision": fmean(sentence in gold for sentence in evidence) if evidence else 1.0,
        "recall": covered,
        "mean_size": len(evidence),
        "empty_share": not evidence,
    }


def score_fever(claims: Sequence[Claim], predictions: Sequence[Prediction]) -> dict[str, float]:
    """Joined by id. With no verifiable claim, precision is 1 and recall 0, as officially."""
    each = list(map(score_claim, claims, match_predictions(claims, predictions)))

    def mean(name: str, otherwise: float = 0.0) -> float:
        return fmean([scores[name] for scores in each if name in scores] or [otherwise])

    precision, recall = mean("precision", 1.0), mean("recall")
    return {
        "fever": mean("fever"),
        "label_accuracy": mean("label_accuracy"),
        "precision": precision,
        "recall": recall,
        "f1": 2 * precision * recall / (precision + recall) if precision + recall else 0.0,
        "exact": mean("exact"),
        "mean_size": mean("mean_size"),
        "empty_share": mean("empty_share"),
    }
