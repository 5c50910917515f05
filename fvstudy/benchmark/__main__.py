"""Times every command and public function beside the plain way, and prints a table in Markdown."""

import argparse
import gc
import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from time import perf_counter, process_time
from typing import Any

import pandas as pd

from fvstudy.benchmark import commands, functions
from fvstudy.benchmark.inputs import Inputs, Ways, Work
from fvstudy.data.sources import data_path
from fvstudy.models.pretrained import user_runtime
from fvstudy.progress import quietly
from fvstudy.storage import replacing

SIZES = "small", "large"
# Each job with its small and its large input.
JOBS: dict[str, tuple[Callable[[Inputs, Any], Ways], Any, Any]] = {
    "score": (commands.score, 100, 50_000),
    "compare": (commands.compare, 100, 50_000),
    "export": (commands.export, "sample", "cpu"),
    "index": (commands.index, 20, 5000),
    "index-pdf": (commands.index_pdfs, 2, 200),
    "verify": (commands.verify, 2, 48),
    "classify": (commands.classify, 2, 120),
    "adapt": (commands.adapt, 30, 100),
    "delex": (commands.delex, 2, 200),
    "index_corpus": (functions.indexing, 30, 4000),
    "Verifier.verify": (functions.verifying, 3, 24),
    "Classifier.classify": (functions.classifying, 3, 90),
    "fvstudy.delex": (functions.delexing, 3, 70),
    "dqn.train": (functions.training, 12, 128),
    "Agent.predict": (functions.predicting, 3, 64),
    "dqn.fit_thresholds": (functions.fitting, 100, 100_000),
    "dqn.decide": (functions.deciding, 100, 100_000),
    "distill.mask": (functions.masking, 4, 80),
    "distill.train": (functions.teaching, 16, 64),
    "Student.predict": (functions.answering, 5, 60),
}
HEADER = "Job", "Input", "Precision", "Ours, s", "Plain, s", "Plain / ours", "Answers"


def timed(work: Work) -> tuple[Any, float, float]:
    """Do some work, and return its answers, its seconds, and its and its children's CPU seconds."""

    def clocks() -> tuple[float, float]:
        return perf_counter(), process_time() + sum(os.times()[2:4])

    gc.collect()
    start, answers, end = clocks(), work(), clocks()
    return answers, end[0] - start[0], end[1] - start[1]


def measure(job: str, size: str, inputs: Inputs) -> Iterator[dict[str, Any]]:
    """Time the ways to do a job on its small or large input, and yield a row for each of ours."""
    prepare, *sizes = JOBS[job]
    ways = prepare(inputs, sizes[SIZES.index(size)])
    theirs, plain_s, plain_cpu_s = timed(ways.plain)
    for precision, work in ways.ours.items():
        answers, ours_s, ours_cpu_s = timed(work)
        seconds = {"ours_s": ours_s, "plain_s": plain_s}
        seconds |= {"ours_cpu_s": ours_cpu_s, "plain_cpu_s": plain_cpu_s}
        yield (
            {"job": job, "size": size, "input": ways.size, "precision": precision}
            | {name: float(f"{value:.4g}") for name, value in seconds.items()}
            | {"answers": ways.likeness(answers, theirs), "processor": inputs.runtime.processor}
        )


def stored(path: Path) -> list[dict[str, Any]]:
    """Return the rows of a file of timings, or none if there is no such file."""
    return pd.read_csv(path, keep_default_na=False).to_dict("records") if path.exists() else []


def store(new: Sequence[dict[str, Any]], path: Path) -> None:
    """Put rows in a file of timings, in the place of those of the same job and size."""
    replaced = {(row["job"], row["size"]) for row in new}
    rows = [row for row in stored(path) if (row["job"], row["size"]) not in replaced] + [*new]
    order = [(job, size) for job in JOBS for size in SIZES]
    rows.sort(key=lambda row: order.index((row["job"], row["size"])))
    with replacing(path) as draft:
        pd.DataFrame(rows).to_csv(draft, index=False, lineterminator="\n")


def as_markdown(rows: Sequence[dict[str, Any]]) -> str:
    """Return timings as a table, after a line that names the processor."""

    def figure(value: float) -> str:
        return f"{value:.1f}" if value >= 1 else f"{value:.{1 - int(f'{value:e}'.split('e')[1])}f}"

    lines = [" | ".join(HEADER), "--- | --- | --- | --: | --: | --: | ---"]
    for row in rows:
        figures = map(figure, (row["ours_s"], row["plain_s"], row["plain_s"] / row["ours_s"]))
        cells = f"`{row['job']}`", row["input"], row["precision"], *figures, row["answers"]
        lines.append(" | ".join(cells))
    processors = "; ".join(dict.fromkeys(row["processor"] for row in rows))
    return f"Measured on {processors}.\n\n" + "\n".join(f"| {line} |" for line in lines)


def main() -> None:
    """Time the jobs that are asked for, store each as it ends, and print their table."""
    parser = argparse.ArgumentParser("python -m fvstudy.benchmark", description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder of the cpu profile")
    known = f"of {', '.join(JOBS)}; with none, only print the stored table"
    parser.add_argument("--only", nargs="*", choices=JOBS, default=JOBS, metavar="JOB", help=known)
    parser.add_argument("--size", choices=SIZES, help="time only this input")
    parser.add_argument("-o", "--output", type=Path, default=Path("benchmarks/speed.csv"))
    arguments = parser.parse_args()
    if not data_path(arguments.data, "scifact").is_dir():
        parser.error(f"{arguments.data} is no data folder; `fvstudy run --profile cpu` fills one")
    with tempfile.TemporaryDirectory(prefix="fvstudy-speed-") as scratch, quietly():
        inputs = Inputs(arguments.data.resolve(), Path(scratch), user_runtime("auto"))
        for job in arguments.only:
            for size in [arguments.size] if arguments.size else SIZES:
                store(rows := list(measure(job, size, inputs)), arguments.output)
                for row in rows:
                    print(*list(row.values())[:-1], sep=" | ", file=sys.stderr, flush=True)
    rows = stored(arguments.output)
    print(as_markdown([row for row in rows if row["job"] in (arguments.only or JOBS)]))


if __name__ == "__main__":
    main()
