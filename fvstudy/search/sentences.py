"""Splits plain text or JSON into sentences, and finds the sentence that a pronoun refers to."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from sentencex import segment

from fvstudy.data.records import Placed, nfc
from fvstudy.errors import TooLarge
from fvstudy.search.text import words

LONGEST_SENTENCE = 1000  # characters; a model would not see the rest of a longer one
_PIECE = re.compile(rf"\S.{{0,{LONGEST_SENTENCE - 1}}}(?= |$)|\S{{{LONGEST_SENTENCE}}}")
# An empty line, or a list's next item. Any other line break may only wrap a sentence.
_BULLET = (
    r"(?:[-*+\u2013\u2022\u2023\u2043\u25aa\u25cf\u25e6\u00b7\uf0a7\uf0b7]|\(?[a-z]\))[^\S\n]"
    r"|o\t"  # Word's, on a second level
)
_BREAK = re.compile(rf"\n([^\S\n]*)(?:(?=\n)|({_BULLET}))")
_NUMBERED = re.compile(r"(\n[^\S\n]*)\(?([0-9]{1,3})[.)]([^\S\n])")
_QUOTE = r'["\u201c-\u201e«»]|(?<!\w)[\'\u2018\u2019]|[\'\u2018\u2019](?!\w)'
_RAISED = r"\u00b2\u00b3\u00b9\u2070-\u2079"
_CITATION = (
    r"(?:(?<=[a-z]{2}[.!?])|(?<=[)%][.!?]))[0-9]{1,3}(?:[,\u2013-][0-9]{1,3})*(?=\s+[A-Z])"
    rf"|(?<=[.!?])[{_RAISED}][{_RAISED},\u207b-]*"
)
# The look-ahead only saves time: it passes over the letters and spaces, where neither can start.
_HIDDEN = re.compile(f"(?![a-zA-Z ])(?:{_QUOTE}|{_CITATION})")
_BEFORE_NUMBER = re.compile(
    r"(?i)\b(al|approx|appr|art|avg|ca|cf|chap|eq|est|ext|figs?|incl|max|min|nos|para|pp|refs?"
    r"|sect?|tel|ver|vols?|vs)\.$"
)
PRONOUNS = frozenset("he him his she her it its they them their this these those".split())  # noqa: SIM905
FURTHEST_ANTECEDENT = 4  # sentences
_DECODER = json.JSONDecoder(parse_constant=lambda name: None if name == "NaN" else float(name))
DEEPEST, LONGEST_NUMBER = 100, 4300  # levels of JSON, and Python's limit on digits


class Paragraph(NamedTuple):
    """A paragraph of plain text, or a list's item without its bullet."""

    text: str
    depth: int = 0  # of an item: 1, and more if it is indented


def paragraphs(text: str) -> list[Paragraph]:
    """Split a text at its empty lines and at its lists' items."""
    _, *parts = _BREAK.split(_split_numbered_items("\n".join(["\n", *nfc(text).splitlines()])))
    return [
        Paragraph(body, 1 + len(indent) + (bullet == "o\t") if bullet else 0)
        for indent, bullet, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True)
        if body.strip()
    ]


def record_sentences(text: str) -> list[str] | None:
    """Return a sentence for each object of a JSON text, or None if the text is not JSON."""
    record = _json_record(text)
    return None if record is None else list(_records(record))


def plain_sentences(text: str) -> list[str]:
    """Split a text into sentences, minding paragraphs and lists. A JSON object is one sentence."""
    sentences = record_sentences(text)
    if sentences is None:
        sentences = [s for p in paragraphs(text) for s in split_sentences(" ".join(p.text.split()))]
    return [piece for sentence in sentences for piece in pieces(sentence)]


@lru_cache(maxsize=64)  # an article serves many pairs
def evidence_sentences(text: str) -> list[Placed]:
    """Split a published pair's evidence, which is running text, into sentences with no context."""
    return list(map(Placed, plain_sentences(text)))


def _split_numbered_items(text: str) -> str:
    """Replace the numbers of a list's items with bullets.

    A wrapped line may also start with a number that ends a sentence. So a number marks an item only
    if a tab follows it, or if the number before or after it starts a line too.
    """
    numbers = {int(number) for _, number, _ in _NUMBERED.findall(text)}

    def marker(found: re.Match[str]) -> str:
        number = int(found[2])
        is_item = found[3] == "\t" or numbers & {number - 1, number + 1}
        return f"{found[1]}- " if is_item else found[0]

    return _NUMBERED.sub(marker, text)


def pieces(sentence: str) -> list[str]:
    """Normalise a sentence's spaces, and cut it into pieces of at most LONGEST_SENTENCE."""
    sentence = " ".join(sentence.split())
    return [sentence] if 0 < len(sentence) <= LONGEST_SENTENCE else _PIECE.findall(sentence)


