"""The verdict rule, and the findings that both of the report's pages state, from results.csv."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from fvstudy.extensions.settings import MIX
from fvstudy.report.comparisons import (
    CHECKERS,
    EVIDENCE_CLAIMS,
    FROM_OTHER_SOURCE,
    MEAN,
    OTHER_PEOPLES,
    Comparison,
    PaperClaim,
    fixed_rules,
)
from fvstudy.report.names import METRIC_NAMES, NOT_SHARES, domain_name, number
from fvstudy.report.published import published_effect
from fvstudy.report.results import USERS, Results, difference_metric
from fvstudy.runs import Run, without_budget
from fvstudy.scoring.claims import SCORERS

ABOVE, BELOW, LEVEL = "is above", "is below", "cannot be told from"
CONTRADICTED, NOT_REPRODUCED = "contradicted", "not reproduced at this scale"
REPRODUCED, NOT_TESTED = "reproduced", "not tested"
LEAST_CONTEXT = 1.5  # sentences a claim; with fewer, most evidence is a single sentence


class Finding(NamedTuple):
    """A statement of the report: a short headline, and the numbers behind it."""

    headline: str
    detail: str


class ClaimVerdict(NamedTuple):
    """The verdict on one claim of a paper, its reason, and the comparison that decided it."""

    claim: str
    verdict: str
    reason: str
    detail: str = ""  # that comparison, as a sentence
    differences: tuple[str, ...] = ()  # and in short lines: what it is, ours, and the paper's


def main_agent(runs: Mapping[str, Run]) -> str:
    """Return the DQN that the findings are about: the first of the paper's, if there is one."""
    agents = [
        next(iter(run.systems.items())) for at, run in runs.items() if at.startswith("agent/")
    ]
    return min(agents, key=lambda agent: agent[1].role in USERS)[0]


def _interval(results: Results, comparison: Comparison) -> tuple[float, float]:
    return results.where(system=comparison.system).interval(
        difference_metric(comparison.metric, comparison.baseline)
    )


def standing(results: Results, comparison: Comparison) -> str:
    """Return whether a difference's 95% interval lies above zero, below it, or across it."""
    low, high = _interval(results, comparison)
    return ABOVE if low > 0 else BELOW if high < 0 else LEVEL


def compare(results: Results, comparison: Comparison, setting: str = "") -> Finding:
    """State a comparison as a finding, on the cases that both systems answer."""
    system, baseline, metric = comparison
    ours, other = (results.where(system=name) for name in (system, baseline))
    difference = ours.mean(difference_metric(metric, baseline))
    by, low, high = (
        number(metric, value, "+") for value in (difference, *_interval(results, comparison))
    )
    score = round(other.mean(metric) + difference, 6)  # so that 73.95 rounds as in a table
    percent, points = ("", "") if metric in NOT_SHARES else ("%", " points")
    return Finding(
        f"{setting}{system} {standing(results, comparison)} {baseline} on {METRIC_NAMES[metric]}:",
        f"{number(metric, score)}{percent} against "
        f"{number(metric, other.mean(metric))}{percent} ({by}{points}, interval {low} to {high}).",
    )


def lacking(results: Results, comparisons: Sequence[Comparison]) -> list[str]:
    """Return the compared systems that have no scores in `results`."""
    needed = {system for one in comparisons for system in (one.system, one.baseline)}
    return sorted(needed - set(results.distinct("system")))


def _verdict_of(results: Results, comparison: Comparison, slack: float) -> tuple[str, str]:
    system, baseline, metric = comparison
    low, high = _interval(results, comparison)
    adjusted = results.where(system=system).mean(
        f"{difference_metric(metric, baseline)}_adjusted_high"
    )
    if low > -slack:
        return REPRODUCED, "Our interval lies on the paper's side."
    if adjusted < -slack:
        return CONTRADICTED, "Our interval lies on the other side, even after the correction."
    if high < -slack:
        return NOT_REPRODUCED, "Our interval lies on the other side, but not after the correction."
    return NOT_REPRODUCED, "Our interval allows either answer."


