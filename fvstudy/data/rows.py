"""Reads the rows of the published data sets, mostly with `datasets`.

Each row knows its place in its file, so that an error can name it.
"""

import csv
import glob
import json
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from fvstudy.errors import StudyError
from fvstudy.storage import files_in

Choice = TypeVar("Choice", bound=StrEnum)


@lru_cache(maxsize=1024)
def plain(name: str) -> str:
    """Normalise a column name or label, ignoring case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_-]+", "", name).casefold()


@lru_cache(maxsize=16)
def _members(choices: type[Choice]) -> dict[str, Any]:
    return {plain(choice): choice for choice in choices}


@dataclass(frozen=True)
class Row:
    """One row of a file, with typed access to its columns and errors that name its place."""

    place: str
    written: Mapping[str, Any]  # by the file's own names
    names: Mapping[str, str]  # the file's column names, by their `plain` forms

    def error(self, cause: str) -> StudyError:
        """Return an error that names the row's place and the cause."""
        return StudyError(f"{self.place}: {cause}")

    def __contains__(self, name: str) -> bool:
        return plain(name) in self.names

    def get(self, name: str) -> Any:
        """Return a column's value, or None if it is absent or NaN."""
        column = self.names.get(plain(name))
        value = None if column is None else self.written[column]
        return None if isinstance(value, float) and value != value else value  # NaN is missing

    def has(self, name: str) -> bool:
        """Return whether a column has a value that is not blank."""
        value = self.get(name)
        return value is not None and bool(str(value).strip())

    def missing(self, name: str) -> StudyError:
        """Return the error for a column that the row lacks."""
        return self.error(f'"{name}" is missing; the columns are {", ".join(self.written)}')

    def text(self, name: str) -> str:
        """Return a column as stripped text. It must hold text or a number."""
        value = self.get(name)
        if value is None or not (text := str(value).strip()):
            if name not in self:
                raise self.missing(name)
            raise self.error(f'"{name}" is missing or empty')
        if isinstance(value, list | dict | bool):
            shown = json.dumps(value, default=str)[:60]
            raise self.error(f'"{name}" must be text or a number, not {shown}')
        if isinstance(value, bytes):
            raise self.error(f'"{name}" is not UTF-8 text')
        return text

    def identifier(self, name: str) -> str:
        """Return a column as an id, in which 7.0 is read as 7."""
        # Spreadsheets and data frames turn 7 into 7.0.
        text = self.text(name)
        return whole if (whole := text.removesuffix(".0")).isdecimal() else text

    def choice(self, name: str, choices: type[Choice]) -> Choice:
        """Return the member of an enum that a column names."""
        value = self.text(name)
        if choice := _members(choices).get(plain(value)):
            return choice
        raise self.error(f'{name} "{value}" is not one of {", ".join(choices)}')

    def items(self, name: str) -> list[Any] | None:
        """Return the column's list, or None if it holds no list."""
        value = self.get(name)
        return value if isinstance(value, list) else None

    def texts(self, name: str) -> list[str] | None:
        """Return the column's list of texts, or None if it holds anything else."""
        items = self.items(name)
        return items if items is not None and all(isinstance(i, str) for i in items) else None


@lru_cache(maxsize=64)
def _names(written: tuple[str, ...]) -> dict[str, str]:
    return {plain(name): name for name in written}


def read_dataset(path: Path) -> Any:
    """Read a published CSV, TSV or JSONL file as a `datasets.Dataset`."""
    import datasets

    datasets.disable_progress_bars()
    read, options = datasets.Dataset.from_json, dict[str, Any]()
    if path.suffix in (".csv", ".tsv"):
        read, options = datasets.Dataset.from_csv, {"na_filter": False}
    if path.suffix == ".tsv":
        options |= {"sep": "\t", "quoting": csv.QUOTE_NONE}
    try:
        with TemporaryDirectory() as cache:  # so that no copy of the data stays behind
            rows = read(glob.escape(str(path)), cache_dir=cache, keep_in_memory=True, **options)
        if "__index_level_0__" in rows.column_names:  # pandas took the extra field for an index
            raise ValueError("its first row has more fields than its header")
        return rows
    except Exception as error:  # `datasets` wraps what its parsers raise
        cause = str(error.__cause__ or error).strip()
        if not cause or "corresponds to no data" in cause:
            cause = "it holds no rows"
        raise StudyError(f"{path} is not as its publisher gives it: {cause}") from None


def rows_of(dataset: Any, place: str | Path) -> Iterator[Row]:
    """Yield the rows of a `Dataset`. An error names `place` and the row's number."""
    names = _names(tuple(dataset.column_names))
    for number, written in enumerate(dataset.to_list(), 1):
        yield Row(f"{place}, row {number}", written, names)


def published_rows(path: Path) -> Iterator[Row]:
    """Yield the rows of a published CSV, TSV or JSONL file."""
    return rows_of(read_dataset(path), path)


def json_rows(file: Any) -> Iterator[Row]:
    """Stream a JSONL file, which may be a `zipfile.Path`.

    This is for the files that `datasets` cannot hold: FEVER's evidence mixes numbers and text,
    SciFact's has a key for each abstract, and the dump is too large to copy.
    """
    number = 0
    try:
        with file.open(encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):
                if line.strip():
                    if not isinstance(written := json.loads(line), dict):
                        raise ValueError("not a list or a value")
                    yield Row(f"{file}, line {number}", written, _names(tuple(written)))
    except UnicodeDecodeError:
        raise StudyError(f"{file}: the file is not UTF-8 text; save it as UTF-8") from None
    except ValueError as error:
        raise StudyError(
            f"{file}, line {number}: expected one JSON object a line ({error})"
        ) from None
    except OSError as error:
        raise StudyError(f"{file}: {error.strerror}") from None


@contextmanager
def unpacked(path: Path) -> Iterator[list[Any]]:
    """Give the JSONL files of a zip or a folder in order of name, or else the one file."""
    if path.suffix != ".zip":
        yield [file for file in files_in(path) if file.suffix == ".jsonl"]
        return
    try:
        with zipfile.ZipFile(path) as archive:
            files = (zipfile.Path(archive, name) for name in sorted(archive.namelist()))
            # FEVER's zip also holds macOS's binary ._wiki-001.jsonl files.
            yield [file for file in files if file.suffix == ".jsonl" and file.name[0] != "."]
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError) as error:
        raise StudyError(f"{path}: cannot read the zip ({error}); fetch it again") from None
