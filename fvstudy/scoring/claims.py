"""Scores of claims' labels and evidence, as FEVER, SciFact and WiCE each define them.

Each scorer has two steps: a tally of counts for each claim, and the metrics from the summed
tallies. The bootstrap can then resample the tallies without scoring the claims again.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple, TypeVar

import numpy as np

from fvstudy.data.records import Abstract, Claim, Label, Prediction, SentenceId
from fvstudy.errors import StudyError

Value = TypeVar("Value")
NAMED_AT_MOST = 5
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
MEASURES = ("abstract_label_only", "abstract_rationalized", "sentence_selection", "sentence_label")
RATIONALE_SENTENCES = 3


def in_gold_order(gold_keys: Sequence[str], predicted: Sequence[tuple[str, Value]]) -> list[Value]:
    """Return the values of (key, value) predictions in the order of the gold keys.

    A missing, duplicate or unknown key is an error.
    """
    if not gold_keys:
        raise StudyError("there is nothing to score: the gold data is empty")
    counts, known = Counter(key for key, _ in predicted), set(gold_keys)
    faults = {
        "missing": [key for key in gold_keys if key not in counts],
        "duplicate": [key for key, count in counts.items() if count > 1],
        "unknown": [key for key in counts if key not in known],
    }
    if any(faults.values()):
        found = "; ".join(_describe_fault(fault, keys) for fault, keys in faults.items() if keys)
        raise StudyError(f"each gold record needs exactly one prediction: {found}")
    by_key = dict(predicted)
    return [by_key[key] for key in gold_keys]


def _describe_fault(fault: str, keys: Sequence[str]) -> str:
    more = f" and {len(keys) - NAMED_AT_MOST} more" if len(keys) > NAMED_AT_MOST else ""
    return f"{len(keys)} {fault} ({', '.join(keys[:NAMED_AT_MOST])}{more})"


def numbered(keys: Iterable[str]) -> list[str]:
    """Make repeated keys distinct by numbering the copies, so that they are matched in order."""
    copies, named = Counter[str](), []
    for key in keys:
        copies[key] += 1
        named.append(key if copies[key] == 1 else f"copy {copies[key]} of {key}")
    return named


def match_predictions(claims: Sequence[Claim], predicted: Sequence[Prediction]) -> list[Prediction]:
    """Return the prediction for each claim, matched by id."""
    keyed = [(f"id {prediction.id}", prediction) for prediction in predicted]
    return in_gold_order([f"id {claim.id}" for claim in claims], keyed)


class Tally(NamedTuple):
    """One claim's counts for the FEVER metrics. A gold-NEI claim needs only the right label."""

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


def tally_claims(claims: Sequence[Claim], predictions: Sequence[Prediction]) -> np.ndarray:
    """Return each claim's counts for the FEVER metrics, [claims, fields of Tally]."""
    return np.array(list(map(_tally, claims, match_predictions(claims, predictions))), float)


def score_tallies(totals: np.ndarray) -> dict[str, float]:
    """Compute the FEVER metrics from the sum of the claims' tallies.

    With no verifiable claim, precision is 1 and recall is 0, as in the official scorer.
    """
    total = Tally(*totals.tolist())
    verifiable = total.verifiable or 1
    precision = total.precision / verifiable if total.verifiable else 1.0
    recall = total.covered / verifiable
    unnecessary = total.unnecessary / verifiable
    recalled = total.claims - total.verifiable + total.covered
    return {
        "fever": total.right_and_covered / total.claims,
        "label_accuracy": total.right / total.claims,
        "precision": precision,
        "recall": recall,
        "f1": 2 * precision * recall / (precision + recall) if precision + recall else 0.0,
        "exact": total.right_and_exact / total.claims,
        "mean_size": total.size / verifiable,
        "empty_share": total.empty / verifiable,
        # LA* of the DQN paper's Table 4: label accuracy without the claims with missed evidence.
        "la_star": total.right_and_covered / (recalled or 1),
        "unnecessary": unnecessary,
        "unnecessary_std": max(0, total.unnecessary_squared / verifiable - unnecessary**2) ** 0.5,
    }


def score_fever(claims: Sequence[Claim], predictions: Sequence[Prediction]) -> dict[str, float]:
    """Return the FEVER score, label accuracy, evidence F1 and related metrics of predictions.

    Predictions are matched to claims by id, and only their first five sentences count.
    """
    return score_tallies(tally_claims(claims, predictions).sum(0))


