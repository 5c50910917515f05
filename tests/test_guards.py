"""A result is what its lock says, and a run loses nothing. A toy notebook stands for training."""

import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import nbformat
import psutil
import pytest

from fvstudy.cli import main
from fvstudy.errors import StudyError
from fvstudy.pipeline.checks import check_names, check_resources
from fvstudy.pipeline.lock import claim_study
from fvstudy.pipeline.outputs import keeping_outputs, restore_outputs
from fvstudy.pipeline.project import create_study
from fvstudy.pipeline.stages import Stage
from fvstudy.settings import Settings
from fvstudy.storage import load_json
from fvstudy.study import Study
from tests.files import write_files
from tests.helpers import FNC_SAMPLE, SAMPLE
from tests.installed import has_ended, shell, stages_run, wait_until
from tests.toy import RUN, stale, study_with_notebook

pytestmark = pytest.mark.slow
TOY = """
import os, pathlib, time
from fvstudy.extensions.settings import TreeSettings
from fvstudy.study import Study

shortlist = Study(settings_path).settings(TreeSettings).shortlist
os.makedirs("runs/toy")
pathlib.Path("runs/toy/answer").write_text(f"first {shortlist}")
pathlib.Path("started").touch()
while os.path.exists("hold"):
    time.sleep(0.05)
assert shortlist < 9
"""
STAGES = """
  toy:
    cmd: fvstudy stage notebooks/90_toy.ipynb work/notebooks/90_toy.ipynb
    params: [tree]
    deps: [work/code/90_toy.txt, mine.txt]
    outs: [work/notebooks/90_toy.ipynb: *cached, runs/toy: {persist: true, cache: false}]
  after:
    cmd: touch work/after
    deps: [runs/toy]
    outs: [work/after: *cached]
"""


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    study_with_notebook(study := tmp_path_factory.mktemp("toy"), "90_toy", TOY)
    (study / "dvc.yaml").write_text(
        (study / "dvc.yaml").read_text().split("\n  data:\n")[0] + STAGES
    )
    (study / "mine.txt").touch()
    printed = shell(study, "fvstudy run")
    assert "3 of 3 stages are stale" in printed
    assert re.search(r"Finished 'toy' in .* done, . running, . left", printed)
    (study / "started").unlink()
    return study


@pytest.fixture
def study(finished, tmp_path):
    """With its toy stage stale."""
    study = shutil.copytree(finished, tmp_path / "study", symlinks=True)
    change(study / "params.yaml", "shortlist: 3", "shortlist: 4")
    return study


