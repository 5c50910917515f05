"""Delexicalization (section 2.1): replaces each entity with a tag made of its type and an id.

An entity of the claim gets C1, C2 and so on, and keeps that tag in the evidence. One that only the
evidence has gets E1, E2 and so on. Ids are counted for each type. So "Mark Zuckerberg" in the claim
and "Zuckerberg" in the evidence both become `personC1`.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from fvstudy.data.records import nfc
from fvstudy.storage import load_records, save_records

NAME_TYPES = {"PER": "PERSON", "LOC": "LOCATION", "ORG": "ORGANIZATION", "MISC": "MISC"}
NUMERIC_TYPES = ("MONEY", "PERCENT", "TIME", "DURATION", "DATE", "ORDINAL", "NUMBER")
IDS_A_SIDE = 20
ID_TOKENS = [f"{side}{number}" for side in "CE" for number in range(1, IDS_A_SIDE + 1)]
COMPANY_FORMS = frozenset({"co", "corp", "corporation", "gmbh", "inc", "llc", "ltd", "plc"})
GENERATIONS = frozenset({"jr", "sr", "junior", "senior", "ii", "iii", "iv"})
# Units as one sign each, so that "$5" is "5 dollars".
_UNITS = {"dollar": "$", "dollars": "$", "euro": "€", "euros": "€", "percent": "%", "us": ""}
_WORD = re.compile(r"\w+(?:[-\u2010\u2011]\w+)*")
_VALUE = re.compile(r"\d+(?:[.,:/-]\d+)*|[^\W\d]+(?:-\w+)*|[$£€¥%]")
Key = tuple[str, ...]


class Mention(NamedTuple):
    """A span of text to be masked, with its type."""

    start: int  # in characters
    end: int
    type: str  # what its tag will say
    entity: str = ""  # OA-NER's type, which decides how it is matched; none for a common word
    distinctive: bool = False  # not a common word, so it is a name even in lower case


Mentions = Mapping[str, Sequence[Mention]]  # by text


def merge_mentions(first: Sequence[Mention], second: Sequence[Mention]) -> list[Mention]:
    """Merge two lists of mentions in text order. Where two overlap, the first list's wins.

    So the 11 of the name "Apollo 11" is not also masked as a number.
    """
    taken = {at for mention in first for at in range(mention.start, mention.end)}
    return sorted([*first, *(m for m in second if taken.isdisjoint(range(m.start, m.end)))])


class Tag(NamedTuple):
    """The replacement for an entity: its type and its id, such as person, C and 1."""

    type: str
    side: str  # C if the claim has the entity, and E if only the evidence does
    number: int
    claim: str = ""  # the pair's claim as written, for a spelling that varies from pair to pair


Spelling = Callable[[Tag, str], str]  # writes a tag, given the character after it


def as_words(tag: Tag, following: str) -> str:
    """Spell a tag as a model reads it: `person C1`, ordinary words and then one id token.

    The vocabulary has 20 ids for each side, so higher numbers wrap round.
    """
    words, number = tag.type.lower().replace("_", " "), (tag.number - 1) % IDS_A_SIDE + 1
    space = " " if following.isalpha() else ""  # as before "n't"
    return f"{words} {tag.side}{number}{space}"


PAPER_SPELLINGS: dict[str, Spelling] = {
    "oa-ner": lambda tag, _: f"{tag.type}-{tag.side.lower()}{tag.number}",
    "oa-ner+ss": lambda tag, _: f"{tag.type}{tag.side.lower()}{tag.number}",
    "figer": lambda tag, _: f"{tag.type}{tag.side}{tag.number}",
}


class Masked(NamedTuple):
    """A delexicalized text, and the spans of the tags in it."""

    text: str
    tags: list[Mention]  # the spans of the tags in `text`


def _match_key(text: str, mention: Mention) -> Key:
    """Return a mention's normalised words, by which two spellings of one entity are matched.

    The key of bare punctuation is empty.
    """
    written = nfc(text[mention.start : mention.end]).casefold()
    if mention.entity in NUMERIC_TYPES:
        plain = re.sub(r"(?<=\d),(?=\d{3}\b)", "", written).replace("per cent", "percent")
        if mention.entity == "DATE":
            plain = re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", plain)
        return tuple(sorted(filter(None, (_UNITS.get(v, v) for v in _VALUE.findall(plain)))))
    words = _WORD.findall(written)
    if len(words) > 1 and words[0] == "the":
        words = words[1:]
    if len(words) > 1 and words[-1] in COMPANY_FORMS:
        words = words[:-1]
    return tuple(words)


def _is_short_for(short: Key, full: Key) -> bool:
    """Return whether one name is a short form of another, as Curie is of Marie Curie.

    A full name without "Jr." is not: it is the father's.
    """
    if len(short) > 1 and GENERATIONS.intersection(full) - set(short):
        return False
    rest = iter(full)
    return len(short) < len(full) and all(word in rest for word in short)


def _referents(claim: Mapping[Key, str], evidence: Mapping[Key, str]) -> dict[Key, Key]:
    """Map each short name or partial date to the one fuller mention that it refers to.

    Both arguments map a text's keys to their entity types. An ambiguous key is left out.
    """
    people = [k for side in (claim, evidence) for k, kind in side.items() if kind == "PERSON"]
    longest = {k for k in people if not any(_is_short_for(k, other) for other in people)}
    fuller = {key: [full for full in longest if _is_short_for(key, full)] for key in people}
    # A full date in the evidence confirms a claim's year, but a year does not confirm a full date.
    dates = [key for key, kind in evidence.items() if kind == "DATE"]
    for key in (key for key, kind in claim.items() if kind == "DATE" and key not in evidence):
        fuller[key] = [date for date in dates if set(key) < set(date) and date not in claim]
    return {key: found[0] for key, found in fuller.items() if len(found) == 1}


def _with_lower_case_names(other: str, text: str, mentions: Mentions) -> list[Mention]:
    """Return a text's mentions, plus the other text's names that it has in lower case."""
    found = list(mentions[text])
    names = {other[m.start : m.end].lower(): m for m in mentions[other] if m.distinctive}
    for name in sorted(filter(text.__contains__, names), key=len, reverse=True):
        spans = (match.span() for match in re.finditer(rf"(?<!\w){re.escape(name)}(?!\w)", text))
        more = [names[name]._replace(start=start, end=end) for start, end in spans]
        entities = merge_mentions([m for m in found if m.entity], more)
        found = merge_mentions(entities, [m for m in found if not m.entity])
    return found


def mask_texts(
    claim: str, evidence: str, mentions: Mentions, spell: Spelling = as_words
) -> list[Masked]:
    """Delexicalize a claim and its evidence together, and return the two masked texts.

    `mentions` has the mentions of both texts, and `spell` writes a tag. Text outside a mention is
    unchanged.
    """
    sides = [
        [
            (m, key)
            for m in _with_lower_case_names(other, text, mentions)
            if (key := _match_key(text, m))
        ]
        for text, other in ((claim, evidence), (evidence, claim))
    ]
    referents = _referents(*({key: m.entity for m, key in side} for side in sides))
    tags: dict[Key, Tag] = {}
    masked = []
    for text, side, keyed in zip((claim, evidence), "CE", sides, strict=True):
        written, spans, position, counts = "", [], 0, Counter[str]()
        for mention, key in keyed:
            referent = referents.get(key, key)
            if referent not in tags:
                # The noun BODY and the verb body reach the model as one word, so share a count.
                counts[mention.type.lower()] += 1
                tags[referent] = Tag(mention.type, side, counts[mention.type.lower()], claim)
            written += text[position : mention.start]
            tag_text = spell(tags[referent], text[mention.end : mention.end + 1])
            position = mention.end
            spans.append(Mention(len(written), len(written) + len(tag_text), tags[referent].type))
            written += tag_text
        masked.append(Masked(written + text[position:], spans))
    return masked


def save_mentions(mentions: Mentions, path: Path) -> None:
    """Save the mentions of each text as a Parquet file."""
    rows = [
        {"text": text, "mentions": [m._asdict() for m in found]} for text, found in mentions.items()
    ]
    save_records(rows, path)


def load_mentions(path: Path) -> dict[str, list[Mention]]:
    """Load the mentions that `save_mentions` wrote, by text."""
    rows = load_records(dict[str, Any], path)
    return {row["text"]: [Mention(**found) for found in row["mentions"]] for row in rows}
