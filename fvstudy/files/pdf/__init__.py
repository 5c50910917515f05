"""Converts a PDF to plain HTML, by its layout.

A PDF has only glyphs and their positions, which `drawn` takes from PDFium. `page` finds the words
that a page shows, `layout` puts them into lines, columns and tables, `margins` takes out running
headers and footnotes, and `prose` writes the HTML.
"""

import io
import logging
import threading
from collections import Counter, defaultdict
from contextlib import closing
from functools import cache, partial
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import raw

from fvstudy.data import limits
from fvstudy.errors import StudyError
from fvstudy.files.folders import File
from fvstudy.files.pdf.drawn import Drawn
from fvstudy.files.pdf.layout import Line, page_fragments, reading_order
from fvstudy.files.pdf.margins import take_footnotes, take_running_text, without_line_numbers
from fvstudy.files.pdf.page import Annotation, read_page
from fvstudy.files.pdf.prose import to_html

PAGES_NAMED = 10
READ_ANNOTATIONS = {raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_FREETEXT, raw.FPDF_ANNOT_STRIKEOUT}
_PDFIUM = threading.Lock()  # it is not thread-safe, even for different files
logging.getLogger("pdfminer").setLevel(logging.ERROR)  # it warns of every oddity


def pdf_html(file: File) -> tuple[str, str]:
    """Return a PDF's text as HTML, and a note on what could not be read."""
    content = file.content()
    with _PDFIUM, closing(_opened(content, file.place)) as document:
        pages, heights, notes = _read(document, content, file.place)
    sizes = Counter[float]()
    for line in (line for page in pages for line in page):
        sizes[line.size] += len(line.text)
    body_size = max(sizes, key=sizes.__getitem__, default=0)
    running = take_running_text(pages, heights, body_size)
    lines = take_footnotes([reading_order(without_line_numbers(p)) for p in pages], body_size)
    return to_html(running, lines, body_size), "; ".join(notes)


def _opened(content: bytes, place: str) -> Any:
    try:
        return pdfium.PdfDocument(content)
    except pdfium.PdfiumError as error:
        if error.err_code == raw.FPDF_ERR_PASSWORD:
            raise StudyError(f"{place}: it has a password; save a copy without one") from None
        raise


def _has_annotations(page: Any) -> bool:
    kinds = set()
    for at in range(raw.FPDFPage_GetAnnotCount(page)):
        kinds.add(raw.FPDFAnnot_GetSubtype(annotation := raw.FPDFPage_GetAnnot(page, at)))
        raw.FPDFPage_CloseAnnot(annotation)
    return bool(kinds & READ_ANNOTATIONS)


def _annotations(content: bytes) -> list[list[Annotation]]:
    """Return each page's annotations. PDFium gives a field's value only if the form lists it."""
    from pdfminer.pdfpage import PDFPage
    from pdfminer.pdftypes import dict_value, list_value

    pages = PDFPage.get_pages(io.BytesIO(content))
    return [list(map(dict_value, list_value(page.annots or []))) for page in pages]


def _read(
    document: Any, content: bytes, place: str
) -> tuple[list[list[Line]], list[float], list[str]]:
    """Return each page's fragments of lines, each page's height, and notes on what was lost."""
    pages, heights, losses, length, blank = [], [], defaultdict[str, list[int]](list), 0, 0
    annotations = cache(partial(_annotations, content))
    for at in range(len(document)):
        with closing(document[at]) as page:
            drawn = Drawn(page)
            shown = read_page(drawn, annotations()[at] if _has_annotations(page) else [])
        pages.append(page_fragments(shown))
        heights.append(drawn.height)
        blank += shown.is_scan
        for loss in shown.losses:
            losses[loss].append(at + 1)
        length += sum(len(word.text) + 1 for word in shown.words)
        if length > limits.LINE_CHARACTERS:
            raise StudyError(
                f"{place} is longer than the limit of "
                f"{limits.LINE_CHARACTERS:,} characters; split it"
            )
    notes = [f"{blank:,} of its {len(pages):,} pages have no text; a scan needs OCR first"]
    notes = notes if blank else []
    notes += [f"left out: {loss} on {_named(numbers)}" for loss, numbers in losses.items()]
    if document.get_formtype() == raw.FORMTYPE_XFA_FULL:
        notes.append("left out: a dynamic form (XFA); print it to a new PDF")
    return pages, heights, notes


def _named(pages: list[int]) -> str:
    more = f" and {len(pages) - PAGES_NAMED:,} more" if pages[PAGES_NAMED:] else ""
    return f"page{'s' if pages[1:] else ''} {', '.join(map(str, pages[:PAGES_NAMED]))}{more}"
