"""Writes the report's page, and the executed notebooks that it links."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure
from nbconvert import HTMLExporter

from fvstudy.progress import progress
from fvstudy.report.figures import save_figure
from fvstudy.storage import replacing


def export_notebooks(executed: Iterable[Path], folder: Path) -> None:
    exporter = HTMLExporter(
        require_js_url="",  # nothing may need the network
        mathjax_url="",
        mermaid_js_url="",
        preprocessors=["nbconvert.preprocessors.CoalesceStreamsPreprocessor"],
    )
    with replacing(folder) as draft:
        draft.mkdir()
        for path in progress(list(executed), "export notebooks"):
            page, _ = exporter.from_filename(str(path))
            (draft / f"{path.stem}.html").write_text(page, encoding="utf-8")


def write_page(folder: Path, figures: Mapping[str, Figure], **content: Any) -> Path:
    """`content` fills page.html. The notebooks linked are those in the folder's notebooks/."""
    with replacing(folder / "figures") as draft:
        draft.mkdir()
        for name, figure in figures.items():
            save_figure(figure, draft / f"{name}.svg")
    templates = Environment(
        loader=PackageLoader("fvstudy.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    notebooks = sorted(path.stem for path in folder.glob("notebooks/*.html"))
    page = templates.get_template("page.html").render(notebooks=notebooks, **content)
    with replacing(folder / "index.html") as draft:
        draft.write_text(page + "\n", encoding="utf-8")
    return folder / "index.html"
