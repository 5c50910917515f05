"""A finished run as git keeps it: predictions, a learning curve and provenance, but no text."""

import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import and_
from pathlib import Path
from typing import Any, Literal, TypeVar

import pandas as pd
import pyarrow as pa
from pyarrow import compute
from pydantic import TypeAdapter

from fvstudy import format_1
from fvstudy.errors import StudyError
from fvstudy.storage import (
    MANIFEST,
    as_records,
    as_table,
    open_parquet,
    read_manifest,
    replacing,
    save_table,
    versioned_folder,
)

Record = TypeVar("Record")
# `custom` is a researcher's own variant of a method, and `outside` a system of `own.systems`.
Role = Literal["baseline", "paper", "ours", "ablation", "custom", "outside"]
# By (system, evaluation set), or by those and one of the tables below.
Tables = Mapping[tuple[str, ...], Sequence[Any]]
TARGET_CHOSEN = "/target-chosen"  # a suffix: a classifier's checkpoint that is best on the target
KEYS = ("system", "eval", "table")
FILE = "predictions.parquet"
# Runs are kept in git. Their systems repeat long stretches, which a dictionary would hide.
SMALLEST = {"use_dictionary": False, "compression_level": 17}

PREDICTIONS = "predictions"
FIVE = "five"  # the answers with five sentences, for FEVER@5
ERRORS = "errors"  # the step at which each claim's prediction went wrong
TRACES = "traces"  # an agent's picks and Q-values
RENAMED = "renamed"  # the answers once the names are swapped
ATTENTION = "attention"  # the share of attention on entities, for each pair
WORDS = "words"  # the words with the most attention
MEASURES = "measures"  # scores that cannot be rebuilt without the data's text
GOLD = "gold"  # the right answers, under the system ""


@dataclass(frozen=True)
class System:
    """The description of a system, from which the evaluation and the report learn its role."""

    description: str
    role: Role = "baseline"
    parent: str | None = None  # the system that it is a variant of
    selected_on: str = "dev"  # the data that chose its checkpoint or thresholds
    tuned: Mapping[str, float] = field(default_factory=dict)
    dev_score: float | None = None  # the macro-F1 that chose a classifier's checkpoint
    test_sets: Mapping[str, str] = field(default_factory=dict)  # any larger test set that it uses


@dataclass(frozen=True)
class Measure:
    """A stored score: its metric, its value, the number of items and the data's name."""

    metric: str
    value: float
    n: int
    data: str


def measures(scores: Mapping[str, float], n: int, data: str) -> list[Measure]:
    """Convert scores by metric into records, all measured on `n` items of `data`."""
    return [Measure(metric, value, n, data) for metric, value in scores.items()]


def budget_name(system: str, budget: float) -> str:
    """Return the name of a system after a given number of training examples or updates.

    It names one point on the system's curve of score against training.
    """
    return f"{system}/budget-{budget:.0f}"


def without_budget(system: str) -> str:
    """Return a system's name without the part that `budget_name` adds."""
    return re.sub(r"/budget-\d+", "", system)


def budgets_among(systems: Iterable[str]) -> dict[str, int]:
    """Return the systems named by `budget_name`, with their amounts of training, least first."""
    found = (re.fullmatch(r".+/budget-(\d+)", system) for system in systems)
    return dict(sorted(((one[0], int(one[1])) for one in found if one), key=lambda pair: pair[1]))


