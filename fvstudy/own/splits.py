"""A user's pairs as a domain of the transfer half."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from fvstudy.data.records import Pair, Stance
from fvstudy.errors import StudyError
from fvstudy.transfer.fnc_pairs import split_by_topic, with_topics

MIXED = "mixed-"  # starts the id of a pair that was made here


def is_mixed(pair: Pair) -> bool:
    return pair.id.startswith(MIXED)


def with_unrelated(pairs: Sequence[Pair], seed: int) -> list[Pair]:
    """Where no pair is `unrelated`, a third as many more: claims with another topic's evidence.

    Every classifier learns that stance, as from FEVER's random pages. The rule is their only label.
    """
    if any(pair.label == Stance.UNRELATED for pair in pairs):
        return list(pairs)
    rng = np.random.default_rng(seed)
    drawn = [(pairs[i], pairs[j]) for i, j in rng.integers(len(pairs), size=(3 * len(pairs), 2))]
    apart = [(own, other) for own, other in drawn if own.group != other.group]
    return [*pairs] + [
        replace(own, id=f"{MIXED}{number}", evidence=other.evidence, label=Stance.UNRELATED)
        for number, (own, other) in enumerate(apart[: -(-len(pairs) // 3)])
    ]


def as_domain(name: str, read: Mapping[str, Sequence[Pair]], seed: int) -> dict[str, list[Pair]]:
    """By split. Training loses the claims that test or dev has; a missing dev is held out of it."""
    splits = {split: with_topics(pairs) for split, pairs in read.items()}
    if "train" not in splits:
        return {"test": splits["test"]}
    held = {pair.claim for split, own in splits.items() if split != "train" for pair in own}
    train = [pair for pair in splits["train"] if pair.claim not in held]
    train, dev = (train, splits["dev"]) if "dev" in splits else split_by_topic(train, seed, name)
    train, dev = with_unrelated(train, seed), with_unrelated(dev, seed)
    if len({pair.label for pair in train}) < 3 or all(p.label == Stance.UNRELATED for p in dev):
        raise StudyError(
            f"{name}: too little to learn from. Training needs related pairs of two labels, on "
            "several topics, whose claims are not in test or dev; and dev needs a related pair"
        )
    return {"train": train, "dev": dev, "test": splits["test"]}
