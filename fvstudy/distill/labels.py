"""Maps labels between domains (section 3.1, "Cross-domain labels").

Every pair carries one of FNC-1's four stances, which is the finest of the label sets. For FEVER,
`agree` is SUPPORTS, `disagree` is REFUTES, and the other two are NOT ENOUGH INFO.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from fvstudy.data.records import (
    DOMAIN_LABELS,
    FEVER_LABEL,
    LABELS,
    NOT_SUPPORTED,
    STANCES,
    Pair,
    PairPrediction,
    Stance,
    by_label,
)

Labels = str | Sequence[str]  # a domain's labels, or its name in DOMAIN_LABELS


def labels_of(domain: Labels) -> Sequence[str]:
    """Return a domain's labels, given its name or the labels themselves."""
    return DOMAIN_LABELS[domain] if isinstance(domain, str) else domain


def in_domain(stance: Stance, domain: Labels) -> str:
    """Return the label that a stance has in a domain."""
    if NOT_SUPPORTED in labels_of(domain) and stance != Stance.AGREE:
        return NOT_SUPPORTED
    return stance if Stance.UNRELATED in labels_of(domain) else FEVER_LABEL[stance]


def gold_labels(pairs: Sequence[Pair], domain: Labels) -> list[str]:
    """Return the gold label of each pair, in a domain's labels."""
    return [in_domain(pair.label, domain) for pair in pairs]


def label_probabilities(
    probabilities: np.ndarray, domain: Labels, balanced: bool = True
) -> np.ndarray:
    """Convert probabilities [pairs, stances] to [pairs, the domain's labels].

    A label gets the sum of its stances. But if training `balanced` the four stances, that would
    give NOT ENOUGH INFO twice the prior of the other labels, so each gets the mean, normalised.
    """
    labels = labels_of(domain)
    if NOT_SUPPORTED in labels:
        return label_probabilities(probabilities, LABELS, balanced) @ [[1, 0], [0, 1], [0, 1]]
    belongs = np.array([[in_domain(s, domain) == label for label in labels] for s in STANCES])
    weights = belongs / (belongs.sum(0) if balanced else 1)
    pooled = probabilities @ weights + np.finfo(np.float32).tiny
    return pooled / pooled.sum(1, keepdims=True)


def likeliest(probabilities: np.ndarray, domain: Labels, balanced: bool = True) -> list[str]:
    """Return each pair's most probable label in a domain, from probabilities [pairs, stances].

    A tie goes to the last label, which claims the least.
    """
    labels = labels_of(domain)[::-1]
    if NOT_SUPPORTED in labels:  # as a user would read an answer in three labels
        answers = likeliest(probabilities, LABELS, balanced)
        return [answer if answer in labels else NOT_SUPPORTED for answer in answers]
    pooled = label_probabilities(probabilities, domain, balanced)
    return [labels[i] for i in pooled[:, ::-1].argmax(1)]


def accuracy(
    pairs: Sequence[Pair], probabilities: np.ndarray, domain: Labels, balanced: bool = True
) -> float:
    """Return the accuracy of probabilities [pairs, stances] in a domain, by the pairs' weights."""
    is_right = np.equal(likeliest(probabilities, domain, balanced), gold_labels(pairs, domain))
    return float(np.average(is_right, weights=[pair.weight for pair in pairs]))


def decide(
    pairs: Sequence[Pair], probabilities: np.ndarray, domain: Labels, balanced: bool = True
) -> list[PairPrediction]:
    """Turn probabilities [pairs, stances] into predictions in a domain's labels."""
    given = probabilities, domain, balanced
    rows = zip(likeliest(*given), label_probabilities(*given), strict=True)
    return [
        PairPrediction(pair.id, label, by_label(labels_of(domain), row))
        for pair, (label, row) in zip(pairs, rows, strict=True)
    ]


def predict_sets(
    probabilities_of: Callable[[list[Pair]], np.ndarray],
    sets: Mapping[str, Sequence[Pair]],
    labels: Mapping[str, Sequence[str]] = DOMAIN_LABELS,
    suffix: str = "-test",
    balanced: bool = True,
) -> dict[str, list[PairPrediction]]:
    """Predict every set whose name ends in `suffix`, and return the predictions by domain.

    `probabilities_of` gets all the pairs in one call, so that it can score a repeated pair once.
    """
    tests = {name.removesuffix(suffix): sets[name] for name in sets if name.endswith(suffix)}
    found = probabilities_of([pair for pairs in tests.values() for pair in pairs])
    parts = np.split(found, np.cumsum([len(pairs) for pairs in tests.values()]))
    return {
        domain: decide(pairs, part, labels[domain], balanced)
        for (domain, pairs), part in zip(tests.items(), parts, strict=False)
    }
