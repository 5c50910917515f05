"""FNC-1 split by topic, so that no headline or article is on both sides of a split."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from fvstudy.data.records import Pair, Stance
from fvstudy.errors import StudyError

DEV_SHARE_OF_TOPICS = 0.2


def topics(pairs: Sequence[Pair]) -> dict[str, int]:
    """A number for each headline and article: the connected components of the related pairs."""
    texts = DisjointSet(text for pair in pairs for text in (pair.claim, pair.evidence))
    for pair in pairs:
        if pair.label != Stance.UNRELATED:
            texts.merge(pair.claim, pair.evidence)
    numbers: dict[str, int] = {}
    return {text: numbers.setdefault(texts[text], len(numbers)) for text in texts}


def with_topics(pairs: Sequence[Pair]) -> list[Pair]:
    topic = topics(pairs)
    return [replace(pair, group=str(topic[pair.claim])) for pair in pairs]


def drop_shared(train: Sequence[Pair], test: Sequence[Pair]) -> list[Pair]:
    """The training pairs whose headline and article are both absent from the test."""
    seen = {text for pair in test for text in (pair.claim, pair.evidence)}
    return [pair for pair in train if pair.claim not in seen and pair.evidence not in seen]


def split_by_topic(
    pairs: Sequence[Pair], seed: int, name: str = "FNC"
) -> tuple[list[Pair], list[Pair]]:
    """Train and dev. Pairs that cross between them are dropped."""
    topic = topics(pairs)
    order = np.random.default_rng(seed).permutation(max(topic.values(), default=0) + 1)
    held_out = set(order[: round(DEV_SHARE_OF_TOPICS * len(order))].tolist())
    by_held_texts: tuple[list[Pair], ...] = [], [], []
    for pair in with_topics(pairs):
        held = (topic[pair.claim] in held_out) + (topic[pair.evidence] in held_out)
        by_held_texts[held].append(pair)
    train, _, dev = by_held_texts
    if not train or not dev:
        raise StudyError(
            f"{name}'s training data has {len(order)} topics: too few to hold out a dev"
        )
    return train, dev


def reweight(dev: Sequence[Pair], train: Sequence[Pair]) -> list[Pair]:
    """Weigh dev to the mix of stances in `train`. Most crossing pairs were `unrelated`."""
    wanted, found = (Counter(pair.label for pair in pairs) for pairs in (train, dev))
    scale = len(dev) / len(train)
    return [replace(pair, weight=scale * wanted[pair.label] / found[pair.label]) for pair in dev]


def shorten(pair: Pair, words: int) -> Pair:
    return replace(pair, evidence=" ".join(pair.evidence.split(maxsplit=words)[:words]))
