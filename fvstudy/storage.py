"""Reads and writes the files between stages: atomically, and with a format version."""

import errno
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, TypeVar

from filelock import FileLock
from pydantic import TypeAdapter
from safetensors import SafetensorError, safe_open

from fvstudy.errors import StudyError

FORMAT_VERSION = 2
MANIFEST = "fvstudy.json"
DRAFT = ".draft-"
NO_ROOM = [os.strerror(number) for number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)]
LONGEST_NAME = 240  # bytes of a file's name, leaving room for the suffix of its journal
ROWS_AT_ONCE = 1024  # as Python objects, which take many times the room of Arrow's
Record = TypeVar("Record")


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path for a draft file or folder, which replaces `target` if the block succeeds.

    A link, a pipe or a device is written through, and a file keeps its mode.
    """
    place = Path(tempfile.gettempdir(), "stream") if is_stream(target) else target.resolve()
    with naming_no_room(target), scratch_in(place.parent) as scratch:
        draft = scratch / (target.name or place.name)
        yield draft
        if is_stream(target):
            with draft.open("rb") as content, target.open("ab") as stream:
                shutil.copyfileobj(content, stream)
            return
        if place.is_file() and draft.is_file():
            shutil.copymode(place, draft)
        _swap(draft, place)


def check_writable(target: Path) -> Path:
    """Return a path after checking that it can be written, without creating anything.

    Call it before long work.
    """
    place = target if is_stream(target) else next(p for p in target.resolve().parents if p.exists())
    if place.is_file() or not os.access(place, os.W_OK):
        raise StudyError(f"{target} cannot be written: {place} is a file, or is read-only")
    if len(os.fsencode(target.name)) > LONGEST_NAME:
        raise StudyError(f"{target}: its name is longer than the limit of {LONGEST_NAME} bytes")
    return target


def is_stream(path: Path) -> bool:
    """Return whether a path is a pipe or a character device, such as a terminal."""
    return path.is_fifo() or path.is_char_device()


@contextmanager
def naming_no_room(target: Path) -> Iterator[None]:
    """Turn an error from a full disk, a quota or a size limit into one that names `target`."""
    try:
        yield
    except Exception as error:
        # Matched by message, as safetensors, tokenizers and shutil pass on no error number.
        if cause := next((cause for cause in NO_ROOM if cause in str(error)), None):
            raise StudyError(f"{target} was not written: {cause}; make room and retry") from None
        raise


@contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """Yield a temporary folder inside `folder`, and remove any that killed processes left.

    A temporary folder is locked while it is in use, so an unlocked one is abandoned.
    """
    folder.mkdir(parents=True, exist_ok=True)
    for found in list(folder.glob(f"{DRAFT}*/new")):
        with suppress(OSError), FileLock(found.parent / "lock", blocking=False):
            shutil.rmtree(found.parent, ignore_errors=True)
    with (
        tempfile.TemporaryDirectory(
            dir=folder, prefix=DRAFT, ignore_cleanup_errors=True
        ) as scratch,
        FileLock(Path(scratch, "lock")),
    ):
        Path(scratch, "new").mkdir()
        Path(scratch, ".gitignore").write_text("*\n")
        yield Path(scratch, "new")


def _swap(draft: Path, target: Path) -> None:
    """Rename a draft to its target, first moving aside any folder that is there."""
    for attempt in count():
        if draft.is_dir() and target.is_dir():
            with suppress(FileNotFoundError):
                target.rename(draft.parent.with_name(f"old-{attempt}"))
        try:
            draft.replace(target)
            return
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):  # another writer got in between
                raise


@contextmanager
def versioned_folder(target: Path, kind: str, **details: Any) -> Iterator[Path]:
    """Yield a draft folder, as `replacing` does, and add a manifest of its kind and `details`."""
    with replacing(target) as draft:
        draft.mkdir()
        yield draft
        save_json({"kind": kind, "format_version": FORMAT_VERSION, **details}, draft / MANIFEST)


def check_replaceable(folder: Path, kind: str) -> None:
    """Refuse to save over a folder that holds anything but an earlier model of this `kind`."""
    if (folder / MANIFEST).is_file() and load_json(folder / MANIFEST).get("kind") == kind:
        read_manifest(folder, kind)  # which refuses one that a newer release saved
    elif folder.is_file() or any(folder.glob("*")):
        raise StudyError(f"{folder} holds other files, which would be lost; give a new folder")


def read_manifest(folder: Path, kind: str) -> dict[str, Any]:
    """Return a folder's manifest, after checking its kind, its version and its weight files.

    A model loads from the top-level keys. The manifest's "settings" are only a record, so settings
    may be renamed without breaking saved models.
    """
    manifest = load_json(folder / MANIFEST)
    if not isinstance(manifest, dict) or not isinstance(manifest.get("format_version"), int):
        raise damaged(folder / MANIFEST, "it has no format version")
    if manifest.get("kind") != kind:
        raise StudyError(f'{folder} holds "{manifest.get("kind")}", where "{kind}" is needed')
    if manifest["format_version"] > FORMAT_VERSION:
        raise StudyError(
            f"{folder} has format version {manifest['format_version']}, and this release reads "
            f"up to {FORMAT_VERSION}; upgrade fvstudy"
        )
    check_weights(folder)
    if manifest["format_version"] == 1:  # it kept what a model needs to run among its settings
        return manifest.get("settings", {}) | manifest
    return manifest


def check_weights(folder: Path) -> None:
    """Raise an error if a safetensors file in a folder is truncated or unreadable.

    Only the headers are read, which say how long each file must be.
    """
    for path in folder.glob("*.safetensors"):
        try:
            safe_open(path, "numpy")
        except SafetensorError as error:
            raise damaged(path, error) from None


def damaged(path: Path, cause: object) -> StudyError:
    """Return the error for a damaged file."""
    return StudyError(f"{path} is damaged ({cause}); copy it anew, or run its stage again")


def existing(path: Path) -> Path:
    """Return a path, or raise an error that says how to make it if it is missing."""
    if not path.exists():
        # By name, as the advice reads the pipeline, and must not count as any stage's code.
        advice = resolve_name("fvstudy.pipeline.missing:advice_for")(path)
        raise StudyError(f"{path} is missing; {advice}" if advice else f"{path} is missing")
    return path


def save_json(value: Any, path: Path) -> None:
    """Write a value as indented JSON, atomically."""
    with replacing(path) as draft:
        draft.write_text(json.dumps(value, indent=2) + "\n", encoding="utf-8")


def load_json(path: Path) -> Any:
    """Read a JSON file, with a clear error if it is missing or damaged."""
    try:
        return json.loads(existing(path).read_bytes())
    except ValueError as error:
        raise damaged(path, error) from None


def as_table(records: Sequence[Any]) -> Any:
    """Convert dataclass records or mappings to an Arrow table, with a column for every key."""
    import pyarrow as pa

    dump = TypeAdapter[Any](Any).dump_python
    parts = [
        pa.Table.from_struct_array(pa.array(dump(list(part), mode="json")))
        for start in range(0, len(records), ROWS_AT_ONCE)
        if (part := records[start : start + ROWS_AT_ONCE])
    ]
    return pa.concat_tables(parts or [pa.table({})], promote_options="permissive")


def save_table(table: Any, path: Path, **options: Any) -> None:
    """Write an Arrow table as a compressed Parquet file, atomically, with pyarrow's `options`."""
    from pyarrow import parquet

    with replacing(path) as draft:
        parquet.write_table(table, draft, compression="zstd", **options)


