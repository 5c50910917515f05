"""Runs one DVC stage: papermill executes one notebook."""

import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from uuid import uuid4

import papermill
from filelock import FileLock
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from papermill.exceptions import PapermillExecutionError

from fvstudy.errors import StudyError
from fvstudy.pipeline.checked import note_rerun
from fvstudy.pipeline.experiments import use_queued_library, withdrawing_scores
from fvstudy.pipeline.forkserver import kernel_command, kernel_environment
from fvstudy.pipeline.inputs import Inputs, note_used
from fvstudy.pipeline.outputs import keeping_outputs
from fvstudy.pipeline.stages import CODE, Stage, note_code, read_stages
from fvstudy.storage import load_json
from fvstudy.study import CHECKPOINTS, CODE_VARIABLE, STAGE_VARIABLE, Study


class Kernels(AsyncKernelManager):
    """Starts the kernel with this interpreter, whatever `python3` is among the user's kernels."""

    def __init__(self, **options: Any) -> None:
        # Sockets in the file system, where no other user can reach them as they could a port.
        place = Path(tempfile.gettempdir(), f"fvstudy-{uuid4().hex[:12]}")
        super().__init__(transport="ipc", ip=str(place), **options)

    def format_kernel_cmd(self, extra_arguments: list[str] | None = None) -> list[str]:
        """Return the command that starts the kernel."""
        return kernel_command(self.connection_file)


def run_stage(notebook: Path, executed: Path, settings: Path, names: Sequence[str]) -> None:
    """Run the notebook of the stage that has `executed` among its outputs.

    The stage's previous outputs are restored if the notebook fails, or if an input changes while it
    runs.
    """
    study = Study(settings)
    stages = read_stages(study)
    makers = (item for item in stages.items() if executed in item[1].outs)
    name, stage = next(makers, ("", Stage("", [], [], [])))
    note_code(study, [notebook], stages)
    use_queued_library(study)
    with withdrawing_scores(study, name, stages), keeping_outputs(study, executed.stem, stage.outs):
        used = Inputs.read(study, stage)
        run_notebook(notebook, executed, settings, names, stage.code)
        if edited := used.changed_in(Inputs.read(study, stage)):
            raise StudyError(
                f"{', '.join(edited[:3])} changed while {notebook.name} ran, so its result is not "
                "kept and the stage is stale again"
            )
        note_used(study, name, executed, used, [out for s in stages.values() for out in s.outs])
    shutil.rmtree(study.folder / CHECKPOINTS / executed.stem, ignore_errors=True)
    with FileLock(study.work / "checked.lock"):  # another stage may end at the same moment
        note_rerun(study, name)


def run_notebook(
    notebook: Path, executed: Path, settings: Path, names: Sequence[str], code: Path | None = None
) -> None:
    """Execute a notebook with papermill, and save the result as `executed`.

    `names` are its parameters besides the settings' path, as `name=value`. `code` is the stage's
    file in work/code/, which keys its checkpoints. A notebook that fails is left in work/failed/.
    """
    parameters: dict[str, Any] = {"settings_path": str(settings)}
    for name, _, value in (entry.partition("=") for entry in names):
        parameters[name] = json.loads(value) if re.fullmatch(r"\d[\d.e+-]*", value) else value
    code = settings.parent / (code or CODE / f"{notebook.stem}.txt")
    variables = {CODE_VARIABLE: str(code), STAGE_VARIABLE: executed.stem}
    os.environ.update(kernel_environment() | variables)
    failed = settings.parent / "work/failed" / executed.name
    failed.parent.mkdir(parents=True, exist_ok=True)
    try:
        cells = papermill.execute_notebook(
            notebook, failed, parameters, kernel_name="python3", kernel_manager_class=Kernels,
            progress_bar=False, request_save_on_cell_execute=False, shutdown_kernel="immediate",
            stderr_file=sys.stdout,  # cells' stderr carries the progress bars
        ).cells  # fmt: skip
        # papermill takes sys.exit(0) for success, though the cells after it never ran.
        cause = _error(cells)
    except PapermillExecutionError:
        cause = _error(load_json(failed)["cells"])
    except DeadKernelError:
        cause = "its kernel was killed, probably out of memory"
    if cause:
        raise StudyError(
            f"{notebook.name} failed: {cause}\nThe executed notebook is {failed.resolve()}"
        )
    executed.parent.mkdir(parents=True, exist_ok=True)
    failed.replace(executed)


def _error(cells: Sequence[Any]) -> str | None:
    for cell in cells:
        for output in cell.get("outputs", ()):
            if output["output_type"] == "error":
                kind = "" if output["ename"] == StudyError.__name__ else f"{output['ename']}: "
                return f"{kind}{output['evalue']} (cell {cell['execution_count']})"
    return None
