"""One DVC stage: papermill runs one notebook."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from fvstudy.errors import StudyError
from fvstudy.study import NOTEBOOK_VARIABLE

DEAD_KERNEL = 138  # papermill's exit status


def run_notebook(notebook: Path, executed: Path, settings: Path, names: Sequence[str]) -> None:
    """`names` are the notebook's other parameters, as `name=value`."""
    executed.parent.mkdir(parents=True, exist_ok=True)
    executed.unlink(missing_ok=True)
    command = [sys.executable, "-m", "papermill", str(notebook), str(executed), "--no-progress-bar"]
    # Cells' stderr carries the progress bars. "-" is this terminal.
    command += ["--stderr-file", "-", "--kernel", "python3", "-r", "settings_path", str(settings)]
    for name in names:
        command += ["-p", *name.split("=", 1)]
    environment = {
        "TQDM_MININTERVAL": "1" if sys.stdout.isatty() else "30",
        "JUPYTER_PREFER_ENV_PATH": "1",  # not a python3 kernel of the user's from elsewhere
        "PYTHONWARNINGS": "ignore:IProgress not found",  # text bars are what we want
        # glibc then keeps freed tensors' memory, which makes training on a CPU a fifth faster.
        "MALLOC_MMAP_THRESHOLD_": str(2**30),
        "MALLOC_TRIM_THRESHOLD_": str(2**31),
        **os.environ,
        NOTEBOOK_VARIABLE: str(notebook),
    }
    papermill = subprocess.run(command, env=environment, stderr=subprocess.PIPE, text=True)
    if cause := _failure(papermill, executed):
        where = f"\nThe executed notebook is {executed.resolve()}" if executed.exists() else ""
        raise StudyError(f"{notebook.name} failed: {cause}{where}")


def _failure(papermill: subprocess.CompletedProcess[str], executed: Path) -> str | None:
    if papermill.returncode == DEAD_KERNEL:
        return "its kernel was killed, probably out of memory"
    cells = json.loads(executed.read_bytes())["cells"] if executed.exists() else []
    for cell in cells:
        for output in cell.get("outputs", ()):
            if output["output_type"] == "error":
                # papermill takes sys.exit(0) for success, though the cells after it never ran.
                kind = "" if output["ename"] == StudyError.__name__ else f"{output['ename']}: "
                return f"{kind}{output['evalue']} (cell {cell['execution_count']})"
    if papermill.returncode:
        return papermill.stderr.strip().rpartition("\n")[2] or f"status {papermill.returncode}"
    return None
