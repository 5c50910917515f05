"""Reads rows from a user's JSONL, JSON, CSV, TSV, Parquet or Excel file, or from a `Dataset`."""

import ast
import json
import re
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from fvstudy.data import limits
from fvstudy.data.rows import Row, plain
from fvstudy.errors import StudyError, TooLarge
from fvstudy.files.columns import Columns, missing
from fvstudy.files.delimited import delimited_rows, distinct
from fvstudy.files.folders import File
from fvstudy.files.huggingface import Split, classes_in, is_saved, open_splits
from fvstudy.files.workbook import workbook_rows
from fvstudy.search.sentences import parse_json

AS_WRITTEN = Columns()
PARQUET_ROWS_AT_ONCE = 16  # rows can share one long text, which unpacks once for each
Placed = Iterator[tuple[str, Mapping[str, Any]]]
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
# NumPy, and so pandas, prints a list with no commas.
_ITEM_END = re.compile(r"""('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[\]}])(\s+(?=['"\[{]))?""")


def as_list(value: Any) -> list[Any] | None:
    """Return a list, or the list that a cell spells in JSON or Python syntax; else None."""
    if isinstance(value, str) and re.match(r"""\s*\[\s*[\[\]{('"]""", value):
        try:
            value = parse_json(value)
        except json.JSONDecodeError:
            value = _python_list(value)
    return value if isinstance(value, list) else None


def _python_list(text: str) -> Any:
    with_commas = _ITEM_END.sub(lambda found: found[1] + ("," if found[2] else ""), text.strip())
    try:
        with warnings.catch_warnings(action="ignore"):  # of odd escapes
            return json.loads(json.dumps(ast.literal_eval(with_commas)))
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return None


class UserRow(Row):
    """A row of a user's file. Its columns may have other names, and a list may be spelt as text."""

    @classmethod
    def of(cls, place: str, written: Mapping[str, Any], columns: Columns = AS_WRITTEN) -> "UserRow":
        """Return the row for a mapping, with its columns matched to ours through `columns`."""
        return cls(place, written, columns.among(tuple(written)))

    def missing(self, name: str) -> StudyError:
        """Return the error for a column that the row lacks, which says how to name another."""
        return self.error(missing(name, self.written))

    def items(self, name: str) -> list[Any] | None:
        """Return the column's list, parsed from text if need be, or None if it holds no list."""
        try:
            return as_list(self.get(name))
        except TooLarge as error:
            raise self.error(f'"{name}": {error}') from None

    def without_clashes(self, ours: Collection[str]) -> dict[str, Any]:
        """Return the row as it was written, with `input_` before any name that is one of `ours`."""
        taken, kept = set(map(plain, ours)), {}
        for name, value in self.written.items():
            if plain(name) in taken:
                while plain(name) in taken or name in self or name in kept:
                    name = f"input_{name}"
            kept[name] = value
        return kept

    def updated(self, **values: Any) -> dict[str, Any]:
        """Return the row as it was written, with these values under the file's own names."""
        return {
            **self.written,
            **{self.names.get(plain(name), name): values[name] for name in values},
        }


def read_rows(
    path: Path | Split, needed: Sequence[str], columns: Columns = AS_WRITTEN
) -> Iterator[UserRow]:
    """Yield the non-empty rows of a file, or of one split of a Hugging Face data set.

    A CSV file's header is the first line with all `needed`.
    """
    if isinstance(path, Path) and is_saved(path):
        splits = open_splits(path)
        if len(splits) != 1:
            folders = " or ".join(str(path / name) for name in splits)
            raise StudyError(f"{path} has {len(splits)} splits; give the folder of one: {folders}")
        (path,) = splits.values()
    if isinstance(path, Split):
        batches = path.table.to_batches(PARQUET_ROWS_AT_ONCE)
        rows = _arrow_rows(path.table.schema, batches, path.place, limits.TABLE_BYTES)
        yield from (UserRow.of(place, written, columns) for place, written in rows)
    else:
        yield from file_rows(File.at(path, limits.TABLE_BYTES), needed, columns)


