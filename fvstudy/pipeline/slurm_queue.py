"""Finds a study's jobs in Slurm's queue, and cancels them.

It asks squeue, since submitit asks the accounting database, which some clusters lack.
"""

import hashlib
import os
import shutil
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from fvstudy.errors import StudyError

ENDED = {
    "COMPLETED", "FAILED", "OUT_OF_MEMORY", "CANCELLED", "TIMEOUT", "PREEMPTED", "NODE_FAIL",
    "BOOT_FAIL", "DEADLINE",
}  # fmt: skip
SECONDS_TO_END = 300  # for cancelled jobs to leave their nodes


def study_tag(root: Path) -> str:
    """Return the ending of the names of a study's jobs."""
    return "fvstudy-" + hashlib.sha256(bytes(root.resolve())).hexdigest()[:8]


def jobs_mark(root: Path) -> Path:
    """Return the file that exists while the study may have jobs in the queue."""
    return root / "work" / f"{study_tag(root)}.slurm"


def _slurm(*command: str) -> str:
    # A user's defaults, such as SQUEUE_PARTITION, would hide jobs.
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("SQUEUE_", "SCANCEL_"))}
    done = subprocess.run(command, capture_output=True, text=True, env=kept)
    if done.returncode:
        raise StudyError(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout


class Job(NamedTuple):
    """One line of squeue."""

    state: str
    reason: str  # why it waits
    name: str


def queued_jobs() -> dict[str, Job]:
    """Return the user's jobs by id. Slurm forgets one a few minutes after it ends."""
    listed = _slurm("squeue", "--me", "--all", "--states=all", "--noheader", "--format=%i|%T|%r|%j")
    rows = (line.split("|", 3) for line in listed.splitlines())
    return {row[0]: Job(*row[1:]) for row in rows if len(row) == 4}


def _live_states(root: Path) -> dict[str, str]:
    return {
        number: job.state
        for number, job in queued_jobs().items()
        if job.name.endswith(study_tag(root)) and job.state not in ENDED
    }


def cancel_jobs(root: Path) -> None:
    """Cancel any jobs that the study has in the queue, and wait until they have ended."""
    if not (mark := jobs_mark(root)).exists():
        return
    if not shutil.which("squeue"):
        raise StudyError(
            "a run with --slurm was killed, and its jobs may still be writing here. Run this "
            f"where squeue is installed, or delete {mark} once they have ended"
        )
    deadline = time.monotonic() + SECONDS_TO_END
    while live := _live_states(root):
        if time.monotonic() > deadline:
            raise StudyError(f"Slurm has yet to end the jobs {', '.join(live)}; try again later")
        if uncancelled := [job for job, state in live.items() if state != "COMPLETING"]:
            _slurm("scancel", "--quiet", *uncancelled)
        time.sleep(1)
    mark.unlink()
