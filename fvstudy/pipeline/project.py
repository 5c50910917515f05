"""Creates a new study, and brings a profile's settings, links and pipeline up to date."""

import os
import shutil
import tempfile
from pathlib import Path

from ruamel.yaml import YAML, CommentedMap

from fvstudy.data.sources import FEVER_FOLDERS, FNC_FOLDERS
from fvstudy.errors import StudyError
from fvstudy.files.huggingface import pinned
from fvstudy.git import git
from fvstudy.pipeline.checked import Checked
from fvstudy.pipeline.checks import check_names, check_notebooks
from fvstudy.pipeline.code import function_code
from fvstudy.pipeline.experiments import (
    EXPERIMENT_VARIABLE,
    carry_inputs,
    original_root,
    withdraw_scores,
)
from fvstudy.pipeline.inputs import check_lock
from fvstudy.pipeline.linked import link_inputs
from fvstudy.pipeline.lock import claim_study
from fvstudy.pipeline.outputs import restore_outputs
from fvstudy.pipeline.stages import (
    note_code,
    notebooks_in,
    stage_notebooks,
    write_dependency,
)
from fvstudy.settings import DataSettings, Settings
from fvstudy.storage import MANIFEST, files_in, load_json, replacing
from fvstudy.study import Study

LIBRARY = Path(__file__).resolve().parent.parent
# In the repository most of these are links to the files at its root; a wheel holds their content.
TEMPLATE = LIBRARY / "pipeline/template"
COPIES = {
    "README.md": "README.md",
    "params.yaml": "sample.yaml",
    "dvc.yaml": "pipeline.yaml",
    "profiles/quick/params.yaml": "quick.yaml",
    "profiles/cpu/params.yaml": "cpu.yaml",
    "profiles/night/params.yaml": "night.yaml",
    "profiles/paper/params.yaml": "paper.yaml",
    ".dvcignore": "dvcignore",
    ".dvc/config": "dvc-config",
    ".dvc/.gitignore": "dvc-gitignore",
}
COPY_MARK = b"# A copy of ../../dvc.yaml. Edit that one: `fvstudy run` renews this.\n"
DATA_LINK = DataSettings().folder


def create_study(folder: Path) -> None:
    """Create a study's notebooks, pipeline and profiles in a folder, which may hold other files.

    Unless the folder is a git repository already, it becomes one.
    """
    git(Path(), "--version")  # without git, nothing is written
    if folder.is_file():
        raise StudyError(f"{folder} is a file; give a folder")
    if foreign := _foreign_outputs(folder):
        raise StudyError(
            f"{folder} already has {', '.join(foreign)}, which a run would write over; nothing was "
            "written. Give a new folder"
        )
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".draft-") as scratch:
        draft = Path(scratch)
        _lay_out(draft)
        if os.path.lexists(folder / "README.md"):  # the user's own stays, and no stage needs ours
            (draft / "README.md").unlink()
        if not (folder / ".git").exists():
            _commit(draft)
        names = sorted(path.name for path in draft.iterdir())
        if taken := [name for name in names if os.path.lexists(folder / name)]:
            raise StudyError(
                f"{folder} already has {', '.join(taken)}; nothing was written. Give a new folder"
            )
        for name in names:
            (draft / name).rename(folder / name)


def _foreign_outputs(root: Path) -> list[str]:
    """Return the folders that a run would write to and that hold files that are not a study's."""
    marks = {"runs": MANIFEST, "work": "settings-checked"}
    for profile in ("sample", "quick", "cpu", "night", "paper"):
        marks |= {f"models/{profile}": MANIFEST, f"reports/{profile}": "results.csv"}
    return [
        name
        for name, mark in marks.items()
        if any(
            not any((folder / mark).exists() for folder in file.parents if root in folder.parents)
            for file in files_in(root / name)
        )
    ]


