"""Finds the words that a PDF page shows, with the values of its form and its ruled tables.

Positions are in points from the top left corner. Distances are given in ems, the text's size.
"""

from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from types import SimpleNamespace
from typing import Any, NamedTuple

from fvstudy.files.pdf.drawn import UNKNOWN, Box, Drawn, Glyph, Shape, box_around, holds
from fvstudy.search.text import spelled_out

Annotation = dict[str, Any]  # as pdfminer reads it

STRUCK = "\U000f0004"  # holds the place of a struck-out glyph, so that its line stays whole
SPACE = 0.15  # ems between two glyphs that make a space
MOST_SHAPES = 2000  # a page with more is a drawing, and the search for tables is quadratic
HIDDEN_FLAGS, UNSHOWN_FIELD_FLAGS = 2 | 32, 1 << 13 | 1 << 16  # the latter: password, push button
# TeX draws an accent as a glyph of its own, over the letter that follows.
ACCENTS = dict(
    zip("`\xb4\u02c6\u02dc¨˚ˇ\xb8", "\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", strict=True)
)
# Word prints its bullets and boxes in symbol fonts, with private code points.
_SYMBOLS = str.maketrans("\uf0b7\uf0a7\uf0d8\uf0a8\uf06f\uf071\uf0fe\uf0fd\uf078", "•••☐☐☐☒☒☒")


class Word(NamedTuple):
    """A run of glyphs in one font with no space in it, or the value of a form's field."""

    text: str
    left: float
    right: float
    base: float  # the baseline
    size: float
    is_bold: bool = False
    is_field: bool = False


class Shown(NamedTuple):
    """What a page shows, and what of it could not be read."""

    words: list[Word]
    grids: list[list[Box]]  # the cells of each table that has rules
    losses: list[str]
    is_scan: bool


def read_page(page: Drawn, annotations: Sequence[Annotation]) -> Shown:
    """Return what a page shows. Text that is struck out, white or off the page is not in it."""
    shapes, notes = page.shapes, [a for a in annotations if not _entry(a, "F", 0) & HIDDEN_FLAGS]
    glyphs, losses = _visible(page)
    words = _words(_struck_out(glyphs, [*_strokes(shapes), *_reviewers_strokes(notes, page)]))
    if fields := list(_fields(notes, page, words)):
        words = [*(word for word in words if word.text.strip("_")), *fields]
    is_drawing = len(shapes) > MOST_SHAPES
    if not is_drawing:
        words = _with_fractions([*words, *_drawn_markers(shapes, words)], shapes)
    # A scan may have a stamp or a page number as text.
    areas = ((right - left) * (bottom - top) for left, top, right, bottom in page.pictures)
    is_scan = not words or (
        len(words) < 10 and max(areas, default=0) > page.width * page.height / 2
    )
    return Shown(words, [] if is_drawing else _grids(shapes), losses, is_scan)


def _visible(page: Drawn) -> tuple[list[Glyph], list[str]]:
    """Return the glyphs that can be seen and read, and what was lost."""
    glyphs, losses = list[Glyph](), dict[str, None]()
    for glyph in page.glyphs:
        left, right, base, text, style = glyph
        if not (0 <= left + right <= 2 * page.width and 0 <= base - style.size / 3 <= page.height):
            continue
        if style.turn != page.turn:
            losses["sideways text"] = None
        elif style.is_white and not page.is_on_colour(glyph):
            losses["white text"] = None
        elif right > left or style.size:
            if UNKNOWN in text:
                losses["characters whose font does not say what they are"] = None
            if 3 * style.size <= right - left:  # a bitmap font may give any size
                glyph = glyph._replace(style=style._replace(size=10))
            if glyphs and glyphs[-1].text in ACCENTS and abs(_x(glyphs[-1]) - _x(glyph)) < 1.5:
                glyph = glyph._replace(
                    text=text.replace("\u0131", "i") + ACCENTS[glyphs.pop().text]
                )
            glyphs.append(glyph)
    return glyphs, list(losses)


def _x(thing: Glyph | Shape) -> float:
    return (thing.left + thing.right) / 2


