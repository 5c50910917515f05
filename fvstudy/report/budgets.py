"""What a longer training changes: each paper's systems, by their budgets."""

from collections.abc import Iterator

from fvstudy.report.comparisons import BEST_SENTENCE, OVER_LEX, Comparison, at_budget
from fvstudy.report.figures import BudgetPanel
from fvstudy.report.findings import ACROSS, Finding, best_rule, compare, largest_budget
from fvstudy.report.names import METRIC_NAMES, direction, domain_name
from fvstudy.report.results import Results
from fvstudy.report.summary import both_scores, points_of
from fvstudy.runs import budget_name, budgets_among
from fvstudy.scoring.claim_sets import SCORERS


def _agent_at_largest(results: Results) -> Iterator[tuple[str, Results, Comparison]]:
    """For each test with a budget curve: its name, its rows, and the last point against a rule."""
    tests = [("fever", "test", metric) for metric in ("f1", "label_accuracy")]
    tests += [(name, name, scorer.main[0]) for name, scorer in SCORERS.items()]
    for train, test, metric in tests:
        cell = results.where(study="evidence", train=train, eval=test)
        if budgets := list(budgets_among(cell.distinct("system"))):
            rule = BEST_SENTENCE if train == "fever" else best_rule(cell, "T-A", metric)
            yield domain_name(train), cell, Comparison(budgets[-1], rule, metric)


def agent_findings(results: Results) -> list[Finding]:
    return [compare(cell, one, f"On {name}, ") for name, cell, one in _agent_at_largest(results)]


def agent_panels(results: Results) -> dict[str, BudgetPanel]:
    panels = {}
    for name, cell, (_, rule, metric) in _agent_at_largest(results):
        budgets = budgets_among(cell.distinct("system"))
        rival, *points = points_of(cell, metric, [rule, *budgets])
        curve = dict(zip(budgets.values(), points, strict=True))
        panels[f"{name}: {METRIC_NAMES[metric]}, %"] = BudgetPanel({"T-A": curve}, rival)
    return panels


def _student_at_largest(results: Results) -> Iterator[tuple[str, str, Results, Comparison]]:
    """By source and target: the student against `lex`, at the largest budget that both have."""
    for source, target in ACROSS:
        cell = results.where(study="transfer", train=source, eval=target)
        if budget := largest_budget(cell, [OVER_LEX]):
            yield source, target, cell, at_budget(OVER_LEX, budget)


def _seed_count(cell: Results, comparison: Comparison) -> int:
    return min(len(cell.where(system=name).seeds()) for name in comparison[:2])


def classifier_findings(results: Results) -> list[Finding]:
    """At the largest budget. If that has one seed, also at the largest that has more."""
    findings = []
    for source, target, cell, largest in _student_at_largest(results):
        curve = [at_budget(OVER_LEX, n) for n in budgets_among(cell.distinct("system")).values()]
        repeated = [one for one in curve if _seed_count(cell, one) > 1]
        for comparison in dict.fromkeys([*repeated[-1:], largest]):
            count = _seed_count(cell, comparison)
            setting = f"{direction(source, target)}, {count} seed{'s' * (count > 1)}: "
            findings.append(compare(cell, comparison, setting))
    return findings


def classifier_answer(results: Results) -> str:
    """For the opening, in plain words. Empty if there are no such runs."""
    scores, seeds = [], set()
    for source, _, cell, comparison in _student_at_largest(results):
        scores.append(both_scores(cell, comparison, source))
        seeds.add(_seed_count(cell, comparison))
    return ", and ".join(scores) + ", with one seed" * (1 in seeds)


def classifier_panels(results: Results, metric: str, usual: int) -> dict[str, BudgetPanel]:
    """A curve starts with the classifier of the main tables, which saw `usual` examples."""
    panels = {}
    for source, other in ACROSS:
        for target in (other, source):
            cell = results.where(study="transfer", train=source, eval=target)
            budgets = budgets_among(cell.distinct("system"))
            curves = {}
            for system in sorted(cell.among(budgets).distinct("parent")):
                names = {system: usual} | {budget_name(system, n): n for n in budgets.values()}
                points = points_of(cell, metric, list(names))
                curves[system] = {names[point.label]: point for point in points}
            if curves:
                title = f"{direction(source, target)}: {METRIC_NAMES[metric]}, %"
                panels[title] = BudgetPanel(curves)
    return panels
