"""A finished run, as git keeps it: predictions, a learning curve and tuned values, but no text."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from fvstudy.storage import load_records, read_manifest, save_records, versioned_folder

Record = TypeVar("Record")
# Tables that a system may have beside its predictions, under `<system>/<name>`.
FIVE = "five"  # its answers with five sentences, for FEVER@5
LOSSES = "losses"  # where each claim was lost


@dataclass(frozen=True)
class Run:
    """The fields are those of results.csv."""

    folder: Path
    study: str
    train: str
    seed: int
    selected_on: dict[str, str]  # by system: the data that chose its checkpoint or thresholds
    tuned: dict[str, dict[str, float]] = field(default_factory=dict)  # by system, then name

    @classmethod
    def open(cls, folder: Path) -> "Run":
        manifest = read_manifest(folder, "run")
        return cls(folder, *(manifest[entry.name] for entry in fields(cls)[1:]))

    def save(
        self,
        tables: Mapping[tuple[str, str], Sequence[Any]],
        curve: Sequence[Mapping[str, float]] = (),
    ) -> None:
        """`tables` holds records by (system, evaluation set)."""
        details = {name: value for name, value in asdict(self).items() if name != "folder"}
        with versioned_folder(self.folder, "run", **details) as draft:
            for (system, evaluation), records in tables.items():
                save_records(records, draft / system / f"{evaluation}.parquet")
            if curve:
                pd.DataFrame(curve).round(5).to_csv(draft / "curve.csv", index=False)

    def table(self, kind: type[Record], system: str, evaluation: str) -> list[Record]:
        return load_records(kind, self.folder / system / f"{evaluation}.parquet")

    def has(self, system: str) -> bool:
        return (self.folder / system).is_dir()

    def curve(self) -> pd.DataFrame:
        return pd.read_csv(self.folder / "curve.csv")
