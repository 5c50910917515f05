"""Answers as a FEVER submission, with the sentences' text added."""

import json
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from fvstudy.data.records import Claim
from fvstudy.precise.policy import Answer


def write_submission(claims: Sequence[Claim], answers: Sequence[Answer], path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        for claim, answer in zip(claims, answers, strict=True):
            # As in the gold files: ids are numbers, and titles are in NFD.
            row = {
                "id": int(claim.id) if re.fullmatch(r"0|[1-9][0-9]{0,14}", claim.id) else claim.id,
                "claim": claim.text,
                "predicted_label": answer.label,
                "confidence": round(answer.confidence, 4),
                "predicted_evidence": [
                    [unicodedata.normalize("NFD", found.id.page), found.id.line]
                    for found in answer.evidence
                ],
                "sentences": [found.text for found in answer.evidence],
            }
            file.write(json.dumps(row, ensure_ascii=False) + "\n")