def tally_abstracts(gold: Mapping[str, Abstract], predicted: Mapping[str, Abstract]) -> np.ndarray:
    """Return one claim's counts for SciFact's metrics, [MEASURES, (right, predicted, gold)]."""
    tally = np.zeros((len(MEASURES), 3))
    tally[:2, 1:] = len(predicted), len(gold)
    tally[2:, 1:] = [
        sum(len(s) for a in side.values() for s in a.sets) for side in (predicted, gold)
    ]
    for name in gold.keys() & predicted.keys():
        sentences = [sentence for rationale in predicted[name].sets for sentence in rationale]
        sets, has_label = list(map(set, gold[name].sets)), predicted[name].label == gold[name].label
        has_rationale = any(rationale <= set(sentences[:RATIONALE_SENTENCES]) for rationale in sets)
        complete = [rationale for rationale in sets if rationale <= set(sentences)]
        selected = len(set().union(*complete))
        labelled = selected if has_label else 0
        tally[:, 0] += has_label, has_label and has_rationale, selected, labelled
    return tally


def tally_scifact(claim: Claim, prediction: Prediction) -> np.ndarray:
    """Return SciFact's counts for a prediction with one label, which all its abstracts get."""
    gold: dict[str, Abstract] = {}
    for group in claim.groups:
        blank = Abstract(Label(str(claim.label)), [])
        gold.setdefault(group[0].page, blank).sets.append([found.line for found in group])
    label, predicted = prediction.predicted_label, dict[str, Abstract]()
    for found in prediction.predicted_evidence if label != Label.NEI else ():
        predicted.setdefault(found.page, Abstract(label, [[]])).sets[0].append(found.line)
    return tally_abstracts(gold, predicted)


def score_abstracts(totals: np.ndarray) -> dict[str, float]:
    """Compute precision, recall and F1 for each of SciFact's measures from the summed counts."""
    scores = {}
    for name, (right, predicted, gold) in zip(MEASURES, totals.tolist(), strict=True):
        scores[f"{name}_precision"] = right / (predicted or 1)
        scores[f"{name}_recall"] = right / (gold or 1)
        scores[f"{name}_f1"] = 2 * right / (predicted + gold or 1)
    return scores


def best_f1(groups: Iterable[Collection[SentenceId]], evidence: Collection[SentenceId]) -> float:
    """Return the highest F1 of the evidence against any gold group, or 0 if there is none."""
    given = set(evidence)
    return max((2 * len(given & set(g)) / (len(given) + len(g)) for g in groups), default=0.0)


def tally_wice(claim: Claim, prediction: Prediction) -> np.ndarray:
    """Return one claim's counts for WiCE's metrics.

    The label is scored only as fully supported or not. The evidence is scored whatever the label.
    """
    is_right = (prediction.predicted_label == Label.SUPPORTS) == (claim.label == Label.SUPPORTS)
    evidence, has_gold = prediction.predicted_evidence, bool(claim.groups)
    f1 = best_f1(claim.groups, evidence)
    is_exact = is_right and (f1 == 1 or not has_gold)
    size = len(evidence) if has_gold else 0
    return np.array([1, is_right, is_exact, has_gold, f1, size], float)


def score_wice(totals: np.ndarray) -> dict[str, float]:
    """Compute WiCE's evidence F1, exact match, label accuracy and mean size from summed counts."""
    claims, right, exact, with_gold, f1, size = totals.tolist()
    return {
        "f1": f1 / (with_gold or 1),
        "exact": exact / claims,
        "label_accuracy": right / claims,
        "mean_size": size / (with_gold or 1),
    }


class Scorer(NamedTuple):
    """A data set's scorer: the counts for one claim, and the metrics from their sum."""

    tally: Callable[[Claim, Prediction], np.ndarray | Tally]
    of_totals: Callable[[np.ndarray], dict[str, float]]
    main: tuple[str, ...]  # the metrics that the set is known by
    of_label: tuple[str, ...] = ()  # the label's metric, if the main ones leave it out

    def overall(self, totals: np.ndarray, metrics: Sequence[str] = ()) -> float:
        """Return the mean of `metrics`, by default of all those that choose a model on dev."""
        scores = self.of_totals(totals)
        return fmean(scores[metric] for metric in metrics or self.main + self.of_label)

    def tallies(self, claims: Sequence[Claim], predictions: Sequence[Prediction]) -> np.ndarray:
        """Return the counts of every claim, with the predictions matched by id."""
        matched = match_predictions(claims, predictions)
        return np.array(list(map(self.tally, claims, matched)), float)


SCORERS = {
    "compound": Scorer(_tally, score_tallies, ("f1", "exact"), ("label_accuracy",)),
    "scifact": Scorer(
        tally_scifact, score_abstracts, ("abstract_rationalized_f1", "sentence_label_f1")
    ),
    "wice": Scorer(tally_wice, score_wice, ("f1",), ("label_accuracy",)),
}
