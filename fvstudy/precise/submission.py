"""Answers as a FEVER submission, with the sentences' text added."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fvstudy.data.output import write_rows
from fvstudy.data.records import Claim
from fvstudy.precise.policy import Answer


def write_submission(claims: Sequence[Claim], answers: Sequence[Answer], path: Path) -> None:
    rows = [_row(claim, answer) for claim, answer in zip(claims, answers, strict=True)]
    if path.suffix.lower() == ".parquet":  # whose columns and lists have one type each
        mixed = len({type(row["id"]) for row in rows}) > 1
        for row in rows:
            row["id"] = str(row["id"]) if mixed else row["id"]
            row["predicted_evidence"] = [
                {"page": page, "line": line} for page, line in row["predicted_evidence"]
            ]
    write_rows(rows, path)


def _row(claim: Claim, answer: Answer) -> dict[str, Any]:
    """As in the gold files: ids are numbers, and titles are in NFD."""
    return {
        "id": int(claim.id) if re.fullmatch(r"0|[1-9][0-9]{0,14}", claim.id) else claim.id,
        "claim": claim.text,
        "predicted_label": str(answer.label),
        "confidence": round(answer.confidence, 4),
        "predicted_evidence": [
            [unicodedata.normalize("NFD", found.id.page), found.id.line]
            for found in answer.evidence
        ],
        "sentences": [found.text for found in answer.evidence],
    }
