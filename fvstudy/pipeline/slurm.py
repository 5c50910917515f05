"""Runs each stage as a Slurm job, through submitit, on a file system that the nodes share."""

import os
import shutil
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from math import ceil
from pathlib import Path
from typing import Any

import submitit

from fvstudy.errors import StudyError
from fvstudy.pipeline.board import log_path
from fvstudy.pipeline.forkserver import SOCKET_VARIABLE
from fvstudy.pipeline.inputs import Inputs
from fvstudy.pipeline.schedule import uses_device
from fvstudy.pipeline.slurm_queue import ENDED, jobs_mark, queued_jobs, study_tag
from fvstudy.pipeline.stages import Stage
from fvstudy.pipeline.workers import LocalWorkers, stage_variables, thread_variables
from fvstudy.settings import Settings
from fvstudy.storage import load_json, save_json
from fvstudy.study import Study

JOBS = "work/slurm"  # submitit's scripts and logs, and the receipts
NOT_JOBS = ("check", "fetch")  # a node may have no network to fetch from
UNKNOWN = "UNKNOWN"  # the state of a job that Slurm has forgotten
OUR_OPTIONS = ("job-name", "array", "clusters", "wait", "wrap")  # the run would lose track of a job
FAILURES = {
    "FAILED": "failed",
    "OUT_OF_MEMORY": "ran out of memory; raise slurm.memory_gb",
}
# A run that is a job itself must not pass on its own allocation, but these are the user's.
USERS_VARIABLES = ("SLURM_CONF", "SLURM_CONF_SERVER", "SBATCH_ACCOUNT", "SBATCH_QOS")


def _receipt(study: Study, name: str) -> Path:
    return study.folder / JOBS / log_path(study, name).with_suffix(".json").name


def _outputs(study: Study, stage: Stage) -> Inputs:
    return Inputs.read(study, stage._replace(params=[], deps=stage.outs))


def _job(settings: Path, name: str, stage: Stage, command: str, variables: dict[str, str]) -> None:
    """Run a stage on a node. If it succeeds, leave a receipt of what it read and wrote."""
    study = Study(settings)
    used = Inputs.read(study, stage)
    with log_path(study, name).open("ab") as log:
        environment = os.environ | variables
        if status := subprocess.call(command, shell=True, env=environment, stdout=log, stderr=log):
            sys.exit(status)
    save_json([stage.command, used, _outputs(study, stage)], _receipt(study, name))


def finished_unrecorded(study: Study, name: str, stage: Stage) -> bool:
    """Return whether a job made a stage's present outputs from its present inputs.

    So it is with a job that succeeded after the run that submitted it was killed.
    """
    if not (receipt := _receipt(study, name)).exists():
        return False
    present = [stage.command, list(Inputs.read(study, stage)), list(_outputs(study, stage))]
    return load_json(receipt) == present


def job_request(settings: Settings, stage: Stage) -> dict[str, Any]:
    """Return what a stage's job asks for, as submitit's parameters."""
    slurm = settings.slurm
    has_gpu = slurm.gpus and uses_device(stage) and settings.runtime.device != "cpu"
    options = {
        name.replace("-", "_"): value for name, value in slurm.options.items() if value is not False
    }
    return {
        "partition": (slurm.gpu_partition if has_gpu else None) or slurm.partition,
        "gres": ":".join(filter(None, ["gpu", slurm.gpu_type, "1"])) if has_gpu else None,
        "cpus_per_task": slurm.cpus,
        "mem": f"{ceil((slurm.memory_gb or settings.jobs.memory_gb) * 1024)}M",
        "time": slurm.minutes,
        "additional_parameters": options,
    }


def check_slurm(study: Study, settings: Settings) -> None:
    """Refuse a run on Slurm that is sure to fail."""
    if not shutil.which("sbatch"):
        raise StudyError("--slurm needs Slurm's sbatch, which is not on the PATH here")
    if settings.runtime.device == "cuda" and not settings.slurm.gpus:
        raise StudyError(f"{study.settings_path}: runtime.device is cuda, so set slurm.gpus to 1")
    for option in settings.slurm.options:
        if option.startswith("-") or option.replace("_", "-") in OUR_OPTIONS:
            raise StudyError(
                f'{study.settings_path}: slurm.options cannot have "{option}". Give the long names '
                f"of sbatch's options, without dashes before them, except {', '.join(OUR_OPTIONS)}"
            )


