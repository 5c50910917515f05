"""Constructs the set `compound`: two of FEVER's claims about one page, joined by ", and".

Few of FEVER's claims need a second sentence, so they hardly test when a system stops. Here half of
the verifiable claims do. Every claim has two parts, so its length does not show what it needs.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np

from fvstudy.data.records import Claim, Label

# The share of each kind of claim: its label, and whether it needs two sentences.
SHARES = {
    (Label.SUPPORTS, True): 3 / 8,
    (Label.SUPPORTS, False): 1 / 8,
    (Label.REFUTES, False): 2 / 8,
    (Label.NEI, False): 2 / 8,
}


def can_be_part(claim: Claim, page: str) -> bool:
    """Return whether each of a claim's gold groups is a single sentence of `page`."""
    return all(len(group) == 1 and group[0].page == page for group in claim.groups)


def join(supported: Claim, other: Claim, other_first: bool = False) -> Claim:
    """Return the conjunction of a supported claim and another, which has the other's label.

    A conjunction is refuted by what refutes one part. It is supported by a sentence for each part,
    which may be the same one. A gold group that contains another is left out.
    """
    groups = other.groups
    if other.label == Label.SUPPORTS:
        unions = {frozenset(a + b) for a, b in product(supported.groups, other.groups)}
        least = (one for one in unions if not any(smaller < one for smaller in unions))
        groups = tuple(sorted(tuple(sorted(one)) for one in least))
    first, second = (other, supported) if other_first else (supported, other)
    text = f"{first.text.rstrip('. ')}, and {second.text}"
    return Claim(f"{first.id}+{second.id}", text, other.label, groups)


def compound_claims(
    by_page: Mapping[str, Sequence[Claim]], count: int, seed: int
) -> dict[Claim, str]:
    """Return up to `count` compound claims in the mix of SHARES, each with its page.

    Each part gets at most one supported partner for each kind. The result has fewer claims of a
    kind if the parts run out, and no two of its claims have the same parts.
    """
    rng, pairs = np.random.default_rng(seed), set[frozenset[str]]()
    of_kind = defaultdict(list)
    for page, parts in by_page.items():
        supported = [part for part in parts if part.label == Label.SUPPORTS]
        for other in parts:
            kinds = set()
            for partner in (supported[at] for at in rng.permutation(len(supported))):
                pair = frozenset((partner.text, other.text))
                if len(pair) == 1 or pair in pairs:
                    continue
                claim = join(partner, other, other_first=rng.random() < 0.5)
                if (kind := (claim.label, claim.needs_several)) not in kinds:
                    kinds.add(kind)
                    pairs.add(pair)
                    of_kind[kind].append((claim, page))
                if len(kinds) == 1 + (other.label == Label.SUPPORTS):
                    break
    drawn = [
        of_kind[kind][at]
        for kind, share in SHARES.items()
        for at in rng.permutation(len(of_kind[kind]))[: int(count * share)]
    ]
    return dict(drawn[at] for at in rng.permutation(len(drawn)))
