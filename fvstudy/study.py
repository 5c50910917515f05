"""A notebook's view of one profile: its settings and its folders."""

import hashlib
import os
import sys
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

from pydantic import ConfigDict

from fvstudy.settings import Section
from fvstudy.storage import DRAFT

SETTINGS_VARIABLE = "FVSTUDY_SETTINGS"
NOTEBOOK_VARIABLE = "FVSTUDY_NOTEBOOK"
STAGE_VARIABLE = "FVSTUDY_STAGE"
CHECKPOINTS = "work/checkpoints"  # a folder for each stage, until it has finished
SectionType = TypeVar("SectionType", bound=Section)


class Place(Section):
    """The two settings that stand outside any section."""

    profile: str
    root: str  # from the folder of params.yaml to the one with notebooks/ and reports/


class _PlaceAlone(Place):
    model_config = ConfigDict(extra="ignore")


class Study:
    """Opens `settings_path`, else $FVSTUDY_SETTINGS, else the sample profile from notebooks/."""

    def __init__(self, settings_path: str | Path | None = None) -> None:
        self.settings_path = Path(
            settings_path or os.environ.get(SETTINGS_VARIABLE, "../params.yaml")
        )
        place = _PlaceAlone.read(self.settings_path)
        self.profile = place.profile
        self.folder = self.settings_path.parent
        self.root = self.folder / place.root
        self.work = self.folder / "work"  # kept out of git
        self.runs = self.folder / "runs"  # predictions and curves, kept in git
        self.report = self.root / "reports" / place.profile
        self.models = self.root / "models" / place.profile
        self._sections_read: list[Section] = []

    def settings(self, section: type[SectionType]) -> SectionType:
        self._sections_read.append(values := section.read(self.settings_path))
        return values

    def checkpoint_path(self, name: str, *inputs: Path) -> Path | None:
        """Where training may resume from, keyed by the settings read, `inputs` and the code.

        None outside the pipeline: a cell edited in JupyterLab is code that no file shows.
        """
        notebook = os.environ.get(NOTEBOOK_VARIABLE)
        if notebook is None:
            return None
        modules = [sys.modules[key] for key in sorted(sys.modules) if key.startswith("fvstudy.")]
        files = [Path(notebook), *(Path(str(module.__file__)) for module in modules)]
        models = [Path(own.model) for own in self._sections_read if hasattr(own, "model")]
        for path in (*inputs, *models):
            within = (f for f in path.rglob("*") if DRAFT not in str(f.relative_to(path)))
            files += sorted(within) if path.is_dir() else [path]
        libraries = [version(library) for library in ("numpy", "torch", "transformers")]
        key = hashlib.sha256(repr([self._sections_read, libraries]).encode())
        for path in filter(Path.is_file, files):
            with path.open("rb") as file:
                key.update(hashlib.file_digest(file, "sha256").digest())
        stage = self.folder / CHECKPOINTS / os.environ.get(STAGE_VARIABLE, "")
        return stage / name / f"{key.hexdigest()[:20]}.safetensors"
