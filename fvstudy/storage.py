"""Files between stages: written whole or not at all, and with a format version."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from fvstudy.errors import StudyError

FORMAT_VERSION = 1
MANIFEST = "fvstudy.json"
Record = TypeVar("Record")


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Give a path for a draft file or folder, which becomes `target` if the block succeeds."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".draft-") as scratch:
        draft = Path(scratch, target.name)
        yield draft
        if target.is_dir():
            shutil.move(target, Path(scratch, ".replaced"))
        draft.replace(target)


@contextmanager
def versioned_folder(target: Path, kind: str, **details: Any) -> Iterator[Path]:
    """`replacing` for a folder, with a manifest of what it holds and what made it."""
    with replacing(target) as draft:
        draft.mkdir()
        yield draft
        save_json({"kind": kind, "format_version": FORMAT_VERSION, **details}, draft / MANIFEST)


def read_manifest(folder: Path, kind: str) -> dict[str, Any]:
    manifest = load_json(folder / MANIFEST)
    if manifest.get("kind") != kind:
        raise StudyError(f'{folder} holds "{manifest.get("kind")}", where "{kind}" is needed')
    if manifest["format_version"] > FORMAT_VERSION:
        raise StudyError(
            f"{folder} has format version {manifest['format_version']}, and this release reads "
            f"up to {FORMAT_VERSION}; upgrade fvstudy"
        )
    return manifest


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
        raise StudyError(f"{path} is damaged ({error}); run its stage again") from None


def save_records(records: Sequence[Any], path: Path) -> None:
    """Dataclass records as Parquet."""
    from datasets import Dataset
    from pyarrow import parquet

    rows = TypeAdapter(Any).dump_python(list(records), mode="json")
    with replacing(path) as draft:
        parquet.write_table(Dataset.from_list(rows).data.table, draft, compression="zstd")


def load_records(kind: type[Record], path: Path) -> list[Record]:
    from pyarrow import parquet

    adapter = TypeAdapter(kind)
    batches = parquet.ParquetFile(existing(path)).iter_batches(1024)
    return [adapter.validate_python(row) for batch in batches for row in batch.to_pylist()]
