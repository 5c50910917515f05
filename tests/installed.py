"""fvstudy as a user has it: installed from a wheel, and run in a folder outside the checkout."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from tests.helpers import ROOT

SOURCES = [
    "pyproject.toml", "README.md", "LICENSE", "fvstudy", "notebooks", "dvc.yaml", "params.yaml",
    "profiles/quick/params.yaml", "profiles/cpu/params.yaml", "profiles/night/params.yaml",
    "profiles/paper/params.yaml", ".dvc/config", ".dvc/.gitignore",
    ".dvcignore", ".gitignore",
]  # fmt: skip


def shell(folder, command, succeeds=True, **variables):
    """Unless PYTHONPATH is given, fvstudy is the library that the study in `folder` links."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = {**os.environ, "PATH": path, "PYTHONPATH": str(folder), **variables}
    done = subprocess.run(
        shlex.split(command), cwd=folder, env=environment, text=True,
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
    )  # fmt: skip
    assert (done.returncode == 0) == succeeds, done.stdout[-6000:]
    return done.stdout


def install(folder):
    """Build from a copy, which is then deleted, and return where the wheel was installed."""
    source = folder / "source"
    for name in SOURCES:
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, source / name, symlinks=True)
        else:
            shutil.copy(ROOT / name, source / name)
    shell(folder, "python -m pip wheel --no-deps --no-build-isolation --no-index ./source")
    shutil.rmtree(source)
    (wheel,) = folder.glob("*.whl")
    shell(folder, f"python -m pip install --no-deps --no-index --target site {wheel.name}")
    return folder / "site"


def init(site, folder):
    folder.mkdir(exist_ok=True)
    shell(folder, "fvstudy init .", PYTHONPATH=str(site))
    assert (folder / "fvstudy").resolve() == (site / "fvstudy").resolve()
    return folder


def stages_run(output):
    return set(re.findall(r"Running stage '(.+?)'", output))


@contextmanager
def editing(path, old, new):
    before = path.read_text()
    assert old in before
    path.write_text(before.replace(old, new, 1))
    try:
        yield
    finally:
        path.write_text(before)


def snippets(page, heading, language):
    """The blocks of code in one section of a page under docs/."""
    section = (ROOT / "docs" / page).read_text().partition(f"## {heading}\n")[2].split("\n## ")[0]
    blocks = re.findall(rf"(?s)```{language}\n(.*?)```", section)
    assert blocks
    return blocks


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
