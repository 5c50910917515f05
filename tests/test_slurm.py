"""Stages as jobs of a real Slurm: cancelled, out of time, failing, and outliving their run."""

import os
import re
import shlex
import shutil

import pytest

from fvstudy.cli import main
from fvstudy.pipeline.slurm import job_request
from fvstudy.pipeline.slurm_queue import jobs_mark
from fvstudy.pipeline.stages import Stage
from fvstudy.settings import Settings, SlurmSettings
from tests.helpers import ROOT
from tests.installed import editing, shell, stages_run, wait_until
from tests.slurm import ask, one_node
from tests.toy import RUN, answers, give, holding, stale, started, toy_study

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("slurm")]


@pytest.fixture(scope="module")
def slurm():
    with one_node():
        yield


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    study = toy_study(tmp_path_factory.mktemp("toy"))
    for old, new in {
        "  cpus: 4": "  cpus: 2",
        "  gpus: 0": "  gpus: 1",
        "gpu_partition: null": "gpu_partition: cards",
        "options: {}": "options: {comment: mine}",
    }.items():
        (study / "params.yaml").write_text((study / "params.yaml").read_text().replace(old, new))
    shell(study, "fvstudy run")
    return study


@pytest.fixture
def study(finished, tmp_path):
    """With both steps stale, at a path that needs quotes."""
    study = shutil.copytree(finished, tmp_path / "a study", symlinks=True)
    give(study, a="2", b="2")
    return study


def queue():
    return ask("squeue", "--noheader", "--format=%i").split()


def printed(study):
    return (study / "printed.txt").read_text()


def test_a_job_that_is_cancelled_or_runs_out_of_time_resumes_from_its_checkpoint(slurm, study):
    with holding(study, "ab", "--slurm") as run:
        first = {name: started(study, name, run) for name in "ab"}
        give(study, a="2", b="2")
        ask("scancel", first["a"]["SLURM_JOB_ID"])
        ask("scontrol", "update", f"JobId={first['b']['SLURM_JOB_ID']}", "EndTime=now+1")
        again = {name: started(study, name, run) for name in "ab"}
    assert run.returncode == 0, printed(study)
    assert [(seen["attempts"], seen["OMP_NUM_THREADS"]) for seen in again.values()] == [
        (2, "2")
    ] * 2
    assert [state for state in ("CANCELLED", "TIMEOUT") if state not in printed(study)] == []
    assert (answers(study), stale(study), queue()) == (["2", "2"], set(), [])
    assert (study / "work/after-a").read_text() == "2"


def test_a_run_that_is_a_job_asks_for_what_the_settings_say_and_survives_a_failure(slurm, study):
    (study / "a.fail").touch()
    with (study / "dvc.yaml").open("a") as pipeline:
        pipeline.write("  model:\n    cmd: 'true'\n    params: [runtime]\n")
    options = "--wait", "--mem=1G", f"--chdir={study}", "--output=printed.txt"
    ask("sbatch", *options, "--wrap", shlex.join([*RUN, "--slurm"]))
    assert "told to fail" in printed(study)
    assert (answers(study), stale(study)) == (["1", "2"], {"step@a"})
    listed = ask(
        "squeue", "--noheader", "--states=all", "--sort=i", "--format=%j %P %b %C %m %l %k"
    )
    asked = {line.split(".")[0]: line.split()[1:] for line in listed.splitlines()}
    assert asked["step@b"] == ["main", "N/A", "2", "3G", "4:00:00", "mine"]
    assert (asked["model"][0], asked["model"][1][-5:]) == ("cards", "gpu:1")


def test_a_new_run_keeps_what_a_killed_runs_jobs_finished_and_cancels_the_rest(slurm, study):
    with holding(study, "ab", "--slurm") as killed:
        first = {name: started(study, name, killed)["SLURM_JOB_ID"] for name in "ab"}
        killed.kill()
        (study / "a.hold").unlink()
        wait_until(lambda: queue() == [first["b"]])
        give(study, b="2")
        with holding(study, "b", "--slurm") as run:
            assert started(study, "b", run)["attempts"] == 2
            assert first["b"] not in queue()
            wait_until(lambda: "Finished 'after@a'" in printed(study))
            run.terminate()
            run.wait()
    assert "step@a" not in stages_run(printed(study))
    assert (answers(study), stale(study), queue()) == (["2", "1"], {"step@b"}, [])


def test_a_job_says_why_it_waits_and_is_not_restarted_for_ever(slurm, study):
    log = study / "work/logs/step@a.log"
    with (
        editing(study / "params.yaml", "restarts: 10", "restarts: 0"),
        editing(study / "params.yaml", "comment: mine", "hold: true"),
        holding(study, "", "--slurm", "step@a") as run,
    ):
        wait_until(lambda: "waiting in the queue: JobHeld" in log.read_text())
        ask("scancel", *queue())
        assert run.wait() == 1
    assert ("raise slurm.restarts" in printed(study), answers(study)) == (True, ["1", "1"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("  partition: null", "  partition: none", "see `slurm` in .*nvalid partition"),
        ("comment: mine", "job-name: mine", 'slurm.options cannot have "job-name"'),
    ],
)
def test_a_request_that_cannot_work_names_the_settings(slurm, study, old, new, message):
    with editing(study / "params.yaml", old, new):
        assert re.search(message, shell(study, "fvstudy run --slurm step@a", succeeds=False))


def test_without_slurm_a_run_for_it_or_beside_its_jobs_is_refused(study, monkeypatch, capsys):
    monkeypatch.chdir(study)
    monkeypatch.setenv("PATH", os.devnull)
    jobs_mark(study).touch()
    assert (main(["run"]), "may still be writing" in capsys.readouterr().err) == (1, True)
    jobs_mark(study).unlink()
    assert (main(["run", "--slurm"]), "needs Slurm's sbatch" in capsys.readouterr().err) == (
        1,
        True,
    )


@pytest.mark.parametrize(("device", "gres"), [("auto", "gpu:a100:1"), ("cpu", None)])
def test_a_gpu_of_the_named_type_is_asked_for_unless_the_device_is_the_cpu(device, gres):
    values = Settings.read(ROOT / "params.yaml").model_dump()
    values |= {"runtime": {"device": device}, "slurm": SlurmSettings(gpu_type="a100")}
    stage = Stage("", ["runtime"], [], [])
    assert job_request(Settings.model_validate(values), stage)["gres"] == gres
