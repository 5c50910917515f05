"""Reads a document as sentences in their context: plain text, Markdown, HTML, PDF or Word."""

import posixpath
import re
from collections.abc import Callable, Mapping
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from fvstudy.data import limits
from fvstudy.data.records import BETWEEN_PASSAGES, Placed
from fvstudy.errors import StudyError
from fvstudy.files.folders import File
from fvstudy.files.hyphens import Hyphens
from fvstudy.files.markup import decoded_html, html_sentences, markdown_sentences
from fvstudy.files.pdf import pdf_html
from fvstudy.files.plain import text_sentences
from fvstudy.files.word import word_html
from fvstudy.search.text import spelled_out

_HTML = re.compile(r"(?i)\s*<(!doctype html|html|body|div|p|h[1-6]|[uod]l|table|section|article)\b")
# A heading, the rule under a table's header, or a line that starts in bold.
_MARKDOWN = re.compile(
    r"(?m)\n {0,3}(#{1,6}[ \t]+\S|\|? ?:?-+:? ?\|[-:| ]*\r?$|([-*+] )?\*\*\w[^*\n]*\*\*)"
)
# The parts of a word, or of a compound, that the ends of lines divide.
_DIVIDED = re.compile(r"(?<!\S)(?:\S*\w[-\u2010\xad][^\S\n]*+\n[^\S\n]*+)+\w\S*")
Files = Mapping[PurePosixPath, File]


class Read(NamedTuple):
    """The sentences of a document, and a note on any part that could not be read."""

    sentences: list[Placed]
    unread: str = ""  # what could not be read, and why


def _unwrapped(text: str) -> str:
    """Return a text with its divided words made whole, and its ligatures spelt out."""
    if re.search(r"[-\u2010\xad](?<=\w.)[^\S\n]*\n", text):
        hyphens = Hyphens([line.strip() for line in spelled_out(text).splitlines()])
        text = _DIVIDED.sub(lambda found: hyphens.join(found[0].split()), text)
    return spelled_out(text)


def any_sentences(text: str) -> list[Placed]:
    """Return the sentences of a text that has no suffix to tell its format, such as evidence.

    Each of its passages is read by itself, as HTML or Markdown if it has their marks.
    """

    def sentences(passage: str) -> list[Placed]:
        if _HTML.match(passage):
            return html_sentences(passage)
        if _MARKDOWN.search(f"\n{passage}"):
            return markdown_sentences(_unwrapped(passage))
        return text_sentences(_unwrapped(passage))

    return [found for passage in text.split(BETWEEN_PASSAGES) for found in sentences(passage)]


def _plain(file: File, beside: Files) -> Read:
    return Read(text_sentences(_unwrapped(file.whole(limits.LINE_CHARACTERS))))


def _markdown(file: File, beside: Files) -> Read:
    return Read(markdown_sentences(_unwrapped(file.whole(limits.LINE_CHARACTERS))))


def _html(file: File, beside: Files) -> Read:
    def linked(address: str) -> str:
        """Return a style sheet that is a file of the corpus. Nothing else is opened or fetched."""
        name = posixpath.normpath(file.name.parent / unquote(re.split("[?#]", address)[0]))
        sheet = beside.get(PurePosixPath(name.lstrip("/")))
        return (
            sheet.content().decode("utf-8-sig", "replace")
            if sheet and sheet.suffix == ".css"
            else ""
        )

    html = limits.check_length(decoded_html(file), limits.LINE_CHARACTERS, file.place)
    return Read(html_sentences(html, linked))


def _converted(to_html: Callable[[File], tuple[str, str]]) -> Callable[[File, Files], Read]:
    def read(file: File, beside: Files) -> Read:
        html, unread = to_html(file)
        return Read(html_sentences(html), unread)

    return read


DOCUMENTS = {
    ".txt": _plain,
    **dict.fromkeys((".md", ".markdown"), _markdown),
    **dict.fromkeys((".html", ".htm", ".xhtml"), _html),
    ".pdf": _converted(pdf_html),
    ".docx": _converted(word_html),
}


def read_document(file: File, beside: Files) -> Read:
    """Read a document's sentences, by the format that its suffix names.

    `beside` is the corpus's files by name, among which an HTML page may have its style sheets.
    """
    try:
        return DOCUMENTS[file.suffix](file, beside)
    except StudyError:
        raise
    except Exception as error:  # the libraries for PDF and Word raise no narrower kind
        raise StudyError(f"{file.place}: it cannot be opened ({error})") from None