def judge(results: Results, claim: PaperClaim, obstacle: str = "") -> ClaimVerdict:
    """Give the verdict on a claim: that of the least favourable of its comparisons.

    The claim is reproduced if each 95% interval lies on the paper's side. It is contradicted if one
    lies on the other side after Bonferroni's correction for all of that paper's comparisons. The
    size of the published difference plays no part, as the two set-ups differ. An `obstacle` is a
    reason why the comparisons do not test the claim.
    """
    results = results.where(origin="study")
    if claim.untestable:
        return ClaimVerdict(claim.text, NOT_TESTED, claim.untestable)
    if absent := lacking(results, claim.comparisons):
        return ClaimVerdict(claim.text, NOT_TESTED, f"This profile lacks {', '.join(absent)}.")
    if any(math.isnan(_interval(results, one)[0]) for one in claim.comparisons):
        return ClaimVerdict(claim.text, NOT_TESTED, "Its stored runs lack this measure.")
    found = {one: _verdict_of(results, one, claim.slack) for one in claim.comparisons}
    worst = min(found, key=lambda one: (found[one][0] != CONTRADICTED, _interval(results, one)))
    system, baseline, metric = worst
    value = results.where(system=system).mean(difference_metric(metric, baseline))
    by, low, high = (number(metric, one, "+") for one in (value, *_interval(results, worst)))
    among = f"The least favourable of {len(found)} comparisons: " if len(found) > 1 else ""
    detail, unit = " ".join(compare(results, worst, among)), " points" * (metric not in NOT_SHARES)
    first, second = without_budget(system), without_budget(baseline)
    if second.endswith(FROM_OTHER_SOURCE):
        first, second = f"{first} trained there", first
    differences = [
        f"{first} minus {second}, {METRIC_NAMES[metric]}:",
        f"{by}{unit} ({low} to {high})",
    ]
    (train,), (evaluation,) = (results.distinct(column) for column in ("train", "eval"))
    if (effect := published_effect(worst, train, evaluation)) is not None:
        detail += f" The paper published {number(metric, effect, '+')}."
        differences.append(f"paper {number(metric, effect, '+')}")
    verdict, reason = (NOT_TESTED, obstacle) if obstacle else found[worst]
    return ClaimVerdict(claim.text, verdict, reason, detail, tuple(differences))


def paper_verdicts(results: Results) -> list[ClaimVerdict]:
    """Give the verdict on each claim of the first paper, on the test claims."""
    test, verdicts = results.where(study="evidence", eval="test", origin="study"), []
    for claim in EVIDENCE_CLAIMS:
        sizes = [test.where(system=s).mean("mean_size") for c in claim.comparisons for s in c[:2]]
        obstacle = ""
        if claim.needs_context and max(sizes) < LEAST_CONTEXT:
            obstacle = "The networks return about one sentence, which has no context."
        elif not claim.needs_context:  # it is judged on those of the networks that were run
            run = [one for one in claim.comparisons if not lacking(test, [one])]
            claim = claim._replace(comparisons=run or claim.comparisons)
        verdicts.append(judge(test, claim, obstacle))
    return verdicts


def best_rule(cell: Results, agent: str, metric: str) -> str:
    """Return the fixed rule for `agent` that scores highest in `cell`."""
    rules = fixed_rules(cell.where(origin="study").distinct("system"), agent)
    return max(rules, key=lambda rule: cell.where(system=rule).mean(metric))


def claim_set_findings(results: Results, agents: Collection[str]) -> list[Finding]:
    """Compare agents trained on `compound`, SciFact or WiCE with the best fixed rule there."""
    findings = []
    for name, scorer in SCORERS.items():
        cell, metric = results.where(study="evidence", train=name, eval=name), scorer.main[0]
        for agent in cell.where(origin="study").among(agents).distinct("system"):
            comparison = Comparison(agent, best_rule(cell, agent, metric), metric)
            findings.append(compare(cell, comparison, f"On {domain_name(name)}, "))
    return findings


def checker_findings(
    results: Results, trained_on: Collection[str], unseen_only: bool = False
) -> list[Finding]:
    """Compare our classifiers `kept` and `default` with the pretrained NLI model.

    The sets that `kept` never trained on come first, since a gain on the others may not carry over.
    """
    kept, default = CHECKERS
    unseen = [name for name in (*OTHER_PEOPLES, "symmetric") if name not in trained_on]
    wanted = [(name, kept, f"On {domain_name(name)}, ") for name in unseen]
    if not unseen_only:
        wanted += [
            (MEAN, kept, f"Over six sets, including the {len(trained_on)} that it trained on, "),
            (MEAN, default, "Over those six, "),
        ]
    return [
        compare(cell, comparison, setting)
        for test, comparison, setting in wanted
        for cell in [results.where(train=MIX, eval=test)]
        if not lacking(cell, [comparison])
    ]
