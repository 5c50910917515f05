"""DVC's experiments, with the study's `check` stage and a notebook that stands for the rest."""

import json
import shutil

import nbformat
import pytest
from ruamel.yaml import YAML

from fvstudy.errors import StudyError
from fvstudy.pipeline.experiments import carry_inputs, withdrawing_scores
from fvstudy.pipeline.project import create_study
from fvstudy.pipeline.stages import Stage, notebooks_in
from fvstudy.settings import Settings
from fvstudy.study import Study
from tests.files import write_files
from tests.helpers import ROOT
from tests.installed import editing, shell

TOY = """
from pathlib import Path
from fvstudy import errors
from fvstudy.storage import save_json
from fvstudy.study import Study

study = Study(settings_path)
seen = {name: Path(study.custom("files")[name]).read_text() for name in study.custom("files")}
seen |= {"x": study.custom("x"), "library": getattr(errors, "EDITED", False)}
save_json(seen, study.runs / "toy/seen.json")
"""
KEPT = {"persist": True, "cache": False}
STAGES = {
    "toy": {
        "cmd": "fvstudy stage ${root}/notebooks/80_toy.ipynb work/toy.ipynb",
        "deps": ["work/code/80_toy.txt", "input", "mine.txt"],
        "outs": ["work/toy.ipynb", {"runs/toy": KEPT}],
    },
    "evaluate": {
        "cmd": "cp runs/toy/seen.json ${root}/reports/${profile}/metrics.json",
        "deps": ["runs"],
        "metrics": [{"${root}/reports/${profile}/metrics.json": KEPT}],
    },
}
FILES = {
    "linked": "input/fnc-1/a.txt",
    "ignored": "../../models/mine/a.txt",
    "untracked": "mine.txt",
    "beside": "../../../beside.txt",
}


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    """The folder of a profile that has run with --data, in a study from `init`."""
    top = tmp_path_factory.mktemp("experiments")
    create_study(root := top / "a study")
    for path in notebooks_in(root):
        if not path.name.startswith(("14", "25", "26")):  # `check` reads these
            path.unlink()
    first = nbformat.v4.new_code_cell("settings_path = None", metadata={"tags": ["parameters"]})
    cells, python = [first, nbformat.v4.new_code_cell(TOY)], {"language_info": {"name": "python"}}
    notebook = nbformat.v4.new_notebook(cells=cells, metadata=python)
    nbformat.write(notebook, root / "notebooks/80_toy.ipynb")
    yaml, folder = YAML(), root / "profiles/quick"
    first = {name: yaml.load(root / "dvc.yaml")["stages"][name] for name in ("link", "check")}
    yaml.dump({"stages": first | STAGES}, root / "dvc.yaml")
    settings = yaml.load(folder / "params.yaml")
    yaml.dump(settings | {"custom": {"x": 1, "files": FILES}}, folder / "params.yaml")
    (root / "reports/quick").mkdir(parents=True)
    write_files(top, {"data/fnc-1/a.txt": "linked", "beside.txt": "beside"})
    write_files(root, {"models/mine/a.txt": "ignored", "profiles/quick/mine.txt": "untracked"})
    for command in (
        "git config user.name a",
        "git config user.email a@example.org",
        "fvstudy run --profile quick --data ../data",
        "git add --all -- :!profiles/quick/mine.txt",
        "git commit --message Baseline",
    ):
        shell(root, command)
    return folder


def run(quick, command):
    return shell(quick, command, PYTHONPATH=str(quick.parent.parent))


def of_experiment(quick, name, path):
    (ref,) = run(quick, f"git for-each-ref --format=%(refname) refs/exps/*/*/{name}").split()
    return run(quick, f"git show {ref}:{path}")


@pytest.mark.slow
@pytest.mark.xdist_group("experiments")
def test_a_temporary_experiment_that_stops_before_evaluate_reruns_nothing_and_has_no_scores(quick):
    assert "Running stage 'toy'" not in run(quick, "dvc exp run --temp --name short toy")
    shown = run(quick, "dvc exp show --csv --drop .* --keep Experiment|(.*:)?linked")
    scores = dict(row.split(",") for row in shown.splitlines())
    assert (scores["short"], scores[""]) == ("", "linked")


@pytest.mark.slow
@pytest.mark.xdist_group("experiments")
def test_a_queued_experiment_has_every_input_and_the_library_that_it_was_queued_with(quick):
    library = quick.parent.parent / "fvstudy"  # as a clone has it: a folder that git tracks
    library.unlink()
    shutil.copytree(ROOT / "fvstudy", library, ignore=shutil.ignore_patterns("template", "__py*"))
    run(quick, "git add --force ../../fvstudy")
    run(quick, "git commit --message Library")
    with editing(library / "errors.py", "\nclass ", "\nEDITED = True\n\n\nclass "):
        run(quick, "dvc exp run dvc.yaml --queue --name queued -S custom.x=2")
    run(quick, "dvc exp run --run-all")
    seen = json.loads(of_experiment(quick, "queued", "reports/quick/metrics.json"))
    assert seen == {name: name for name in FILES} | {"x": 2, "library": True}
    assert of_experiment(quick, "queued", "./mine.txt") == "untracked"  # and no link to itself
    assert not (quick.parent.parent / "downloads").exists()


@pytest.mark.parametrize(
    ("name", "written", "variable", "stay"),
    [
        ("train", "same", "OTHER", True),
        ("train", "new", "OTHER", False),
        ("train", "same", "DVC_EXP_NAME", False),
        ("evaluate", "same", "DVC_EXP_NAME", True),
    ],
)
def test_a_stage_withdraws_the_scores_if_they_may_no_longer_hold(
    tmp_path, monkeypatch, name, written, variable, stay
):
    scores, folder = "reports/sample/metrics.json", (tmp_path / "runs/a").relative_to(tmp_path)
    files = {"params.yaml": "profile: sample\nroot: .\n", scores: '{"f1": 1}', "runs/a/b": "same"}
    write_files(tmp_path, files)
    stages = {"train": Stage("", [], [], [folder]), "evaluate": Stage("", [], [folder], [])}
    monkeypatch.setenv(variable, "set")
    with withdrawing_scores(Study(tmp_path / "params.yaml"), name, stages):
        (tmp_path / "runs/a/b").write_text(written)
    assert json.loads((tmp_path / scores).read_text()) == ({"f1": 1} if stay else {})


def test_a_path_that_the_copy_cannot_reach_is_refused_with_the_one_to_write(tmp_path, monkeypatch):
    original = tmp_path / "a/b/c/study"
    copy = original / ".dvc/tmp/exps/copy"
    settings = (ROOT / "params.yaml").read_text().replace("custom: {}", "custom: {a: ../../../far}")
    write_files(copy, {"params.yaml": settings})
    write_files(tmp_path, {"a/far": ""})
    monkeypatch.setenv("DVC_ROOT", str(original))
    with pytest.raises(StudyError, match=f"write it as {tmp_path}/a/far"):
        carry_inputs(Study(copy / "params.yaml"), Settings.read(copy / "params.yaml"))
