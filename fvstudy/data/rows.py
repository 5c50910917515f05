"""Rows from JSONL, CSV, TSV and Parquet files, each knowing where it stands."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

from fvstudy.errors import StudyError

SEPARATORS = ",;\t|"
HEADER_WITHIN_LINES = 20
Choice = TypeVar("Choice", bound=StrEnum)

# The default of 128 kB is less than a long article.
csv.field_size_limit(2**30)


def _plain(name: str) -> str:
    """Column names and labels match whatever their case, spaces or underscores."""
    return re.sub(r"[\s_-]+", "", name).casefold()


@dataclass(frozen=True)
class Row:
    place: str
    values: Mapping[str, Any]  # by plain name
    written: Mapping[str, Any]  # by the file's own names

    def error(self, cause: str) -> StudyError:
        return StudyError(f"{self.place}: {cause}")

    def get(self, name: str) -> Any:
        return self.values.get(_plain(name))

    def updated(self, **values: Any) -> dict[str, Any]:
        """The row as it was written, with these values. A column keeps the file's name for it."""
        own = {_plain(name): name for name in self.written}
        return {**self.written, **{own.get(_plain(name), name): v for name, v in values.items()}}

    def text(self, name: str) -> str:
        value = self.get(name)
        if value is None or not str(value).strip():
            raise self.error(f'"{name}" is missing or empty')
        if isinstance(value, list | dict | bool):
            raise self.error(f'"{name}" must be text or a number, not {json.dumps(value)[:60]}')
        return str(value).strip()

    def identifier(self, name: str) -> str:
        # Spreadsheets and data frames turn 7 into 7.0.
        return re.sub(r"^(\d+)\.0$", r"\1", self.text(name))

    def choice(self, name: str, choices: type[Choice]) -> Choice:
        value = self.text(name)
        for choice in choices:
            if _plain(choice) == _plain(value):
                return choice
        raise self.error(f'{name} "{value}" is not one of {", ".join(choices)}')


def read_rows(path: Path, columns: Sequence[str]) -> Iterator[Row]:
    """The file's non-empty rows. A CSV file's header is the first line that has all `columns`."""
    suffix = path.suffix.lower()
    try:
        if suffix == ".parquet":
            yield from _parquet_rows(path)
            return
        with path.open(encoding="utf-8-sig", newline="") as lines:
            if suffix in (".csv", ".tsv"):
                yield from _csv_rows(lines, str(path), columns)
            else:
                yield from json_rows(lines, str(path))
    except UnicodeDecodeError:
        raise StudyError(f"{path}: the file is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise StudyError(f"{path}: {error.strerror or error}") from None


def json_rows(lines: Iterable[str | bytes], source: str) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        place = f"{source}, line {number}"
        try:
            values = json.loads(line)
        except ValueError as error:
            raise StudyError(f"{place}: expected one JSON object a line ({error})") from None
        if not isinstance(values, dict):
            raise StudyError(f"{place}: expected one JSON object a line, not a list or a value")
        yield _row(place, values.items())


def _row(place: str, values: Iterable[tuple[str, Any]]) -> Row:
    written = dict(values)
    return Row(place, {_plain(name): value for name, value in written.items()}, written)


def _parquet_rows(path: Path) -> Iterator[Row]:
    from pyarrow import ArrowInvalid, parquet

    try:
        table = parquet.ParquetFile(path).read()
    except ArrowInvalid as error:
        raise StudyError(f"{path}: not a whole Parquet file ({error})") from None
    for number, values in enumerate(table.to_pylist(), 1):
        yield _row(f"{path}, row {number}", values.items())


def _find_header(top: Sequence[str], source: str, columns: Sequence[str]) -> tuple[int, str]:
    """The number of lines above the header, and the separator."""
    for above, line in enumerate(top):
        for separator in SEPARATORS:
            names = [_plain(name.strip().strip('"')) for name in line.split(separator)]
            if all(_plain(column) in names for column in columns):
                if twice := [column for column in columns if names.count(_plain(column)) > 1]:
                    raise StudyError(f'{source}, line {above + 1}: two columns are "{twice[0]}"')
                return above, separator
    raise StudyError(
        f"{source}: no header with the columns {', '.join(columns)} "
        f"in the first {HEADER_WITHIN_LINES} lines"
    )


def _csv_rows(lines: Iterator[str], source: str, columns: Sequence[str]) -> Iterator[Row]:
    top = list(islice(lines, HEADER_WITHIN_LINES))
    above, separator = _find_header(top, source, columns)
    reader = csv.reader(
        chain(top[above:], lines), delimiter=separator, skipinitialspace=True, strict=True
    )
    place = f"{source}, line {above + 1}"
    try:
        header = next(reader)
        while True:
            place = f"{source}, line {above + reader.line_num + 1}"
            if (cells := next(reader, None)) is None:
                return
            if any(cell.strip() for cell in cells[len(header) :]):
                raise StudyError(
                    f"{place}: {len(cells)} fields under a header of {len(header)}; "
                    f"put text that holds {separator!r} in double quotes"
                )
            if any(cell.strip() for cell in cells):
                yield _row(place, zip(header, cells, strict=False))
    except csv.Error as error:
        raise StudyError(f"{place}: a double quote is left open or stray ({error})") from None
