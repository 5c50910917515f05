"""Finds a study's jobs in Slurm's queue, and cancels them.

It asks squeue, since submitit asks the accounting database, which some clusters lack.
"""

import hashlib
import os
import shutil
import subprocess
import time
from pathlib import Path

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


def job_states(root: Path) -> dict[str, str]:
    """Return the state of each of a study's jobs, by id. Slurm forgets one soon after it ends."""
    listed = _slurm("squeue", "--me", "--all", "--states=all", "--noheader", "--format=%i %T %j")
    jobs = (line.split() for line in listed.splitlines() if line.endswith(study_tag(root)))
    return {job: state for job, state, *_ in jobs}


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
    while live := {job: state for job, state in job_states(root).items() if state not in ENDED}:
        if time.monotonic() > deadline:
            raise StudyError(f"Slurm has yet to end the jobs {', '.join(live)}; try again later")
        if uncancelled := [job for job, state in live.items() if state != "COMPLETING"]:
            _slurm("scancel", "--quiet", *uncancelled)
        time.sleep(1)
    mark.unlink()