def change(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def answer(study):
    return (study / "runs/toy/answer").read_text()


@contextmanager
def in_the_toy_stage(study):
    (study / "hold").touch()
    with psutil.Popen(RUN, cwd=study, stdout=subprocess.DEVNULL) as run:
        try:
            wait_until(lambda: (study / "started").exists() or run.poll() is not None)
            yield run
        finally:
            (study / "hold").unlink()


@pytest.mark.parametrize(
    ("name", "old", "new", "then"),
    [
        ("params.yaml", "shortlist: 4", "shortlist: 5", "first 5"),
        ("notebooks/90_toy.ipynb", "first", "second", "second 4"),
    ],
)
def test_an_edit_while_its_stage_runs_leaves_the_stage_stale(study, name, old, new, then):
    with in_the_toy_stage(study):
        change(study / name, old, new)
    assert "toy" in stale(study)
    shell(study, "fvstudy run")
    assert answer(study) == then


@pytest.mark.parametrize("command", ["fvstudy run", "dvc repro"])
@pytest.mark.parametrize(
    ("edit", "then"),
    [
        ("sed -i s/shortlist:.4/shortlist:\\ 5/ params.yaml", "first 5"),
        ("echo 1 > mine.txt", "first 4"),
    ],
)
def test_an_edit_just_as_its_stage_ends_leaves_the_stage_stale(study, command, edit, then):
    """The edit follows the notebook in the stage's command, and so comes before DVC reads it."""
    (study / "edit.sh").write_text(f"test -e edited || {{ touch edited; {edit}; }}")
    change(study / "dvc.yaml", "90_toy.ipynb\n", "90_toy.ipynb && sh edit.sh\n")
    shell(study, command)
    assert answer(study) == "first 4"
    assert "toy" in stages_run(shell(study, "fvstudy run"))
    assert (answer(study), stale(study)) == (then, set())


def test_an_edit_of_another_stages_settings_costs_the_running_one_nothing(study):
    with in_the_toy_stage(study) as run:
        change(study / "params.yaml", "discount: 0.95", "discount: 0.5")
    assert (run.returncode, answer(study), stale(study)) == (0, "first 4", {"check"})


@pytest.mark.parametrize("command", ["fvstudy run", "dvc repro"])
def test_a_failed_stage_leaves_its_last_whole_outputs(study, command):
    change(study / "params.yaml", "shortlist: 4", "shortlist: 9")
    assert "AssertionError" in shell(study, command, succeeds=False)
    assert answer(study) == "first 3"
    assert (study / "work/notebooks/90_toy.ipynb").exists()


def test_a_stage_whose_inputs_are_elsewhere_leaves_its_outputs(study):
    (study / "mine.txt").unlink()
    change(study / "notebooks/90_toy.ipynb", "shortlist < 9", "open('mine.txt')")
    shell(study, "dvc repro --single-item toy", succeeds=False)
    assert answer(study) == "first 3"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_stops_all_that_the_run_started_and_the_next_goes_on(study, number):
    with in_the_toy_stage(study) as run:
        started = run.children(recursive=True)
        run.send_signal(number)
        wait_until(lambda: all(map(has_ended, [run, *started])))
    assert len(started) >= 3  # the shell, the stage and its kernel, at the least
    assert answer(study) == "first 3"
    (study / ".dvc/tmp/rwlock").write_text(
        "" if number == signal.SIGTERM else '{"write": {"a": {"pid": 1}}}'
    )
    shell(study, "fvstudy run")
    assert answer(study) == "first 4"


def test_outputs_that_a_power_cut_left_aside_return(study, monkeypatch):
    aside = keeping_outputs(
        Study(study / "params.yaml"), "toy", [Path("runs/toy"), Path("work/new")]
    )
    aside.__enter__()
    write_files(study, {"runs/toy/answer": "half", "work/new": "half"})
    restore_outputs(Study(study / "params.yaml"))
    assert (answer(study), (study / "work/new").exists()) == ("first 3", False)


def test_rescore_first_restores_what_a_killed_run_left_aside(study, monkeypatch):
    aside = keeping_outputs(Study(study / "params.yaml"), "toy", [Path("runs/toy")])
    aside.__enter__()
    seen = []
    monkeypatch.setattr("fvstudy.pipeline.run.score_again", lambda _: seen.append(answer(study)))
    monkeypatch.chdir(study)
    main(["rescore"])
    assert seen == ["first 3"]


def test_a_dead_dvcs_lock_is_cleared_though_another_process_has_its_id(study):
    lock = study / ".dvc/tmp/rwlock"
    lock.write_text(json.dumps({"write": {"a": {"pid": os.getpid(), "cmd": "dvc repro"}}}))
    os.utime(lock, (0, psutil.Process().create_time() - 60))
    claim_study(study)
    assert not lock.exists()


def test_saving_a_notebook_with_outputs_and_metadata_makes_no_stage_stale(study):
    change(study / "params.yaml", "shortlist: 4", "shortlist: 3")
    notebook = nbformat.read(study / "notebooks/90_toy.ipynb", 4)
    notebook.metadata.language_info.version = "3.99"
    notebook.cells[1].update(
        execution_count=7, outputs=[nbformat.v4.new_output("stream", text="x")]
    )
    nbformat.write(notebook, study / "notebooks/90_toy.ipynb")
    printed = shell(study, "fvstudy run")
    assert ("0 of 3 stages are stale" in printed, stages_run(printed)) == (True, {"check"})


def test_an_edit_in_a_linked_subfolder_of_the_data_is_seen(study, tmp_path):
    data = shutil.copytree(SAMPLE, study / "data", ignore=shutil.ignore_patterns("fnc-sample"))
    (data / "fnc-sample").symlink_to(shutil.copytree(FNC_SAMPLE, tmp_path / "elsewhere"))
    change(study / "params.yaml", "fvstudy/data/sample", "data")
    shell(study, "fvstudy run fetch")
    before = load_json(study / "work/sources/fnc.json")
    change(tmp_path / "elsewhere/train_stances.csv", ",agree", ",discuss")
    assert "fetch" in stages_run(shell(study, "dvc repro fetch"))
    assert load_json(study / "work/sources/fnc.json") != before


@pytest.mark.parametrize(
    ("old", "new", "variables", "message"),
    [
        ("device: auto", "device: cuda", {"CUDA_VISIBLE_DEVICES": ""}, "finds no such GPU"),
        (
            "model: cross-encoder/nli-MiniLM2-L6-H768",
            "model: no/such/model",
            {},
            "finetune.model: Cannot load",
        ),
        (
            "max_tokens: 128",
            "max_tokens: 513",
            {},
            "finetune.max_tokens is 513, but .* at most 512",
        ),
        (
            "seed: 0",
            "seed: 0",
            {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": "empty"},
            "Cannot load the model",
        ),
    ],
)
def test_what_cannot_work_is_refused_before_any_stage(tmp_path, old, new, variables, message):
    create_study(tmp_path)
    change(tmp_path / "params.yaml", old, new)
    printed = shell(tmp_path, "fvstudy run finetune", succeeds=False, **variables)
    assert re.search(message, printed)
    assert stages_run(printed) == set()
    assert re.search(message, shell(tmp_path, "fvstudy check", succeeds=False, **variables))


def test_bart_is_refused_as_an_encoder_and_taken_as_a_baseline(tmp_path):
    create_study(tmp_path)
    write_files(tmp_path, {"bart/config.json": '{"model_type": "bart"}'})
    study = Study(tmp_path / "params.yaml")

    def check(section):
        values = Settings.read(study.settings_path).model_dump()
        values[section]["model"] = "bart"
        check_resources(study, Settings.model_validate(values), [Stage("", [section], [], [])])

    for section in ("zero_shot", "pretrained"):
        check(section)
    for section in ("finetune", "reader", "relatedness", "mix"):
        with pytest.raises(StudyError, match=f'{section}.model: "bart" is an encoder-decoder'):
            check(section)


@pytest.mark.parametrize(
    ("section", "entry", "notebook", "name"),
    [
        ("agents", ["T-A", "T-A+mine"], "14_dqn", "T-A+mine"),
        (
            "classifiers",
            {"mine-fever-0": {"method": "mine", "text": "plain", "source": "fever", "seed": 0}},
            "26_teacher_student",
            "mine",
        ),
    ],
)
def test_an_idea_that_no_cell_defines_is_refused(tmp_path, section, entry, notebook, name):
    study_with_notebook(tmp_path, notebook, '"T", "A", "other"')
    study = Study(tmp_path / "params.yaml")
    values = Settings.read(study.settings_path).model_dump()
    values["grid"] |= {"agents": ["T-A"], section: entry}
    with pytest.raises(StudyError, match=re.escape(f'{notebook}.ipynb defines no "{name}"')):
        check_names(study, Settings.model_validate(values))
    change(tmp_path / f"notebooks/{notebook}.ipynb", "other", name)
    check_names(study, Settings.model_validate(values))
