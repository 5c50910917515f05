"""Overlap-aware masking (OA-NER): an entity gets one tag in the claim and the evidence."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from fvstudy.data.records import Pair
from fvstudy.transfer.tags import Mention, tag

_TOKEN = re.compile(r"\d+(?:[.,]\d+)+|\w+")  # 1,500 is one token, and no match for 1
Tokens = frozenset[str]


def _aligned_tag(tokens: Tokens, claim_tags: Mapping[Tokens, str]) -> str | None:
    """The tag of the claim's closest mention whose tokens hold these, or are held by them."""
    related = [known for known in claim_tags if tokens <= known or known <= tokens]
    return claim_tags[min(related, key=lambda known: len(known ^ tokens))] if related else None


def _mask(
    text: str, mentions: Sequence[Mention], side: str, claim_tags: Mapping[Tokens, str]
) -> tuple[str, dict[Tokens, str]]:
    tags: dict[Tokens, str] = {}
    counts: Counter[str] = Counter()
    pieces, position = [], 0
    for start, end, kind in mentions:
        tokens = frozenset(_TOKEN.findall(text[start:end].casefold()))
        if not tokens:  # bare punctuation, which would be a subset of every name
            continue
        chosen = tags.get(tokens) or _aligned_tag(tokens, claim_tags)
        if chosen is None:
            counts[kind] += 1
            chosen = tags[tokens] = tag(kind, side, counts[kind])
        pieces += [text[position:start], chosen]
        position = end
    return "".join([*pieces, text[position:]]), tags


def mask_pair(pair: Pair, mentions: Mapping[str, Sequence[Mention]]) -> Pair:
    """`mentions` is by text. Whatever is outside a mention comes back unchanged."""
    claim, claim_tags = _mask(pair.claim, mentions[pair.claim], "c", {})
    evidence, _ = _mask(pair.evidence, mentions[pair.evidence], "e", claim_tags)
    return replace(pair, claim=claim, evidence=evidence)
