"""A user's claims, from a file or from Python. Without ids they get 1, 2, 3..."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from fvstudy.data import limits
from fvstudy.data.fever import claim_text, nfc, read_unlabelled
from fvstudy.data.files import File
from fvstudy.data.given import given_items, given_text
from fvstudy.data.records import Claim
from fvstudy.data.rows import Row, read_rows, starts_with
from fvstudy.errors import StudyError


def read_user_claims(path: Path) -> list[Claim]:
    file = File.at(path, limits.TABLE_BYTES)
    if starts_with(file, ["id", "claim"], if_broken=True):
        return read_unlabelled(path)
    rows = enumerate(read_rows(path, ["claim"]), 1)
    if not (claims := [Claim(_id(row, number), claim_text(row)) for number, row in rows]):
        raise StudyError(f"{path}: the file holds no claims")
    return claims


def checked_claims(claims: Iterable[str | Claim | Mapping[str, Any]]) -> list[Claim]:
    checked = []
    for number, claim in enumerate(given_items(claims, "claims"), 1):
        if isinstance(claim, Mapping):
            row = Row.of(f"claim {number}", claim)
            own, text = _id(row, number), row.get("claim")
        else:
            own, text = (claim.id, claim.text) if isinstance(claim, Claim) else (str(number), claim)
        if not isinstance(text, str):
            raise StudyError(
                f'claim {number} is {claim!r:.60}; give texts, or rows with a column "claim"'
            )
        checked.append(
            Claim(own, nfc(given_text(text, limits.CLAIM_CHARACTERS, f"claim {number}")))
        )
    return checked


def _id(row: Row, number: int) -> str:
    return row.identifier("id") if row.has("id") else str(number)
