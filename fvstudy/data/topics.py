"""Pairs that share a text are about one thing, and are not independent."""

from collections.abc import Sequence

from scipy.cluster.hierarchy import DisjointSet

from fvstudy.data.records import Pair, Stance


def topics(pairs: Sequence[Pair]) -> dict[str, int]:
    """A number for each headline and article: the connected components of the related pairs."""
    texts = DisjointSet(text for pair in pairs for text in (pair.claim, pair.evidence))
    for pair in pairs:
        if pair.label != Stance.UNRELATED:
            texts.merge(pair.claim, pair.evidence)
    numbers: dict[str, int] = {}
    return {text: numbers.setdefault(texts[text], len(numbers)) for text in texts}
