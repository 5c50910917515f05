"""Labels across the domains. Every pair carries a stance, the finest of their schemes."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from fvstudy.data.records import FEVER_LABEL, LABELS, STANCES, Label, Pair, PairPrediction, Stance

NLI_STANCES = {
    "entailment": Stance.AGREE,
    "contradiction": Stance.DISAGREE,
    "neutral": Stance.DISCUSS,
}
SOURCES = ("fever", "fnc")
DOMAIN_LABELS: dict[str, Sequence[str]] = {
    "fever": LABELS,
    "fnc": STANCES,
    "fever-hard": LABELS,
    "symmetric": (Label.SUPPORTS, Label.REFUTES),
    "climate": LABELS,
}
Texts = tuple[str, str]
Labels = str | Sequence[str]  # a domain's labels, or the name of one above


def labels_of(domain: Labels) -> Sequence[str]:
    return DOMAIN_LABELS[domain] if isinstance(domain, str) else domain


def in_domain(stance: Stance, domain: Labels) -> str:
    return stance if Stance.UNRELATED in labels_of(domain) else FEVER_LABEL[stance]


def gold_labels(pairs: Sequence[Pair], domain: Labels) -> list[str]:
    return [in_domain(pair.label, domain) for pair in pairs]


def label_probabilities(probabilities: np.ndarray, domain: Labels) -> np.ndarray:
    """From [pairs, stances] to [pairs, the domain's labels].

    A label gets the mean of its stances. Training balances the four stances, so their sum would
    give NOT ENOUGH INFO twice the prior of the other labels.
    """
    labels = labels_of(domain)
    belongs = np.array([[in_domain(s, domain) == label for label in labels] for s in STANCES])
    means = probabilities @ (belongs / belongs.sum(0)) + np.finfo(np.float32).tiny
    return means / means.sum(1, keepdims=True)


def likeliest(probabilities: np.ndarray, domain: Labels) -> list[str]:
    """Of the domain's labels. A tie goes to the last, which commits to least."""
    labels = labels_of(domain)[::-1]
    return [labels[i] for i in label_probabilities(probabilities, domain)[:, ::-1].argmax(1)]


def decide(
    pairs: Sequence[Pair], probabilities: np.ndarray, domain: Labels
) -> list[PairPrediction]:
    answers = zip(pairs, likeliest(probabilities, domain), strict=True)
    return [PairPrediction(pair.id, label) for pair, label in answers]


def once_each(rows_of: Callable[[list[Texts]], np.ndarray], texts: Sequence[Texts]) -> np.ndarray:
    """`rows_of(texts)`, with no work on repeats: fever-hard shares most pairs with fever."""
    row = {text: number for number, text in enumerate(dict.fromkeys(texts))}
    return rows_of(list(row))[[row[text] for text in texts]]


def predict_sets(
    probabilities_of: Callable[[list[Pair]], np.ndarray],
    sets: Mapping[str, Sequence[Pair]],
    labels: Mapping[str, Sequence[str]] = DOMAIN_LABELS,
) -> dict[str, list[PairPrediction]]:
    """By evaluation: for each set named DOMAIN-test or DOMAIN-renamed, in that domain's labels."""
    tests = {name: own for name, own in sets.items() if name.endswith(("-test", "-renamed"))}
    found = probabilities_of([pair for pairs in tests.values() for pair in pairs])
    parts = np.split(found, np.cumsum([len(pairs) for pairs in tests.values()]))
    return {
        name.removesuffix("-test"): decide(pairs, part, labels[name.rpartition("-")[0]])
        for (name, pairs), part in zip(tests.items(), parts, strict=False)
    }