def save_records(records: Sequence[Any], path: Path) -> None:
    """Write dataclass records or mappings as a Parquet file."""
    save_table(as_table(records), path)


def open_parquet(path: Path) -> Any:
    """Open a Parquet file, with a clear error if it is missing or damaged."""
    from pyarrow import ArrowInvalid, parquet

    try:
        return parquet.ParquetFile(existing(path))
    except ArrowInvalid as error:
        raise damaged(path, error) from None


def as_records(kind: type[Record], batches: Iterable[Any]) -> list[Record]:
    """Convert Arrow batches to validated records of the type `kind`.

    Columns that `kind` lacks are skipped, and an empty cell takes the field's default.
    """
    adapter = TypeAdapter(kind)
    return [
        adapter.validate_python({name: value for name, value in row.items() if value is not None})
        for batch in batches
        for row in batch.to_pylist()
    ]


def load_records(kind: type[Record], path: Path) -> list[Record]:
    """Read a Parquet file as records of the type `kind`."""
    return as_records(kind, open_parquet(path).iter_batches(ROWS_AT_ONCE))


def files_in(
    path: Path, skipped: dict[Path, str] | None = None, above: frozenset[Path] = frozenset()
) -> list[Path]:
    """List the files under a folder by name, skipping hidden ones and following links.

    If `path` is a file, the list has only that file. What cannot be listed, such as a locked folder
    or a dead link, is added to `skipped` with the reason.
    """
    skipped = {} if skipped is None else skipped
    try:
        if path.is_file():
            return [path]
        entries = sorted(found for found in path.iterdir() if not found.name.startswith("."))
    except OSError as error:
        is_dead = not isinstance(error, PermissionError) and path.is_symlink()
        skipped[path] = "the link leads nowhere" if is_dead else str(error.strerror)
        return []
    if path.resolve() in above:  # a link back up
        return []
    inside = above | {path.resolve()}
    return [file for found in entries for file in files_in(found, skipped, inside)]
