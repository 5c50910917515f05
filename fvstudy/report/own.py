"""Scores and tables for a user's own data."""

from collections.abc import Iterator

import numpy as np

from fvstudy.data.records import LABELS, Claim, Prediction
from fvstudy.evidence.cases import Case
from fvstudy.own.settings import GOLD
from fvstudy.report.evaluation import Scored, blank_row, score_evidence
from fvstudy.report.results import Results
from fvstudy.report.tables import MULTI_METRICS, Table, score_table
from fvstudy.report.transfer_leads import SCORES
from fvstudy.report.transfer_tables import by_direction
from fvstudy.runs import Run
from fvstudy.scoring.labels import score_confusion, tally_labels
from fvstudy.scoring.significance import bootstrap
from fvstudy.transfer.labels import DOMAIN_LABELS, SOURCES


def _score_labels(confusion: np.ndarray) -> dict[str, float]:
    """Under the names that claims with evidence get."""
    scores = score_confusion(confusion)
    return {"label_accuracy": scores.pop("accuracy"), **scores}


def score_own_claims(run: Run, name: str) -> Iterator[Scored]:
    """By labels alone, unless the claims came with their evidence."""
    claims = run.table(Claim, GOLD, name)
    for system in run.selected_on:
        if any(claim.groups for claim in claims):
            yield score_evidence(run, system, name, [Case(claim, ()) for claim in claims], name)
            continue
        predicted = [one.predicted_label for one in run.table(Prediction, system, name)]
        tallies = tally_labels([str(claim.label) for claim in claims], predicted, LABELS)
        blank = blank_row(run, system, name, len(claims), name)
        yield Scored(
            [blank._replace(metric=m, value=v) for m, v in _score_labels(tallies.sum(0)).items()],
            bootstrap(tallies, [claim.id for claim in claims], _score_labels),
        )


def own_directions(results: Results) -> list[tuple[str, str]]:
    """Each (source, test) of which either is a user's domain."""
    rows = results.where(study="transfer").rows
    return [
        (source, test)
        for source, test in dict.fromkeys(zip(rows["train"], rows["eval"], strict=True))
        if not test.endswith("dev")
        and (test not in DOMAIN_LABELS or (source not in SOURCES and test in SOURCES))
    ]


def own_tables(results: Results) -> dict[str, list[Table]]:
    claims, transfer = results.where(study="own"), results.where(study="transfer")
    main = transfer.among(system for system in transfer.distinct("system") if "/" not in system)
    metrics = (*MULTI_METRICS, "macro_f1")
    return {
        "claims": [
            score_table(claims.where(eval=name), name, "", metrics)
            for name in claims.distinct("eval")
        ],
        "pairs": by_direction(main, own_directions(results), SCORES),
    }
