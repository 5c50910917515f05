"""The rows that `fvstudy score` reads: of a user's file, or of one table of a run."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from fvstudy.data.columns import Columns
from fvstudy.data.rows import Row, read_rows
from fvstudy.errors import StudyError
from fvstudy.storage import MANIFEST, load_json


class Table(NamedTuple):
    rows: list[Row]
    evaluation: str | None = None  # if it is a run's: the set, of which it may answer only a draw


def run_of(path: Path) -> Path | None:
    """In format 1 a run has a folder for each system, and in that a file for each set."""
    folders = [path] if path.is_dir() else path.parents[:3] if path.suffix == ".parquet" else []
    runs = (
        f
        for f in folders
        if (f / MANIFEST).is_file() and load_json(f / MANIFEST).get("kind") == "run"
    )
    return next(runs, None)


def read_table(
    path: Path,
    needed: Sequence[str],
    columns: Columns,
    system: str | None = None,
    evaluations: Sequence[str] = (),
    table: str = "predictions",
) -> Table:
    """Of a run, `system` on the first of `evaluations` that it has. A lone one needs no name."""
    folder = run_of(path)
    if folder is None or path not in (folder, folder / "predictions.parquet"):
        if not (rows := list(read_rows(path, needed, columns))):
            raise StudyError(f"{path}: the file holds no rows")
        return Table(rows, path.stem if folder else None)

    from fvstudy.runs import Run

    run = Run.open(folder)
    held = [(name, test) for name, test, kind in run.keys if kind == table]
    fitting = [key for key in held if system in (None, key[0])]
    if evaluations:
        test = next((test for test in evaluations if test in {key[1] for key in fitting}), None)
        fitting = [key for key in fitting if key[1] == test]
    if len(fitting) != 1:
        known = ", ".join(f"{name or table} on {test}" for name, test in held) or f"no {table}"
        raise StudyError(f"{path} holds {known}; choose with --system and --eval")
    records = enumerate(run.table(dict, *fitting[0], table), 1)
    return Table(
        [Row.of(f"{path}, row {number}", values) for number, values in records], fitting[0][1]
    )
