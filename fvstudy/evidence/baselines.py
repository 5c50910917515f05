"""Systems without an agent, on the agent's candidates and encoder."""

from collections.abc import Iterator, Sequence

import numpy as np

from fvstudy.data.records import LABELS, Label, Prediction
from fvstudy.evidence.cases import Case
from fvstudy.evidence.thresholds import best_threshold
from fvstudy.evidence.vectors import Vectors


def _ranked(vectors: Vectors) -> Iterator[tuple[np.ndarray, float, Label]]:
    """For each claim: its candidates, best first; the best's relevance; and the side it takes."""
    for claim in range(len(vectors)):
        supports, refutes, _ = np.array(vectors.probabilities[vectors.rows(claim)], np.float64).T
        relevance = supports + refutes
        order = np.argsort(-relevance, kind="stable")
        if not len(order):
            yield order, 0.0, Label.NEI
            continue
        best = order[0]
        yield order, relevance[best], LABELS[int(refutes[best] > supports[best])]


def fit_nei_threshold(cases: Sequence[Case], vectors: Vectors) -> float:
    """The relevance up to which a claim is NEI, for the best label accuracy on `cases`."""
    _, relevance, sides = zip(*_ranked(vectors), strict=True)
    gains = [
        int(case.claim.label == side) - int(case.claim.label == Label.NEI)
        for case, side in zip(cases, sides, strict=True)
    ]
    return best_threshold(np.array(relevance), np.array(gains), 0.5)


def top_k(cases: Sequence[Case], vectors: Vectors, k: int, threshold: float) -> list[Prediction]:
    """The `k` most relevant sentences, and the label that the first of them gives."""
    return [
        case.predict(side if relevance > threshold else Label.NEI, order[:k])
        for case, (order, relevance, side) in zip(cases, _ranked(vectors), strict=True)
    ]


def oracle(cases: Sequence[Case]) -> list[Prediction]:
    """The ceiling that retrieval sets: the gold label, and the smallest gold group within reach."""
    predictions = []
    for case in cases:
        # Where none is, one sentence all the same: no evidence at all would count as precise.
        smallest = min(case.reachable_groups(), key=len, default=[0])
        predictions.append(case.predict(case.claim.label or Label.NEI, smallest))
    return predictions
