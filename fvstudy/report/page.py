"""Writes the report's pages, the tables and figures that they offer, and the executed notebooks."""

import re
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path
from typing import Any

import nbformat
import pyromark
from jinja2 import Environment, PackageLoader, StrictUndefined
from latex2mathml.converter import convert
from markupsafe import Markup, escape
from matplotlib.figure import Figure
from nbconvert import HTMLExporter
from pygments.formatters import HtmlFormatter

from fvstudy.progress import progress
from fvstudy.report.figures import FORMATS, save_figure
from fvstudy.report.latex import to_latex
from fvstudy.report.names import seed_count
from fvstudy.report.tables import Table
from fvstudy.storage import replacing

MAIN = "main.md"
# Code comes first, so that a dollar sign in it stays one.
_FORMULA = re.compile(
    r"(?s)(`+).*?\1|\$\$(?P<block>.+?)\$\$|\$(?P<inline>\S(?:[^$\n]*\S)?)\$(?!\d)"
)
_TEMPLATES = Environment(
    loader=PackageLoader("fvstudy.report", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters["seed_count"] = seed_count


def _as_text_in_markdown(value: Any) -> Markup:
    if isinstance(value, Markup):
        return value
    return Markup(re.sub(r"[\\`*_\[\]|~$\n]", lambda found: f"&#{ord(found[0])};", escape(value)))


def render(name: str, path: Path, **content: Any) -> None:
    templates = _TEMPLATES.overlay(finalize=_as_text_in_markdown) if name == MAIN else _TEMPLATES
    with replacing(path) as draft:
        draft.write_text(templates.get_template(name).render(**content), encoding="utf-8")


def _as_html(markdown: str) -> Markup:
    """Its headings get the ids that GitHub gives them."""
    html = pyromark.html(markdown, options=pyromark.Options.ENABLE_TABLES)
    html = re.sub(r"(?s)<table>.*?</table>", r'<div class="scroll" tabindex="0">\g<0></div>', html)
    return Markup(
        re.sub(r"<h2>([\w ]+)", lambda h: f'<h2 id="{h[1].lower().replace(" ", "-")}">{h[1]}', html)
    )


def _as_mathml(found: re.Match[str]) -> str:
    """Browsers set MathML themselves, where MathJax would need the network."""
    if found["block"]:
        mathml = convert(found["block"], display="block")
        return f'<div style="overflow-x: auto; padding: .4em 0">{mathml}</div>'
    return convert(found["inline"]) if found["inline"] else found[0]


def export_notebooks(executed: Iterable[Path], folder: Path) -> None:
    """Git does not keep `folder`, so the page reaches it through executed.html."""
    exporter = HTMLExporter(
        template_name="basic",  # it needs no network, and no 300 kB of styles
        exclude_input_prompt=True,
        exclude_output_prompt=True,
        preprocessors=["nbconvert.preprocessors.CoalesceStreamsPreprocessor"],
    )
    colours = Markup("\n".join(HtmlFormatter().get_token_style_defs(".highlight")))
    exporter.log.addFilter(lambda record: "Alternative text" not in str(record.msg))  # of plots
    paths = list(executed)
    with replacing(folder) as draft:
        draft.mkdir()
        for path in progress(paths, "export notebooks"):
            notebook = nbformat.read(path, 4)
            for cell in (cell for cell in notebook.cells if cell.cell_type == "markdown"):
                cell.source = _FORMULA.sub(_as_mathml, cell.source)
            body, page = Markup(exporter.from_notebook_node(notebook)[0]), f"{path.stem}.html"
            render("notebook.html", draft / page, title=path.stem, body=body, colours=colours)
        render("executed.html", draft / "index.html", executed=[path.stem for path in paths])
        (draft / "present.js").write_text("// ../executed.html looks for this file.\n")


def write_pages(folder: Path, figures: Mapping[str, Figure], **content: Any) -> Path:
    """`content` fills main.md and appendix.html. The first is written as it is, and as HTML."""
    with replacing(folder / "figures") as draft:
        draft.mkdir()
        for name, figure in figures.items():
            for suffix in FORMATS:
                save_figure(figure, draft / f"{name}.{suffix}")
    render("executed.html", folder / "executed.html", executed=None)
    with replacing(folder / "tables") as tables:
        tables.mkdir()

        def save_latex(table: Table, topic: str) -> str:
            """A page calls this for each table that it shows, so none is left out."""
            title = f"{topic}: {table.title}" if topic else table.title
            stem = "-".join(re.findall(r"[a-z0-9]+", re.sub(r"\(.*\)", "", title.lower())))
            names = (f"{stem}-{n}" if n > 1 else stem for n in count(1))
            name = next(name for name in names if not (tables / f"{name}.tex").exists())
            latex = to_latex(table._replace(title=title), name)
            (tables / f"{name}.tex").write_text(latex, encoding="utf-8")
            return f"tables/{name}.tex"

        inches = {name: figure.get_figwidth() for name, figure in figures.items()}
        for template, name in {MAIN: "README.md", "appendix.html": "appendix.html"}.items():
            render(template, folder / name, save_latex=save_latex, inches=inches, **content)
    body = _as_html((folder / "README.md").read_text(encoding="utf-8"))
    render("main.html", folder / "index.html", title=f"{content['profile']} profile", body=body)
    return folder / "index.html"
