"""Overlap-aware masking: an entity gets one tag in the claim and the evidence."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from fvstudy.data.fever import nfc
from fvstudy.data.records import Pair
from fvstudy.transfer.settings import Scheme
from fvstudy.transfer.tags import Mention, Mentions, tag

_TOKEN = re.compile(r"\d+(?:[.,]\d+)+|\w+")  # 1,500 is one token, and no match for 1
Tokens = frozenset[str]


def _aligned_tag(tokens: Tokens, claim_tags: Mapping[Tokens, str]) -> str | None:
    """The tag of the claim's closest mention whose tokens hold these, or are held by them."""
    related = [known for known in claim_tags if tokens <= known or known <= tokens]
    return claim_tags[min(related, key=lambda known: len(known ^ tokens))] if related else None


def _mask(
    text: str, mentions: Sequence[Mention], scheme: Scheme, claim_tags: Mapping[Tokens, str] | None
) -> tuple[str, dict[Tokens, str]]:
    """`claim_tags` is None for the claim itself."""
    tags: dict[Tokens, str] = {}
    counts: Counter[str] = Counter()
    pieces, position = [], 0
    for start, end, kind in mentions:
        tokens = frozenset(_TOKEN.findall(nfc(text[start:end]).casefold()))
        if not tokens:  # bare punctuation, which would be a subset of every name
            continue
        chosen = tags.get(tokens) or _aligned_tag(tokens, claim_tags or {})
        if chosen is None:
            # The noun BODY and the verb body reach the model as one word, so they share a count.
            counts[kind.lower()] += 1
            chosen = tags[tokens] = tag(kind, claim_tags is None, counts[kind.lower()], scheme)
        pieces += [text[position:start], chosen]
        position = end
    return "".join([*pieces, text[position:]]), tags


def mask_texts(claim: str, evidence: str, mentions: Mentions, scheme: Scheme) -> tuple[str, str]:
    """Whatever is outside a mention comes back unchanged."""
    masked_claim, claim_tags = _mask(claim, mentions[claim], scheme, None)
    return masked_claim, _mask(evidence, mentions[evidence], scheme, claim_tags)[0]


def mask_pair(pair: Pair, mentions: Mentions, scheme: Scheme = "oa-ner") -> Pair:
    claim, evidence = mask_texts(pair.claim, pair.evidence, mentions, scheme)
    return replace(pair, claim=claim, evidence=evidence)
