"""Names the command that makes a missing file, with whatever else its notebook still lacks."""

import os
import shlex
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from fvstudy.pipeline.stages import Stage, cells_of, kind_of, needed_for, parents_of, read_stages
from fvstudy.study import Study

LONGEST_COMMAND = 80
SHARED_BY_ALL = (
    100  # characters of cells; as many as this, such as the parameters, name no notebook
)


def advice_for(path: Path) -> str | None:
    """Return how to make a missing path, or None if no stage of a study makes it."""
    path = Path(os.path.normpath(path.absolute()))
    if not (study := _profile_of(path)):
        return None
    stages, place = read_stages(study), Path(os.path.relpath(path, study.folder))
    targets = {name for name, stage in stages.items() if _among(place, stage.outs)}
    if not targets:
        return None
    if not (running := _running(study, stages, place)):
        return f"`{run_command(study, targets, stages)}` makes it"
    for parent in parents_of(stages)[running]:
        inputs = (out for out in stages[parent].outs if _among(out, stages[running].deps))
        if not all((study.folder / out).exists() for out in inputs):
            targets.add(parent)
    command = run_command(study, targets, stages)
    if len(command) > LONGEST_COMMAND:  # running the notebook too costs little beside all those
        command = run_command(study, {running}, stages)
    return f"`{command}` makes the inputs of this notebook"


def run_command(study: Study, targets: Collection[str], stages: Mapping[str, Stage]) -> str:
    """Return the shortest `fvstudy run` that runs `targets`, and only the stages that they need."""
    needed, parents = needed_for(sorted(targets), stages), parents_of(stages)
    implied = {parent for name in needed for parent in parents[name]}
    in_part = {kind_of(name) for name in stages if name not in needed}
    last = (name for name in stages if name in needed and name not in implied)
    names = dict.fromkeys(name if kind_of(name) in in_part else kind_of(name) for name in last)
    folder = study.folder.resolve()
    profile = [] if folder == study.root.resolve() else ["--profile", folder.name]
    return shlex.join(["fvstudy", "run", *profile, *names])


def _profile_of(path: Path) -> Study | None:
    """Return the profile that a path belongs to, such as quick for models/quick/verifier."""
    root = next((up for up in path.parents if (up / "profiles").is_dir()), None)
    if root is None or not (root / "dvc.yaml").is_file():
        return None
    named = root.joinpath("profiles", *path.relative_to(root).parts[1:2], "params.yaml")
    return next(map(Study, filter(Path.is_file, (named, root / "params.yaml"))), None)


def _among(path: Path, others: Iterable[Path]) -> bool:
    return any(path.is_relative_to(other) or other.is_relative_to(path) for other in others)


def _running(study: Study, stages: Mapping[str, Stage], path: Path) -> str | None:
    """Return the stage whose notebook this kernel is running, if that stage reads `path`.

    A kernel does not know its notebook's name, but it has the cells that it has run, and their
    variables.
    """
    from IPython.core.getipython import get_ipython

    if not (shell := get_ipython()):
        return None
    ran = {cell.strip() for cell in shell.user_ns["In"]}
    notebooks = dict.fromkeys(stage.notebook for stage in stages.values() if stage.notebook)
    shared = {
        notebook: sum(len(cell) for _, cell in cells_of(study.folder / notebook) if cell in ran)
        for notebook in notebooks
    }
    matches = {
        name: sum(str(shell.user_ns.get(key)) == value for key, value in stage.parameters.items())
        for name, stage in stages.items()
        if stage.notebook == max(shared, key=shared.__getitem__)
        and shared[stage.notebook] > SHARED_BY_ALL
        and _among(path, stage.deps)
    }
    return max(matches, key=matches.__getitem__, default=None)
