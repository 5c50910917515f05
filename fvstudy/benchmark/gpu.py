"""Estimates a profile's time and memory on this machine, and checks that training can resume."""

import argparse
import os
import signal
import sys
import tempfile
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import ExitStack
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModel

from fvstudy.benchmark.random_weights import save_random_model
from fvstudy.benchmark.steps import Figures, measure, sharing
from fvstudy.benchmark.workloads import Workload, tune, workloads
from fvstudy.errors import StudyError
from fvstudy.extensions.defaults import BESIDE_READER, DEFAULT_MODELS
from fvstudy.files.output import write_rows
from fvstudy.models import training
from fvstudy.models.pretrained import load_pretrained
from fvstudy.models.runtime import Runtime
from fvstudy.models.settings import TrainingSettings
from fvstudy.progress import quietly
from fvstudy.settings import Settings
from fvstudy.storage import replacing
from fvstudy.study import Study, find_settings

BEFORE_KILL, AFTER_KILL = 2, 3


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


def models_in(settings: Settings) -> set[str]:
    """Return every pretrained model that a profile names, or that its stages load by default."""
    sections = [*settings.sections.values(), *settings.own.systems.values()]
    names = {name for section in sections for name in section.models.values()}
    names.update(BESIDE_READER if settings.grid.mixes else ())
    return names.union(DEFAULT_MODELS if settings.grid.untrained else ())


def _loading_from(settings: Settings, sources: Mapping[str, str]) -> Settings:
    """Return the settings with each model of `sources` replaced by where it is loaded from."""

    def moved(section: Any) -> Any:
        if isinstance(section, TrainingSettings) and section.model in sources:
            return section.model_copy(update={"model": sources[section.model]})
        return section

    variants = {name: moved(variant) for name, variant in settings.variants.items()}
    changes = {key: moved(section) for key, section in settings}
    return settings.model_copy(update=changes | {"variants": variants})


def _sources(studies: Mapping[Study, Settings], random_in: Path | None) -> dict[str, str]:
    """Return where to load each model that is timed, after building random ones in `random_in`."""
    sources: dict[str, str] = {}
    for study, settings in studies.items():
        timed = {one.model for one in workloads(settings) if one.stage != "agent"}
        for name in timed - sources.keys():
            folder = study.folder / name
            if random_in:
                folder = random_in / str(len(sources))
                save_random_model(name, study.folder, folder)
            sources[name] = str(folder) if folder.is_dir() else name
    return sources


def project(
    settings: Settings,
    sources: Mapping[str, str],
    measured: dict[Hashable, Figures],
    measure: Callable[[Workload], Figures],
) -> Iterator[Figures]:
    """Yield the speed, the memory and the projected hours of each of a profile's workloads.

    `measured` keeps each measurement, for any later workload whose steps are the same.
    """
    loaded = workloads(_loading_from(settings, sources))
    for named, workload in zip(workloads(settings), loaded, strict=True):
        if workload.step not in measured:
            try:
                measured[workload.step] = measure(workload)
            except torch.OutOfMemoryError:
                raise StudyError(
                    f"{named.stage} ({named.model}) does not fit in the GPU's memory; "
                    "lower its batch_size, or --jobs"
                ) from None
        figures = measured[workload.step]
        total: Figures = {"steps_in_profile": named.steps}
        for column, speed in (
            ("hours", "steps_a_second"),
            ("hours_shared", "steps_a_second_shared"),
        ):
            if speed in figures:
                total[column] = float(f"{named.steps / figures[speed] / 3600:.3g}")
        yield {"stage": named.stage, "model": named.model} | figures | total


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m fvstudy.benchmark.gpu", description=__doc__)
    parser.add_argument("profile", help="`paper` also projects the hours of `night`")
    weights = parser.add_mutually_exclusive_group()
    weights.add_argument("--download", action="store_true", help="only fetch the models")
    weights.add_argument(
        "--random-weights", action="store_true", help="build the models, and download nothing"
    )
    parser.add_argument("--steps", type=int, default=300, help="the most to time of a stage")
    parser.add_argument("--seconds", type=float, default=10, help="the most to spend on those")
    parser.add_argument(
        "--jobs", type=int, default=1, help="also time so many classifiers or agents at once"
    )
    arguments = parser.parse_args()
    if min(arguments.steps, arguments.jobs) < 1:
        parser.error("--steps and --jobs must be 1 or more")
    return arguments


def main() -> None:
    """Measure a profile's workloads, write gpu_check.csv, and test resuming after a kill."""
    arguments = _parse_arguments()
    study = Study(find_settings(arguments.profile))
    settings = Settings.read(study.settings_path)
    if arguments.download:
        for name in sorted(models_in(settings)):
            if not (study.folder / name).is_dir():
                print(f"Fetching {name}", flush=True)
                load_pretrained(AutoModel, name, Runtime())
        return
    if settings.runtime.device == "cuda" and (cause := why_no_gpu()):
        raise StudyError(f"the {study.profile} profile needs a GPU, but {cause}")
    runtime, studies = study.runtime(), {study: settings}
    if study.profile == "paper" and (night := study.folder / "../night/params.yaml").is_file():
        studies[Study(night)] = Settings.read(night)
    jobs, limits = arguments.jobs, (runtime, arguments.steps, arguments.seconds)

    def timed(workload: Workload) -> Figures:
        alone = measure(workload, *limits)
        if jobs == 1:
            return alone
        speed = total_speed(workload) if workload.is_grid else alone["steps_a_second"]
        return alone | {
            "shared_by": jobs if workload.is_grid else 1,
            "steps_a_second_shared": speed,
        }

    with tempfile.TemporaryDirectory(prefix="fvstudy-check-") as scratch, ExitStack() as stack:
        if jobs > 1:
            total_speed = stack.enter_context(sharing(jobs, *limits))
        sources = _sources(studies, Path(scratch) if arguments.random_weights else None)
        measured: dict[Hashable, Figures] = {}
        for each, its_settings in studies.items():
            rows, table = [], each.report.resolve() / "gpu_check.csv"
            for row in project(its_settings, sources, measured, timed):
                rows.append(row)
                print("{stage} ({model}): {peak_gb} GB, {hours} hours".format(**row), flush=True)
                with replacing(table) as draft:
                    write_rows(rows, draft)
            hours = sum(row["hours"] for row in rows)
            print(f"In all, {each.profile} takes {hours:.3g} hours. The table is {table}")
            if jobs > 1:
                hours = sum(row["hours_shared"] for row in rows)
                print(f"With {jobs} classifiers or agents at once, it takes {hours:.3g} hours.")
        drift = kill_and_resume(_loading_from(settings, sources).classifier, runtime)
    print(f"A killed training resumed, and ended within {drift:.2g} of an unbroken one's weights.")


if __name__ == "__main__":
    try:
        main()
    except StudyError as error:
        sys.exit(f"fvstudy: {error}")
