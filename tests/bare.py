"""Python as a locked-down GPU node has it: few packages, no network, and fvstudy not installed."""

import os
import subprocess
import sys
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from packaging.requirements import Requirement

from tests.helpers import ROOT

# With their own requirements, these are all that docs/gpu.md asks of such a node.
PACKAGES = "torch", "transformers", "pydantic", "ruamel.yaml", "pyromark", "sentencex", "PyStemmer"


def link_packages(site, *more):
    """Fill a new folder with links to the installed PACKAGES, `more`, and what they require."""
    site.mkdir()
    wanted, seen = [(name, "") for name in (*PACKAGES, *more)], set()
    while wanted:
        name, extra = needed = wanted.pop()
        if needed in seen:
            continue
        seen.add(needed)
        try:
            package = distribution(name)
        except PackageNotFoundError:  # conda leaves out some that pip would install
            continue
        tops = {file.parts[0] for file in package.files or ()} - {"..", "__pycache__"}
        for top in {*tops, *(package.read_text("top_level.txt") or "").split()}:
            if not (site / top).exists() and Path(package.locate_file(top)).exists():
                (site / top).symlink_to(package.locate_file(top))
        for required in map(Requirement, package.requires or ()):
            if required.marker is None or required.marker.evaluate({"extra": extra}):
                wanted += [(required.name, extra) for extra in ("", *required.extras)]
    return site


def run_bare(site, folder, *arguments):
    """Run Python in a folder, with only the checkout and `site`, and an empty cache of models."""
    variables = {
        "PYTHONPATH": f"{ROOT}{os.pathsep}{site}",
        "HF_HOME": str(site / "no-models"),
        "HF_HUB_CACHE": str(site / "no-models"),
        "HF_HUB_OFFLINE": "1",
    }
    inherited = {name: value for name, value in os.environ.items() if "PYTEST" not in name}
    return subprocess.run(
        [sys.executable, "-S", *arguments], cwd=folder, env=inherited | variables, text=True,
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
    )  # fmt: skip
