"""One DVC stage: papermill runs one notebook."""

import json
import os
import runpy
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fvstudy.errors import StudyError
from fvstudy.storage import replacing
from fvstudy.study import CHECKPOINTS, NOTEBOOK_VARIABLE, STAGE_VARIABLE

DEAD_KERNEL = 138  # papermill's exit status


def run_notebook(notebook: Path, executed: Path, settings: Path, names: Sequence[str]) -> None:
    """`names` are the notebook's other parameters, as `name=value`."""
    executed.unlink(missing_ok=True)
    command = [sys.executable, "-m", __name__, str(os.getpid()), "--no-progress-bar"]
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
        STAGE_VARIABLE: executed.stem,
    }
    with replacing(executed) as draft:
        command += [str(notebook), str(draft)]
        papermill = subprocess.run(command, env=environment, stderr=subprocess.PIPE, text=True)
        try:
            cells = json.loads(draft.read_bytes())["cells"]
        except (FileNotFoundError, ValueError):  # papermill could not start, or could not write
            raise StudyError(f"{notebook.name} failed: {_failure(papermill, [])}") from None
    if cause := _failure(papermill, cells):
        raise StudyError(
            f"{notebook.name} failed: {cause}\nThe executed notebook is {executed.resolve()}"
        )
    shutil.rmtree(settings.parent / CHECKPOINTS / executed.stem, ignore_errors=True)


def _failure(papermill: subprocess.CompletedProcess[str], cells: list[Any]) -> str | None:
    if papermill.returncode == DEAD_KERNEL:
        return "its kernel was killed, probably out of memory"
    for cell in cells:
        for output in cell.get("outputs", ()):
            if output["output_type"] == "error":
                # papermill takes sys.exit(0) for success, though the cells after it never ran.
                kind = "" if output["ename"] == StudyError.__name__ else f"{output['ename']}: "
                return f"{kind}{output['evalue']} (cell {cell['execution_count']})"
    if papermill.returncode:
        return papermill.stderr.strip().rpartition("\n")[2] or f"status {papermill.returncode}"
    return None


def _exit_with(parent: int) -> None:
    """A killed stage can tell no one. The kernel watches papermill in the same way."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_exit_with, args=[int(sys.argv.pop(1))], daemon=True).start()
    runpy.run_module("papermill", run_name="__main__")
