"""Runs stages on this machine, each with its share of the cores and at most one GPU."""

import os
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import psutil

from fvstudy.pipeline.board import log_path
from fvstudy.pipeline.lock import RUN_VARIABLE
from fvstudy.pipeline.machine import Shares
from fvstudy.pipeline.schedule import uses_device
from fvstudy.pipeline.stages import Stage
from fvstudy.study import Study

# A stage's input is a pipe from the run. It closes however the run ends, and that ends the stage.
TIED_TO_RUN = "exec 3<&0 </dev/null; { read _ <&3; kill 0; } & exec 3<&-; "


def thread_variables(threads: int) -> dict[str, str]:
    """Return the environment variables that limit torch, NumPy, Arrow and the tokenizers."""
    return dict.fromkeys(("OMP_NUM_THREADS", "RAYON_NUM_THREADS"), str(threads))


def stage_variables(study: Study, name: str) -> dict[str, str]:
    """Return the environment variables that a stage's command gets wherever it runs."""
    # The stages call `fvstudy`, also where the user's shell has not activated its environment.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    root = os.environ.get("DVC_ROOT", str(study.root.resolve()))
    return {"PATH": path, "DVC_STAGE": name, "DVC_ROOT": root, RUN_VARIABLE: "1"}


class LocalWorkers:
    """The stages that are running on this machine. `variables` are added to their environment."""

    def __init__(
        self,
        study: Study,
        stages: Mapping[str, Stage],
        shares: Shares,
        variables: Mapping[str, str],
    ) -> None:
        self.study, self.stages, self.shares, self.variables = study, stages, shares, variables
        self.processes: dict[str, psutil.Popen] = {}
        self.gpu_of: dict[str, str] = {}

    def _needs_gpu(self, name: str) -> bool:
        return bool(self.shares.gpus) and uses_device(self.stages[name])

    def _free_gpu(self) -> str | None:
        """Return the GPU that has the fewest stages, among those with room for another."""
        taken = list(self.gpu_of.values())
        free = [gpu for gpu, fit in self.shares.gpus.items() if taken.count(gpu) < fit]
        return min(free, key=taken.count, default=None)

    def has_room(self, name: str) -> bool:
        """Return whether a share of the cores is free, and a GPU if the stage needs one."""
        lacks_gpu = self._needs_gpu(name) and not self._free_gpu()
        return len(self.processes) < self.shares.jobs and not lacks_gpu

    def start(self, name: str, command: str) -> None:
        """Start a stage's shell command, with its output in the stage's log."""
        environment = {**os.environ, **self.variables, **stage_variables(self.study, name)}
        gpu = self._free_gpu() if self._needs_gpu(name) else None
        if gpu:
            environment["CUDA_VISIBLE_DEVICES"] = gpu
        with log_path(self.study, name).open("ab") as log:
            self.processes[name] = psutil.Popen(
                ["/bin/sh", "-c", TIED_TO_RUN + command], cwd=self.study.folder, env=environment,
                stdin=subprocess.PIPE, stdout=log, stderr=log, start_new_session=True,
            )  # fmt: skip
        self.gpu_of[name] = gpu or ""

    def ended(self) -> dict[str, str | None]:
        """Return the stages that have ended since the last call, with each failure's cause."""
        ended = {}
        for name, process in list(self.processes.items()):
            if (status := process.poll()) is not None:
                process.stdin.close()
                del self.processes[name], self.gpu_of[name]
                ended[name] = f"its command ended with status {status}" if status else None
        return ended

    def close(self) -> None:
        """Kill the running stages, and every process that they started."""
        left = []
        for process in self.processes.values():
            with suppress(psutil.NoSuchProcess):
                left += [process, *process.children(recursive=True)]
        for process in left:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(left, timeout=2)
