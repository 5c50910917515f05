"""`make same`: how outputs are compared, and what is recorded."""

import shutil
from dataclasses import replace

import pytest

from fvstudy.data.records import Label, Prediction
from fvstudy.pipeline.checked import FILE, Checked, code_digest, folders_behind, note_rerun
from fvstudy.pipeline.same import kinds_changed_by_text, kinds_changed_in_trial, record
from fvstudy.pipeline.stages import read_stages
from fvstudy.runs import Run, System
from fvstudy.study import Study
from tests.files import write_files
from tests.helpers import ROOT
from tests.installed import editing


@pytest.fixture(scope="module")
def stages():
    return read_stages(Study(ROOT / "profiles/cpu/params.yaml"))


def test_a_run_does_not_differ_by_its_compression(stages, tmp_path, monkeypatch):
    files = set()
    for side in ("before", "after"):
        run = Run(tmp_path / side / "runs/agent/T-A-0", "evidence", "fever", 0, {"T-A": System("")})
        run.save({("T-A", "dev"): [Prediction("1", Label.NEI)]})
        files.add((run.folder / "predictions.parquet").read_bytes())
        monkeypatch.setattr("fvstudy.runs.SMALLEST", {})
    assert len(files) == 2
    assert not kinds_changed_in_trial(stages, tmp_path / "before", tmp_path / "after")


@pytest.mark.parametrize("profile", ["cpu", "quick"])
def test_the_code_has_not_moved_on_since_it_was_checked_against_the_committed_runs(profile):
    study = Study(ROOT / "profiles" / profile / "params.yaml")
    assert Checked.read(study).code == code_digest(study), "commit the code, and run `make same`"


def test_a_run_differs_by_its_results_and_not_by_its_provenance_or_description(stages, tmp_path):
    def kinds(label=Label.NEI, loss=0.5, **system):
        for side, run, answer, point in (
            ("before", usual, Label.NEI, 0.5),
            ("after", replace(usual, systems={"T-A": replace(agent, **system)}), label, loss),
        ):
            run = replace(run, folder=tmp_path / side / "runs/agent/T-A-0", provenance={"at": side})
            run.save({("T-A", "dev"): [Prediction("1", answer)]}, [{"loss": point}])
        return kinds_changed_in_trial(stages, tmp_path / "before", tmp_path / "after")

    agent = System("The DQN.")
    usual = Run(tmp_path, "evidence", "fever", 0, {"T-A": agent})
    assert kinds() == kinds(description="Other words.") == set()
    assert kinds(label=Label.REFUTES) == kinds(loss=0.6) == kinds(tuned={"alpha": 1}) == {"agent"}


@pytest.mark.parametrize(
    ("output", "behind", "current"),
    [
        ("work/cases/finetune.parquet", {"finetune", "agent"}, {"retrieve", "selector", "answer"}),
        ("work/pairs/plain/fnc-train.parquet", {"answer", "rivals"}, {"agent", "mix"}),
        ("work/cases/authors.parquet", {"agent_authors"}, {"finetune", "agent", "selector"}),
        ("runs/gold/pairs/curve.csv", {"pairs"}, {"answer", "agent"}),
        ("work/notebooks/01_data.ipynb", set(), {"pairs", "answer", "agent"}),
    ],
)
def test_a_text_output_that_differs_puts_the_stages_after_it_behind(
    stages, tmp_path, output, behind, current
):
    write_files(tmp_path, {f"before/{output}": "one", f"after/{output}": "another"})
    kinds = kinds_changed_by_text(stages, tmp_path / "before", tmp_path / "after")
    assert behind <= kinds
    assert not current & kinds


def test_a_stage_stays_behind_through_later_checks_until_it_is_rerun(tmp_path):
    for name in ("fvstudy", "notebooks"):
        shutil.copytree(ROOT / name, tmp_path / name, symlinks=True)
    shutil.copy(ROOT / "dvc.yaml", tmp_path)
    settings = (ROOT / "profiles/quick/params.yaml").read_text()
    write_files(tmp_path / "profiles/quick", {"params.yaml": settings, FILE: '{"behind": []}'})
    study = Study(tmp_path / "profiles/quick/params.yaml")
    record(tmp_path, "first", {"agent"})
    before = Checked.read(study)
    with editing(tmp_path / "fvstudy/dqn/agent.py", "updates += 1", "updates += 2"):
        record(tmp_path, "second", set())
    assert (Checked.read(study).commit, before.commit) == ("second", "first")
    assert Checked.read(study).code != before.code
    assert folders_behind(study) == [study.runs / f"agent/{n}-0" for n in ("BiLSTM-T", "T-A")]
    note_rerun(study, "agent@T-A-0")
    assert folders_behind(study) == [study.runs / "agent/BiLSTM-T-0"]