def _words(glyphs: Sequence[Glyph]) -> list[Word]:
    """Join glyphs into words. What is drawn again a little to the side, to seem bold, is one."""
    words, drawn = list[Word](), dict[tuple[str, int], list[float]]()
    for (style, base), run in groupby(glyphs, lambda glyph: (glyph.style, round(glyph.base, 1))):
        near = 0.08 * style.size
        for letters, left, right in _spaced(sorted(run), SPACE * style.size, near):
            text = letters if letters.isascii() else _mended(letters)
            lefts = drawn.setdefault((text, round(base / 3)), [])
            if text and not any(abs(left - other) < near for other in lefts):
                lefts.append(left)
                words.append(Word(text, left, right, base, style.size, style.is_bold))
    return words


def _spaced(run: Sequence[Glyph], space: float, near: float) -> Iterator[tuple[str, float, float]]:
    """Yield the text, left and right of each word among the glyphs of one font and baseline."""
    word, start, end, last, last_left = "", 0.0, 0.0, "", 0.0
    for left, right, _, text, _ in run:
        if text == last != STRUCK and left - last_left < near:
            continue
        if word and left > end + space:
            yield word, start, end
            word = ""
        start, end = (start, max(end, right)) if word else (left, right)
        word += text
        last, last_left = text, left
    yield from [(word, start, end)] if word else []


def _mended(text: str) -> str:
    """Return a word with its ligatures spelt out, and with UTF-16's pairs as one character."""
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return "\xad".join(map(spelled_out, text.translate(_SYMBOLS).split("\xad")))


def _grids(shapes: Sequence[Shape]) -> list[list[Box]]:
    """Return the cells of each table that the shapes' upright and level sides make."""
    edges = []
    for ends in (ends for shape in shapes for ends in pairwise(shape.points)):
        left, top, right, bottom = box_around(ends)
        if min(width := right - left, height := bottom - top) < 0.01:
            sides = {"x0": left, "top": top, "doctop": top, "x1": right, "bottom": bottom}
            size = {"width": width, "height": height, "orientation": "hv"[width < height]}
            edges.append({"object_type": "line", **sides, **size})
    if len({edge["orientation"] for edge in edges}) < 2:
        return []
    from pdfplumber.table import TableFinder

    return [table.cells for table in TableFinder(SimpleNamespace(edges=edges)).tables]


def _strokes(shapes: Sequence[Shape]) -> list[Box]:
    """Return the shapes that are thin and horizontal."""
    return [s[:4] for s in shapes if s.height < 2.5 and s.width > max(s.height, 2)]


def _with_fractions(words: list[Word], shapes: Sequence[Shape]) -> list[Word]:
    """Return words with each fraction that is stacked within a line written as one word, 1/2."""
    for left, top, right, _ in (box for box in _strokes(shapes) if box[2] - box[0] < 60):
        near = [word for word in words if abs(word.base - top) < 1.4 * word.size]
        stacked = sorted(
            (w for w in near if left - 1 < w.left and w.right < right + 1), key=lambda w: w.left
        )
        above = [word for word in stacked if 0 < top - word.base < 0.8 * word.size]
        below = [word for word in stacked if word.base - top > 0.6 * word.size]
        # A fraction's bar is at the height of a minus sign in the line, and an underline is not.
        beside = [
            word
            for word in near
            if 0.15 < (word.base - top) / word.size < 0.45
            and min(abs(left - word.right), abs(word.left - right)) < word.size
        ]
        if above and below and beside:
            parts = ("".join(word.text for word in side) for side in (above, below))
            text = "/".join(part if part.isalnum() else f"({part})" for part in parts)
            words = [word for word in words if word not in (*above, *below)]
            words.append(beside[0]._replace(text=f" {text}", left=left, right=right))
    return words


def _reviewers_strokes(annotations: Sequence[Annotation], page: Drawn) -> Iterator[Box]:
    """Yield the boxes that a reviewer has struck out."""
    for note in (a for a in annotations if _entry(a, "Subtype") == "StrikeOut"):
        corners = _entry(note, "QuadPoints", [])
        quads = [corners[at : at + 8] for at in range(0, len(corners) - 7, 8)]
        yield from (_box(numbers, page) for numbers in quads or [_entry(note, "Rect")] if numbers)


def _box(numbers: Sequence[float], page: Drawn) -> Box:
    """Return the box on a page around an annotation's points, given as x, y, x, y..."""
    return box_around(list(map(page.matrix.on_point, numbers[::2], numbers[1::2])))