class SlurmWorkers:
    """The stages that are jobs, at most `most` at a time. `here` runs those that cannot be."""

    def __init__(
        self, study: Study, settings: Settings, here: LocalWorkers, most: int | None
    ) -> None:
        self.study, self.settings, self.here, self.most = study, settings, here, most
        self.jobs: dict[str, str] = {}  # each stage's job id
        self.commands: dict[str, str] = {}
        self.reasons: dict[str, str] = {}  # for which each job last waited
        self.restarts = Counter[str]()
        self.changed = self.asked = time.monotonic()

    def has_room(self, name: str) -> bool:
        """Return whether another job may be in the queue."""
        return name in NOT_JOBS or not self.most or len(self.jobs) < self.most

    def start(self, name: str, command: str) -> None:
        """Submit a stage's shell command as a job, with its output in the stage's log."""
        if name in NOT_JOBS:
            return self.here.start(name, command)
        study, stage = self.study, self.here.stages[name]
        request = job_request(self.settings, stage)
        executor = submitit.SlurmExecutor((study.folder / JOBS).resolve())
        executor.update_parameters(
            job_name=f"{name}.{study_tag(study.root)}", wckey=None, stderr_to_stdout=True,
            use_srun=False, **request,
        )  # fmt: skip
        variables = stage_variables(study, name) | thread_variables(self.settings.slurm.cpus)
        if not request["gres"]:  # some clusters let a job see the GPUs of other jobs
            variables["CUDA_VISIBLE_DEVICES"] = ""
        users = {key: os.environ[key] for key in USERS_VARIABLES if key in os.environ}
        jobs_mark(study.root).touch()
        _receipt(study, name).unlink(missing_ok=True)
        try:
            with submitit.helpers.clean_env(["CUDA_VISIBLE_DEVICES", "TMPDIR", SOCKET_VARIABLE]):
                os.environ.update(users)
                settings = study.settings_path.resolve()
                job = executor.submit(_job, settings, name, stage, command, variables)
        except submitit.core.utils.FailedJobError as error:
            raise StudyError(
                f"Slurm refused its job; see `slurm` in {study.settings_path}. {error}"
            ) from None
        self.jobs[name], self.commands[name], self.changed = job.job_id, command, time.monotonic()
        self._log(name, f"Submitted as Slurm job {job.job_id}.")
        return None

    def _log(self, name: str, line: str) -> None:
        with log_path(self.study, name).open("a") as log:
            print(line, file=log)

    def ended(self) -> dict[str, str | None]:
        """Return the stages that have ended since the last call, with each failure's cause.

        A job that Slurm ended early is submitted again, and its training resumes.
        """
        ended, now = self.here.ended(), time.monotonic()
        # The longer nothing changes, the less often the controller is asked.
        if not self.jobs or now - self.asked < min(30, 1 + (now - self.changed) / 10):
            return ended
        self.asked = now
        try:
            queued = queued_jobs()
        except StudyError as error:  # the jobs go on while the controller is busy or restarts
            print(f"{error}; trying again", flush=True)
            return ended
        for name, job in list(self.jobs.items()):
            state, reason, _ = queued.get(job, (UNKNOWN, "", ""))
            if state == "PENDING" and reason != self.reasons.get(job, "None"):
                self.reasons[job] = reason
                self._log(name, f"Job {job} is waiting in the queue: {reason}")
            elif state in ENDED or state == UNKNOWN:
                del self.jobs[name]
                self._look_again(self.here.stages[name])
                try:
                    if state == "COMPLETED" or _receipt(self.study, name).exists():
                        ended[name] = None
                    else:
                        self._restart(name, job, state)
                except StudyError as error:
                    ended[name] = str(error)
        return ended

    def _look_again(self, stage: Stage) -> None:
        """List the folders above a stage's outputs, so that NFS drops its cached listings."""
        for folder in sorted({Path(JOBS), *(path for out in stage.outs for path in out.parents)}):
            with suppress(FileNotFoundError):
                list((self.study.folder / folder).iterdir())

    def _restart(self, name: str, job: str, state: str) -> None:
        if state in FAILURES:
            folder = (self.study.folder / JOBS).resolve()
            self._log(name, f"Slurm's own messages are in {folder}/{job}_0_log.out")
            raise StudyError(f"its job {job} {FAILURES[state]}")
        ending = f"job {job} ended early, in the state {state}"
        if self.restarts[name] >= self.settings.slurm.restarts:
            raise StudyError(f"its {ending}; raise slurm.restarts, or slurm.minutes")
        self.restarts[name] += 1
        print(f"Resuming '{name}': its {ending}", flush=True)
        self.start(name, self.commands[name])
