"""A profile's checked.json: the last commit that `make same` checked, and the stages behind it."""

import hashlib
from pathlib import Path
from typing import NamedTuple

from fvstudy.pipeline.code import notebook_code
from fvstudy.pipeline.stages import needed_for, read_stages
from fvstudy.storage import load_json, save_json
from fvstudy.study import Study

FILE = "checked.json"


class Checked(NamedTuple):
    """What `make same` last found for a profile."""

    commit: str
    code: str  # `code_digest` at that commit
    behind: list[str]  # the stages whose committed runs that commit's code would not give again

    @classmethod
    def read(cls, study: Study) -> "Checked | None":
        """Return the profile's record, or None if it has never been checked."""
        path = study.folder / FILE
        return cls(**load_json(path)) if path.exists() else None

    def save(self, study: Study) -> None:
        """Write this as the profile's record."""
        save_json(self._asdict(), study.folder / FILE)


def code_digest(study: Study) -> str:
    """Return one digest of all the code that the profile's runs depend on."""
    stages = read_stages(study)
    needed = needed_for([name for name, stage in stages.items() if stage.runs], stages)
    notebooks = {notebook for name in needed if (notebook := stages[name].notebook)}
    code = (notebook_code(study.root, study.folder / path) for path in sorted(notebooks))
    return hashlib.sha256("".join(code).encode()).hexdigest()


def note_rerun(study: Study, stage: str) -> None:
    """Take a stage that has just run off the list of those that are behind."""
    if (checked := Checked.read(study)) and stage in checked.behind:
        checked._replace(behind=[name for name in checked.behind if name != stage]).save(study)


def folders_behind(study: Study) -> list[Path]:
    """Return the folders in runs/ that are behind the code."""
    if not (checked := Checked.read(study)) or not checked.behind:
        return []
    stages = read_stages(study)
    behind = [stages[name] for name in checked.behind if name in stages]
    return [study.folder / out for stage in behind for out in stage.runs]
