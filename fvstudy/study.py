"""A notebook's view of one profile: its settings and its folders."""

import hashlib
import os
import platform
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ConfigDict

from fvstudy.errors import StudyError
from fvstudy.git import git
from fvstudy.models.hub import REVISIONS
from fvstudy.models.settings import RuntimeSettings, Section
from fvstudy.settings import CustomSettings, Place, SectionType, read_section
from fvstudy.storage import DRAFT

if TYPE_CHECKING:
    from fvstudy.models.runtime import Runtime
    from fvstudy.runs import Run, System

LIBRARIES = ("fvstudy", "torch", "transformers", "numpy", "scikit-learn", "sentencex", "PyStemmer")
SETTINGS_VARIABLE = "FVSTUDY_SETTINGS"
CODE_VARIABLE = "FVSTUDY_CODE"  # the file in work/code/ that stands for the running stage's code
STAGE_VARIABLE = "FVSTUDY_STAGE"
CHECKPOINTS = "work/checkpoints"  # a folder for each stage, until it has finished


class _PlaceAlone(Place):
    """The settings outside any section, read without checking the sections."""

    model_config = ConfigDict(extra="ignore")


def _commit(root: Path) -> str | None:
    """Return the git commit, with +edits if the code differs from it, or None outside git."""
    try:
        commit = git(root, "rev-parse", "HEAD").decode().strip()
        edits = git(root, "status", "--porcelain", "--", "fvstudy", "notebooks", "dvc.yaml")
    except StudyError:
        return None
    return f"{commit}+edits" if edits else commit


def _nearest_settings() -> Path:
    """Return the nearest params.yaml above the working folder."""
    above = [Path("../" * steps, "params.yaml") for steps in range(1, len(Path.cwd().parts) + 1)]
    return next(filter(Path.is_file, above), above[0])


def find_settings(profile: str) -> Path:
    """Return the path of a profile's params.yaml, in the study that holds the current folder."""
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


class Study:
    """One profile's settings and folders.

    It opens `settings_path`, or else $FVSTUDY_SETTINGS, or else the nearest params.yaml above the
    working folder, which for a notebook is the sample's.
    """

    def __init__(self, settings_path: str | Path | None = None) -> None:
        self.settings_path = Path(
            settings_path or os.environ.get(SETTINGS_VARIABLE) or _nearest_settings()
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
        self._custom_read: dict[str, Any] = {}
        self._runtime: Runtime | None = None

    def settings(self, section: type[SectionType], entry: str | None = None) -> SectionType:
        """Read and check a section, or one `entry` of it, and record it for the provenance."""
        values = read_section(section, self.settings_path, entry)
        self._sections_read.append(values)
        return values

    def custom(self, name: str) -> Any:
        """Return the setting `custom.<name>`, and record it for the run's provenance."""
        values = read_section(CustomSettings, self.settings_path).model_dump(mode="json")
        if name not in values:
            raise StudyError(f'{self.settings_path}: custom has no "{name}"; add it there')
        self._custom_read[name] = values[name]
        return values[name]

    def runtime(self) -> "Runtime":
        """Choose the device and precision from the settings."""
        from fvstudy.models.runtime import Runtime

        self._runtime = Runtime.choose(self.settings(RuntimeSettings))
        return self._runtime

    def run(
        self,
        name: str,
        study: str,
        train: str,
        seed: int,
        systems: "Mapping[str, System] | None" = None,
        *,
        models: Iterable[str] = (),
        **details: Any,
    ) -> "Run":
        """Return the run `runs/<name>`, not yet saved, with the provenance of this notebook.

        `models` are the pretrained models that it used, besides those that its settings name.
        """
        from fvstudy.models.runtime import Runtime
        from fvstudy.runs import Run

        runtime, sections = self._runtime or Runtime(), self._sections_read
        settings = {section.key: section.model_dump(mode="json") for section in sections}
        named = [model for section in sections for model in section.models.values()]
        provenance = {
            "commit": _commit(self.root),
            "settings": settings | ({"custom": self._custom_read} if self._custom_read else {}),
            "models": {model: REVISIONS.get(model) for model in (*named, *models)},
            "versions": {"python": platform.python_version()} | {k: version(k) for k in LIBRARIES},
            "processor": runtime.processor,
            "precision": runtime.precision,
        }
        return Run(self.runs / name, study, train, seed, systems or {}, details, provenance)

    def checkpoint_path(self, name: str, *inputs: Path) -> Path | None:
        """Return a training's checkpoint path, keyed by the settings read, `inputs` and the code.

        Outside the pipeline it is None, because a cell edited in JupyterLab is code that no file
        shows.
        """
        if CODE_VARIABLE not in os.environ:
            return None
        files = [Path(os.environ[CODE_VARIABLE])]
        models = [Path(name) for read in self._sections_read for name in read.models.values()]
        for path in (*inputs, *models):
            within = (f for f in path.rglob("*") if DRAFT not in str(f.relative_to(path)))
            files += sorted(within) if path.is_dir() else [path]
        libraries = list(map(version, LIBRARIES))
        key = hashlib.sha256(repr([self._sections_read, libraries]).encode())
        for path in filter(Path.is_file, files):
            with path.open("rb") as file:
                key.update(hashlib.file_digest(file, "sha256").digest())
        stage = self.folder / CHECKPOINTS / os.environ.get(STAGE_VARIABLE, "")
        return stage / name / f"{key.hexdigest()[:20]}.safetensors"
