"""Allows one run at a time in a study, as profiles share DVC's cache and lock, and downloads/."""

import re
from functools import cache
from pathlib import Path

import psutil
from filelock import BaseFileLock, FileLock, Timeout

from fvstudy.errors import StudyError
from fvstudy.pipeline.slurm_queue import cancel_jobs

RUN_VARIABLE = "FVSTUDY_RUN"  # set for the stages of the run that holds the lock
CLOCK_SLACK = 2  # seconds; some file systems round the times of files down


@cache  # which also keeps the lock alive
def claim_study(root: Path) -> BaseFileLock:
    """Lock the study until this process ends, however it ends. Fail if a run is under way.

    Slurm jobs that a killed run has left are cancelled.
    """
    (root / "work").mkdir(exist_ok=True)
    lock = FileLock(root / "work/run.lock", blocking=False)
    advice = "wait for it to end, or use another study's folder"
    try:
        lock.acquire()
    except Timeout:
        raise StudyError(f"another run is under way in {root}; {advice}") from None
    if pid := _stage_runner(root):
        lock.release()
        raise StudyError(f"DVC is running a stage in {root}, as process {pid}; {advice}")
    cancel_jobs(root)
    return lock


def _stage_runner(root: Path) -> int | None:
    """Return the process id of a DVC that is running a stage, if there is one.

    A plain `dvc repro` or `dvc exp run` takes no lock of ours, but lists what it is writing.
    """
    from dvc.lock import make_lock

    path = root / ".dvc/tmp/rwlock"
    if not path.exists():
        return None
    with make_lock(f"{path}.lock", wait=True):  # DVC holds this while it rewrites the list
        listed = path.read_bytes()
        # Only `fvstudy run` lists work/ itself. That run has ended, perhaps on another node.
        ended = set(re.findall(rb'/work": {"pid": (\d+)', listed))
        for pid in map(int, set(re.findall(rb'"pid": (\d+), "cmd"', listed)) - ended):
            if _has_run_since(pid, path.stat().st_mtime):
                return pid
        path.unlink()  # a killed DVC leaves it, maybe empty, and the next would stop
    return None


def _has_run_since(pid: int, moment: float) -> bool:
    """Return whether a process has been alive since `moment`, and so does not reuse an id.

    Its name would not tell, as any Python program may call DVC.
    """
    try:
        process = psutil.Process(pid)
        is_older = process.create_time() <= moment + CLOCK_SLACK
        return is_older and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
