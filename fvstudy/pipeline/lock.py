"""One run at a time in a study. Its profiles share DVC's cache and lock, and downloads/."""

from functools import cache
from pathlib import Path

import psutil
from filelock import BaseFileLock, FileLock, Timeout

from fvstudy.errors import StudyError
from fvstudy.storage import load_json


@cache  # which also keeps the lock alive
def claim_study(root: Path) -> BaseFileLock:
    """Held until this process ends, however it ends."""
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
    return lock


def _stage_runner(root: Path) -> int | None:
    """A plain `dvc repro` or `dvc exp run` takes no lock of ours, but lists what it is writing."""
    path = root / ".dvc/tmp/rwlock"
    writers = load_json(path).get("write", {}).values() if path.exists() else ()
    return next((one["pid"] for one in writers if psutil.pid_exists(one["pid"])), None)
