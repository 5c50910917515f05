"""Systems without an agent, on the agent's candidates and encoder."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from fvstudy.data.records import LABELS, Label, Prediction
from fvstudy.evidence.cases import Case
from fvstudy.evidence.hops import HopWeights, named_sentences, rank_hops
from fvstudy.evidence.index import PageIndex
from fvstudy.evidence.thresholds import best_threshold
from fvstudy.evidence.vectors import Vectors


def _probabilities(vectors: Vectors, claim: int) -> np.ndarray:
    """[labels, candidates]"""
    return np.array(vectors.probabilities[vectors.rows(claim)], np.float64).T


def _ranked(vectors: Vectors) -> Iterator[tuple[np.ndarray, float, Label]]:
    """For each claim: its candidates, best first; the best's relevance; and the side it takes."""
    for claim in range(len(vectors)):
        supports, refutes, _ = _probabilities(vectors, claim)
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


def above(vectors: Vectors, top: Sequence[Prediction], least: float) -> list[Prediction]:
    """`top` from `top_k`, less the sentences whose relevance is not above `least`."""
    counts = (
        (_probabilities(vectors, claim)[:2].sum(0) > least).sum() for claim in range(len(top))
    )
    return [
        replace(found, predicted_evidence=found.predicted_evidence[:count])
        for found, count in zip(top, counts, strict=True)
    ]


def two_hop(
    cases: Sequence[Case], top: Sequence[Prediction], index: PageIndex, weights: HopWeights
) -> list[Prediction]:
    """`top` from `top_k` of 1, plus the best sentence by word overlap from a page that it names."""
    predictions = []
    for case, found in zip(cases, top, strict=True):
        held = [sentence for sentence in case.candidates if sentence.id in found.predicted_evidence]
        if held:
            held += rank_hops(case.claim.text, held, named_sentences(held, index), weights)[:1]
        predictions.append(replace(found, predicted_evidence=tuple(s.id for s in held)))
    return predictions


def oracle(cases: Sequence[Case]) -> list[Prediction]:
    """The ceiling that retrieval sets: the gold label, and the smallest gold group within reach."""
    predictions = []
    for case in cases:
        # Where none is, one sentence all the same: no evidence at all would count as precise.
        smallest = min(case.reachable_groups(), key=len, default=[0])
        predictions.append(case.predict(case.claim.label or Label.NEI, smallest))
    return predictions
