"""Lays out a new study from the installed package."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from fvstudy.errors import StudyError
from fvstudy.storage import replacing

LIBRARY = Path(__file__).resolve().parent.parent
# In the repository these are links to the files at its root; a wheel holds their content.
TEMPLATE = LIBRARY / "pipeline/template"
COPIES = {
    "params.yaml": "sample.yaml",
    "profiles/cpu/params.yaml": "cpu.yaml",
    "profiles/paper/params.yaml": "paper.yaml",
    ".dvcignore": "dvcignore",
    ".dvc/config": "dvc-config",
    ".dvc/.gitignore": "dvc-gitignore",
}
COPY_MARK = b"# A copy of ../../dvc.yaml. Edit that one: `fvstudy run` renews this.\n"
HEADER = """\
# One pipeline for every profile: profiles/*/dvc.yaml are its copies, and paths without ${root}
# are inside the profile's folder. A stage depends on its notebook, its own sections of params.yaml
# and ${root}/fvstudy, a link to the installed library that `fvstudy run` keeps up to date.
# Outputs with `cache: false` are kept in git.
"""


def create_study(folder: Path) -> None:
    """`folder` may hold other files. Unless it is a git repository already, it becomes one."""
    if not shutil.which("git"):
        raise StudyError("a study is a git repository, and git is not installed")
    if folder.is_file():
        raise StudyError(f"{folder} is a file; give a folder")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".draft-") as scratch:
        draft = Path(scratch)
        _lay_out(draft)
        if not (folder / ".git").exists():
            _commit(draft)
        names = sorted(path.name for path in draft.iterdir())
        if taken := [name for name in names if os.path.lexists(folder / name)]:
            raise StudyError(
                f"{folder} already has {', '.join(taken)}; nothing was written. Give a new folder"
            )
        for name in names:
            (draft / name).rename(folder / name)


def link_library(root: Path) -> None:
    """Point `root`/fvstudy at this library, for DVC to see. A checkout has the real folder."""
    link = root / LIBRARY.name
    if link.is_symlink() and link.resolve() != LIBRARY:
        link.unlink()
    if not link.exists():
        link.symlink_to(LIBRARY, target_is_directory=True)


def copy_pipeline(root: Path) -> None:
    """DVC cannot read a commit in which a dvc.yaml is a link, and so could compare no experiments.

    A file without the mark is the user's own, and stays.
    """
    for settings in root.glob("profiles/*/params.yaml"):
        path, wanted = settings.with_name("dvc.yaml"), COPY_MARK + (root / "dvc.yaml").read_bytes()
        found = path.read_bytes() if path.exists() and not path.is_symlink() else COPY_MARK
        if found != wanted and found.startswith(COPY_MARK):
            with replacing(path) as draft:
                draft.write_bytes(wanted)


def _lay_out(root: Path) -> None:
    notebooks = [f"notebooks/{path.name}" for path in TEMPLATE.glob("notebooks/*.ipynb")]
    for name, source in (COPIES | {name: name for name in notebooks}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(TEMPLATE / source, root / name)
    pipeline = _on_the_whole_library((TEMPLATE / "pipeline.yaml").read_text("utf-8"))
    (root / "dvc.yaml").write_text(pipeline, "utf-8")
    copy_pipeline(root)
    ignored = (TEMPLATE / "gitignore").read_text("utf-8")
    ignored += f"\n# The link to the installed library.\n/{LIBRARY.name}\n"
    (root / ".gitignore").write_text(ignored, "utf-8")
    link_library(root)


def _on_the_whole_library(pipeline: str) -> str:
    """Lists of modules would go out of date with a release that adds or drops one."""
    pipeline = re.sub(r"\A(#.*\n)*", HEADER, pipeline)
    pipeline = re.sub(r"(?m)^ *- \$\{root\}/fvstudy/.*\n", "", pipeline)
    return re.sub(r"(?m)^( *- \$\{root\}/)notebooks/.*\n", r"\g<0>\1fvstudy\n", pipeline)


def _commit(root: Path) -> None:
    """`dvc exp run` needs a commit to start from. Git may not know the user's name yet."""
    author = "-c", "user.name=fvstudy", "-c", "user.email=fvstudy@localhost"
    for command in (
        ["init"],
        ["add", "--all"],
        [*author, "commit", "--no-gpg-sign", "--no-verify", "--message", "Start the study"],
    ):
        git = subprocess.run(["git", *command], cwd=root, capture_output=True, text=True)
        if git.returncode:
            raise StudyError(f"git could not start the study's repository: {git.stderr.strip()}")
