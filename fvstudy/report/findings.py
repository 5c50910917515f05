"""The report's opening statements. Each verdict and number is computed from results.csv."""

from typing import NamedTuple

from fvstudy.report.results import Results, difference_metric
from fvstudy.report.wording import DOMAIN_NAMES, METRIC_NAMES, direction, number


class Finding(NamedTuple):
    headline: str
    detail: str


def standing(results: Results, system: str, rival: str, metric: str) -> str:
    """Whether the 95% interval of the lead lies above zero, below it, or across it."""
    low, high = results.where(system=system).interval(difference_metric(metric, rival))
    return "is above" if low > 0 else "is below" if high < 0 else "cannot be told from"


def _figures(results: Results, system: str, rival: str, metric: str) -> str:
    own, lead = results.where(system=system), difference_metric(metric, rival)
    low, high = own.interval(lead)
    return (
        f"{number(metric, own.mean(metric))}% against "
        f"{number(metric, results.where(system=rival).mean(metric))}% "
        f"({100 * own.mean(lead):+.1f} points, interval {100 * low:+.1f} to {100 * high:+.1f})"
    )


def compare(results: Results, system: str, rival: str, metric: str, setting: str = "") -> Finding:
    verdict = standing(results, system, rival, metric)
    return Finding(
        f"{setting}{system} {verdict} {rival} on {METRIC_NAMES[metric]}:",
        f"{_figures(results, system, rival, metric)}.",
    )


def evidence_findings(results: Results, agent: str) -> list[Finding]:
    test = results.where(study="evidence", eval="test")
    own, oracle = test.where(system=agent), test.where(system="oracle")
    return [
        compare(test, agent, "top-5", "f1"),
        compare(test, agent, "top-1", "f1"),
        compare(test, agent, "top-1", "label_accuracy"),
        compare(test, agent, f"{agent}/raw", "label_accuracy"),
        Finding(
            f"{agent} returns {own.mean('mean_size'):.2f} sentences for a verifiable claim.",
            f"Its recall is {own.mean('recall'):.1%}; "
            f"the candidates allow {oracle.mean('recall'):.1%}.",
        ),
    ]


def transfer_findings(results: Results) -> list[Finding]:
    """Across domains, by macro-F1: on FNC, accuracy rewards always answering `unrelated`."""
    findings = []
    for source, target in zip(DOMAIN_NAMES, reversed(DOMAIN_NAMES), strict=True):
        crossed = results.where(study="transfer", train=source, eval=target)
        systems, setting = crossed.distinct("system"), f"{direction(source, target)}: "
        trained = [system for system in systems if system != "majority"]
        if "lex" in systems:
            others = [system for system in trained if system != "lex"]
            findings += [compare(crossed, system, "lex", "macro_f1", setting) for system in others]
        findings += [compare(crossed, s, "majority", "accuracy", setting) for s in trained[:1]]
    return findings
