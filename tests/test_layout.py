"""dvc.yaml against what the notebooks really use, and the library's boundaries."""

import ast
import re
from functools import cache

import nbformat
import pytest
from ruamel.yaml import YAML

from fvstudy.config import Settings
from fvstudy.pipeline.scaffold import COPY_MARK
from tests.helpers import ROOT

NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
STAGES = {
    re.search(r"notebooks/(\w+\.ipynb)", stage["cmd"])[1]: stage
    for name, entry in YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"].items()
    if name != "check" and (stage := entry.get("do", entry))
}


def code_cells(path):
    return [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


def source(path):
    if path.suffix == ".py":
        return path.read_text()
    return re.sub(r"(?m)^%.*", "", "\n".join(cell.source for cell in code_cells(path)))


def imports(path):
    names = set()
    for node in ast.walk(ast.parse(source(path))):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
    return names


@cache
def modules_used(path):
    files = {ROOT / f"{name.replace('.', '/')}.py" for name in imports(path)}
    direct = {file for file in files if file.exists()}
    return direct.union(*map(modules_used, direct))


def test_every_numbered_notebook_is_a_stage():
    assert sorted(STAGES) == [path.name for path in NOTEBOOKS if path.name[0].isdigit()]


@pytest.mark.parametrize("profile", ["cpu", "paper"])
def test_a_profile_has_a_current_copy_of_the_pipeline(profile):
    copy = (ROOT / "profiles" / profile / "dvc.yaml").read_bytes()
    assert copy == COPY_MARK + (ROOT / "dvc.yaml").read_bytes(), "`fvstudy run check` renews it"


@pytest.mark.parametrize("name", STAGES)
def test_a_stage_depends_on_just_its_notebook_and_the_modules_that_it_imports(name):
    notebook = ROOT / "notebooks" / name
    code = [dep for dep in STAGES[name]["deps"] if dep.endswith((".py", ".ipynb"))]
    assert {ROOT / dep.removeprefix("${root}/") for dep in code} == {
        notebook,
        *modules_used(notebook),
    }


@pytest.mark.parametrize("name", STAGES)
def test_a_stage_tracks_just_the_sections_that_it_reads(name):
    keys = {field.annotation.__name__: key for key, field in Settings.model_fields.items()}
    read = re.findall(r"study\.settings\((\w+)\)", source(ROOT / "notebooks" / name))
    assert {param.split(".")[0] for param in STAGES[name].get("params", [])} == {
        keys[kind] for kind in read
    }


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_stored_without_outputs_and_starts_with_literal_parameters(path):
    cells = code_cells(path)
    assert not any(cell.outputs or cell.execution_count for cell in cells)
    assert cells[0].metadata.tags == ["parameters"]
    assert all(isinstance(line.value, ast.Constant) for line in ast.parse(cells[0].source).body)


@pytest.mark.parametrize(
    ("package", "forbidden"),
    [
        ("fvstudy", ("dvc", "papermill", "pickle")),
        ("fvstudy/evidence", ("fvstudy.transfer",)),
        ("fvstudy/transfer", ("fvstudy.evidence",)),
    ],
)
def test_the_library_keeps_its_boundaries(package, forbidden):
    names = {name for path in (ROOT / package).rglob("*.py") for name in imports(path)}
    assert "torch" in names
    assert [name for name in names if name.startswith(forbidden)] == []
