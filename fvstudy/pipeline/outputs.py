"""Keeps a stage's previous outputs in work/previous/ while it runs, to restore if it fails."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from fvstudy.errors import StudyError
from fvstudy.storage import load_json, save_json
from fvstudy.study import Study

PREVIOUS = "work/previous"
LIST = "outputs.json"
LOCKS = "work/locks"
SECONDS_TO_WAIT = 60  # for a stage that has been told to end


@contextmanager
def _alone(study: Study, name: str) -> Iterator[None]:
    """Hold a stage's lock, so that it never runs twice at once, even on different nodes."""
    path = (study.folder / LOCKS / name).resolve()
    try:
        held = FileLock(path, timeout=SECONDS_TO_WAIT, is_singleton=True).acquire()
    except Timeout:
        raise StudyError(f"{name} is still running in another process; end that first") from None
    with held:
        yield


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def keeping_outputs(study: Study, name: str, outs: Sequence[Path]) -> Iterator[None]:
    """Move a stage's outputs aside for the block, and restore them if the block fails.

    The block starts without them, so that nothing of an earlier run is left among its own.
    """
    kept = study.folder / PREVIOUS / name
    with _alone(study, name):
        _restore(study, kept)
        existed = [(str(out), (study.folder / out).exists()) for out in outs]
        save_json(existed, kept / LIST)
        try:
            for number, (out, exists) in enumerate(existed):
                if exists:
                    shutil.move(study.folder / out, kept / "moving")  # a copy, across file systems
                    (kept / "moving").rename(kept / str(number))
            yield
            (kept / LIST).unlink()
        finally:
            _restore(study, kept)


def _restore(study: Study, kept: Path) -> None:
    for number, (out, existed) in enumerate(
        load_json(kept / LIST) if (kept / LIST).exists() else ()
    ):
        target, saved = study.folder / out, kept / str(number)
        if existed and not saved.exists() and not target.exists():
            saved = kept / "moving"
        if saved.exists() or not existed:
            _remove(target)
        if saved.exists():
            shutil.move(saved, target)
    shutil.rmtree(kept, ignore_errors=True)


def restore_outputs(study: Study) -> None:
    """Restore the previous outputs of stages that were killed."""
    for kept in (study.folder / PREVIOUS).glob("*"):
        with _alone(study, kept.name):
            _restore(study, kept)
