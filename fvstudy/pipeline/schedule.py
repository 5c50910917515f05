"""Starts each stage once those before it have succeeded, the longest chains first."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from fvstudy.errors import StudyError
from fvstudy.pipeline.board import Board
from fvstudy.pipeline.stages import Stage, kind_of, needed_for, parents_of

# Rough lengths, where running a model is 3 and any other stage 1. They decide only the order.
LENGTHS = {
    **dict.fromkeys(("dqn", "dqn_authors", "finetune"), 40),
    **dict.fromkeys(("variant", "budget", "selected", "mix", "reader", "dqn_elsewhere"), 20),
    **dict.fromkeys(("classifier", "sweep", "selector", "supersenses"), 10),
    **dict.fromkeys(("encode_elsewhere", "read_elsewhere"), 10),
}


class Workers(Protocol):
    """Runs stages' commands: on this machine, or on a cluster."""

    def has_room(self, name: str) -> bool:
        """Return whether the stage could start now."""

    def start(self, name: str, command: str) -> None:
        """Start a stage's shell command, with its output in the stage's log."""

    def ended(self) -> dict[str, str | None]:
        """Return the stages that have ended since the last call, with each failure's cause."""


def longest_first(stages: Mapping[str, Stage], names: Sequence[str]) -> list[str]:
    """Sort `names`, which have parents first, by the length of the longest chain from each."""
    parents, after, chain = parents_of(stages), dict.fromkeys(stages, 0), {}
    for name in reversed(names):
        length = LENGTHS.get(kind_of(name), 3 if uses_device(stages[name]) else 1)
        chain[name] = length + after[name]
        for parent in parents[name]:
            after[parent] = max(after[parent], chain[name])
    return sorted(names, key=lambda name: -chain[name])


def uses_device(stage: Stage) -> bool:
    """Return whether a stage runs a model, and so would use a GPU."""
    return any(param.partition(".")[0] == "runtime" for param in stage.params)


def run_stages(
    stages: Mapping[str, Stage],
    names: Sequence[str],
    workers: Workers,
    board: Board,
    begin: Callable[[str], str | None],
    finish: Callable[[str], None],
) -> None:
    """Run the stages `names`, which have parents first. A failure stops only those after it.

    `begin` returns a stage's command, or None to skip the stage. `finish` records a success.
    """
    parents, waiting, unfinished = parents_of(stages), longest_first(stages, names), set(names)
    if "check" in names:  # it rewrites work/code/, so no stage may run beside it
        for name in unfinished.difference(needed_for(["check"], stages)):
            parents[name].add("check")

    def succeed(name: str) -> None:
        unfinished.remove(name)
        board.succeed(name)

    def fail(name: str, cause: str) -> None:
        stopped = {name}
        for later in list(waiting):
            if parents[later] & stopped:
                stopped.add(later)
                waiting.remove(later)
        board.fail(name, cause, stopped)

    def next_ready() -> str | None:
        ready = (name for name in waiting if parents[name].isdisjoint(unfinished))
        return next(filter(workers.has_room, ready), None)

    while waiting or board.running:
        while ready := next_ready():
            waiting.remove(ready)
            try:
                if command := begin(ready):
                    board.clear_log(ready)
                    workers.start(ready, command)
                    board.start(ready)
                else:
                    succeed(ready)
            except (StudyError, OSError) as error:
                fail(ready, str(error))
        while board.running and not (ended := workers.ended()):
            board.refresh()
            time.sleep(0.02)
        for name, cause in ended.items() if board.running else ():
            try:
                if cause:
                    raise StudyError(cause)
                finish(name)
                succeed(name)
            except (StudyError, OSError) as error:
                fail(name, str(error))
