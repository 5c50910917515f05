"""Lets a long job on a user's rows resume where it stopped, with the same answers."""

import hashlib
import json
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from fvstudy.errors import AllRefused
from fvstudy.progress import progress, quietly
from fvstudy.storage import files_in, is_stream, naming_no_room

if TYPE_CHECKING:
    from fvstudy.models.runtime import Runtime


LIBRARY = Path(__file__).parent.parent
# Rows are sorted by length within one such group, so a small one wastes time on padding.
ROWS_AT_ONCE = {"cpu": 128, "mps": 128, "cuda": 1024}


class Journal:
    """A job's answers so far, in a hidden file beside the output. Only the same job reuses them."""

    def __init__(self, out: Path, given: Iterable[Any], files: Iterable[Path | None]) -> None:
        place = out.resolve()
        self._path = None if is_stream(out) else place.with_name(f".{place.name}.partial")
        key = hashlib.sha256()
        for item in given:
            key.update(json.dumps(item, default=str).encode())
        listed = [(path, files_in(path)) for path in files if path]
        for root, found in [(LIBRARY, sorted(LIBRARY.rglob("*.py"))), *listed]:
            for file in found:
                # An answer cites a page by its path in the corpus, so a subfolder's name counts.
                name, status = str(file.relative_to(root)), file.stat()
                key.update(repr((name, file.name, status.st_size, status.st_mtime_ns)).encode())
        self._key = key.hexdigest()[:20]

    def answers(
        self, order: Sequence[int], answer: Callable[[Sequence[int]], list[Any]], runtime: "Runtime"
    ) -> list[Any]:
        """Return the answers in row order, computing those that the journal lacks.

        `answer` gets the same batches of `order` every time, since batching can change a digit.
        """
        self._key += f"-{runtime.device}-{runtime.precision}"
        size, found = ROWS_AT_ONCE[runtime.device], self._read()
        if found:
            print(f"Resuming after {len(found):,} of {len(order):,} rows.", file=sys.stderr)
        chunks = [order[start : start + size] for start in range(0, len(order), size)]
        left = [chunk for chunk in chunks if chunk[0] not in found]
        for chunk in progress(left, f"rows, by {size}", len(chunks) - len(left)):
            with quietly():
                line = json.dumps([self._key, list(zip(chunk, answer(chunk), strict=True))])
            self._write(line, anew=not found)
            found |= dict(json.loads(line)[1])
        return [found[row] for row in range(len(order))]

    def _read(self) -> dict[int, Any]:
        found: dict[int, Any] = {}
        for line in (
            self._path.read_bytes().splitlines() if self._path and self._path.exists() else ()
        ):
            with suppress(ValueError):  # a line that a kill cut short
                key, answers = json.loads(line)
                found |= dict(answers) if key == self._key else {}
        return found

    def _write(self, line: str, anew: bool) -> None:
        def private(name: str, flags: int) -> int:
            return os.open(name, flags | os.O_NOFOLLOW, 0o600)

        if self._path:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with (
                naming_no_room(self._path),
                open(self._path, "w" if anew else "a", opener=private) as file,
            ):
                file.write(f"\n{line}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        """Delete the journal once the outputs are complete, or if every row was refused."""
        if self._path and kind in (None, AllRefused):
            self._path.unlink(missing_ok=True)
