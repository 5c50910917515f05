"""Gives a DVC experiment the study's inputs, and keeps the baseline's scores out of it."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from fvstudy.errors import StudyError
from fvstudy.git import git
from fvstudy.pipeline.stages import Stage, needed_for
from fvstudy.settings import Settings
from fvstudy.storage import files_in, save_json
from fvstudy.study import Study

EXPERIMENT_VARIABLE = "DVC_EXP_NAME"  # DVC sets it for the stages of `dvc exp run`
COPIES = ".dvc/tmp"  # where DVC runs a queued or --temp experiment, in a copy of what git tracks


def original_root(study: Study) -> Path:
    """Return the root of the study that DVC copied this one from, or else this study's own."""
    root, named = study.root.resolve(), os.environ.get("DVC_ROOT")
    is_copy = named and root.is_relative_to(Path(named, COPIES).resolve())
    return Path(named).resolve() if named and is_copy else root


def carry_inputs(study: Study, settings: Settings) -> None:
    """Give DVC's copy of a study each file or folder that a setting names and git did not bring.

    Those are the link that `--data` made, a user's data, and models in folders. It does nothing
    outside such a copy.
    """
    root, original = study.root.resolve(), original_root(study)
    if root == original:
        return
    folder = study.folder.resolve().relative_to(root)
    for name in dict.fromkeys(_texts(settings.model_dump(mode="json"))):
        path = Path(os.path.normpath(folder / name))
        source, target = (Path(os.path.normpath(top / path)) for top in (original, root))
        is_above = (original / folder).is_relative_to(source)  # as `root` is
        if path.is_absolute() or is_above or not os.path.lexists(source):
            continue
        if target.is_relative_to(root):
            # A path that leads through a link needs only that link.
            path = next((up for up in path.parents[::-1] if (original / up).is_symlink()), path)
            new = git(original, "ls-files", "-z", "--others", "--exclude-standard", "--", str(path))
            untracked = {original / os.fsdecode(file) for file in new.split(b"\0")}
            _mirror(original / path, root / path, untracked)
            continue
        if target.is_relative_to(original / COPIES):
            _link(source, target)
        if target.resolve() != source.resolve():
            raise StudyError(
                f'{original / folder / "params.yaml"}: "{name}" cannot be reached from the copy in '
                f"which DVC runs this experiment; write it as {source}"
            )


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _mirror(source: Path, target: Path, untracked: set[Path]) -> None:
    """Add what `target` lacks of `source`: as links, except for the `untracked` files.

    DVC commits those with the experiment, and applying a link would replace the file itself.
    """
    if source.is_dir() and not source.is_symlink():
        for child in source.iterdir():
            _mirror(child, target / child.name, untracked)
    elif source in untracked and not source.is_symlink() and not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)
    else:
        _link(source, target)


def _link(source: Path, target: Path) -> None:
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)  # a relative link from git, which here leads nowhere
        with suppress(FileExistsError):  # experiments that run at once share the folders above
            target.symlink_to(source.resolve())


def use_queued_library(study: Study) -> None:
    """In DVC's copy of a study, have kernels import the library as it was when it was queued."""
    if (root := study.root.resolve()) != original_root(study):
        paths = str(root), os.environ.get("PYTHONPATH")
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))


def withdraw_scores(study: Study) -> None:
    """Empty metrics.json, so that DVC shows no scores until `evaluate` has run again."""
    if (path := study.report / "metrics.json").exists():
        save_json({}, path)


@contextmanager
def withdrawing_scores(study: Study, name: str, stages: Mapping[str, Stage]) -> Iterator[None]:
    """Withdraw the study's scores once the stage `name` has run, if they may no longer hold.

    That is so if it has changed a run, or if it comes before `evaluate` in an experiment.
    """

    def runs() -> dict[Path, bytes]:
        outs = stages[name].runs if name in stages else ()
        return {file: file.read_bytes() for out in outs for file in files_in(study.folder / out)}

    before = runs()
    yield
    in_experiment = EXPERIMENT_VARIABLE in os.environ and "evaluate" in stages
    if runs() != before or (in_experiment and name in needed_for(["evaluate"], stages)[:-1]):
        withdraw_scores(study)
