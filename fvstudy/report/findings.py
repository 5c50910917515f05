"""The report's opening statements. Each verdict and number is computed from results.csv."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from fvstudy.report.leads import PRECISE, Lead, agent_leads, paper_claims, precise_leads
from fvstudy.report.results import Results, difference_metric
from fvstudy.report.wording import METRIC_NAMES, NOT_SHARES, number

ABOVE, BELOW, LEVEL = "is above", "is below", "cannot be told from"


class Finding(NamedTuple):
    headline: str
    detail: str


class Verdict(NamedTuple):
    claim: str
    verdict: str
    detail: str


def _interval(results: Results, lead: Lead) -> tuple[float, float]:
    return results.where(system=lead.system).interval(difference_metric(lead.metric, lead.rival))


def standing(results: Results, lead: Lead, slack: float = 0.0) -> str:
    """Whether the 95% interval of the lead lies above `-slack`, below it, or across it."""
    low, high = _interval(results, lead)
    return ABOVE if low > -slack else BELOW if high < -slack else LEVEL


def compare(results: Results, lead: Lead, setting: str = "") -> Finding:
    """On the cases that both answer."""
    system, rival, metric = lead
    own, other = (results.where(system=name) for name in (system, rival))
    ahead = own.mean(difference_metric(metric, rival))
    by, low, high = (number(metric, value, "+") for value in (ahead, *_interval(results, lead)))
    percent, points = ("", "") if metric in NOT_SHARES else ("%", " points")
    return Finding(
        f"{setting}{system} {standing(results, lead)} {rival} on {METRIC_NAMES[metric]}:",
        f"{number(metric, other.mean(metric) + ahead)}{percent} against "
        f"{number(metric, other.mean(metric))}{percent} ({by}{points}, interval {low} to {high}).",
    )


def judge(results: Results, claim: str, leads: Sequence[Lead], slack: float = 0.0) -> Verdict:
    """One lead below zero refutes a claim; it holds only if all are above. The worst is shown."""
    needed = {system for lead in leads for system in (lead.system, lead.rival)}
    if absent := sorted(needed - set(results.distinct("system"))):
        return Verdict(claim, "not tested", f"This profile does not run {', '.join(absent)}.")
    if not leads:
        return Verdict(claim, "not tested", "This profile runs none of its systems.")
    if any(math.isnan(_interval(results, lead)[0]) for lead in leads):
        return Verdict(claim, "not tested", "Its stored runs lack this measure.")
    worst = min(
        leads,
        key=lambda lead: (
            (BELOW, LEVEL, ABOVE).index(standing(results, lead, slack)),
            _interval(results, lead),
        ),
    )
    verdicts = {ABOVE: "holds", BELOW: "does not hold", LEVEL: "cannot tell at this size"}
    among = f"The least favourable of {len(leads)} comparisons: " if len(leads) > 1 else ""
    detail = " ".join(compare(results, worst, among))
    return Verdict(claim, verdicts[standing(results, worst, slack)], detail)


def paper_verdicts(results: Results) -> list[Verdict]:
    test = results.where(study="evidence", eval="test")
    return [judge(test, *entry) for entry in paper_claims(test.distinct("system")).items()]


def evidence_findings(results: Results, agent: str) -> list[Finding]:
    test = results.where(study="evidence", eval="test")
    own, oracle = test.where(system=agent), test.where(system="oracle")
    size = Finding(
        f"{agent} returns {own.mean('mean_size'):.2f} sentences for a verifiable claim.",
        f"Its recall is {own.mean('recall'):.1%}; "
        f"the candidates allow {oracle.mean('recall'):.1%}.",
    )
    return [*(compare(test, lead) for lead in agent_leads(agent)), size]


def precise_findings(results: Results, agent: str) -> list[Finding]:
    """None in a profile that does not run it."""
    if PRECISE not in results.distinct("system"):
        return []
    return [
        compare(results.where(study="evidence", eval=evaluation), lead, f"On {evaluation}, ")
        for evaluation, leads in precise_leads(agent).items()
        for lead in leads
        if evaluation in results.distinct("eval")
    ]
