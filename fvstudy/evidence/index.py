"""The corpus on disk, with pages findable by name. It is built as a stream and opens at once."""

import json
import re
import sqlite3
import tempfile
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from fvstudy.data.fever import readable, readable_title
from fvstudy.data.records import Page, Sentence, SentenceId
from fvstudy.data.wikipedia import read_pages
from fvstudy.progress import progress
from fvstudy.storage import MANIFEST, read_manifest, versioned_folder

_ACCENTS = re.compile(r"[\u0300-\u036f]")
_QUALIFIED = re.compile(r"(.+) \((.+)\)")


def words(text: str) -> list[str]:
    """Without accents or punctuation, which claims and titles often spell differently."""
    return re.findall(r"\w+", _ACCENTS.sub("", unicodedata.normalize("NFD", text)))


def name_of(tokens: Iterable[str]) -> str:
    return " ".join(tokens).casefold()


def split_title(title: str) -> tuple[str, str]:
    """`Mercury_-LRB-planet-RRB-` is ("Mercury", "planet")."""
    text = readable_title(title)
    match = _QUALIFIED.fullmatch(text)
    return (match[1], match[2]) if match else (text, "")


def build_index(pages: Iterable[Page], folder: Path) -> None:
    rows = (
        (page.title, name_of(words(split_title(page.title)[0])), json.dumps(page.lines))
        for page in progress(pages, "index pages")
    )
    with (
        versioned_folder(folder, "index") as draft,
        closing(sqlite3.connect(draft / "pages.sqlite")) as database,
    ):
        database.execute("PRAGMA journal_mode = OFF")  # a failed draft is thrown away whole
        database.execute("CREATE TABLE pages (title TEXT, name TEXT, lines TEXT)")
        database.executemany("INSERT INTO pages VALUES (?, ?, ?)", rows)
        database.execute("CREATE INDEX by_title ON pages (title)")
        database.execute("CREATE INDEX by_name ON pages (name, title)")
        database.commit()


class PageIndex:
    def __init__(self, folder: Path) -> None:
        read_manifest(folder, "index")
        address = (folder / "pages.sqlite").resolve().as_uri()
        self._database = sqlite3.connect(f"{address}?immutable=1", uri=True)

    def __len__(self) -> int:
        return self._database.execute("SELECT count(*) FROM pages").fetchone()[0]

    def titles_named(self, names: Collection[str]) -> list[tuple[str, str]]:
        """(name, title) of each page whose title, less its qualifier, is one of `names`."""
        query = (
            "SELECT DISTINCT name, title FROM pages WHERE name IN (SELECT value FROM json_each(?))"
        )
        return self._database.execute(query, [json.dumps(list(names))]).fetchall()

    def sentences(self, title: str) -> list[Sentence]:
        """In page order; none for an unknown page. Records that share a title are one page."""
        lines: dict[str, str] = {}
        for (stored,) in self._database.execute("SELECT lines FROM pages WHERE title = ?", [title]):
            lines |= json.loads(stored)
        return [
            Sentence(SentenceId(title, int(line)), readable(lines[line]))
            for line in sorted(lines, key=int)
        ]


@contextmanager
def open_corpus(path: Path) -> Iterator[PageIndex]:
    """An index as it is; a dump, through an index that lasts as long as the block."""
    if (path / MANIFEST).is_file():
        yield PageIndex(path)
        return
    with tempfile.TemporaryDirectory() as scratch:
        build_index(read_pages(path), Path(scratch, "index"))
        yield PageIndex(Path(scratch, "index"))
