"""A missing input names the command that makes just what is needed."""

from types import SimpleNamespace

import pytest

from fvstudy.errors import StudyError
from fvstudy.pipeline.project import create_study
from fvstudy.pipeline.stages import cells_of
from fvstudy.storage import existing


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    create_study(folder := tmp_path_factory.mktemp("study"))
    return folder


def advice(path):
    with pytest.raises(StudyError) as error:
        existing(path)
    return str(error.value).removeprefix(f"{path} is missing")


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("notebooks/../work/vectors/dev/fvstudy.json", "encode@dev"),
        ("profiles/quick/work/cases/dev.parquet", "--profile quick retrieve"),
        ("models/cpu/verifier", "--profile cpu verifier"),
    ],
)
def test_a_file_names_its_stage_and_profile(root, path, words):
    assert advice(root / path) == f"; `fvstudy run {words}` makes it"


def test_a_file_that_no_stage_makes_names_no_command(root, tmp_path):
    assert advice(root / "mine.csv") == advice(tmp_path / "work/cases") == ""


@pytest.mark.parametrize(
    ("notebook", "path", "variables", "words"),
    [
        ("14_dqn", "work/cases/train.parquet", {}, "encode"),
        ("14_dqn", "profiles/quick/work/cases/dev.parquet", {}, "--profile quick encode"),
        ("12_encode", "work/cases/dev.parquet", {"split": "dev"}, "finetune"),
        ("90_evaluate", "runs/gold/claims", {}, "evaluate"),
    ],
)
def test_a_notebook_names_the_stages_of_all_its_inputs(
    root, monkeypatch, notebook, path, variables, words
):
    cells = cells_of(root / f"notebooks/{notebook}.ipynb")
    ran = [source for kind, source in cells if kind == "code"][:3]
    kernel = SimpleNamespace(user_ns={"In": ran, **variables})
    monkeypatch.setattr("IPython.core.getipython.get_ipython", lambda: kernel)
    assert advice(root / path) == f"; `fvstudy run {words}` makes the inputs of this notebook"