def link_library(root: Path) -> None:
    """Point `root`/fvstudy at this library, for DVC to see. A checkout has the real folder."""
    link = root / LIBRARY.name
    if link.is_symlink() and link.resolve() != LIBRARY:
        link.unlink()
    if not link.exists():
        link.symlink_to(LIBRARY, target_is_directory=True)


def note_library(study: Study) -> None:
    """Link the library into a study, and write the output of the `link` stage."""
    link_library(study.root)
    with replacing(study.work / "library-linked") as draft:
        draft.write_text("The study's fvstudy is the library.\n", encoding="utf-8")


def copy_pipeline(root: Path, profile: Path) -> None:
    """Give the folder of `profile` a copy of dvc.yaml, and renew those of the others.

    DVC cannot read a commit in which it is a link, and warns of every output of a copy that has not
    run, so a profile gets one on its first run. A file without the mark is the user's own.
    """
    wanted = COPY_MARK + (root / "dvc.yaml").read_bytes()
    for path in {profile / "dvc.yaml", *root.glob("profiles/*/dvc.yaml")}:
        found = path.read_bytes() if path.exists() else COPY_MARK
        if found != wanted and found.startswith(COPY_MARK):
            with replacing(path) as draft:
                draft.write_bytes(wanted)


def _lay_out(root: Path) -> None:
    notebooks = [str(path.relative_to(TEMPLATE)) for path in notebooks_in(TEMPLATE)]
    for name, source in (COPIES | {name: name for name in notebooks}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(TEMPLATE / source, root / name)
    ignored = (TEMPLATE / "gitignore").read_text("utf-8")
    ignored += f"\n# The link to the installed library.\n/{LIBRARY.name}\n"
    (root / ".gitignore").write_text(ignored, "utf-8")
    link_library(root)


def _commit(root: Path) -> None:
    """Make the first commit, which `dvc exp run` needs. Git may not know the user's name yet."""
    author = "-c", "user.name=fvstudy", "-c", "user.email=fvstudy@localhost"
    git(root, "init")
    git(root, "add", "--all")
    git(root, *author, "commit", "--no-gpg-sign", "--no-verify", "--message", "Start the study")


def complete_settings(path: Path) -> list[str]:
    """Write missing and implied settings into params.yaml, and return the names of those changed.

    Former settings are taken out. The rest of the file stays as it is.
    """
    settings, yaml = Settings.read(path), YAML()
    whole = settings.model_dump()
    yaml.preserve_quotes, yaml.width = True, 1000
    written = yaml.load(path)
    changed = [section for section in whole if section not in written]
    written.update({section: whole[section] for section in changed})
    for section, values in whole.items():
        for name in values if isinstance(values, dict) else ():
            if name not in written[section]:
                written[section][name] = values[name]
                changed.append(f"{section}.{name}")
    for section, read in settings:
        for name in (name for name in getattr(read, "retired", ()) if name in written[section]):
            _remove_setting(written[section], name)
            changed.append(f"{section}.{name} (no longer a setting)")
    for name, implied in settings.implied_grid.items():
        if written["grid"][name] != implied:
            written["grid"][name] = implied
            changed.append(f"grid.{name}")
    users = [entry for kind in ("pairs", "claims") for entry in written["own"][kind].values()]
    for entry in users:  # a data set on the hub may change, and a commit of it does not
        if (pin := pinned(entry["path"], path.parent)) != entry["path"]:
            entry["path"] = pin
            changed.append(f"the commit in {pin}")
    for entry in (written["data"], *users, *written["own"]["systems"].values()):
        if not all(isinstance(name, str) for name in entry.get("labels", ())):  # `true`, or `1`
            entry["labels"] = {str(name): label for name, label in entry["labels"].items()}
            changed.append("quotes around the names of labels")
    if changed:
        with replacing(path) as draft:
            yaml.dump(written, draft)
    return list(dict.fromkeys(changed))


def _remove_setting(section: CommentedMap, name: str) -> None:
    """Delete a setting. The blank lines and comments that follow it pass to the one before."""
    names = list(section)
    if (at := names.index(name)) and name in section.ca.items:
        section.ca.items.setdefault(names[at - 1], section.ca.items[name])
    del section[name]


def take_over(study: Study) -> None:
    """Lock the study, and mend what a run that was killed has left in the profile's folder."""
    claim_study(study.root.resolve())
    restore_outputs(study)
    check_lock(study)


def prepare(settings_path: Path, data: Path | None = None) -> Study:
    """Check every setting, lock the study, and get a profile's folder ready for DVC.

    The data link is pointed at `data`, or at downloads/ if there is no link yet.
    """
    settings, study = Settings.read(settings_path), Study(settings_path)
    carry_inputs(study, settings)
    check_notebooks(study.root)
    check_names(study, settings)
    if "DVC_STAGE" not in os.environ:  # the check stage is part of a run already
        take_over(study)
        copy_pipeline(study.root, study.folder)
    elif edited := check_lock(study):  # DVC has already read the old lock
        raise StudyError(f"the settings changed just as {', '.join(edited)} ended; run again")
    note_library(study)
    if changed := complete_settings(settings_path):
        print(f"{settings_path}: updated {', '.join(changed)}", flush=True)
        if "DVC_STAGE" in os.environ:  # DVC has already expanded the stages from the old file
            raise StudyError("the settings were incomplete, and have been filled in; run again")
    folder = study.folder / settings.data.folder
    if settings.data.folder != DATA_LINK:
        if data:
            raise StudyError(
                f"the {study.profile} profile reads {settings.data.folder}, as its data.folder "
                "says; to give a data folder, use the quick, cpu, night or paper profile"
            )
    elif data:
        _check_data(data)
        _link(folder, data)
    elif not folder.is_symlink() and not folder.exists():
        (downloads := original_root(study) / "downloads").mkdir(exist_ok=True)
        _link(folder, downloads)
    if not folder.is_dir():
        raise StudyError(f"{settings_path}: the data folder {folder.resolve()} does not exist")
    link_inputs(study, Settings.read(settings_path))  # with the names on the hub pinned
    for run in set(settings.grid.selected) - set(settings.implied_grid["students"]):
        folder = study.work / "taggers" / run
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "none").write_text("A plain reader has no taggers.\n")
    note_notebooks(study)
    if EXPERIMENT_VARIABLE in os.environ:  # it may stop before `evaluate`
        withdraw_scores(study)
    with replacing(study.work / "settings-checked") as draft:  # it orders stages, and reruns none
        draft.write_text("Every setting in params.yaml is valid.\n", encoding="utf-8")
    return study


