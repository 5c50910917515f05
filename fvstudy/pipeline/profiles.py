"""Finds a profile, links its data and starts DVC in it."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from fvstudy.config import Settings
from fvstudy.data.settings import DataSettings
from fvstudy.data.sources import FEVER_FOLDERS, FNC_FOLDERS
from fvstudy.errors import StudyError
from fvstudy.pipeline.lock import claim_study
from fvstudy.pipeline.scaffold import copy_pipeline, link_library
from fvstudy.pipeline.upgrade import add_new_settings
from fvstudy.storage import replacing
from fvstudy.study import Study

DATA_LINK = DataSettings().folder


def find_settings(profile: str) -> Path:
    here = Path.cwd()
    root = next((path for path in (here, *here.parents) if (path / "profiles").is_dir()), None)
    if root is None:
        raise StudyError(
            f"{here} is not in a study: no folder above it has profiles/; "
            "`fvstudy init DIR` makes one"
        )
    profiles = {path.parent.name: path for path in sorted(root.glob("profiles/*/params.yaml"))}
    profiles = {"sample": root / "params.yaml", **profiles}
    if profile not in profiles:
        raise StudyError(f'profile "{profile}" is not one of {", ".join(profiles)}')
    return profiles[profile]


def prepare(settings_path: Path, data: Path | None = None) -> Study:
    """Check every setting, and point the data link at `data`, or at downloads/ if it is new."""
    settings, study = Settings.read(settings_path), Study(settings_path)
    if "DVC_STAGE" not in os.environ:  # the check stage is part of a run already
        claim_study(study.root.resolve())
        copy_pipeline(study.root)
    link_library(study.root)
    if added := add_new_settings(settings_path):
        print(f"{settings_path}: added this release's settings: {', '.join(added)}", flush=True)
    folder = study.folder / settings.data.folder
    if settings.data.folder != DATA_LINK:
        if data:
            raise StudyError(
                f"the {study.profile} profile reads {settings.data.folder}, as its data.folder "
                "says; to give a data folder, use the cpu or paper profile"
            )
    elif data:
        _link(folder, data)
    elif not folder.is_symlink() and not folder.exists():
        (study.root / "downloads").mkdir(exist_ok=True)
        _link(folder, study.root / "downloads")
    if not folder.is_dir():
        raise StudyError(f"{settings_path}: the data folder {folder.resolve()} does not exist")
    return study


def _link(link: Path, data: Path) -> None:
    if not data.is_dir():
        raise StudyError(f"the data folder {data} does not exist")
    known, present = FEVER_FOLDERS + FNC_FOLDERS, {path.name for path in data.glob("[!.]*")}
    if present and present.isdisjoint(known):
        raise StudyError(
            f"{data} is no data folder: it must hold one of {', '.join(known)}, "
            "or be empty to take the downloads"
        )
    if link.is_dir() and not link.is_symlink():
        raise StudyError(f"{link} is a real folder, where a link to {data} must go; move it away")
    link.unlink(missing_ok=True)
    link.symlink_to(data.resolve(), target_is_directory=True)


def mark_checked(study: Study) -> None:
    """The first stage's output. It never changes, so it orders the stages but reruns none."""
    with replacing(study.work / "settings-checked") as draft:
        draft.write_text("Every setting in params.yaml is valid.\n", encoding="utf-8")


def reproduce(study: Study, stages: Sequence[str]) -> int:
    # The stages call `fvstudy`, also where the user's shell has not activated its environment.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    # Without the wait, a `dvc status` just as a stage ends would cost that stage's record.
    command = [sys.executable, "-m", "dvc", "--wait-for-lock", "repro", *stages]
    return subprocess.run(command, cwd=study.folder, env={**os.environ, "PATH": path}).returncode