@dataclass(frozen=True)
class Run:
    """One folder of runs/: its systems, their tables of predictions, and its provenance."""

    folder: Path
    study: str  # these three are the columns of results.csv
    train: str
    seed: int
    systems: Mapping[str, System] = field(default_factory=dict)
    details: Mapping[str, Any] = field(default_factory=dict)
    provenance: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def open(cls, folder: Path) -> "Run":
        """Open a saved run, of this format or of format 1."""
        manifest = read_manifest(folder, "run")
        if manifest["format_version"] == 1:
            manifest["systems"] = format_1.systems(folder, manifest)
        return TypeAdapter(cls).validate_python(manifest | {"folder": folder})

    def save(self, tables: Tables, curve: Sequence[Mapping[str, float]] = ()) -> None:
        """Write the run's manifest, tables and learning curve, replacing its folder."""
        if unknown := {key[0] for key in tables} - {"", *self.systems}:
            raise StudyError(f'"{min(unknown)}" has predictions, but is not among the systems')
        manifest = TypeAdapter(Run).dump_python(self, mode="json", exclude={"folder"})
        TypeAdapter(Run).validate_python(manifest | {"folder": self.folder})
        with replacing(self.folder) as draft:
            with versioned_folder(draft, "run", **manifest) as inner:
                if tables:
                    keyed = {(*key, PREDICTIONS)[:3]: as_table(t) for key, t in tables.items()}
                    save_table(_stacked(keyed), inner / FILE, **SMALLEST)
                if curve:
                    pd.DataFrame(curve).round(5).to_csv(inner / "curve.csv", index=False)
            # Else a notebook that is run again unedited would make its stage stale.
            if _contents_without_commit(draft) == _contents_without_commit(self.folder):
                shutil.copyfile(self.folder / MANIFEST, draft / MANIFEST)

    @cached_property
    def _rows(self) -> Any:
        if (self.folder / FILE).exists():
            return open_parquet(self.folder / FILE).read()
        return _stacked(format_1.tables(self.folder))

    @cached_property
    def keys(self) -> list[tuple[str, str, str]]:
        """The (system, evaluation set, table) of each table in the run."""
        frame = self._rows.select(KEYS).to_pandas().drop_duplicates()
        return list(frame.itertuples(index=False, name=None))

    def table(
        self, kind: type[Record], system: str, evaluation: str, table: str = PREDICTIONS
    ) -> list[Record]:
        """Return one system's table on one evaluation set, as records of the type `kind`."""
        if (system, evaluation, table) not in self.keys:
            raise StudyError(f'{self.folder} has no {table} of "{system}" on {evaluation}')
        if table == GOLD and (kind, evaluation) in self._gold:  # each system is scored against it
            return list(self._gold[kind, evaluation])
        chosen = (
            compute.field(c) == v for c, v in zip(KEYS, (system, evaluation, table), strict=True)
        )
        rows = self._rows.filter(reduce(and_, chosen))
        filled = [n for n in rows.column_names[len(KEYS) :] if rows[n].null_count < len(rows)]
        records = as_records(kind, [rows.select(filled)])
        if table == GOLD:
            self._gold[kind, evaluation] = list(records)
        return records

    @cached_property
    def _gold(self) -> dict[tuple[type, str], list[Any]]:
        return {}

    def evaluations(self, system: str, table: str = PREDICTIONS) -> list[str]:
        """Return the evaluation sets on which a system has a table."""
        return [test for name, test, kind in self.keys if (name, kind) == (system, table)]

    def curve(self) -> pd.DataFrame:
        """Return the run's learning curve."""
        return pd.read_csv(self.folder / "curve.csv")


def _stacked(tables: Mapping[tuple[str, ...], Any]) -> Any:
    """Concatenate tables into one, with their keys as its first columns."""
    parts = [pa.table({column: pa.array([], pa.string()) for column in KEYS})]
    for key, table in tables.items():
        keys = {column: [value] * len(table) for column, value in zip(KEYS, key, strict=True)}
        parts.append(pa.table(keys | dict(zip(table.column_names, table.columns, strict=True))))
    return pa.concat_tables(parts, promote_options="permissive")


def _contents_without_commit(folder: Path) -> dict[str, bytes]:
    """Return the bytes of a run's files by name, ignoring the commit in its manifest."""
    contents = {path.name: path.read_bytes() for path in folder.glob("*") if path.is_file()}
    if MANIFEST in contents:
        contents[MANIFEST] = re.sub(rb'"commit": .*', b"", contents[MANIFEST])
    return contents
