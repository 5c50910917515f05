"""Readers for data that comes as claim-evidence pairs."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from fvstudy.data.fever import nfc, readable
from fvstudy.data.given import given_items, given_text
from fvstudy.data.limits import CLAIM_CHARACTERS, LINE_CHARACTERS
from fvstudy.data.records import STANCE_OF, Label, Pair
from fvstudy.data.rows import Row, read_rows
from fvstudy.errors import StudyError

UserPairs = Iterable[Sequence[str] | Mapping[str, Any]]  # a datasets.Dataset is such rows


def read_user_pairs(path: Path) -> tuple[list[Row], list[tuple[str, str]]]:
    """The rows, and each one's claim and evidence just as they were written."""
    rows, sides = list(read_rows(path, ["claim", "evidence"])), ("claim", "evidence")
    if not rows:
        raise StudyError(f"{path}: the file holds no pairs")
    texts = [row.text(side) and str(row.get(side)) for row in rows for side in sides]
    both = zip(rows, texts[::2], texts[1::2], strict=True)
    return rows, [_within_limits(claim, evidence, row.place) for row, claim, evidence in both]


def checked_pairs(pairs: UserPairs) -> list[tuple[str, str]]:
    texts = []
    for number, pair in enumerate(given_items(pairs, "pairs"), 1):
        match Row.of("", pair).values if isinstance(pair, Mapping) else pair:
            case [str(claim), str(evidence)] | {"claim": str(claim), "evidence": str(evidence)}:
                texts.append(_within_limits(claim, evidence, f"pair {number}"))
            case _:
                raise StudyError(
                    f"pair {number} is {pair!r:.60}; give (claim, evidence) texts, "
                    "or rows with those columns"
                )
    return texts


def _within_limits(claim: str, evidence: str, place: str) -> tuple[str, str]:
    return (
        given_text(claim, CLAIM_CHARACTERS, f"{place} holds a claim that"),
        given_text(evidence, LINE_CHARACTERS, f"{place} holds evidence that"),
    )


def read_symmetric(path: Path) -> list[Pair]:
    """FEVER-Symmetric. A pair and the three that were written from it form a group."""
    return [
        Pair(
            row.identifier("id"),
            readable(nfc(row.text("claim"))),
            readable(nfc(row.text("evidence"))),
            STANCE_OF[row.choice("label", Label)],
            re.sub(r"000000[234]$", "", row.identifier("id")),
        )
        for row in read_rows(path, ["id", "claim", "evidence", "label"])
    ]


def read_climate(path: Path) -> list[Pair]:
    """Climate-FEVER: each claim with its sentences joined, less the DISPUTED claims."""
    pairs = []
    for row in read_rows(path, ["claim_id", "claim", "claim_label", "evidences"]):
        if row.text("claim_label").upper() == "DISPUTED":
            continue
        try:
            evidence = " ".join(found["evidence"] for found in row.get("evidences"))
            page = row.get("evidences")[0]["article"]
        except (TypeError, LookupError):
            raise row.error('"evidences" must list objects with "evidence" and "article"') from None
        stance = STANCE_OF[row.choice("claim_label", Label)]
        claim = nfc(row.text("claim"))
        pairs.append(Pair(row.identifier("claim_id"), claim, nfc(evidence), stance, page))
    return pairs