def file_rows(
    file: File, needed: Sequence[str], columns: Columns = AS_WRITTEN
) -> Iterator[UserRow]:
    """Return the rows of a file in any supported format, told by its suffix and its start."""
    if file.suffix in (".xls", ".ods", ".numbers"):
        raise StudyError(f"{file.place}: save this workbook as .xlsx, or as CSV in UTF-8")
    rows: Placed
    if file.suffix == ".parquet":
        rows = _parquet_rows(file)
    elif file.suffix == ".xlsx":
        rows = workbook_rows(file, needed, columns)
    elif _is_delimited(file):
        rows = delimited_rows(file, needed, columns)
    else:
        rows = _json_rows(file)
    return (UserRow.of(place, written, columns) for place, written in rows)


def _is_delimited(file: File) -> bool:
    return file.suffix in (".csv", ".tsv") or (
        file.suffix == ".txt" and not file.opening().startswith(("{", "[{"))
    )


def _json_rows(file: File) -> Placed:
    if file.is_regular and file.opening().startswith("[" if file.suffix == ".json" else "[{"):
        array = _parsed(file.whole(limits.ARRAY_CHARACTERS), file.place, "a JSON array of objects")
        for number, values in enumerate(array, 1):
            if not isinstance(values, dict):
                raise StudyError(f"{file.place}, item {number}: expected a JSON object")
            yield f"{file.place}, item {number}", values
        return
    for number, line in enumerate(file.lines(), 1):
        if line.strip():
            place, expected = f"{file.place}, line {number}", "one JSON object a line"
            values = _parsed(line, place, expected)
            if not isinstance(values, dict):
                raise StudyError(f"{place}: expected {expected}, not a list or a value")
            yield place, values


def _parsed(text: str, place: str, expected: str) -> Any:
    try:
        values = parse_json(text)
    except TooLarge as error:
        raise StudyError(f"{place}: {error}") from None
    except ValueError as error:
        raise StudyError(f"{place}: expected {expected} ({error})") from None
    if _ESCAPED_SURROGATE.search(text):  # a cut emoji, which no tokenizer or file takes
        return json.loads(
            re.sub("[\ud800-\udfff]", "\ufffd", json.dumps(values, ensure_ascii=False))
        )
    return values


def _parquet_rows(file: File) -> Placed:
    from pyarrow import ArrowException, parquet

    try:
        with file.open() as stream:
            table = parquet.ParquetFile(stream)
            groups = map(table.metadata.row_group, range(table.num_row_groups))
            size = sum(group.total_byte_size for group in groups)
            limits.check_size(size, file.limit, f"{file.place}, unpacked,")
            batches = table.iter_batches(PARQUET_ROWS_AT_ONCE)
            yield from _arrow_rows(table.schema_arrow, batches, file.place, file.limit)
    except (ArrowException, OSError, EOFError) as error:
        raise StudyError(f"{file.place}: not a whole Parquet file ({error})") from None


def _arrow_rows(schema: Any, batches: Iterable[Any], source: str, limit: int) -> Placed:
    names, classes = distinct(schema.names), classes_in(schema)
    unpacked, number, cell = 0, 0, lru_cache(maxsize=64)(_parquet_text)
    for batch in batches:
        unpacked += _bytes_of(batch)
        limits.check_size(unpacked, limit, f"{source}, unpacked,")
        for values in batch.rename_columns(names).to_pylist():
            number += 1
            place = f"{source}, row {number}"
            for name, value in values.items():
                if isinstance(value, str | bytes):
                    limits.check_length(value, limits.LINE_CHARACTERS, f"{place}: {name}")
                    values[name] = cell(value)
                elif name in classes and isinstance(value, int):
                    values[name] = classes[name].get(value, value)
            if any(map(UserRow.of(place, values).has, names)):
                yield place, values


def _bytes_of(batch: Any) -> int:
    """Return a batch's size once decoded, as a categorical column stores each text only once."""
    return sum(
        (column.dictionary_decode() if hasattr(column, "indices") else column).nbytes
        for column in batch.columns
    )


def _parquet_text(value: str | bytes) -> str | bytes:
    """Decode text that a tool stored as binary. The caller caches it, so that rows share a text."""
    try:
        return value.decode() if isinstance(value, bytes) else value
    except UnicodeDecodeError:
        return value
