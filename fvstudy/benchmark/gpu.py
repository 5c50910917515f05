"""Estimates a profile's time and memory on this machine, and checks that training can resume."""

import argparse
import gc
import os
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path
from time import perf_counter
from typing import Any

import psutil
import torch
from transformers import AutoModel

from fvstudy.benchmark.workloads import Workload, tune, workloads
from fvstudy.errors import StudyError
from fvstudy.files.output import write_rows
from fvstudy.models import training
from fvstudy.models.pretrained import load_pretrained
from fvstudy.models.runtime import Runtime
from fvstudy.models.settings import TrainingSettings
from fvstudy.pipeline.project import find_settings
from fvstudy.progress import quietly
from fvstudy.settings import Settings
from fvstudy.storage import replacing
from fvstudy.study import Study

WARM_UP = 2  # steps
BEFORE_KILL, AFTER_KILL = 2, 3
Figures = dict[str, Any]


class _Measured(Exception):
    """Raised to end a workload's loop once enough steps are timed."""


def why_no_gpu() -> str:
    """Return why torch cannot use an NVIDIA GPU here, and the fix, or "" if it can."""
    if torch.cuda.is_available():
        return ""
    if torch.version.cuda is None:
        return f"torch {torch.__version__} was built without CUDA; install a build that has it"
    try:
        torch.cuda.init()
    except RuntimeError as error:
        if "too old" in str(error) or "driver version is insufficient" in str(error):
            return (
                f"the NVIDIA driver is too old for torch {torch.__version__}, which needs CUDA "
                f"{torch.version.cuda}; update the driver, or install a torch that was built for "
                "the CUDA version that nvidia-smi shows"
            )
        return f"torch finds no GPU: {error}"
    return "torch finds no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES"


def measure(workload: Workload, runtime: Runtime, steps: int, seconds: float) -> Figures:
    """Return a workload's speed, peak memory and estimated hours for the whole profile.

    After a warm-up it times `steps` steps, or as many as fit in `seconds`.
    """
    times, resident = list[float](), list[int]()

    def tick() -> None:  # each step ends by reading a result, which waits for the GPU
        times.append(perf_counter())
        resident.append(psutil.Process().memory_info().rss)
        timed = times[WARM_UP:]
        if len(timed) > steps or (len(timed) > 1 and timed[-1] - timed[0] > seconds):
            raise _Measured

    gc.collect()
    on_cuda = runtime.device == "cuda"
    if on_cuda:
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
    with suppress(_Measured), quietly():
        workload.run(runtime, WARM_UP + steps + 1, tick)
    done = len(times) - WARM_UP - 1
    rate = done / (times[-1] - times[WARM_UP])
    peak = torch.cuda.max_memory_allocated() if on_cuda else max(resident)
    return {
        "stage": workload.stage,
        "model": workload.model,
        "steps_timed": done,
        "steps_a_second": float(f"{rate:.3g}"),
        "peak_gb": round(peak / 1e9, 2),
        "steps_in_profile": workload.steps,
        "hours": float(f"{workload.steps / rate / 3600:.3g}"),
        "processor": runtime.processor,
    }


def _train_until_killed(settings: TrainingSettings, runtime: Runtime, path: Path) -> None:
    training.SECONDS_BETWEEN_SAVES, begun = 0, list[None]()

    def tick() -> None:
        if len(begun) == BEFORE_KILL:
            os.kill(os.getpid(), signal.SIGKILL)
        begun.append(None)

    with quietly():
        tune(settings, 1, runtime, BEFORE_KILL + AFTER_KILL, tick, path)


def kill_and_resume(settings: TrainingSettings, runtime: Runtime) -> float:
    """Kill a training and resume it, and return how far its weights end from an unbroken run's.

    That is the largest absolute difference. On a GPU it may not be 0, since sums vary a little.
    """
    steps, taken = BEFORE_KILL + AFTER_KILL, list[None]()
    with tempfile.TemporaryDirectory(prefix="fvstudy-check-") as scratch, quietly():
        path = Path(scratch, "training.safetensors")
        killed = get_context("spawn").Process(
            target=_train_until_killed, args=(settings, runtime, path)
        )
        killed.start()
        killed.join()
        resumed = tune(settings, 1, runtime, steps, lambda: taken.append(None), path)
        if killed.exitcode != -signal.SIGKILL or len(taken) != AFTER_KILL:
            raise StudyError(f"after a kill, training took {len(taken)} steps, not {AFTER_KILL}")
        unbroken = tune(settings, 1, runtime, steps, lambda: None)
    both = zip(resumed.parameters(), unbroken.parameters(), strict=True)
    return max((one - other).abs().max().item() for one, other in both)


def check(settings: Settings, runtime: Runtime, steps: int, seconds: float) -> Iterator[Figures]:
    """Yield the measurements of each of a profile's workloads."""
    for workload in workloads(settings):
        try:
            yield measure(workload, runtime, steps, seconds)
        except torch.OutOfMemoryError:
            raise StudyError(
                f"{workload.stage} ({workload.model}) does not fit in the GPU's memory; "
                "lower its batch_size"
            ) from None


def main() -> None:
    """Measure a profile's workloads, write gpu_check.csv, and test resuming after a kill."""
    parser = argparse.ArgumentParser("python -m fvstudy.benchmark.gpu", description=__doc__)
    parser.add_argument("profile")
    parser.add_argument("--download", action="store_true", help="only fetch the models")
    parser.add_argument("--steps", type=int, default=300, help="the most to time of a stage")
    parser.add_argument("--seconds", type=float, default=20, help="the most to spend on those")
    arguments = parser.parse_args()
    if arguments.steps < 1:
        parser.error("--steps must be 1 or more")
    study = Study(find_settings(arguments.profile))
    settings = Settings.read(study.settings_path)
    if arguments.download:
        for model in {one.model for one in workloads(settings) if one.stage != "agent"}:
            load_pretrained(AutoModel, model, Runtime())
        return
    runtime, rows = study.runtime(), []
    for row in check(settings, runtime, arguments.steps, arguments.seconds):
        rows.append(row)
        print("{stage} ({model}): {peak_gb} GB, {hours} hours".format(**row), flush=True)
        with replacing(table := study.report / "gpu_check.csv") as draft:
            write_rows(rows, draft)
    print(f"In all {sum(row['hours'] for row in rows):.3g} hours. The table is {table.resolve()}")
    drift = kill_and_resume(settings.classifier, runtime)
    print(f"A killed training resumed, and ended within {drift:.2g} of an unbroken one's weights.")


if __name__ == "__main__":
    try:
        main()
    except StudyError as error:
        sys.exit(f"fvstudy: {error}")
