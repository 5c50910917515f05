"""The case study, as the paper's Table 7. It quotes the data, so only a notebook shows it."""

from collections.abc import Mapping, Sequence

import pandas as pd

from fvstudy.data.records import Claim, Prediction
from fvstudy.evidence.index import PageIndex


def case_table(claim: Claim, answers: Mapping[str, Prediction], index: PageIndex) -> pd.DataFrame:
    """A row for each sentence that is gold or was returned, and a column for each system."""
    columns = {f"gold: {claim.label}": claim.gold} | {
        f"{system}: {answer.predicted_label}": frozenset(answer.predicted_evidence)
        for system, answer in answers.items()
    }
    shown = sorted(frozenset().union(*columns.values()))
    texts = {found.id: found.text for one in shown for found in index.sentences(one.page)}
    return pd.DataFrame(
        {"page": one.page, "line": one.line, "text": texts.get(one, "(not in the corpus)")}
        | {name: "x" if one in held else "" for name, held in columns.items()}
        for one in shown
    )


def telling_rows(claims: Sequence[Claim], answers: Sequence[Prediction]) -> dict[str, int]:
    """The first verifiable claim of each kind, so that none is picked for its looks."""
    rows: dict[str, int] = {}
    for row, (claim, answer) in enumerate(zip(claims, answers, strict=True)):
        if claim.needs_several:
            rows.setdefault("Needs several sentences", row)
        elif set(answer.predicted_evidence) in map(set, claim.groups):
            right = answer.predicted_label == claim.label
            rows.setdefault("Exact" if right else "Right evidence, wrong label", row)
        elif claim.groups:
            rows.setdefault("Evidence is not exact", row)
    return rows
