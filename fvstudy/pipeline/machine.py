"""Divides this machine's cores, memory and GPUs among the stages that run at once.

Only fixed limits count, never the present load, since a result depends on its number of threads.
"""

import os
import shutil
from collections.abc import Iterator
from math import ceil
from pathlib import Path
from typing import NamedTuple

import psutil

from fvstudy.settings import Settings

GB = 2**30
MOST_JOBS = 16  # the pipeline seldom has more stages ready, so further cores serve as threads
CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


class Machine(NamedTuple):
    """The hardware that this process may use."""

    cpus: int  # hardware threads
    cores: int  # physical cores
    memory: int  # bytes
    gpus: dict[str, int]  # each one's bytes of memory, by its entry in CUDA_VISIBLE_DEVICES

    @classmethod
    def find(cls, with_gpus: bool) -> "Machine":
        """Return the hardware within this process's affinity and its control groups' limits."""
        cpus = len(os.sched_getaffinity(0)) if psutil.LINUX else psutil.cpu_count()
        quotas = (
            *_limits("cpu", "cpu.max"),
            *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"),
        )
        cpus = min([cpus, *(max(1, quota // period) for quota, period in quotas)])
        sizes = (*_limits("memory", "memory.max"), *_limits("memory", "memory.limit_in_bytes"))
        memory = min([psutil.virtual_memory().total, *(size for (size,) in sizes)])
        cores = min(cpus, psutil.cpu_count(logical=False) or cpus)
        return cls(cpus, cores, memory, _gpus() if with_gpus else {})


def _limits(controller: str, *names: str) -> Iterator[list[int]]:
    """Yield the numbers in these files, for each control group above us that sets a limit."""
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else ():
        _, controllers, group = line.split(":", 2)
        if controllers and controller not in controllers.split(","):  # version 2 names none
            continue
        own = Path(group.lstrip("/"))
        for folder in (CGROUPS / controllers / path for path in (own, *own.parents)):
            files = [folder / name for name in names if (folder / name).exists()]
            words = [word for file in files for word in file.read_text().split()]
            if words and all(map(str.isdecimal, words)):  # no limit is `max` or -1
                yield list(map(int, words))


def _gpus() -> dict[str, int]:
    if not shutil.which("nvidia-smi"):  # which spares most machines the wait for torch
        return {}
    import torch

    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(count)))).split(",")
    return {visible[i]: torch.cuda.get_device_properties(i).total_memory for i in range(count)}


class Shares(NamedTuple):
    """How many stages run at once, and what each of them gets."""

    jobs: int
    threads: int
    gpus: dict[str, int]  # how many stages fit on each

    @classmethod
    def of(cls, machine: Machine, settings: Settings, jobs: int | None = None) -> "Shares":
        """Divide a machine among `jobs` stages, or by default among as many as it holds.

        If OMP_NUM_THREADS is set, that is each stage's number of threads.
        """
        asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
        threads = int(asked) if asked.isdecimal() else 0
        gpus = {
            name: max(1, int(memory / GB / settings.jobs.gpu_memory_gb))
            for name, memory in machine.gpus.items()
        }
        if not jobs:
            in_memory = int(machine.memory / GB / settings.jobs.memory_gb)
            in_cpus = machine.cpus // (threads or 1)
            jobs = max(1, min(in_memory, in_cpus, max(MOST_JOBS, sum(gpus.values()))))
            if jobs < machine.cores and not threads and not gpus:  # so that few cores are left over
                jobs = machine.cores // ceil(machine.cores / jobs)
        return cls(jobs, threads or max(1, machine.cores // jobs), gpus)

    def __str__(self) -> str:
        gpus = "".join(f"; up to {fit} on GPU {name}" for name, fit in self.gpus.items())
        threads = f"{self.threads} thread{'s' if self.threads > 1 else ''}"
        return f"Stages run {self.jobs} at a time, each with {threads}{gpus}."
