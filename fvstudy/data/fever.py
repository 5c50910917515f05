"""Reads FEVER's claims and its dump of Wikipedia."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain, count
from pathlib import Path
from typing import Any

from fvstudy.data.limits import CLAIM_CHARACTERS, LINE_DIGITS, check_length
from fvstudy.data.records import (
    Claim,
    Label,
    Page,
    SentenceId,
    nfc,
    page_title,
)
from fvstudy.data.rows import Row, json_rows, unpacked
from fvstudy.errors import StudyError


def read_claims(path: Path) -> list[Claim]:
    """Read a file of FEVER's claims, with their labels and gold evidence."""
    claims = claims_of(json_rows(path))
    if not claims:
        raise StudyError(f"{path}: the file holds no claims")
    return claims


def claims_of(rows: Iterable[Row], needs_evidence: bool = True) -> list[Claim]:
    """Parse rows in FEVER's format as claims. A repeated id is an error."""
    claims: dict[str, Claim] = {}
    for row in rows:
        claim_id, text, label = row.identifier("id"), claim_text(row), row.choice("label", Label)
        if claim_id in claims:
            raise row.error(f"id {claim_id} is a duplicate; each claim needs its own")
        groups = evidence_groups(row) if needs_evidence and label != Label.NEI else ()
        inferred = row.get("groups") == "inferred"  # only the subset has this column
        claims[claim_id] = Claim(claim_id, text, label, groups, inferred)
    return list(claims.values())


def claim_text(row: Row) -> str:
    """Return a row's claim in NFC, after checking its length."""
    return nfc(check_length(row.text("claim"), CLAIM_CHARACTERS, f"{row.place}: the claim"))


def list_in(row: Row, name: str) -> list[Any]:
    """Return the list in a row's column. An empty CSV cell is an empty list."""
    if row.get(name) == "":  # a CSV cell
        return []
    if name not in row:
        raise row.missing(name)
    if (items := row.items(name)) is None:
        raise row.error(f'"{name}" is not a list: {str(row.get(name))[:60]}; write [] for none')
    return items


def evidence_groups(row: Row) -> tuple[tuple[SentenceId, ...], ...]:
    """Return the distinct gold evidence groups of a verifiable claim's row."""
    groups = list_in(row, "evidence")
    if not groups or not all(isinstance(group, list) and group for group in groups):
        raise row.error('a verifiable claim needs "evidence": a list of non-empty groups')
    # Annotators often agree, and the files list a group once for each of them.
    distinct = (tuple(sorted({sentence_id(row, entry) for entry in group})) for group in groups)
    return tuple(dict.fromkeys(distinct))


def sentence_id(row: Row, entry: Any) -> SentenceId:
    """Parse one evidence entry: [page, line], FEVER's four-item form, or an object."""
    match entry:
        case [str(page), line] | [_, _, str(page), line] | {"page": str(page), "line": line}:
            number = str(line).removesuffix(".0")
            if number.isascii() and number.isdecimal():
                if len(number) > LINE_DIGITS:
                    raise row.error(
                        f"a sentence's number is longer than the limit of {LINE_DIGITS} digits"
                    )
                return SentenceId(page_title(page), int(number))
    raise row.error(f"evidence {json.dumps(entry, default=str)[:80]} is not a [page, line number]")


def read_pages(path: Path) -> Iterator[Page]:
    """Stream the dump's pages that have any text, from its zip, its folder or one JSONL file."""
    found = False
    with unpacked(path) as shards:
        for page in pages_of(row for shard in shards for row in json_rows(shard)):
            found = True
            yield page
    if not found:
        raise StudyError(f"{path}: no pages found; expected .jsonl files with id and lines")


def pages_of(rows: Iterable[Row]) -> Iterator[Page]:
    """Yield a page for each of the dump's rows that has any text."""
    for row in rows:
        lines = row.get("lines")
        if not isinstance(lines, str):
            raise row.error('"lines" is missing or not text')
        if sentences := _sentences(lines):
            yield Page(page_title(row.text("id")), sentences)
        elif lines.strip() and not lines.lstrip()[0].isdecimal():
            raise row.error('"lines" must hold a number, a tab and a sentence on each line')


def _sentences(lines: str) -> dict[int, str]:
    """Parse the dump's `lines` field into its non-empty sentences, by line number."""
    sentences = {}
    for line in lines.split("\n"):
        # Hyperlinks follow the sentence. One with a line break leaves a line without a number.
        number, text, *_ = *line.split("\t"), ""
        if number.isdecimal() and len(number) <= LINE_DIGITS and text.strip():
            sentences[int(number)] = nfc(text.strip())
    return sentences


def printable(name: str) -> str:
    """Replace the characters of a name that cannot be written as UTF-8."""
    return name.encode(errors="replace").decode()  # a file's name may be any bytes


def unique_title(title: str, qualifier: str, taken: set[str]) -> str:
    """Return a page title that is not in `taken`.

    A second `Minutes` becomes `Minutes_(qualifier)`, or else gets its number among the pages.
    """
    title = " ".join(printable(title).split())
    qualifiers = chain([qualifier] if qualifier else [], count(len(taken) + 1))
    titles = map(page_title, chain([title], (f"{title} ({option})" for option in qualifiers)))
    return next(option for option in titles if option not in taken)
