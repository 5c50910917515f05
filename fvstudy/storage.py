"""Files between stages: written whole or not at all, and with a format version."""

import errno
import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock
from pydantic import TypeAdapter
from safetensors import SafetensorError, safe_open

from fvstudy.errors import StudyError

FORMAT_VERSION = 1
MANIFEST = "fvstudy.json"
DRAFT = ".draft-"
NO_ROOM = [os.strerror(number) for number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)]
Record = TypeVar("Record")


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Give a path for a draft file or folder, which becomes `target` if the block succeeds."""
    try:
        with _scratch_in(target.parent) as scratch:
            yield (draft := scratch / target.name)
            _swap(draft, target)
    except Exception as error:
        # By their words, as safetensors, tokenizers and shutil pass on no error number.
        if cause := next((cause for cause in NO_ROOM if cause in str(error)), None):
            raise StudyError(f"{target} was not written: {cause}; make room and retry") from None
        raise


@contextmanager
def _scratch_in(folder: Path) -> Iterator[Path]:
    """It is locked while in use, so one that is not was left by a killed process, and goes."""
    folder.mkdir(parents=True, exist_ok=True)
    for found in list(folder.glob(f"{DRAFT}*/new")):
        with suppress(OSError), FileLock(found.parent / "lock", blocking=False):
            shutil.rmtree(found.parent, ignore_errors=True)
    with (
        tempfile.TemporaryDirectory(dir=folder, prefix=DRAFT, ignore_cleanup_errors=True) as own,
        FileLock(Path(own, "lock")),
    ):
        Path(own, "new").mkdir()
        Path(own, ".gitignore").write_text("*\n")
        yield Path(own, "new")


def _swap(draft: Path, target: Path) -> None:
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
    """`replacing` for a folder, with a manifest of what it holds and what made it."""
    with replacing(target) as draft:
        draft.mkdir()
        yield draft
        save_json({"kind": kind, "format_version": FORMAT_VERSION, **details}, draft / MANIFEST)


def read_manifest(folder: Path, kind: str) -> dict[str, Any]:
    """It also refuses a folder whose weights were cut short."""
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
    return manifest


def check_weights(folder: Path) -> None:
    """Only their headers are read, which say how long each file must be."""
    for path in folder.glob("*.safetensors"):
        try:
            safe_open(path, "numpy")
        except SafetensorError as error:
            raise damaged(path, error) from None


def damaged(path: Path, cause: object) -> StudyError:
    return StudyError(f"{path} is damaged ({cause}); copy it anew, or run its stage again")


def existing(path: Path) -> Path:
    if not path.exists():
        raise StudyError(f"{path} is missing; `fvstudy run` makes it")
    return path


def save_json(value: Any, path: Path) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(value, indent=2) + "\n", encoding="utf-8")


def load_json(path: Path) -> Any:
    try:
        return json.loads(existing(path).read_bytes())
    except ValueError as error:
        raise damaged(path, error) from None


def save_records(records: Sequence[Any], path: Path) -> None:
    """Dataclass records as Parquet."""
    from datasets import Dataset
    from pyarrow import parquet

    rows = TypeAdapter[Any](Any).dump_python(list(records), mode="json")
    with replacing(path) as draft:
        parquet.write_table(Dataset.from_list(rows).data.table, draft, compression="zstd")


def load_records(kind: type[Record], path: Path) -> list[Record]:
    from pyarrow import ArrowInvalid, parquet

    adapter = TypeAdapter(kind)
    try:
        batches = parquet.ParquetFile(existing(path)).iter_batches(1024)
    except ArrowInvalid as error:
        raise damaged(path, error) from None
    return [adapter.validate_python(row) for batch in batches for row in batch.to_pylist()]
