"""Writes rows for a user, in the format that the file's name asks for."""

import csv
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fvstudy.errors import StudyError

FORMULA_STARTS = ("=", "+", "-", "@")
_NUMBER = re.compile(r"-[0-9]+([.,][0-9]+)?([eE][-+]?[0-9]+)?")


def _cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    # A spreadsheet would run it, and takes an apostrophe to mean text.
    runs = isinstance(value, str) and value.lstrip().startswith(FORMULA_STARTS)
    return f"'{value}" if runs and not _NUMBER.fullmatch(value) else value


def write_rows(rows: Sequence[Mapping[str, Any]], path: Path) -> None:
    """CSV, TSV or Parquet by the suffix, and JSONL for any other."""
    suffix, names = path.suffix.lower(), list(dict.fromkeys(name for row in rows for name in row))
    if suffix == ".parquet":
        from pyarrow import ArrowException, parquet, table

        try:
            parquet.write_table(table({n: [row.get(n) for row in rows] for n in names}), path)
        except (ArrowException, OverflowError) as error:
            raise StudyError(f"{path.name}: a column mixes types ({error}); use .jsonl") from None
    elif suffix in (".csv", ".tsv"):
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, delimiter="," if suffix == ".csv" else "\t")
            writer.writerow(map(_cell, names))
            writer.writerows([_cell(row.get(name)) for name in names] for row in rows)
    else:
        with path.open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(row, ensure_ascii=False, default=str) + "\n" for row in rows)
