"""Tables of scores with their 95% intervals, and their LaTeX."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from fvstudy.report.comparisons import MEAN
from fvstudy.report.names import METRIC_NAMES, domain_name, number
from fvstudy.report.published import published_score
from fvstudy.report.results import Results

_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        **{character: f"{{{character}}}" for character in "[]*"},  # else arguments of a row's \\
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "\n": " ",
    }
)
_SHRINK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"


class ScoreTable(NamedTuple):
    """A table of the report."""

    title: str
    cells: pd.DataFrame  # of text: a score, and on further lines its interval and the published one
    note: str = ""
    behind: str = ""  # from `behind_note`
    name: str = ""  # of its LaTeX file, if that is not to follow the title


def format_score(scores: Results, metric: str, sign: str = "-") -> str:
    """Return one system's mean ± standard deviation over seeds, and its interval a line below."""
    values, (low, high) = scores.values(metric), scores.interval(metric)
    spread = f" ± {number(metric, values.std())}" if len(values) > 1 else ""
    mean, *ends = (number(metric, value, sign) for value in (values.mean(), low, high))
    return mean + spread + ("" if math.isnan(low) else "\n" + " to ".join(ends))


def with_published(cells: pd.DataFrame, columns: Mapping[str, tuple[Results, str]]) -> pd.DataFrame:
    """Add the paper's own score under each of the `score_cells` that has one."""
    cells = cells.copy()
    for title, (scores, metric) in columns.items():
        (train,), (evaluation,) = scores.distinct("train"), scores.distinct("eval")
        for system in cells.index.difference(scores.where(origin="user").distinct("system")):
            if (score := published_score(system, metric, train, evaluation)) is not None:
                cells.loc[system, title] += f"\npaper {score:.2f}"
    return cells


def score_cells(systems: Sequence[str], columns: Mapping[str, tuple[Results, str]]) -> pd.DataFrame:
    """Return formatted scores, with a row for each system. A column is results and a metric."""
    cells = {
        title: [format_score(scores.where(system=system), metric) for system in systems]
        for title, (scores, metric) in columns.items()
    }
    return pd.DataFrame(cells, pd.Index(systems, name="system"))


def behind_note(*shown: Results) -> str:
    """Name the systems whose runs today's code no longer gives, and the commits they are from."""
    systems: dict[str, list[str]] = {}
    for scores in shown:
        for commit in filter(None, scores.distinct("behind")):
            systems.setdefault(commit, []).extend(scores.where(behind=commit).distinct("system"))
    listed = "; ".join(
        f"{', '.join(dict.fromkeys(names))} (commit {commit})" for commit, names in systems.items()
    )
    return f"Behind today's code: {listed}." if listed else ""


def _usual_first(by_name: Mapping[str, str]) -> str:
    """Return the commonest value, and then each other value with the names that have it."""
    usual, *others = [value for value, _ in Counter(by_name.values()).most_common()]
    having = {other: [s for s, given in by_name.items() if given == other] for other in others}
    return usual + "".join(f" ({other} for {', '.join(s)})" for other, s in having.items())


def table_by_metric(
    results: Results, title: str, metrics: Sequence[str], note: str = "", name: str = ""
) -> ScoreTable:
    """Tabulate the systems of one evaluation set, with a column for each metric that it has.

    A system without the first metric is left out. The note starts with the data, n and seeds.
    """
    metrics = [metric for metric in metrics if metric in results.distinct("metric")]
    systems = results.where(metric=metrics[0]).distinct("system")
    cells = score_cells(systems, {METRIC_NAMES.get(m, m): (results, m) for m in metrics})
    (data,) = results.distinct("data")
    by_system = {system: results.where(system=system) for system in systems}
    sizes = _usual_first({system: f"{one.size(metrics[0]):,}" for system, one in by_system.items()})
    seeds = _usual_first({system: ", ".join(one.seeds()) for system, one in by_system.items()})
    source = f"Data: {data}, n = {sizes}; seeds: {seeds}."
    if data == "fever-subset":
        source += " Scores on this subset are not comparable with published FEVER scores."
    behind = behind_note(results.among(systems))
    return ScoreTable(title, cells, f"{source} {note}".strip(), behind, name)


def table_by_set(results: Results, title: str, metric: str, sets: Sequence[str]) -> ScoreTable:
    """Tabulate one metric of systems with one source, with a column for each set that has it."""
    scored = results.where(metric=metric)
    sets = [name for name in sets if name in scored.distinct("eval")]
    systems = [name for one in sets for name in scored.where(eval=one).distinct("system")]
    systems = list(dict.fromkeys(systems))
    cells = score_cells(systems, {domain_name(s): (results.where(eval=s), metric) for s in sets})
    by_set = {name: scored.where(eval=name) for name in sets if name != MEAN}
    sizes = (f"{one.distinct('data')[0]} (n = {one.size(metric):,})" for one in by_set.values())
    shown = {domain_name(name): one.among(systems) for name, one in by_set.items()}
    seeds = _usual_first({name: ", ".join(one.seeds()) for name, one in shown.items()})
    note = f"The score is {METRIC_NAMES[metric]}. Data: {', '.join(sizes)}; seeds: {seeds}."
    return ScoreTable(title, cells, note, behind_note(*shown.values()))


def escape(text: str) -> str:
    """Return plain text as LaTeX. Unlike pandas' own, this also covers <, >, |, [ and dashes."""
    return re.sub(r"-(?=-)", "-{}", text.translate(_ESCAPES))  # -- would become a dash


def _latex_cell(cell: str) -> str:
    score, *below = map(escape, cell.split("\n"))
    lines = score + "".join(rf"\\{{\scriptsize {line}}}" for line in below)
    return rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{lines}\end{{tabular}}" if below else score


def to_latex(table: ScoreTable, label: str) -> str:
    """Return a table as a LaTeX float, for a paper to \\input."""
    has_intervals = any(" to " in cell for cell in table.cells.to_numpy().flat)
    units = "Shares are in percent" + (", above their 95% intervals." if has_intervals else ".")
    caption = " ".join(filter(None, [f"{table.title}.", table.note, table.behind, units]))
    cells = table.cells.map(_latex_cell).rename(index=escape).reset_index().rename(columns=escape)
    latex = cells.style.hide().to_latex(
        column_format="l" + "r" * len(table.cells.columns), hrules=True,
        position_float="centering", caption=escape(caption), label=f"tab:{label}",
    )  # fmt: skip
    latex = latex.replace("\n\\begin{tabular}", f"\n{_SHRINK_TO_FIT}\n\\begin{{tabular}}")
    latex = latex.replace("\n\\end{tabular}", "\n\\end{tabular}}")
    return "% Needs \\usepackage{booktabs,graphicx}.\n" + latex
