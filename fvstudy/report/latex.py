"""A table of the report as LaTeX, for a paper's \\input."""

import re
from collections.abc import Iterable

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


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _lines(system: str, cells: list[Cell]) -> list[str]:
    lines = [_row(map(escape, [system, *(cell.value for cell in cells)]))]
    if any(cell.interval for cell in cells):
        lines.append(_row(["", *(rf"{{\scriptsize {escape(cell.interval)}}}" for cell in cells)]))
    return lines


def to_latex(table: Table, label: str) -> str:
    caption = f"{table.title}. {table.note} Shares are in percent"
    if any(cell.interval for cells in table.rows.values() for cell in cells):
        caption += ", above their 95% intervals"
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}.",
        r"\begin{table}",
        r"\centering",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{'r' * len(table.columns)}}}",
        r"\toprule",
        _row(map(escape, ["system", *table.columns])),
        r"\midrule",
        *(line for system, cells in table.rows.items() for line in _lines(system, cells)),
        r"\bottomrule",
        r"\end{tabular}}",
        rf"\caption{{{escape(caption)}.}}",
        rf"\label{{tab:{label}}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
