"""dvc.yaml against what the notebooks use. The library's import rules are in pyproject.toml."""

import ast
import re
import shutil
import subprocess
import sys

import nbformat
import pytest
from ruamel.yaml import YAML

from fvstudy.cli import main
from fvstudy.pipeline.code import notebook_code
from fvstudy.pipeline.project import COPY_MARK
from fvstudy.pipeline.stages import needed_for, notebooks_in, read_stages, stage_notebooks
from fvstudy.settings import Settings
from fvstudy.study import Study
from tests.helpers import ROOT

NOTEBOOKS = notebooks_in(ROOT)
each_notebook = pytest.mark.parametrize("path", stage_notebooks(ROOT), ids=lambda path: path.stem)
# These train nothing: they read a user's files, or answer as `fvstudy classify` does.
USING_THE_TOOLS = (
    "54_checker_public_sets", "60_own_claims_data", "61_own_claims", "62_own_pairs",
    "63_outside_systems",
)  # fmt: skip


@pytest.fixture(scope="module")
def stages(tmp_path_factory):
    """Those of the sample, with some data of a user's."""
    folder, entry = tmp_path_factory.mktemp("study"), "path: a, labels: {y: agree, n: disagree}"
    settings = (ROOT / "params.yaml").read_text().replace("pairs: {}", f"pairs: {{a: {{{entry}}}}}")
    settings = settings.replace("claims: {}", f"claims: {{b: {{{entry}, corpus: b}}}}")
    settings = settings.replace("systems: {}", "systems: {c: {model: c}}")
    (folder / "params.yaml").write_text(settings)
    shutil.copy(ROOT / "dvc.yaml", folder)
    return read_stages(Study(folder / "params.yaml"))


def running(stages, path):
    return [stage for stage in stages.values() if stage.notebook == path.relative_to(ROOT)]


def code_cells(path):
    return [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


def source(path):
    return re.sub(r"(?m)^%.*", "", "\n".join(cell.source for cell in code_cells(path)))


def modules_reached(path, has_own_claims=False):
    lines = notebook_code(ROOT, path, has_own_claims).splitlines()
    return {line.partition(":")[0] for line in lines if not line.startswith("cell ")}


def test_a_profiles_copy_of_the_pipeline_is_current():
    copies = list(ROOT.glob("profiles/*/dvc.yaml"))
    assert copies
    for copy in copies:
        assert copy.read_bytes() == COPY_MARK + (ROOT / "dvc.yaml").read_bytes()


@each_notebook
def test_a_stage_depends_on_its_notebooks_code(stages, path):
    assert running(stages, path)
    for stage in running(stages, path):
        assert stage.code in stage.deps
        assert stage.code.stem in (path.stem, *stage.parameters.values())


@each_notebook
def test_a_notebooks_stages_track_just_the_sections_that_it_reads(stages, path):
    keys = {field.annotation.__name__: key for key, field in Settings.model_fields.items()}
    keys["VariantSettings"] = "variants"  # a section with an entry for each variant
    read = {
        keys[kind]
        for kind in re.findall(r"(?:study\.settings|read_section)\((\w+)[,)]", source(path))
    }
    if "settings(CLAIM_SETS[" in source(path):
        read |= {"compound", "scifact"} if "scifact" not in path.stem else {"scifact"}
    read -= {"authors"} if path.stem == "14_dqn" else set()  # the sample has no such agent
    read |= {"grid"} if "stored_runs(study" in source(path) else set()
    read |= {"runtime"} if "study.runtime()" in source(path) else set()
    assert {p.split(".")[0] for stage in running(stages, path) for p in stage.params} == read


@each_notebook
def test_with_no_parameters_a_notebook_makes_a_run_that_the_sample_has(stages, path):
    defaults = {
        line.targets[0].id: line.value.value for line in ast.parse(code_cells(path)[0].source).body
    }
    given = [f"{name}={value}" for name, value in defaults.items() if value is not None]
    assert any(set(given) <= set(stage.command.split()) for stage in running(stages, path))


def test_no_output_is_deleted_before_its_stage():
    for entry in YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"].values():
        stage = entry.get("do", entry)
        assert all(flags["persist"] for out in stage["outs"] for flags in out.values())


def test_the_kept_classifier_needs_no_tagger_and_a_student_does(stages):
    assert needed_for(["keep"], stages)[-2:] == ["mix@mix", "keep@mix"]
    assert {"entities", "typer", "supersenses"}.isdisjoint(needed_for(["keep"], stages))
    assert {"entities", "typer"} <= set(needed_for(["selected@ts-fnc-0"], stages))


def test_a_new_test_trains_nothing_again(stages):
    training = "finetune", "dqn", "selector", "reader", "classifier", "sweep", "selected", "mix"
    training += "more_pairs", "budget", "variant"
    for name in (name for name in stages if name.partition("@")[0] in training):
        assert not any(param.startswith("public") for param in stages[name].params)
        for dep in stages[name].deps:
            is_for_training = dep.name == "training" or dep.stem.endswith(("-train", "-dev"))
            assert is_for_training or not dep.is_relative_to("work/pairs"), (name, dep)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_stored_without_outputs(path):
    assert not any(cell.outputs or cell.execution_count for cell in code_cells(path))


@each_notebook
def test_a_stages_notebook_starts_with_literal_parameters(path):
    cells = code_cells(path)
    assert cells[0].metadata.tags == ["parameters"]
    assert all(isinstance(line.value, ast.Constant) for line in ast.parse(cells[0].source).body)


def test_no_notebook_lies_where_the_pipeline_and_these_tests_would_miss_it():
    assert set(NOTEBOOKS) == {
        path for path in ROOT.glob("notebooks/**/*.ipynb") if ".ipynb_checkpoints" not in path.parts
    }


@each_notebook
def test_no_training_stage_reaches_the_readers_of_a_users_files_or_the_commands(path):
    reached = {m for m in modules_reached(path) if m.startswith(("fvstudy.files", "fvstudy.tools"))}
    assert bool(reached) == (path.stem in USING_THE_TOOLS), reached


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_no_notebook_downloads_data_or_pickles(path):
    reached = modules_reached(path, has_own_claims=True)
    assert ("fvstudy.study" in reached) != path.name.startswith("00_")
    assert "fvstudy.data.download" not in reached
    assert not re.search(r"pickle|joblib|torch\.(save|load)\b", source(path))


@pytest.mark.parametrize("module", ["models.hub", "settings", "study", "cli", "pipeline.commands"])
def test_the_settings_and_the_command_line_start_without_torch(module):
    code = f"import sys, fvstudy.{module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert {"torch", "transformers"}.intersection(loaded) == set()


def test_the_version_is_the_same_everywhere(capsys):
    with pytest.raises(SystemExit):
        main(["--version"])
    cited = YAML(typ="safe").load(ROOT / "CITATION.cff")["version"]
    assert capsys.readouterr().out == f"fvstudy {cited}\n"
    assert f"## {cited}\n" in (ROOT / "CHANGELOG.md").read_text()


def test_the_lock_has_every_package_of_the_environment():
    def names(file):
        *conda, pip = YAML(typ="safe").load(ROOT / file)["dependencies"]
        return {re.match(r"[\w.-]+", name)[0] for name in (*conda, *pip["pip"])}

    assert names("environment.yml") <= names("environment.lock.yml")
