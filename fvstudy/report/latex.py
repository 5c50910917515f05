"""A table of the report as LaTeX, for a paper's \\input."""

import re

import pandas as pd

from fvstudy.report.tables import Cell, Table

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


def escape(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", text.translate(_ESCAPES))  # -- would become a dash


def _lines(system: str, cells: list[Cell]) -> list[list[str]]:
    lines = [list(map(escape, [system, *(cell.value for cell in cells)]))]
    if any(cell.interval for cell in cells):
        lines.append(["", *(rf"{{\scriptsize {escape(cell.interval)}}}" for cell in cells)])
    return lines


def to_latex(table: Table, label: str) -> str:
    caption = f"{table.title}. {table.note} Shares are in percent"
    if any(cell.interval for cells in table.rows.values() for cell in cells):
        caption += ", above their 95% intervals"
    body = pd.DataFrame(
        [line for system, cells in table.rows.items() for line in _lines(system, cells)],
        columns=list(map(escape, [table.rows_are, *table.columns])),
    )
    tabular = body.style.hide().to_latex(column_format="l" + "r" * len(table.columns), hrules=True)
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}.",
        r"\begin{table}",
        r"\centering",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        tabular.rstrip() + "}",
        rf"\caption{{{escape(caption)}.}}",
        rf"\label{{tab:{label}}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
