"""A profile's stages as DVC expands dvc.yaml, with their notebooks, code and runs."""

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple

from ruamel.yaml import YAML, YAMLError

from fvstudy.data.sources import OWN_CLAIMS
from fvstudy.errors import StudyError
from fvstudy.pipeline.code import notebook_code
from fvstudy.settings import CustomSettings, DataSettings, read_section
from fvstudy.storage import MANIFEST, existing, load_json, replacing
from fvstudy.study import Study

if TYPE_CHECKING:
    from fvstudy.runs import Run

CODE = Path("work/code")
LINK = "link"  # a stage for plain DVC alone: `prepare` does its work, so it is not listed here


class Stage(NamedTuple):
    """One stage of dvc.yaml. Its paths are relative to the profile's folder."""

    command: str
    params: list[str]
    deps: list[Path]
    outs: list[Path]

    @property
    def runs(self) -> list[Path]:
        """Return the stage's outputs that lie in runs/."""
        return [out for out in self.outs if out.is_relative_to("runs")]

    @property
    def notebook(self) -> Path | None:
        """Return the notebook that the stage runs, or None if it runs none."""
        words = shlex.split(self.command)
        return Path(words[2]) if words[:2] == ["fvstudy", "stage"] else None

    @property
    def code(self) -> Path | None:
        """Return the file in work/code/ that stands for the code of the stage's notebook."""
        if not (notebook := self.notebook):
            return None
        whole = CODE / f"{notebook.stem}.txt"
        return next((dep for dep in self.deps if dep.parent == CODE / notebook.stem), whole)

    @property
    def parameters(self) -> dict[str, str]:
        """Return the parameters that the stage gives its notebook."""
        return dict(word.split("=", 1) for word in shlex.split(self.command)[4:] if "=" in word)


def read_stages(study: Study) -> dict[str, Stage]:
    """Return a profile's stages by name, with dvc.yaml expanded by the profile's settings."""
    from dvc.exceptions import DvcException
    from dvc.fs import localfs
    from dvc.parsing import DataResolver

    path = study.folder / "dvc.yaml"
    path = path if path.exists() else study.root / "dvc.yaml"
    # Its resolver needs no more of a repository, and opening one takes a second.
    repository = SimpleNamespace(fs=localfs, config={})
    try:
        pipeline = YAML(typ="safe").load(existing(path))
        entries = DataResolver(repository, os.path.relpath(study.folder), pipeline).resolve()
    except (DvcException, YAMLError) as error:
        raise StudyError(f"{path}: {error}") from None

    def paths(entry: Any, *keys: str) -> list[Path]:
        items = [item for key in keys for item in entry.get(key, ())]
        return [Path(item if isinstance(item, str) else next(iter(item))) for item in items]

    return {
        name: Stage(
            str(entry["cmd"]),
            [param for param in entry.get("params", ()) if isinstance(param, str)],
            paths(entry, "deps"),
            paths(entry, "outs", "metrics", "plots"),
        )
        for name, entry in (entries["stages"] or {}).items()
        if name != LINK
    }


def parents_of(stages: Mapping[str, Stage]) -> dict[str, set[str]]:
    """Return, for each stage, the stages whose outputs it depends on."""
    makers, within = {}, defaultdict(set)
    for name, stage in stages.items():
        for out in stage.outs:
            makers[out] = name
            for folder in out.parents:
                within[folder].add(name)
    return {
        name: {makers[path] for dep in stage.deps for path in (dep, *dep.parents) if path in makers}
        | {maker for dep in stage.deps for maker in within[dep]}
        for name, stage in stages.items()
    }


def kind_of(stage: str) -> str:
    """Return a stage's name in dvc.yaml: `mask` for `mask@figer`."""
    return stage.partition("@")[0]


def needed_for(targets: Sequence[str], stages: Mapping[str, Stage]) -> list[str]:
    """Return `targets` and all the stages that they depend on, parents first.

    A name such as `mask` means every `mask@...`. No targets means every stage.
    """
    parents, found = parents_of(stages), dict[str, None]()

    def visit(name: str) -> None:
        if name not in found:
            for parent in sorted(parents[name]):
                visit(parent)
            found[name] = None

    for target in [target.rpartition(":")[2] for target in targets] or stages:
        if not (named := [name for name in stages if target in (name, kind_of(name))]):
            groups = ", ".join(dict.fromkeys(kind_of(name) for name in stages))
            raise StudyError(f'this profile has no stage "{target}"; it has {groups}')
        for name in named:
            visit(name)
    return list(found)


def notebooks_in(root: Path) -> list[Path]:
    """Return a study's notebooks, those in subfolders too, in the order of their names."""
    found = (*root.glob("notebooks/*.ipynb"), *root.glob("notebooks/[!.]*/*.ipynb"))
    return sorted(found, key=lambda path: path.name)


def stage_notebooks(root: Path) -> list[Path]:
    """Return the numbered notebooks that stages run: all but the start notebooks, 00."""
    return [path for path in notebooks_in(root) if re.match(r"(?!00_)\d", path.name)]


def cells_of(notebook: Path) -> list[tuple[str, str]]:
    """Return the kind and the source of each cell."""
    return [(cell["cell_type"], "".join(cell["source"])) for cell in load_json(notebook)["cells"]]


def write_dependency(study: Study, name: str, text: str) -> bool:
    """Write work/code/`name`.txt for stages to depend on, and return whether it has changed."""
    path = study.folder / CODE / f"{name}.txt"
    if path.exists() and path.read_bytes() == text.encode():
        return False
    with replacing(path) as draft:
        draft.write_bytes(text.encode())
    return True


def note_code(
    study: Study, notebooks: Sequence[Path], stages: Mapping[str, Stage] | None = None
) -> list[str]:
    """Update the notebooks' files in work/code/, and return the names of the changed notebooks.

    A stage that depends on `work/code/14_dqn/T-A.txt` gets the code that runs where a parameter is
    `T-A`. `stages` are the profile's, if they have been read already.
    """
    data = study.folder / read_section(DataSettings, study.settings_path).folder
    has_own_claims = (data / OWN_CLAIMS).is_dir()
    custom = read_section(CustomSettings, study.settings_path).model_dump()
    stages, changed = stages or read_stages(study), []
    by_folder = defaultdict(list)
    for stage in stages.values():
        if code := stage.code:
            by_folder[code.parent].append((stage, code))
    for notebook in notebooks:
        sharing = defaultdict(list)
        for stage, code in by_folder[CODE / notebook.stem]:
            given = {item for item in stage.parameters.items() if item[1] == code.stem}
            sharing[f"{notebook.stem}/{code.stem}"].append(given)
        files = {name: dict(set.intersection(*given)) for name, given in sharing.items()}
        files[notebook.stem] = {}
        for name, parameters in files.items():
            text = notebook_code(study.root, notebook, has_own_claims, parameters, custom)
            changed += [notebook.name] if write_dependency(study, name, text) else []
    return list(dict.fromkeys(changed))


def stored_runs(study: Study, complete: bool = True) -> "dict[str, Run]":
    """Return the runs that the pipeline makes, by folder under runs/, ignoring any leftovers.

    A run that has yet to be made is an error, unless `complete` is false.
    """
    from fvstudy.runs import Run  # with pandas, which a command need not wait for

    runs = {}
    for out in (out for stage in read_stages(study).values() for out in stage.runs):
        folder = existing(study.folder / out) if complete else study.folder / out
        for manifest in sorted(folder.rglob(MANIFEST)):
            runs[manifest.parent.relative_to(study.runs).as_posix()] = Run.open(manifest.parent)
    return runs