def _struck_out(glyphs: list[Glyph], strokes: Sequence[Box]) -> list[Glyph]:
    """Return the glyphs, with STRUCK for each that a stroke goes through."""
    bases = [glyph.base for glyph in glyphs] if strokes else []
    order, struck = sorted(range(len(bases)), key=bases.__getitem__), list(glyphs)
    bases.sort()
    for left, top, right, bottom in strokes:
        y = (top + bottom) / 2
        crossed = {
            at: glyph
            for at in order[bisect(bases, y) : bisect(bases, y + 15)]
            if 0.12 < ((glyph := glyphs[at]).base - y) / glyph.style.size < 0.55
            and left < _x(glyph) < right
        }
        # A chart's grid line also crosses text, but runs far past it.
        if sum(glyph.right - glyph.left for glyph in crossed.values()) > 0.4 * (right - left):
            for at, glyph in crossed.items():
                struck[at] = glyph._replace(text=STRUCK)
    return struck


def _entry(field: Any, key: str, default: Any = None) -> Any:
    """Return an annotation's entry, or else its parent field's. Names and strings become text."""
    from pdfminer.pdftypes import resolve1

    for _ in range(10):  # a damaged file's parents may form a ring
        if not isinstance(field, dict) or key in field:
            break
        field = resolve1(field.get("Parent"))
    value = _decoded(field.get(key)) if isinstance(field, dict) else None
    return default if value is None else value


def _decoded(value: Any) -> Any:
    from pdfminer.pdftypes import PDFStream, resolve1
    from pdfminer.psparser import PSLiteral, literal_name
    from pdfminer.utils import decode_text

    match value := resolve1(value):
        case list():
            return list(map(_decoded, value))
        case bytes():
            return decode_text(value)
        case PDFStream():
            return decode_text(value.get_data())
        case PSLiteral():
            return literal_name(value)
    return value


def _value(field: Annotation) -> str:
    """Return the text that a form's field, or a note typed onto the page, shows."""
    if _entry(field, "Subtype") == "FreeText":
        return _entry(field, "Contents", "")
    if _entry(field, "Subtype") != "Widget" or _entry(field, "Ff", 0) & UNSHOWN_FIELD_FLAGS:
        return ""
    value = _entry(field, "V", "")
    if _entry(field, "FT") == "Btn":
        return "☐" if _entry(field, "AS", value) in ("Off", "") else "☒"
    shown = dict(pair[:2] for pair in _entry(field, "Opt", []) if isinstance(pair, list))
    values = value if isinstance(value, list) else [value]
    return ", ".join(shown.get(one, one) for one in values if isinstance(one, str))


def _fields(
    annotations: Sequence[Annotation], page: Drawn, words: Sequence[Word]
) -> Iterator[Word]:
    """Yield each field's value as a word, on the baseline of the nearest text beside it."""
    for field in annotations:
        if (text := " ".join(_value(field).split())) and (corners := _entry(field, "Rect")):
            left, top, right, bottom = _box(corners, page)
            label = min(
                (word for word in words if top < word.base - word.size / 3 < bottom),
                key=lambda word: min(abs(word.right - left), abs(word.left - right)),
                default=None,
            )
            base = label.base if label else min(top + 12, bottom)
            above = min(words, key=lambda word: abs(word.base - base), default=None)
            size = above.size if above else 10
            yield Word(text, left, right, base, size, is_field=text not in "☐☒")


def _drawn_markers(shapes: Sequence[Shape], words: Sequence[Word]) -> list[Word]:
    """Return a word for each bullet or check box that is drawn as a shape before a text."""
    small = [s for s in shapes if 2 < s.width < 16 and 2 < s.height < 16]
    markers: dict[Word, Word] = {}
    for shape in (s for s in small if 0.9 < s.width / s.height < 1.1):
        x, y = _x(shape), (shape.top + shape.bottom) / 2
        level = [w for w in words if 0 < w.base - y < 0.7 * w.size and w.right > shape.left]
        after = min(level, key=lambda word: word.left, default=None)
        if after is None or not shape.right < after.left < shape.right + 2 * after.size:
            continue
        if shape.width < 0.5 * after.size:
            markers.setdefault(after, after._replace(text="•", left=shape.left, right=x))
        elif shape.is_outline:
            is_ticked = any(
                holds(shape, _x(tick), (tick.top + tick.bottom) / 2) and len(tick.points) < 4
                for tick in small
            )
            text = "☒" if is_ticked else "☐"
            markers[after] = after._replace(text=text, left=shape.left, right=shape.right)
    return list(markers.values())