def split_sentences(text: str) -> list[str]:
    """Split one paragraph into sentences."""
    return [text[start:end] for start, end in sentence_spans(text)]


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Return the start and end of each sentence of a text, in characters."""
    # sentencex never splits between two quotes, even if they are inch marks, nor at a full stop
    # with a citation's number after it. So it sees neither.
    blanked = _HIDDEN.sub(lambda found: " " * len(found[0]), text)
    cuts, end, last = [0], 0, ""
    for sentence in filter(None, map(str.strip, segment("en", blanked))):
        start = blanked.index(sentence, end)
        gap = text[end:start]
        if end and not _continues_sentence(last, gap, sentence):
            opening = gap.split()[-1] if gap[-1:].strip() and gap.split() != [gap] else ""
            cuts.append(start - len(opening))
            last = ""
        end, last = start + len(sentence), last[:1] + sentence
    parts = ((start, text[start:end]) for start, end in pairwise([*cuts, len(text)]))
    return [
        (start + len(piece) - len(piece.lstrip()), start + len(piece.rstrip()))
        for start, piece in parts
        if piece.strip()
    ]


def _continues_sentence(last: str, gap: str, sentence: str) -> bool:
    """Return whether a break is false, as after an abbreviation or in: "Why?" she asked."""
    if "\n\n" in gap:
        return False
    if re.match(r"[a-z]+\b", sentence):  # and not a name like p53 or iPod
        return bool(gap.strip()) or not last[0].islower()
    return sentence[0] in "0123456789([" and bool(_BEFORE_NUMBER.search(last[-8:]))


def named_values(fields: list[tuple[str, str]]) -> str:
    """Write a table's row or a record as one sentence of `name: value` parts."""
    return "; ".join(f"{name}: {value}" if name else value for name, value in fields if value)


def row_label(row: str) -> str:
    """Return the start of a row, which says what it is about: any number, and the first cell."""
    first, *rest = " ".join(row[:LONGEST_SENTENCE].split()).split("; ")
    if not rest:  # a name and its value
        return first.partition(": ")[0]
    return f"{first}; {rest[0]}" if rest[1:] and re.search(r"(^|: )\d{1,3}$", first) else first


def _json_record(text: str) -> Any:
    """Return the JSON object, or list of objects, that a text holds, or else None."""
    try:
        return parse_json(nfc(text)) if re.match(r'\s*(\[\s*)?\{\s*"', text) else None
    except (ValueError, TooLarge):
        return None


def _records(value: Any, path: str = "") -> Iterator[str]:
    """Yield a sentence for each JSON object, with its keys split into words for a model to read."""
    if isinstance(value, list):
        for item in value:
            yield from _records(item, path)
        return
    flat, nested = [], []
    for key, item in value.items() if isinstance(value, dict) else [("", value)]:
        name = " ".join(f"{path} {re.sub(r'_|(?<=[a-z])(?=[A-Z])', ' ', key)}".split())
        parts = item if isinstance(item, list) else [item]
        if any(isinstance(part, list | dict) for part in parts):
            nested.append((item, name))
        else:
            flat.append((name, ", ".join(str(part) for part in parts if part is not None)))
    yield named_values(flat)
    for item, name in nested:
        yield from _records(item, name)


def parse_json(text: str) -> Any:
    """Parse JSON within limits on its depth and on the length of its numbers.

    NaN, which Python and pandas write for a missing value, is read as null.
    """
    try:
        value = _DECODER.decode(text)
    except json.JSONDecodeError:
        raise
    except ValueError:
        raise TooLarge(f"a number is longer than the limit of {LONGEST_NUMBER:,} digits") from None
    except RecursionError:
        value = None
    else:
        if text.count("[") + text.count("{") <= DEEPEST or not _is_deeper(value, DEEPEST):
            return value
    raise TooLarge(f"its JSON is nested deeper than the limit of {DEEPEST} levels")


def _is_deeper(value: Any, levels: int) -> bool:
    """Return whether a JSON value is nested more than `levels` deep."""
    items = value.values() if isinstance(value, dict) else value
    return isinstance(value, list | dict) and (
        not levels or any(_is_deeper(item, levels - 1) for item in items)
    )


def refers_back(sentence: str) -> bool:
    """Return whether a sentence has a pronoun near its start or end, as a subject or object."""
    found = words(sentence.casefold())
    return not PRONOUNS.isdisjoint(found[:4] + found[-2:])


def antecedents(sentences: Sequence[str], at: int) -> list[int]:
    """Return the position of the sentence that the one at `at` refers back to, in a list.

    It is the nearest of the four before it that does not itself refer back, or else the furthest of
    them. The list is empty if the sentence is the first or does not refer back.
    """
    before = range(at - 1, max(at - 1 - FURTHEST_ANTECEDENT, -1), -1)
    if not before or not refers_back(sentences[at]):
        return []
    return [next((place for place in before if not refers_back(sentences[place])), before[-1])]
