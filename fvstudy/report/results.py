"""results.csv: every figure of the study, one a row."""

from collections.abc import Iterable
from copy import copy
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from fvstudy.runs import Run
from fvstudy.storage import existing, replacing

SYSTEM_COLUMNS = ["study", "system", "role", "parent", "description"]
ALL_SEEDS = "all"  # in the seed column of a figure about the mean over seeds


class Row(NamedTuple):
    study: str
    system: str
    train: str
    eval: str
    seed: str
    metric: str
    value: float
    n: int
    data: str
    selected_on: str


def confusion_metric(gold: str, predicted: str) -> str:
    return f"confusion/{gold}/{predicted}"


def difference_metric(metric: str, rival: str) -> str:
    return f"{metric}_minus_{rival}"


def save_results(rows: Iterable[Row], runs: Iterable[Run], folder: Path) -> None:
    """results.csv, and beside it systems.csv, which says what each of its systems is."""
    table = pd.DataFrame(rows).round({"value": 6})
    described: dict[tuple[str, str], tuple[str, str | None, str]] = {}
    for run in runs:
        for name, system in run.systems.items():
            described.setdefault(
                (run.study, name), (system.role, system.parent, system.description)
            )
            if system.test_sets:
                same = "The whole system, on just the pairs that the others answer."
                described[run.study, f"{name}/same-pairs"] = "ablation", name, same
    scored = dict.fromkeys(zip(table["study"], table["system"], strict=True))
    systems = pd.DataFrame([(*key, *described[key]) for key in scored], columns=SYSTEM_COLUMNS)
    for name, content in {"results.csv": table, "systems.csv": systems}.items():
        with replacing(folder / name) as draft:
            content.to_csv(draft, index=False, lineterminator="\n")


class Results:
    """Rows of results.csv, to be narrowed with `where` and read with `mean` or `distinct`."""

    def __init__(self, table: pd.DataFrame) -> None:
        # A report narrows them some thousands of times, which pandas would take a minute over.
        self._table, self._at = table, np.arange(len(table))
        self._columns = {name: table[name].to_numpy() for name in table}

    @property
    def rows(self) -> pd.DataFrame:
        return self._table.iloc[self._at]

    def _column(self, name: str) -> np.ndarray:
        return self._columns[name][self._at]

    def _keeping(self, at: np.ndarray) -> "Results":
        (narrowed := copy(self))._at = at
        return narrowed

    @classmethod
    def read(cls, folder: Path) -> "Results":
        """Each row also gets its system's role, its parent's, and `family`: its first ancestor."""
        rows, systems = (
            pd.read_csv(existing(folder / name), dtype={"seed": str}, keep_default_na=False)
            for name in ("results.csv", "systems.csv")
        )
        roles, parents = (
            systems.set_index(["study", "system"])[column].to_dict()
            for column in ("role", "parent")
        )

        def family(study: str, system: str) -> str:
            return family(study, parent) if (parent := parents.get((study, system))) else system

        systems["parent_role"] = [roles.get((s, parent), "") for (s, _), parent in parents.items()]
        systems["family"] = [family(*key) for key in parents]
        return cls(rows.merge(systems, "left", ["study", "system"]))

    def where(self, **wanted: str) -> "Results":
        at = self._at
        for column, value in wanted.items():
            at = at[self._columns[column][at] == value]
        return self._keeping(at)

    def without(self, **unwanted: str) -> "Results":
        return self._keeping(np.setdiff1d(self._at, self.where(**unwanted)._at))

    def main(self) -> "Results":
        return self.without(role="ablation")

    def glossary(self) -> dict[str, list[str]]:
        """The systems' names by their description, which several may share."""
        systems = self.rows.drop_duplicates("system")
        return systems.groupby("description", sort=False)["system"].agg(list).to_dict()

    def among(self, systems: Iterable[str]) -> "Results":
        return self._keeping(self._at[np.isin(self._column("system"), list(systems))])

    def distinct(self, column: str) -> list[str]:
        return list(dict.fromkeys(self._column(column).tolist()))

    def values(self, metric: str) -> pd.Series:
        """One for each seed."""
        rows = self.where(metric=metric)
        if len(rows.distinct("seed")) < len(rows._at):
            raise ValueError(f"{metric} has several values for one seed: narrow the rows first")
        return pd.Series(rows._column("value"), dtype=float)

    def mean(self, metric: str) -> float:
        """Over seeds; NaN if there is no such row."""
        return float(self.values(metric).mean())

    def interval(self, metric: str) -> tuple[float, float]:
        return self.mean(f"{metric}_low"), self.mean(f"{metric}_high")

    def size(self, metric: str) -> int:
        return int(self.where(metric=metric)._column("n")[0])

    def seeds(self) -> list[str]:
        return [seed for seed in self.distinct("seed") if seed != ALL_SEEDS]