def note_notebooks(study: Study) -> list[str]:
    """Update work/code/, and return the names of the notebooks whose code has changed."""
    notebooks = stage_notebooks(study.root)
    write_dependency(
        study, "fetch", function_code(study.root, "fvstudy.data.download", "list_sources")
    )
    # The report exports the notebooks with their present text, and names the runs that are behind.
    cells = (cell for notebook in notebooks for cell in load_json(notebook)["cells"])
    prose = [("".join(cell["source"]), cell["metadata"].get("tags", [])) for cell in cells]
    write_dependency(study, "prose", repr(prose))
    write_dependency(study, "checked", repr(Checked.read(study)))
    return note_code(study, notebooks)


def _check_data(data: Path) -> None:
    if not data.is_dir():
        raise StudyError(f"the data folder {data} does not exist")
    known, present = FEVER_FOLDERS + FNC_FOLDERS, {path.name for path in data.glob("[!.]*")}
    if present and present.isdisjoint(known):
        raise StudyError(
            f"{data} is no data folder: it must hold one of {', '.join(known)}, "
            "or be empty to take the downloads"
        )


def _link(link: Path, data: Path) -> None:
    if link.is_dir() and not link.is_symlink():
        raise StudyError(f"{link} is a real folder, where a link to {data} must go; move it away")
    link.unlink(missing_ok=True)
    link.symlink_to(data.resolve(), target_is_directory=True)
