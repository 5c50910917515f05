"""Mentions, the tags that replace them, and how a tag reaches the model."""

import re
from typing import NamedTuple

NAME_TYPES = {"PER": "PERSON", "LOC": "LOCATION", "ORG": "ORGANIZATION", "MISC": "MISC"}
NUMERIC_TYPES = ("MONEY", "PERCENT", "TIME", "DURATION", "DATE", "ORDINAL", "NUMBER")
IDS_A_SIDE = 20
ID_TOKENS = [f"{side}{number}" for side in "CE" for number in range(1, IDS_A_SIDE + 1)]
_TAG = re.compile(rf"({'|'.join([*NAME_TYPES.values(), *NUMERIC_TYPES])})-([ce])(\d+)")


class Mention(NamedTuple):
    start: int  # in characters
    end: int
    type: str


def tag(kind: str, side: str, number: int) -> str:
    """`side` is c for an entity first seen in the claim, and e for one only in the evidence."""
    return f"{kind}-{side}{number}"


def spell_out(masked: str) -> str:
    """`PERSON-c1` as `person C1`: a word that the model knows, and one id token. Ids wrap round."""
    return _TAG.sub(
        lambda found: (
            f"{found[1].lower()} {found[2].upper()}{(int(found[3]) - 1) % IDS_A_SIDE + 1}"
        ),
        masked,
    )
