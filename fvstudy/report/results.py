"""results.csv: every figure of the study, one a row."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from fvstudy.storage import existing, replacing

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


def save_results(rows: Iterable[Row], path: Path) -> None:
    with replacing(path) as draft:
        pd.DataFrame(rows).round({"value": 6}).to_csv(draft, index=False, lineterminator="\n")


class Results:
    """Rows of results.csv, to be narrowed with `where` and read with `mean` or `distinct`."""

    def __init__(self, rows: pd.DataFrame) -> None:
        self.rows = rows

    @classmethod
    def read(cls, path: Path) -> "Results":
        return cls(pd.read_csv(existing(path), dtype={"seed": str}, keep_default_na=False))

    def where(self, **wanted: str) -> "Results":
        matches = (self.rows[list(wanted)] == pd.Series(wanted)).all(axis="columns")
        return Results(self.rows[matches])

    def among(self, systems: Iterable[str]) -> "Results":
        return Results(self.rows[self.rows["system"].isin(list(systems))])

    def distinct(self, column: str) -> list[str]:
        return self.rows[column].unique().tolist()

    def values(self, metric: str) -> pd.Series:
        """One for each seed."""
        rows = self.rows[self.rows["metric"] == metric]
        if rows["seed"].duplicated().any():
            raise ValueError(f"{metric} has several values for one seed: narrow the rows first")
        return rows["value"]

    def mean(self, metric: str) -> float:
        """Over seeds; NaN if there is no such row."""
        return float(self.values(metric).mean())

    def interval(self, metric: str) -> tuple[float, float]:
        return self.mean(f"{metric}_low"), self.mean(f"{metric}_high")

    def size(self, metric: str) -> int:
        return int(self.where(metric=metric).rows["n"].iloc[0])

    def seeds(self) -> list[str]:
        return [seed for seed in self.distinct("seed") if seed != ALL_SEEDS]
