"""Times a workload's steps: alone on its device, or in several processes that share it."""

import gc
import resource
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing import get_context
from threading import Barrier, BrokenBarrierError
from time import perf_counter
from typing import Any

import torch

from fvstudy.benchmark.workloads import Workload
from fvstudy.models.runtime import Runtime, prepare_cuda
from fvstudy.progress import quietly

WARM_UP = 2  # steps
RESIDENT_UNIT = 1 if sys.platform == "darwin" else 1024  # bytes
Figures = dict[str, Any]


class _Measured(Exception):
    """Raised to end a workload's loop once enough steps are timed."""


def _free_memory() -> None:
    gc.collect()
    torch.cuda.empty_cache()


def measure(
    workload: Workload, runtime: Runtime, steps: int, seconds: float, start: Barrier | None = None
) -> Figures:
    """Return a workload's speed and peak memory.

    After a warm-up it times `steps` steps, or as many as fit in `seconds`. Processes that share
    the device wait for each other at `start`, so that their timed steps overlap.
    """
    times = list[float]()

    def tick() -> None:  # each step ends by reading a result, which waits for the GPU
        if start and len(times) == WARM_UP:
            start.wait()
        times.append(perf_counter())
        timed = times[WARM_UP:]
        if len(timed) > steps or (len(timed) > 1 and timed[-1] - timed[0] > seconds):
            raise _Measured

    on_cuda = runtime.device == "cuda"
    _free_memory()
    if on_cuda:
        torch.cuda.reset_peak_memory_stats()
    with suppress(_Measured), quietly():
        workload.run(runtime, WARM_UP + steps + 1, tick)
    done = len(times) - WARM_UP - 1
    rate = done / (times[-1] - times[WARM_UP])
    resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * RESIDENT_UNIT
    # What torch reserves is more than its tensors take, and no other process can use it.
    peak = torch.cuda.max_memory_reserved() if on_cuda else resident
    _free_memory()
    return {
        "steps_timed": done,
        "steps_a_second": float(f"{rate:.3g}"),
        "peak_gb": round(peak / 1e9, 2),
        "processor": runtime.processor,
    }


def _speed_beside_others(
    workload: Workload, runtime: Runtime, steps: int, seconds: float, start: Barrier
) -> float:
    if runtime.device == "cuda":
        prepare_cuda()
    try:
        return float(measure(workload, runtime, steps, seconds, start)["steps_a_second"])
    except BrokenBarrierError:  # another process failed, and raises its own error
        return 0
    except BaseException:
        start.abort()
        raise


@contextmanager
def sharing(
    jobs: int, runtime: Runtime, steps: int, seconds: float
) -> Iterator[Callable[[Workload], float]]:
    """Yield a function that runs a workload in `jobs` processes, and returns their total speed."""
    spawn, threads = get_context("spawn"), max(1, torch.get_num_threads() // jobs)
    with (
        spawn.Manager() as manager,
        ProcessPoolExecutor(jobs, spawn, torch.set_num_threads, (threads,)) as pool,
    ):

        def total_speed(workload: Workload) -> float:
            arguments = workload, runtime, steps, seconds, manager.Barrier(jobs)
            running = [pool.submit(_speed_beside_others, *arguments) for _ in range(jobs)]
            return float(f"{sum(one.result() for one in running):.3g}")

        yield total_speed
