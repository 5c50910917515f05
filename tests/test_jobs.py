"""Stages run side by side, and DVC's record is that of a serial run."""

import json
import os
import pty
import shutil
import signal
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest
import torch
from ruamel.yaml import YAML

from fvstudy.errors import StudyError
from fvstudy.pipeline import machine, outputs
from fvstudy.pipeline.board import Board, log_path
from fvstudy.pipeline.checked import Checked
from fvstudy.pipeline.lock import claim_study
from fvstudy.pipeline.machine import GB, Machine, Shares
from fvstudy.pipeline.record import LockFile
from fvstudy.pipeline.schedule import LENGTHS, longest_first, run_stages
from fvstudy.pipeline.stages import Stage, kind_of, needed_for, read_stages
from fvstudy.pipeline.workers import LocalWorkers
from fvstudy.settings import JobSettings, Settings
from fvstudy.study import Study
from tests.files import write_files
from tests.helpers import ROOT
from tests.installed import editing, has_ended, shell, stages_run, wait_until
from tests.toy import RUN, answers, give, holding, stale, started, toy_study

slow = pytest.mark.slow
SETTINGS = Settings.read(ROOT / "params.yaml").model_copy(
    update={"jobs": JobSettings(memory_gb=4, gpu_memory_gb=20)}
)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    study = toy_study(tmp_path_factory.mktemp("toy"))
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("OMP_NUM_THREADS", raising=False)
        with holding(study, "ab", "--jobs", "2") as run:  # neither ends before both have started
            threads = {started(study, name, run)["OMP_NUM_THREADS"] for name in "ab"}
    assert run.returncode == 0, (study / "printed.txt").read_text()
    assert threads == {str(max(1, Machine.find(False).cores // 2))}
    return study


@pytest.fixture
def study(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "study", symlinks=True)


@slow
def test_the_record_is_the_one_that_dvc_writes_and_restores_the_outputs(study):
    assert stale(study) == set()
    assert "4 done, 0 running, 0 left" in (study / "printed.txt").read_text()
    assert "working on b" in (study / "work/logs/step@b.log").read_text()
    ours = (study / "dvc.lock").read_text()
    assert list(YAML().load(ours)["stages"])[2:] == ["step@a", "step@b", "after@a", "after@b"]
    shutil.rmtree(study / "work/out")
    shell(study, "dvc checkout")
    assert answers(study) == ["1", "1"]
    (study / "dvc.lock").unlink()
    shell(study, "dvc commit --force")
    assert YAML().load(study / "dvc.lock") == YAML().load(ours)


@slow
def test_a_stage_is_skipped_if_its_inputs_came_out_unchanged_or_are_in_the_run_cache(study):
    give(study, a="1\n", b="2")
    assert stages_run(shell(study, "fvstudy run --jobs 2")) - {"check"} == {
        "step@a", "step@b", "after@b",
    }  # fmt: skip
    give(study, b="1")
    assert stages_run(shell(study, "fvstudy run --jobs 1")) == {"step@b"}
    assert sorted((study / "ran").read_text().split()) == ["a", "b", "b"]
    assert ((study / "work/after-b").read_text(), stale(study)) == ("1", set())


@slow
@pytest.mark.parametrize(
    ("file", "cause"), [("a.fail", "told to fail"), ("a.txt", "a.txt changed")]
)
def test_a_failure_or_an_edit_stops_only_what_depends_on_it(study, file, cause):
    give(study, a="2", b="2")
    with holding(study, "ab", "--jobs", "2") as run:
        started(study, "a", run)
        (study / file).write_text("3")
        (study / "a.hold").unlink()
        wait_until(lambda: "Failed 'step@a'" in (study / "printed.txt").read_text())
        assert "is busy" in shell(study, "dvc repro after@a", succeeds=False)
    printed = (study / "printed.txt").read_text()
    assert (run.returncode, cause in printed, "after@a" in stages_run(printed)) == (1, True, False)
    assert (answers(study), stale(study)) == (["1", "2"], {"step@a"})


@slow
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_every_stage_whatever_its_command(study, number):
    give(study, a="2", b="2")
    with (study / "dvc.yaml").open("a") as pipeline:
        pipeline.write("  nap:\n    cmd: echo {} > nap.started; sleep 600\n")
    with holding(study, "ab", "--jobs", "3") as run:
        kernels = [psutil.Process(started(study, name, run)["pid"]) for name in "ab"]
        started(study, "nap", run)
        everything = [run, *kernels, *run.children(recursive=True)]
        assert "sleep" in {process.name() for process in everything}
        run.send_signal(number)
        wait_until(lambda: all(map(has_ended, everything)))
    assert answers(study) == ["1", "1"]


@slow
def test_a_terminal_shows_each_running_stage_with_the_end_of_its_log(study):
    give(study, a="2")
    (study / "a.hold").touch()
    ours, theirs = pty.openpty()
    environment, shown = os.environ | {"TERM": "xterm"}, b""
    with psutil.Popen(RUN, cwd=study, stdout=theirs, env=environment) as run:
        os.close(theirs)
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                if b"  working on a" in (shown := shown + chunk):
                    (study / "a.hold").unlink(missing_ok=True)
    assert (run.returncode, b"0 done, 1 running, 1 left:" in shown) == (0, True)


@slow
def test_rerunning_stages_that_were_behind_the_code_leaves_nothing_stale(study):
    give(study, a="2", b="2")
    Checked("commit", "code", ["step@a", "step@b"]).save(profile := Study(study / "params.yaml"))
    shell(study, "fvstudy run --jobs 2")
    assert (Checked.read(profile).behind, stale(study)) == ([], set())


@slow
def test_a_pipeline_that_dvc_refuses_is_refused(study):
    with editing(study / "dvc.yaml", '["work/after-${item}"]', "[work/after]"):
        assert "work/after" in (printed := shell(study, "fvstudy run", succeeds=False))
    assert (stages_run(printed), "Traceback" in printed) == (set(), False)


@slow
def test_a_stage_never_runs_twice_at_once(study, monkeypatch):
    give(study, a="2")
    monkeypatch.setattr(outputs, "SECONDS_TO_WAIT", 0)
    with holding(study, "a") as run:
        started(study, "a", run)
        with pytest.raises(StudyError, match="a is still running"):
            outputs.restore_outputs(Study(study / "params.yaml"))
    assert answers(study) == ["2", "1"]


def test_the_lock_of_a_run_that_was_killed_on_another_node_is_cleared(tmp_path):
    holder = {"pid": os.getpid(), "cmd": "fvstudy run"}
    write_files(tmp_path, {".dvc/tmp/rwlock": json.dumps({"write": {f"{tmp_path}/work": holder}})})
    claim_study(tmp_path)
    assert not (tmp_path / ".dvc/tmp/rwlock").exists()


def test_the_lock_file_keeps_entries_that_another_program_wrote_meanwhile(tmp_path):
    lock = LockFile(path := tmp_path / "dvc.lock", ["a", "b"])
    lock.update("b", {"cmd": "b"})
    path.write_text(path.read_text() + "  other:\n    cmd: other\n")
    lock.update("a", {"cmd": "a"})
    entries = {name: {"cmd": name} for name in ("a", "b", "other")}
    assert YAML().load(path) == {"schema": "2.0", "stages": entries}


def test_the_lock_file_stays_readable_when_settings_share_a_value(tmp_path):
    shared, lock = {"true": ["SUPPORTS"]}, LockFile(path := tmp_path / "dvc.lock", [])
    entry = {"params": {"one": shared, "other": shared}}
    for name in "ab":
        lock.update(name, entry)
    assert "&" not in path.read_text()  # no two anchors may have one name
    assert YAML(typ="safe").load(path)["stages"] == {"a": entry, "b": entry}


def test_check_runs_after_what_it_needs_and_before_all_else(tmp_path):
    study, begun = Study(shutil.copy(ROOT / "params.yaml", tmp_path)), []
    stages = {
        "first": Stage("", [], [], [Path("made")]),
        "check": Stage("", [], [Path("made")], []),
        "dqn": Stage("", [], [], []),
    }
    workers = LocalWorkers(study, stages, Shares(3, 1, {}), {})
    run_stages(stages, list(stages), workers, Board(study, stages), begun.append, print)
    assert begun == list(stages)


def test_the_longest_chains_start_first():
    stages = read_stages(Study(ROOT / "profiles/cpu/params.yaml"))
    assert set(LENGTHS) <= set(map(kind_of, stages))
    place = longest_first(stages, needed_for([], stages)).index
    assert place("finetune") < place("dqn@T-A-0") < place("classifier@lex-fever-0")
    assert place("classifier@lex-fever-0") < place("rivals") < place("evaluate")


@pytest.mark.parametrize(
    ("hardware", "jobs", "threads", "expected"),
    [
        ((2, 2, 24), None, None, (2, 1)),
        ((2, 2, 24), 1, None, (1, 2)),
        ((2, 2, 24), 5, None, (5, 1)),
        ((2, 2, 3), None, None, (1, 2)),
        ((16, 8, 16), None, None, (4, 2)),
        ((24, 24, 512), None, None, (12, 2)),
        ((64, 64, 512), None, None, (16, 4)),
        ((8, 8, 64), None, "4", (2, 4)),
        ((8, 8, 64), 1, "1", (1, 1)),
    ],
)
def test_the_cores_are_divided_within_the_memory(monkeypatch, hardware, jobs, threads, expected):
    monkeypatch.setenv("OMP_NUM_THREADS", threads or "")
    cpus, cores, memory = hardware
    assert Shares.of(Machine(cpus, cores, memory * GB, {}), SETTINGS, jobs)[:2] == expected


@pytest.mark.parametrize(
    "files",
    [
        {
            "own": "0::/lab/job",
            "lab/cpu.max": "150000 100000", "lab/job/cpu.max": "max 100000",
            "lab/memory.max": "4096", "lab/job/memory.max": "max",
        },
        {
            "own": "4:memory:/lab/job\n2:cpu,cpuacct:/not/mounted",
            "cpu,cpuacct/cpu.cfs_quota_us": "50000", "cpu,cpuacct/cpu.cfs_period_us": "100000",
            "memory/lab/job/memory.limit_in_bytes": "4096", "memory/memory.limit_in_bytes": "8192",
        },
    ],
)  # fmt: skip
def test_a_control_group_limits_the_machine(tmp_path, monkeypatch, files):
    write_files(tmp_path, files)
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "OWN_CGROUPS", tmp_path / "own")
    assert Machine.find(False) == Machine(1, 1, 4096, {})


def test_stages_share_the_visible_gpus_as_their_memory_allows(tmp_path, monkeypatch):
    cards = [type("Card", (), {"total_memory": size * GB}) for size in (48, 16)]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,7")
    monkeypatch.setattr(machine.shutil, "which", str)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: len(cards))
    monkeypatch.setattr(torch.cuda, "get_device_properties", cards.__getitem__)
    shares = Shares.of(Machine.find(True), SETTINGS, 8)
    assert shares.gpus == {"5": 2, "7": 1}

    study = Study(shutil.copy(ROOT / "params.yaml", tmp_path))
    stages = {name: Stage("", ["runtime"], [], [Path(name)]) for name in "abcd"}
    stages["text"] = Stage("", [], [], [])
    board, running_at_start = Board(study, stages), {}

    def begin(name):
        running_at_start[name] = "".join(board.running)
        return "echo $CUDA_VISIBLE_DEVICES"

    with closing(LocalWorkers(study, stages, shares, {})) as workers:
        run_stages(stages, list(stages), workers, board, begin, lambda name: None)
    assert [log_path(study, name).read_text().strip() for name in "abc"] == ["5", "7", "5"]
    # The fourth had to wait for a card, and did not hold up the stage that needs none.
    assert list(running_at_start) == ["a", "b", "c", "text", "d"]
    assert running_at_start["text"] == "abc"
