"""Does DVC's part of `dvc repro` for one stage at a time, so that others can run the commands."""

import logging
import shlex
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from dvc.dvcfile import load_file
from dvc.exceptions import DvcException
from dvc.repo import Repo
from dvc.repo.graph import build_graph
from dvc.rwlock import rwlock
from dvc.stage.cache import RunCacheNotFoundError
from dvc.stage.run import _enforce_cmd_list, _make_cmd, get_executable
from dvc.stage.serialize import to_lockfile
from dvc.utils.serialize import dumps_yaml, parse_yaml_for_update

from fvstudy.errors import StudyError
from fvstudy.storage import replacing
from fvstudy.study import Study


class LockFile:
    """Updates dvc.lock, whole or not at all, and keeps each entry's text between updates.

    DVC would parse and write every entry again after each stage, which takes seconds.
    """

    def __init__(self, path: Path, order: Iterable[str]) -> None:
        self.path, self.order = path, list(order)
        self.written: str | None = None

    def _read(self, text: str) -> None:
        lock = parse_yaml_for_update(text, self.path) or {"schema": "2.0"}
        found = {name: _entry_text(name, entry) for name, entry in lock.pop("stages", {}).items()}
        # New entries take dvc.yaml's order, and not the order in which their stages happen to end.
        self.entries = found | {name: "" for name in self.order if name not in found}
        self.head = dumps_yaml(lock) + "stages:\n"

    def update(self, name: str, entry: Any) -> None:
        """Write a stage's entry."""
        if (text := self.path.read_text("utf-8") if self.path.exists() else "") != self.written:
            self._read(text)
        self.entries[name] = _entry_text(name, entry)
        self.written = self.head + "".join(self.entries.values())
        with replacing(self.path) as draft:
            draft.write_text(self.written, "utf-8")


def _unshared(value: Any) -> Any:
    """Copy a value so that it needs no YAML anchors, whose names would recur in other entries."""
    if isinstance(value, dict):
        return {key: _unshared(item) for key, item in value.items()}
    return [_unshared(item) for item in value] if isinstance(value, list) else value


def _entry_text(name: str, entry: Any) -> str:
    return dumps_yaml({"stages": {name: _unshared(entry)}}).removeprefix("stages:\n")


class Record:
    """A profile's pipeline as DVC sees it: what is stale, the cache and dvc.lock."""

    def __init__(self, repo: Any, folder: Path) -> None:
        self.repo = repo
        with self._locked():
            self.stages = dict(load_file(repo, str(folder / "dvc.yaml")).stages)
            build_graph(list(self.stages.values()))  # which refuses cycles and shared outputs
        self.lock = LockFile(folder / "dvc.lock", self.stages)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with _as_study_errors(), self.repo.lock, self.repo.scm_context(quiet=True):
            yield

    def is_stale(self, name: str) -> bool:
        """Return whether a stage's command, inputs or outputs differ from those in dvc.lock."""
        with self._locked():
            return self.stages[name].changed()

    def begin(self, name: str) -> str | None:
        """Get a stage ready and return its shell command, or None if it need not run after all."""
        if not self.is_stale(name):
            return None
        stage = self.stages[name]
        with self._locked():
            try:
                if not stage.frozen:
                    stage.remove_outs()  # those that persist are only unlinked from the cache
                    self.repo.stage_cache.restore(stage)
            except RunCacheNotFoundError:
                stage.save_deps()  # which refuses a missing input
                lines = (_make_cmd(get_executable(), line) for line in _enforce_cmd_list(stage.cmd))
                return " && ".join(map(shlex.join, [["cd", stage.wdir], *lines]))
        self.finish(name)
        return None

    def finish(self, name: str) -> None:
        """Put the outputs of a stage that has succeeded in the cache, and its entry in dvc.lock."""
        stage = self.stages[name]
        with self._locked():
            cached = all(out.use_cache or out.is_metric or out.is_plot for out in stage.outs)
            stage.save(run_cache=cached)
            stage.commit()
            stage.cmd_changed = False
            self.lock.update(name, to_lockfile(stage)[name])
            self.repo.scm_context.track_file(str(self.lock.path))


@contextmanager
def _as_study_errors() -> Iterator[None]:
    try:
        yield
    except DvcException as error:
        cause = f": {error.__cause__}" if error.__cause__ else ""
        raise StudyError(f"DVC: {error}{cause}") from None


@contextmanager
def recording(study: Study) -> Iterator[Record]:
    """Open a profile's record. Until the block ends, other DVC commands find its work/ busy."""
    folder, logger = study.folder.resolve(), logging.getLogger("dvc")
    with _as_study_errors(), ExitStack() as stack:
        stack.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL)  # which also hides its progress bars
        # Without the wait, a `dvc dag` just as a stage ends would cost that stage's record.
        repo = stack.enter_context(Repo(str(folder), _wait_for_lock=True))
        hardlink = repo.config["core"].get("hardlink_lock", False)
        command, busy = " ".join(sys.argv), [str(folder / "work")]  # as DVC names this process
        stack.enter_context(rwlock(repo.tmp_dir, repo.fs, command, [], busy, hardlink))
        yield Record(repo, folder)
