"""Seeded draws of examples, and the topics by which pairs are split and resampled."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from fvstudy.data.records import Pair, Stance

Item = TypeVar("Item")


def _shuffled_classes(labels: Sequence[Hashable], rng: np.random.Generator) -> list[np.ndarray]:
    members = defaultdict(list)
    for index, label in enumerate(labels):
        members[label].append(index)
    return [rng.permutation(indices) for indices in members.values()]


def random_subset(size: int, count: int | None, seed: int) -> list[int]:
    """Return a sorted random sample of `count` indices below `size`, or all of them for None."""
    return sorted(np.random.default_rng(seed).permutation(size)[:count].tolist())


def balanced_subset(labels: Sequence[Hashable], count: int | None, seed: int) -> list[int]:
    """Return `count` distinct sorted indices, as evenly from each class as its size allows."""
    classes = _shuffled_classes(labels, np.random.default_rng(seed))
    by_turn = sorted((turn, int(index)) for group in classes for turn, index in enumerate(group))
    return sorted(index for _, index in by_turn[:count])


def stream_in_mix(
    labels: Sequence[Item], count: int, seed: int, mix: Mapping[Item, int]
) -> list[int]:
    """Return `count` shuffled indices, from each class in proportion to its count in `mix`.

    A class's members repeat only after all of them have been used.
    """
    rng = np.random.default_rng(seed)
    classes = _shuffled_classes(labels, rng)
    parts = [mix[labels[group[0]]] for group in classes]
    sizes = [-(-count * part // sum(parts)) for part in parts]
    stream = np.concatenate(list(map(np.resize, classes, sizes)))
    return rng.permutation(stream)[:count].tolist()


def balanced_stream(labels: Sequence[Hashable], count: int, seed: int) -> list[int]:
    """Return `count` shuffled indices, with equally many from each class."""
    return stream_in_mix(labels, count, seed, dict.fromkeys(labels, 1))


def cycle(items: Sequence[Item], count: int, rng: np.random.Generator) -> list[Item]:
    """Return `count` shuffled items, which repeat only after all have been used.

    The result is empty if there are no items.
    """
    return [items[int(i)] for i in np.resize(rng.permutation(len(items)), count)] if items else []


def early_choice(ranked: Sequence[Item], count: int, rng: np.random.Generator) -> list[Item]:
    """Draw `count` items with probability proportional to 1 / rank.

    The first items are the hardest negatives. Items repeat only if there are fewer than `count`.
    """
    odds = 1 / np.arange(1, len(ranked) + 1)
    drawn = rng.choice(len(ranked), min(count, len(ranked)), replace=False, p=odds / odds.sum())
    return [ranked[int(i)] for i in np.resize(drawn, count)]


def topics(pairs: Sequence[Pair]) -> dict[str, int]:
    """Return a topic number for each headline and article.

    The topics are the connected components of the graph of related pairs.
    """
    from scipy.cluster.hierarchy import DisjointSet  # here, as it would slow each command's start

    texts = DisjointSet(text for pair in pairs for text in (pair.claim, pair.evidence))
    for pair in pairs:
        if pair.label != Stance.UNRELATED:
            texts.merge(pair.claim, pair.evidence)
    numbers: dict[str, int] = {}
    return {text: numbers.setdefault(texts[text], len(numbers)) for text in texts}
