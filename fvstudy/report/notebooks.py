"""Exports executed notebooks with nbconvert: each as a page, and the results as the appendix."""

import json
import re
from base64 import b64decode
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import nbformat
import pandas as pd
from latex2mathml.converter import convert
from markupsafe import Markup, escape
from nbconvert import HTMLExporter
from nbconvert.filters import clean_html
from nbformat import NotebookNode
from pygments.formatters import HtmlFormatter

from fvstudy.pipeline.code import cell_statements, digest_of
from fvstudy.pipeline.stages import cells_of, read_stages
from fvstudy.progress import progress
from fvstudy.report.page import Exports, render, render_part
from fvstudy.report.tables import ScoreTable
from fvstudy.storage import load_json, replacing
from fvstudy.study import Study

# By the first digit of a notebook's name. Those with another digit are extensions.
CHAPTERS = {
    "0": "The data",
    "1": "Paper 1: precise evidence with a DQN",
    "2": "Paper 2: delexicalization and teacher-student distillation",
    "9": "Evaluation and report",
    "other": "Extensions",
}
# Tags of a results notebook's cells: one for those that the appendix omits, and two for those
# that it gathers from both notebooks into a section of their own.
NOTEBOOK_ONLY, GATHERED = "notebook-only", ("findings", "own-data")
# Code comes first, so that a dollar sign in it stays one.
_FORMULA = re.compile(
    r"(?s)(`+).*?\1|\$\$(?P<block>.+?)\$\$|\$(?P<inline>\S(?:[^$\n]*\S)?)\$(?!\d)"
)
_ANCHORED_HEADING = re.compile(r'(?m)^(#+) (.*) <a id="([\w-]+)"></a>$')
_LINK_TO_REPORT = re.compile(r"\[([^\]]*)\]\((?:index|appendix|executed)\.html[^)]*\)")


def executed_notebooks(study: Study) -> dict[Path, Path]:
    """Map the path of each executed notebook in work/notebooks/ to that of its source."""
    sources = {
        study.folder / out: study.folder / stage.notebook
        for stage in read_stages(study).values()
        for out in stage.outs
        if stage.notebook and out.is_relative_to("work/notebooks")
    }
    return dict(sorted(sources.items()))


def _read_cells(path: Path) -> list[NotebookNode]:
    return nbformat.v4.to_notebook(load_json(path)).cells


def _tags(cell: NotebookNode) -> list[str]:
    return cell.metadata.get("tags", [])


def _code(cell: NotebookNode) -> str | None:
    """Return what a stage depends on in a cell: nothing for prose, or for comments alone."""
    statements = cell_statements(cell.source) if cell.cell_type == "code" else []
    return digest_of(statements) if statements else None


def with_present_prose(executed: Path, source: Path) -> list[NotebookNode]:
    """Return the cells of `source`, with its prose and comments, and the outputs of `executed`.

    If the code has changed since it ran, the outputs are not its own: return the executed cells.
    """
    ran, written = _read_cells(executed), _read_cells(source)
    injected = [cell for cell in ran if "injected-parameters" in _tags(cell)]
    ran_code = [cell for cell in ran if _code(cell) and cell not in injected]
    written_code = [cell for cell in written if _code(cell)]
    if list(map(_code, ran_code)) != list(map(_code, written_code)):
        return ran
    for cell in written:
        if cell.cell_type == "code":
            cell.outputs = []  # JupyterLab may have saved some
    for cell, twin in zip(written_code, ran_code, strict=True):
        cell.outputs = twin.outputs
    after = next((at + 1 for at, cell in enumerate(written) if "parameters" in _tags(cell)), 0)
    return written[:after] + injected + written[after:]


def _as_mathml(found: re.Match[str]) -> str:
    """Convert a formula to MathML, which browsers set themselves. MathJax needs the network."""
    if found["block"]:
        mathml = convert(found["block"], display="block")
        return f'<div style="overflow-x: auto; padding: .4em 0">{mathml}</div>'
    return convert(found["inline"]) if found["inline"] else found[0]


def _as_heading(found: re.Match[str]) -> str:
    level, title, anchor = len(found[1]), escape(found[2]), found[3]
    return f'<h{level} id="{anchor}">{title}</h{level}>\n'


def _clean_unless_code(html: str | bytes) -> str:
    """Spare code from nbconvert's slow sanitizer, since pygments has escaped it already."""
    is_code = isinstance(html, str) and html.startswith('<div class=" highlight')
    return str(html) if is_code else clean_html(html)


def _exporter(**options: Any) -> HTMLExporter:
    exporter = HTMLExporter(
        template_name="basic",  # it needs no network, and no 300 kB of styles
        exclude_input_prompt=True,
        exclude_output_prompt=True,
        exclude_anchor_links=True,
        preprocessors=["nbconvert.preprocessors.CoalesceStreamsPreprocessor"],
        optimistic_validation=True,
        filters={"clean_html": _clean_unless_code},
        **options,
    )
    exporter.log.addFilter(lambda record: "Alternative text" not in str(record.msg))  # of plots
    return exporter


def _as_html(cells: Sequence[NotebookNode], exporter: HTMLExporter) -> Markup:
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"  # papermill and JupyterLab draw theirs at random
        if cell.cell_type == "markdown":
            cell.source = _ANCHORED_HEADING.sub(_as_heading, _FORMULA.sub(_as_mathml, cell.source))
    notebook = nbformat.v4.new_notebook()
    notebook.cells = list(cells)
    return Markup(exporter.from_notebook_node(notebook)[0]) if cells else Markup()


