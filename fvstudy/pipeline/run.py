"""`fvstudy run` and `rescore`: finds the stale stages, and runs independent ones side by side.

This process alone speaks to DVC. The workers only run the stages' commands.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager

from fvstudy.pipeline.board import Board
from fvstudy.pipeline.checked import Checked
from fvstudy.pipeline.checks import check_resources
from fvstudy.pipeline.forkserver import fork_server, kernel_environment
from fvstudy.pipeline.inputs import check_lock
from fvstudy.pipeline.machine import Machine, Shares
from fvstudy.pipeline.outputs import restore_outputs
from fvstudy.pipeline.project import note_notebooks, prepare
from fvstudy.pipeline.record import recording
from fvstudy.pipeline.schedule import Workers, run_stages, uses_device
from fvstudy.pipeline.slurm import SlurmWorkers, check_slurm, finished_unrecorded
from fvstudy.pipeline.slurm_queue import cancel_jobs
from fvstudy.pipeline.stages import LINK, Stage, needed_for, parents_of, read_stages
from fvstudy.pipeline.workers import LocalWorkers, thread_variables
from fvstudy.settings import Settings
from fvstudy.study import Study


def stale_stages(
    stages: Mapping[str, Stage], needed: Sequence[str], is_stale: Callable[[str], bool]
) -> list[str]:
    """Return the stale stages and all that follow them, which may yet be skipped as unchanged."""
    parents, stale = parents_of(stages), list[str]()
    for name in needed:
        # `prepare` has done the work of the check stage.
        if name != "check" and (parents[name].intersection(stale) or is_stale(name)):
            stale.append(name)
    return stale


def reproduce(
    study: Study, targets: Sequence[str], jobs: int | None = None, on_slurm: bool = False
) -> int:
    """Run the stale stages that `targets` need, or all if there are none, and return the status.

    `jobs` is the most that run at once. By default that is what this machine holds, or on Slurm
    all that are ready.
    """
    settings, stages = Settings.read(study.settings_path), read_stages(study)
    if on_slurm:
        check_slurm(study, settings)
    with recording(study) as record:
        needed = needed_for(targets, stages)
        if LINK in record.stages and record.is_stale(LINK):
            record.finish(LINK)
        stale = stale_stages(stages, needed, record.is_stale)
        checks = ["check"] if "check" in needed else []
        checked = Checked.read(study)

        def finish(name: str) -> None:
            nonlocal checked
            record.finish(name)
            # A run is no longer behind the code, and the report depends on the list of those.
            if checks and checked != (checked := Checked.read(study)):
                is_edited = record.is_stale("check")
                note_notebooks(study)
                if not is_edited:
                    record.finish("check")

        def begin(name: str) -> str | None:
            if finished_unrecorded(study, name, stages[name]) and record.is_stale(name):
                finish(name)
            return record.begin(name)

        with _workers(study, settings, stages, stale, jobs, on_slurm) as (workers, shares):
            # The fork server does its imports meanwhile.
            check_resources(study, settings, [stages[name] for name in stale], not on_slurm)
            print(f"{len(stale)} of {len(needed) - len(checks)} stages are stale.", flush=True)
            if stale:
                print(shares, flush=True)
            names = [name for name in needed if name in (*checks, *stale)]
            status = _run(study, stages, names, workers, begin, finish)
    if edited := check_lock(study) + note_notebooks(study):
        print(f"Edited during the run, and so stale again: {', '.join(edited)}")
    return status


def score_again(study: Study) -> int:
    """Run `evaluate` and the stages after it, without DVC, which would first want the models."""
    has_gold = all((study.runs / "gold" / name).is_dir() for name in ("claims", "pairs"))
    if not has_gold and (status := reproduce(prepare(study.settings_path), ["retrieve", "pairs"])):
        return status  # runs of format 1 come without it
    settings, stages = Settings.read(study.settings_path), read_stages(study)
    last = ["evaluate", "dqn_results", "distillation_results", "report"]
    with _workers(study, settings, stages, last) as (workers, _):
        return _run(study, stages, last, workers, lambda name: stages[name].command, lambda _: None)


@contextmanager
def _workers(
    study: Study,
    settings: Settings,
    stages: Mapping[str, Stage],
    names: Sequence[str],
    jobs: int | None = None,
    on_slurm: bool = False,
) -> Iterator[tuple[Workers, str]]:
    """Yield the workers for the stages `names`, and a sentence on what each stage gets.

    However the block ends, nothing that they started lives on, and outputs set aside are restored.
    """
    for_models = not on_slurm and any(uses_device(stages[name]) for name in names)
    machine = Machine.find(for_models and settings.runtime.device in ("auto", "cuda"))
    shares = Shares.of(machine, settings, jobs)
    variables = kernel_environment() | thread_variables(shares.threads)
    with ExitStack() as stack:
        stack.callback(restore_outputs, study)
        if len(names) > 1 and not on_slurm:
            variables |= stack.enter_context(fork_server(for_models, variables))
        here = stack.enter_context(closing(LocalWorkers(study, stages, shares, variables)))
        if on_slurm:
            stack.callback(cancel_jobs, study.root)
            cluster = SlurmWorkers(study, settings, here, jobs)
            yield cluster, f"Stages run as Slurm jobs, each on {settings.slurm.cpus} CPUs."
        else:
            yield here, str(shares)


def _run(
    study: Study,
    stages: Mapping[str, Stage],
    names: Sequence[str],
    workers: Workers,
    begin: Callable[[str], str | None],
    finish: Callable[[str], None],
) -> int:
    """Run the stages `names` and show their progress. Return 1 if any failed, and else 0."""
    board = Board(study, names)
    with board.shown():
        run_stages(stages, names, workers, board, begin, finish)
    if board.failed:
        stopped = len(set(names) - {"check", *board.failed}) - board.done
        after = f" Later stages that did not run: {stopped}." if stopped else ""
        print(f"Failed: {', '.join(board.failed)}.{after} What succeeded is kept.", flush=True)
    return int(bool(board.failed))
