"""results.csv: every score of the study, one to a row."""

from collections.abc import Iterable, Mapping
from copy import copy
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from fvstudy.runs import Run
from fvstudy.storage import existing, replacing

SYSTEM_COLUMNS = ["study", "system", "role", "parent", "description"]
ALL_SEEDS = "all"  # in the seed column of a number about the mean over seeds
SAME_PAIRS = "/same-pairs"  # a suffix: the system on just the pairs that all systems answer
USERS = ("custom", "outside")  # the roles of the systems that a user adds to the study


class ResultRow(NamedTuple):
    """One row of results.csv."""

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
    """Name the metric for the share of one gold label that got one predicted label."""
    return f"confusion/{gold}/{predicted}"


def difference_metric(metric: str, baseline: str) -> str:
    """Name the metric for a system's score minus that of `baseline`."""
    return f"{metric}_minus_{baseline}"


def save_results(rows: Iterable[ResultRow], runs: Iterable[Run], folder: Path) -> None:
    """Write results.csv, and beside it systems.csv, which describes each of its systems."""
    table = pd.DataFrame(rows).round({"value": 6})
    described: dict[tuple[str, str], tuple[str, str | None, str]] = {}
    for run in runs:
        for name, system in run.systems.items():
            described.setdefault(
                (run.study, name), (system.role, system.parent, system.description)
            )
            if system.test_sets:
                same = "The whole system, on just the pairs that the others answer."
                described[run.study, name + SAME_PAIRS] = "ablation", name, same
    scored = dict.fromkeys(zip(table["study"], table["system"], strict=True))
    systems = pd.DataFrame([(*key, *described[key]) for key in scored], columns=SYSTEM_COLUMNS)
    # A spreadsheet would take a user's description for a formula, but not after a space.
    systems["description"] = systems["description"].str.replace(
        r"^(?=[=+\-@\t\r])", " ", regex=True
    )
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
        """The selected rows, as a DataFrame."""
        return self._table.iloc[self._at]

    def _column(self, name: str) -> np.ndarray:
        return self._columns[name][self._at]

    def _keeping(self, at: np.ndarray) -> "Results":
        (narrowed := copy(self))._at = at
        return narrowed

    @classmethod
    def read(
        cls, folder: Path, behind: Mapping[tuple[str, str, str, str], str] | None = None
    ) -> "Results":
        """Read results.csv and systems.csv from a report's folder.

        Each row also gets its system's `role`, `parent`, `parent_role`, `family` (its first
        ancestor) and `origin`: "user" for a user's system and its variants, and else "study".
        `behind` gives, by (study, system, train, eval), the commit of runs that are
        behind the code.
        """
        as_text = dict.fromkeys([*SYSTEM_COLUMNS, "train", "eval", "seed"], str)
        rows, systems = (
            pd.read_csv(existing(folder / name), dtype=as_text, keep_default_na=False)
            for name in ("results.csv", "systems.csv")
        )
        roles, parents = (
            systems.set_index(["study", "system"])[column].to_dict()
            for column in ("role", "parent")
        )

        def lineage(study: str, system: str) -> list[str]:
            parent = parents.get((study, system))
            return [system, *(lineage(study, parent) if parent else ())]

        systems["parent_role"] = [roles.get((s, parent), "") for (s, _), parent in parents.items()]
        systems["family"] = [lineage(*key)[-1] for key in parents]
        systems["origin"] = [
            "user" if any(roles.get((key[0], name)) in USERS for name in lineage(*key)) else "study"
            for key in parents
        ]
        keys = zip(
            *(rows[column].tolist() for column in ("study", "system", "train", "eval")), strict=True
        )
        rows["behind"] = [behind.get(key, "") for key in keys] if behind else ""
        return cls(rows.merge(systems, "left", ["study", "system"]))

    def where(self, **wanted: str) -> "Results":
        """Return the rows whose columns have all of these values."""
        at = self._at
        for column, value in wanted.items():
            at = at[self._columns[column][at] == value]
        return self._keeping(at)

    def without(self, **unwanted: str) -> "Results":
        """Return all rows but those whose columns have all of these values."""
        return self._keeping(np.setdiff1d(self._at, self.where(**unwanted)._at, assume_unique=True))

    def main(self) -> "Results":
        """Return the rows of all systems but the ablations."""
        return self.without(role="ablation")

    def side_by_side(self) -> "Results":
        """Return the scores as the tables show them, so that those of one column are comparable.

        A system that answers more pairs than the others has its scores on theirs. An outside system
        stands under each source from which the study's systems answer the same set.
        """
        rows, cell = self.rows, ["study", "system", "train", "eval"]
        is_shared = rows["system"].str.endswith(SAME_PAIRS)
        described = ["study", "system", "role", "parent", "parent_role", "description"]
        shared = rows[is_shared].assign(system=rows["parent"]).drop(columns=described[2:])
        shared = shared.merge(rows[described].drop_duplicates())
        rows = pd.concat([shared, rows[~is_shared]]).drop_duplicates([*cell, "seed", "metric"])
        inside, outside = rows[rows["role"] != "outside"], rows[rows["role"] == "outside"]
        sources = inside[["study", "train", "eval"]].drop_duplicates()
        copies = outside.merge(sources, "left", ["study", "eval"], suffixes=("_own", ""))
        copies["train"] = copies["train"].fillna(copies.pop("train_own"))
        place = {system: at for at, system in enumerate(self.distinct("system"))}
        rows = pd.concat([inside, copies]).drop_duplicates([*cell, "seed", "metric"])
        return Results(
            rows.sort_values("system", key=lambda names: names.map(place), kind="stable")
        )

    def glossary(self) -> dict[str, list[str]]:
        """Return the systems' names by their description, which several may share."""
        systems = self.rows.drop_duplicates("system")
        return systems.groupby("description", sort=False)["system"].agg(list).to_dict()

    def among(self, systems: Iterable[str]) -> "Results":
        """Return the rows of these systems."""
        return self._keeping(self._at[pd.Index(self._column("system"), object).isin(list(systems))])

    def except_for(self, systems: Iterable[str]) -> "Results":
        """Return the rows of all but these systems."""
        return self.among(set(self.distinct("system")) - set(systems))

    def __len__(self) -> int:
        return len(self._at)

    def distinct(self, column: str) -> list[str]:
        """Return a column's distinct values, in the order of the rows."""
        return list(dict.fromkeys(self._column(column).tolist()))

    def values(self, metric: str) -> pd.Series:
        """Return one system's values of a metric on one set, one for each seed."""
        rows = self.where(metric=metric)
        if len(rows.distinct("seed")) < len(rows._at):
            raise ValueError(f"{metric} has several values for one seed: narrow the rows first")
        return pd.Series(rows._column("value"), dtype=float)

    def mean(self, metric: str) -> float:
        """Return a metric's mean over seeds, or NaN if no row has it."""
        return float(self.values(metric).mean())

    def interval(self, metric: str) -> tuple[float, float]:
        """Return the two ends of a metric's 95% interval."""
        return self.mean(f"{metric}_low"), self.mean(f"{metric}_high")

    def size(self, metric: str) -> int:
        """Return the number of claims or pairs that a metric was computed on."""
        return int(self.where(metric=metric)._column("n")[0])

    def seeds(self) -> list[str]:
        """Return the seeds that the rows are from."""
        return [seed for seed in self.distinct("seed") if seed != ALL_SEEDS]

    def has_several_seeds(self, system: str) -> bool:
        """Return whether a system's intervals include the variance of its training."""
        return len(self.where(system=system).seeds()) > 1