def _contents(sources: Sequence[Path], exported: Mapping[Path, Path]) -> dict[str, list[dict]]:
    """Return each chapter's notebooks: the number, title, question and runs of each."""
    chapters: dict[str, list[dict]] = {title: [] for title in CHAPTERS.values()}
    for source in sources:
        opening = next((text for kind, text in cells_of(source) if kind == "markdown"), "")
        title = re.match(r"# (.*)", opening)
        question = re.search(r"(?s)\*\*(.+?)\*\*", opening)
        number = source.stem.partition("_")[0] if source.stem[0].isdecimal() else ""
        chapter = CHAPTERS.get(number[:1] or "9", CHAPTERS["other"])
        chapters[chapter].append(
            {
                "number": number,
                "name": source.stem,
                "title": title[1].replace("`", "") if title else source.stem,
                "question": question[1].replace("`", "") if question else "",
                "runs": [run.stem for run, its in exported.items() if its.name == source.name],
            }
        )
    return {title: entries for title, entries in chapters.items() if entries}


def export_notebooks(
    executed: Mapping[Path, Path], sources: Sequence[Path], folder: Path, profile: str
) -> None:
    """Write a page for each executed notebook that exists, and a table of contents of `sources`.

    `executed` maps each to its source. Git does not keep `folder`, so the report reaches it
    through executed.html, once `list_pages` has listed it.
    """
    exporter, exported = _exporter(), {run: its for run, its in executed.items() if run.exists()}
    colours = Markup("\n".join(HtmlFormatter().get_token_style_defs(".highlight")))
    with replacing(folder) as draft:
        draft.mkdir()
        for path in progress(list(exported), "export notebooks"):
            cells = with_present_prose(path, exported[path])
            for cell in (cell for cell in cells if cell.cell_type == "markdown"):
                cell.source = _LINK_TO_REPORT.sub(r"\1", cell.source)  # it may not be beside them
            body, page = _as_html(cells, exporter), draft / f"{path.stem}.html"
            render(
                "notebook.html", page, title=path.stem, body=body, colours=colours, profile=profile
            )
        chapters = _contents(sources, exported)
        render("contents.html", draft / "index.html", chapters=chapters, profile=profile)


def list_pages(folder: Path) -> None:
    """Write present.js, from which executed.html learns which pages a folder has."""
    pages = sorted(path.stem for path in folder.glob("*.html"))
    (folder / "present.js").write_text(f"present = {json.dumps(pages)};\n", encoding="utf-8")


def _heading_level(cell: NotebookNode) -> int | None:
    heading = re.match(r"#+(?= )", cell.source) if cell.cell_type == "markdown" else None
    return len(heading[0]) if heading else None


def _without_empty_sections(cells: Sequence[NotebookNode]) -> Iterator[NotebookNode]:
    """Skip each section whose code shows nothing, as when a profile does not run its systems."""
    levels, at = list(map(_heading_level, cells)), 0
    while at < len(cells):
        if level := levels[at]:
            ends = (end for end in range(at + 1, len(cells)) if 0 < (levels[end] or 0) <= level)
            section = cells[at : next(ends, len(cells))]
            outputs = [cell.outputs for cell in section if cell.cell_type == "code"]
            if outputs and not any(outputs):
                at += len(section)
                continue
        if cells[at].cell_type == "markdown" or cells[at].get("outputs"):
            yield cells[at]
        at += 1


def _link_files(output: NotebookNode, exports: Exports) -> None:
    """Move the files of what `show_tables` or `show_figure` showed to `exports`, and link them."""
    shown = output.get("metadata", {})
    if "tables" in shown:
        tables = [
            ScoreTable(**{**one, "cells": pd.DataFrame.from_dict(one.cells, "tight")})
            for one in shown.tables
        ]
        links = [exports.add_table(table, shown.topic) for table in tables]
        output.data["text/html"] = render_part("tables", tables, shown.anchor, links)
    elif "figure" in shown:
        exports.figures[shown.figure] = {key: b64decode(file) for key, file in shown.files.items()}
        stem = f"figures/{shown.figure}"
        output.data["text/html"] = render_part("figure", f"{stem}.svg", stem=stem, **shown.about)


def join_results(executed: Mapping[Path, Path], exports: Exports) -> dict[str, Markup]:
    """Join the results notebooks as HTML, with their input hidden.

    It returns the appendix's parts: "chapters", and one for each tag in GATHERED. The files of
    their tables and figures are added to `exports`.
    """
    parts = defaultdict(list)
    for path, source in executed.items():
        for cell in with_present_prose(path, source):
            if cell.cell_type == "code":  # a warning may name a folder of this machine
                cell.outputs = [one for one in cell.outputs if one.get("name") != "stderr"]
            if NOTEBOOK_ONLY not in _tags(cell):
                parts[next((tag for tag in GATHERED if tag in _tags(cell)), "chapters")].append(
                    cell
                )
                for output in cell.get("outputs", ()):
                    _link_files(output, exports)
    exporter = _exporter(exclude_input=True)
    return {
        name: _as_html(list(_without_empty_sections(parts[name])), exporter)
        for name in ("chapters", *GATHERED)
    }
