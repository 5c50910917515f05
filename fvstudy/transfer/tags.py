"""Mentions, the tags that replace them, and how a tag reaches the model."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fvstudy.transfer.figer import TYPES, short_name
from fvstudy.transfer.settings import Scheme

NAME_TYPES = {"PER": "PERSON", "LOC": "LOCATION", "ORG": "ORGANIZATION", "MISC": "MISC"}
NUMERIC_TYPES = ("MONEY", "PERCENT", "TIME", "DURATION", "DATE", "ORDINAL", "NUMBER")
NOUN_SENSES = (
    "ACT", "ANIMAL", "ARTIFACT", "ATTRIBUTE", "BODY", "COGNITION", "COMMUNICATION", "EVENT",
    "FEELING", "FOOD", "GROUP", "LOCATION", "MOTIVE", "NATURAL_OBJECT", "OTHER", "PERSON",
    "PHENOMENON", "PLANT", "POSSESSION", "PROCESS", "QUANTITY", "RELATION", "SHAPE", "STATE",
    "SUBSTANCE", "TIME",
)  # fmt: skip
VERB_SENSES = (
    "body", "change", "cognition", "communication", "competition", "consumption", "contact",
    "creation", "emotion", "motion", "perception", "possession", "social", "stative", "weather",
)  # fmt: skip
IDS_A_SIDE = 20
ID_TOKENS = [f"{side}{number}" for side in "CE" for number in range(1, IDS_A_SIDE + 1)]

_ENTITY_TYPES = (*NAME_TYPES.values(), *NUMERIC_TYPES)
# A scheme's types, and what follows them for an entity of the claim and of the evidence alone.
_SPELLINGS: dict[Scheme, tuple[Sequence[str], str, str]] = {
    "oa-ner": (_ENTITY_TYPES, "-c", "-e"),
    "oa-ner+ss": ((*_ENTITY_TYPES, *NOUN_SENSES, *VERB_SENSES), "c", "e"),
    "figer": ((*map(short_name, TYPES), *map(str.lower, NUMERIC_TYPES)), "C", "E"),
}
TAG_PATTERNS = {
    scheme: re.compile(rf"({'|'.join(types)})({claim}|{evidence})(\d+)")
    for scheme, (types, claim, evidence) in _SPELLINGS.items()
}


class Mention(NamedTuple):
    start: int  # in characters
    end: int
    type: str


Mentions = Mapping[str, Sequence[Mention]]  # by text


def tag(kind: str, in_claim: bool, number: int, scheme: Scheme) -> str:
    _, claim, evidence = _SPELLINGS[scheme]
    return f"{kind}{claim if in_claim else evidence}{number}"


def merge_mentions(first: Sequence[Mention], second: Sequence[Mention]) -> list[Mention]:
    """In order. Where they overlap the first win: the 11 of "Apollo 11" is no number."""
    taken = {at for start, end, _ in first for at in range(start, end)}
    return sorted([*first, *(m for m in second if taken.isdisjoint(range(m.start, m.end)))])


def _spelt(found: re.Match[str]) -> str:
    token = f"{found[2][-1].upper()}{(int(found[3]) - 1) % IDS_A_SIDE + 1}"
    gap = " " if found.string[found.end() : found.end() + 1].isalpha() else ""  # before "n't"
    return f"{found[1].lower().replace('_', ' ')} {token}{gap}"


def spell_out(masked: str, scheme: Scheme = "oa-ner") -> str:
    """`PERSON-c1` as `person C1`: words that the model knows, and one id token. Ids wrap round."""
    return TAG_PATTERNS[scheme].sub(_spelt, masked)


def spelt_spans(masked: str, scheme: Scheme) -> list[tuple[int, int]]:
    """Where the tags stand in `spell_out(masked)`."""
    spans, shift = [], 0
    for found in TAG_PATTERNS[scheme].finditer(masked):
        spans.append((found.start() + shift, found.start() + shift + len(_spelt(found))))
        shift += len(_spelt(found)) - len(found[0])
    return spans
