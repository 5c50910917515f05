"""Labels across the two domains. Every pair carries a stance, the finer of the two schemes."""

from collections.abc import Sequence

import numpy as np

from fvstudy.data.records import LABELS, STANCES, Label, Pair, PairPrediction, Stance
from fvstudy.transfer.settings import Domain

FEVER_LABEL = {
    Stance.AGREE: Label.SUPPORTS,
    Stance.DISAGREE: Label.REFUTES,
    Stance.DISCUSS: Label.NEI,
    Stance.UNRELATED: Label.NEI,
}
DOMAIN_LABELS: dict[Domain, Sequence[str]] = {"fever": LABELS, "fnc": STANCES}


def in_domain(stance: Stance, domain: Domain) -> str:
    return FEVER_LABEL[stance] if domain == "fever" else stance


def gold_labels(pairs: Sequence[Pair], domain: Domain) -> list[str]:
    return [in_domain(pair.label, domain) for pair in pairs]


def decide(
    pairs: Sequence[Pair], probabilities: np.ndarray, domain: Domain
) -> list[PairPrediction]:
    """The likeliest of the domain's labels, from `probabilities` [pairs, stances].

    A label gets the mean of its stances. Training balances the four stances, so their sum would
    give NOT ENOUGH INFO twice the prior of the other labels.
    """
    labels = DOMAIN_LABELS[domain]
    belongs = np.array([[in_domain(s, domain) == label for label in labels] for s in STANCES])
    best = (probabilities @ (belongs / belongs.sum(0))).argmax(1)
    return [PairPrediction(pair.id, labels[i]) for pair, i in zip(pairs, best, strict=True)]
