"""The report's statements on transfer. Each verdict and number is computed from results.csv."""

import pandas as pd

from fvstudy.report.findings import Finding, Verdict, compare, judge
from fvstudy.report.leads import FROM_OTHER_SOURCE, Lead
from fvstudy.report.results import Results
from fvstudy.report.transfer_leads import OURS, PAPER_CLAIMS, STUDENT
from fvstudy.report.wording import direction
from fvstudy.transfer.labels import SOURCES

ACROSS = list(zip(SOURCES, reversed(SOURCES), strict=True))


def _cell(results: Results, source: str, target: str) -> Results:
    """The systems of one source on one test, and those of the other source under a suffix."""
    rows = results.where(study="transfer", eval=target).rows
    rows = rows[rows["train"].isin(SOURCES)]
    suffix = pd.Series(FROM_OTHER_SOURCE, rows.index).where(rows["train"] != source, "")
    return Results(rows.assign(system=rows["system"] + suffix))


def transfer_verdicts(results: Results) -> dict[str, list[Verdict]]:
    """For each claim of the paper, a verdict from each source."""
    verdicts: dict[str, list[Verdict]] = {}
    for claim in PAPER_CLAIMS:
        for source, other in ACROSS:
            target = source if claim.in_domain else other
            cell, where = _cell(results, source, target), direction(source, target)
            verdicts.setdefault(claim.text, []).append(judge(cell, where, claim.leads, claim.slack))
    return verdicts


def _across(results: Results, leads: list[Lead]) -> list[Finding]:
    return [
        compare(cell, lead, f"{direction(source, target)}: ")
        for source, target in ACROSS
        for cell in [_cell(results, source, target)]
        for lead in leads
        if {lead.system, lead.rival} <= set(cell.distinct("system"))
    ]


def transfer_findings(results: Results) -> list[Finding]:
    """By macro-F1: on FNC, accuracy rewards always answering `unrelated`."""
    systems = results.where(study="transfer").distinct("system")
    masked = [s for s in systems if s.startswith(("delex-", "ts-")) and "/" not in s]
    shown = [s for s in masked if s in (STUDENT, "delex-figer")] or masked
    leads = [Lead(system, "lex", "macro_f1") for system in shown]
    return _across(results, [*leads, Lead("lex", "majority", "accuracy")])


def selected_findings(results: Results) -> list[Finding]:
    pairs = (OURS, "lex"), (OURS, "zero-shot"), ("selected-ts", OURS)
    return _across(results, [Lead(*pair, "macro_f1") for pair in pairs])
