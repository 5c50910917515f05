"""Streams FEVER's Wikipedia dump."""

import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from fvstudy.data.fever import nfc
from fvstudy.data.records import Page
from fvstudy.data.rows import Row, json_rows, read_rows
from fvstudy.errors import StudyError


def read_pages(path: str | Path) -> Iterator[Page]:
    """The pages with any text, from the zip, its unpacked folder or one JSONL file."""
    found = False
    for row in _rows(Path(path)):
        lines = row.get("lines")
        if not isinstance(lines, str):
            raise row.error('"lines" is missing or not text')
        if sentences := _sentences(lines):
            found = True
            yield Page(nfc(row.text("id")).replace(" ", "_"), sentences)
        elif lines.strip() and not lines.lstrip()[0].isdecimal():
            raise row.error('"lines" must hold a number, a tab and a sentence on each line')
    if not found:
        raise StudyError(f"{path}: no pages found; expected .jsonl files with id and lines")


def _sentences(lines: str) -> dict[int, str]:
    sentences = {}
    for line in lines.split("\n"):
        # Hyperlinks follow the sentence. One with a line break leaves a line without a number.
        number, text, *_ = *line.split("\t"), ""
        if number.isdecimal() and text.strip():
            sentences[int(number)] = nfc(text.strip())
    return sentences


def _is_shard(name: str) -> bool:
    # The official zip also holds macOS's binary ._wiki-001.jsonl files.
    return name.lower().endswith(".jsonl") and not PurePosixPath(name).name.startswith(".")


def _rows(path: Path) -> Iterator[Row]:
    if path.suffix.lower() != ".zip":
        shards = (file for file in path.rglob("*") if _is_shard(file.name))
        for shard in sorted(shards) if path.is_dir() else [path]:
            yield from read_rows(shard, ["id", "lines"])
        return
    try:
        with zipfile.ZipFile(path) as archive:
            for name in sorted(filter(_is_shard, archive.namelist())):
                with archive.open(name) as lines:
                    yield from json_rows(lines, f"{path}/{name}")
    except (OSError, zipfile.BadZipFile, zlib.error) as error:
        raise StudyError(f"{path}: cannot read the zip ({error}); fetch it again") from None
