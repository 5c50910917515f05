"""Seeded, class-balanced draws."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np


def _shuffled_classes(labels: Sequence[Hashable], rng: np.random.Generator) -> list[np.ndarray]:
    members = defaultdict(list)
    for index, label in enumerate(labels):
        members[label].append(index)
    return [rng.permutation(indices) for indices in members.values()]


def random_subset(size: int, count: int | None, seed: int) -> list[int]:
    """`count` of the indices below `size`, in order; all of them for None."""
    return sorted(np.random.default_rng(seed).permutation(size)[:count].tolist())


def balanced_subset(labels: Sequence[Hashable], count: int | None, seed: int) -> list[int]:
    """`count` distinct indices, in order, as evenly from each class as its size allows."""
    classes = _shuffled_classes(labels, np.random.default_rng(seed))
    by_turn = sorted((turn, int(index)) for group in classes for turn, index in enumerate(group))
    return sorted(index for _, index in by_turn[:count])


def balanced_stream(labels: Sequence[Hashable], count: int, seed: int) -> list[int]:
    """`count` shuffled indices, equally many of each class. A class repeats only once used up."""
    rng = np.random.default_rng(seed)
    classes = _shuffled_classes(labels, rng)
    each = -(-count // len(classes))
    stream = np.concatenate([np.resize(group, each) for group in classes])
    return rng.permutation(stream)[:count].tolist()
