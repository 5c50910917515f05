"""Shows which stages of a run are running, done and left."""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

from rich.console import Console
from rich.live import Live
from rich.text import Text

from fvstudy.study import Study

LOGS = "work/logs"
SECONDS_BETWEEN_REPORTS = 60  # where the output is a file, which cannot be redrawn
LINES_OF_FAILURE = 12


def log_path(study: Study, stage: str) -> Path:
    """Return the file that holds what a stage printed in its last run."""
    return study.folder.resolve() / LOGS / f"{stage.replace('/', '_')}.log"


def _last_lines(log: Path, count: int) -> list[str]:
    """Return the end of a log, with each progress bar in its last state."""
    lines = []
    with suppress(OSError), log.open("rb") as file:  # a deleted log must not end the run
        file.seek(max(0, file.seek(0, os.SEEK_END) - 8192))
        lines = file.read().decode(errors="replace").split("\n")
    return [line.rstrip().rpartition("\r")[2] for line in lines if line.strip()][-count:]


class Board:
    """Prints a line as each stage starts and ends, and the progress of those that are running."""

    def __init__(self, study: Study, stages: Iterable[str]) -> None:
        self.study, self.left = study, set(stages) - {"check"}  # as in the count of stale stages
        self.running: dict[str, float] = {}
        self.done, self.failed = 0, list[str]()
        self.reported = time.monotonic()
        self.live = Live(console=Console(), auto_refresh=False, transient=True)

    @contextmanager
    def shown(self) -> Iterator[None]:
        """Keep the running stages at the foot of the terminal, if there is one."""
        if sys.stdout.isatty():
            self.live.start()
        try:
            yield
        finally:
            self.live.stop()

    def clear_log(self, name: str) -> None:
        """Start a stage's log anew."""
        log = log_path(self.study, name)
        log.parent.mkdir(parents=True, exist_ok=True)
        log.write_text("")

    def start(self, name: str) -> None:
        """Report that a stage has started."""
        self.running[name] = time.monotonic()
        self.left.discard(name)
        print(f"Running stage '{name}'", flush=True)

    def succeed(self, name: str) -> None:
        """Report that a stage has finished, or that it did not have to run."""
        self.left.discard(name)
        self.done += name != "check"
        if name in self.running:
            outcome = f"Finished '{name}' in {_since(self.running.pop(name))}"
        else:
            outcome = f"Skipped '{name}', which is up to date"
        if name != "check":
            print(f"{outcome} ({self._counts()})", flush=True)

    def fail(self, name: str, cause: str, blocked: Iterable[str]) -> None:
        """Report a failure with the end of its log. `blocked` are the stages that it stops."""
        log, lines = log_path(self.study, name), []
        if self.running.pop(name, None):
            lines = [*_last_lines(log, LINES_OF_FAILURE), f"Its log is {log}"]
        self.left -= {name, *blocked}
        self.failed.append(name)
        print(f"Failed '{name}': {cause} ({self._counts()})", *lines, sep="\n  ", flush=True)

    def refresh(self) -> None:
        """Show each running stage's time and the last line of its log, if that is due."""
        if time.monotonic() - self.reported < (
            0.5 if self.live.is_started else SECONDS_BETWEEN_REPORTS
        ):
            return
        self.reported, lines = time.monotonic(), [f"{self._counts()}:"]
        for name, started in self.running.items():
            last = "".join(_last_lines(log_path(self.study, name), 1))
            lines.append(f"  {name}  {_since(started)}  {last}")
        if self.live.is_started:
            text = Text.from_ansi("\n".join(lines), no_wrap=True, overflow="ellipsis")
            self.live.update(text, refresh=True)
        else:
            print(*lines, sep="\n", flush=True)

    def _counts(self) -> str:
        failed = f", {len(self.failed)} failed" if self.failed else ""
        return f"{self.done} done, {len(self.running)} running, {len(self.left)} left{failed}"


def _since(moment: float) -> timedelta:
    return timedelta(seconds=round(time.monotonic() - moment))
