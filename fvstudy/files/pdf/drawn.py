"""Takes from PDFium what a page draws: its glyphs, shapes and pictures.

Positions are in points from the top left corner of the page, turned so that most of its text is
upright. PDFium is not thread-safe, so the caller must hold a lock.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from ctypes import c_double, c_float, c_int, c_uint, c_void_p, cast, create_string_buffer, pointer
from functools import cached_property
from math import hypot
from typing import Any, NamedTuple

import pypdfium2 as pdfium
from pypdfium2 import raw

Point = tuple[float, float]
Box = tuple[float, float, float, float]  # left, top, right, bottom

UNKNOWN = "\ufffd"
PIXELS = 1000  # along the longer side of a page that is rendered to see what is under white text
_ENDS = {0: "right", 90: "top", 180: "left", 270: "bottom"}  # of a glyph's box, by its turn
_SPACES = frozenset(code for code in range(9, 0x3001) if chr(code).isspace()) - {28, 29, 30, 31}
_BOLD = re.compile(r"(?i)bold|black|heavy|demi|-medi$|-mediital|(cm|sf|ec)(ss)?bx|cmb10")


class Style(NamedTuple):
    """How a piece of text is set."""

    font: str
    size: float
    is_bold: bool
    turn: int | None  # degrees anticlockwise in the file, or None if the text is diagonal
    is_white: bool


# Text that is drawn in one go: PDFium's object, its style, and each character's number and code.
Piece = tuple[Any, Style, dict[int, int]]


class Glyph(NamedTuple):
    """One glyph, whose text may be several letters."""

    left: float
    right: float
    base: float  # the baseline
    text: str
    style: Style


class Shape(NamedTuple):
    """A line, a rectangle or a curve."""

    left: float
    top: float
    right: float
    bottom: float
    points: Sequence[Point]
    is_outline: bool  # it is stroked, and filled with white or not at all

    @property
    def width(self) -> float:
        """The width of its box."""
        return self.right - self.left

    @property
    def height(self) -> float:
        """The height of its box."""
        return self.bottom - self.top


def box_around(points: Sequence[Point]) -> Box:
    """Return the smallest box that holds the points."""
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def holds(box: Sequence[Any], x: float, y: float) -> bool:
    """Return whether a box, or a shape's box, holds a point."""
    return box[0] <= x <= box[2] and box[1] <= y <= box[3]


class Drawn:
    """What a page draws. A page whose text is mostly sideways, as a wide table is, is turned."""

    def __init__(self, page: Any) -> None:
        self._page, text = page, page.get_textpage()
        pieces = _pieces(text.raw)
        turns = Counter[int | None]()
        for _, style, codes in pieces:
            turns[style.turn] += len(codes)
        turn = max(turns, key=turns.__getitem__, default=None)
        self.turn: int = page.get_rotation() if turn is None else turn
        page.set_rotation(self.turn)
        left, bottom, right, top = page.get_bbox()
        self.matrix = pdfium.PdfMatrix(
            *{
                0: (1, 0, 0, -1, -left, top),
                90: (0, 1, 1, 0, -bottom, -left),
                180: (-1, 0, 0, 1, right, -bottom),
                270: (0, -1, -1, 0, top, right),
            }[self.turn]
        )
        _, _, self.width, self.height = self.matrix.on_rect(left, bottom, right, top)
        self._letters = _letters(text.raw, pieces)
        self._overhangs: dict[tuple[str, str, float], float] = {}
        self.glyphs = [glyph for piece in pieces for glyph in self._glyphs(text.raw, *piece)]
        self.shapes, self.pictures = list[Shape](), list[Box]()
        count = raw.FPDFPage_CountObjects(page)
        self._add([raw.FPDFPage_GetObject(page.raw, at) for at in range(count)], self.matrix)

    def _glyphs(self, text: Any, piece: Any, style: Style, codes: dict[int, int]) -> list[Glyph]:
        """Return the glyphs of a piece of text."""
        if style.is_white and not _has_no_colour(self._page, piece):
            style = style._replace(is_white=False)
        x, y, box, glyphs = c_double(), c_double(), raw.FS_RECTF(), list[Glyph]()
        pointers, box_pointer = (pointer(x), pointer(y)), pointer(box)
        (a, b, c, d, e, f), end = self.matrix.get(), _ENDS[self.turn]
        letters, font, size = self._letters[style.font], style.font, style.size
        for at, code in codes.items():
            raw.FPDFText_GetCharOrigin(text, at, *pointers)
            raw.FPDFText_GetLooseCharBox(text, at, box_pointer)
            left, right = a * x.value + c * y.value + e, (a + c) * getattr(box, end) + e
            letter = letters[code]
            if glyphs and glyphs[-1].left == left:  # a ligature's next letter
                letter, right = glyphs[-1].text + letter, max(glyphs.pop().right, right)
            glyphs.append(Glyph(left, right, b * x.value + d * y.value + f, letter, style))
            if at + 1 in codes or not size or not letter.isascii():
                continue
            # The box of an italic f reaches past its width, and would hide the space after it.
            key = font, letter, round((right - left) / size, 2)
            if (overhang := self._overhangs.get(key)) is None:
                is_ink = getattr(box, end) == getattr(_ink(text, at), end)
                advance = _advance(piece, letter) if is_ink else 0
                overhang = max((right - left) / size - advance, 0) if advance else 0
                overhang = self._overhangs[key] = overhang if overhang < 0.3 else 0
            if overhang:
                glyphs[-1] = glyphs[-1]._replace(right=right - overhang * size)
        return glyphs

    def _add(self, things: Sequence[Any], outer: Any) -> None:
        """Add the shapes and pictures among a page's objects, and in their groups."""
        for thing in things:
            if (kind := raw.FPDFPageObj_GetType(thing)) == raw.FPDF_PAGEOBJ_TEXT:
                continue
            matrix = _matrix(thing).multiply(outer)
            if kind == raw.FPDF_PAGEOBJ_PATH:
                self.shapes += _shapes(thing, matrix)
            elif kind == raw.FPDF_PAGEOBJ_IMAGE:
                self.pictures.append(matrix.on_rect(0, 0, 1, 1))
            elif kind == raw.FPDF_PAGEOBJ_FORM:
                count = raw.FPDFFormObj_CountObjects(thing)
                self._add([raw.FPDFFormObj_GetObject(thing, at) for at in range(count)], matrix)

    def is_on_colour(self, glyph: Glyph) -> bool:
        """Return whether a glyph is on a picture, or on a ground that is mostly not white."""
        middle, size = (glyph.left + glyph.right) / 2, glyph.style.size
        if any(holds(box, middle, glyph.base - size / 3) for box in self.pictures):
            return True
        box = middle - size / 2, glyph.base - size, middle + size / 2, glyph.base + size / 4
        scale = PIXELS / max(self.width, self.height)
        left, top, right, bottom = (max(int(side * scale), 0) for side in box)
        ground = self._rendered[top : bottom + 1, left : right + 1]
        return bool(2 * (ground < 255).any(-1).sum() > ground[..., 0].size)

    @cached_property
    def _rendered(self) -> Any:
        scale = PIXELS / max(self.width, self.height)
        plain = {"draw_annots": False, "no_smoothtext": True}
        return self._page.render(scale, **plain).to_numpy().copy()


def _pieces(text: Any) -> list[Piece]:
    """Return the pieces of a page's text. White space is left out, as only a gap parts words."""
    pieces, last, codes = list[Piece](), None, dict[int, int]()
    for at in range(raw.FPDFText_CountChars(text)):
        if (code := raw.FPDFText_GetUnicode(text, at)) not in _SPACES:
            piece = raw.FPDFText_GetTextObject(text, at)
            if bytes(piece) != last:
                last, codes = bytes(piece), {}
                pieces.append((piece, _style(text, at, piece), codes))
            codes[at] = code
    return pieces


def _style(text: Any, at: int, piece: Any) -> Style:
    matrix, name = raw.FS_MATRIX(), create_string_buffer(256)
    raw.FPDFText_GetMatrix(text, at, matrix)
    raw.FPDFText_GetFontInfo(text, at, name, len(name), None)
    font, size = name.value.decode("latin-1"), raw.FPDFText_GetFontSize(text, at)
    across, up = matrix.a * size, matrix.b * size
    if abs(up) <= 0.1 * abs(across):  # OCR follows the slant of a scan
        turn, height = 0 if across > 0 else 180, matrix.d
    elif abs(across) <= 0.1 * abs(up):
        turn, height = 90 if up > 0 else 270, matrix.c
    else:
        turn, height = None, hypot(matrix.c, matrix.d)
    is_bold = bool(_BOLD.search(font))
    font += f" {cast(raw.FPDFTextObj_GetFont(piece), c_void_p).value}"  # names need not differ
    return Style(font, round(abs(size * height), 1), is_bold, turn, _is_white(piece))


def _letters(text: Any, pieces: Sequence[Piece]) -> dict[str, dict[int, str]]:
    """Return, for each font, the letter that each of its codes stands for."""
    places, letters = defaultdict[str, dict[int, int]](dict), defaultdict[str, dict[int, str]](dict)
    for _, style, codes in pieces:
        places[style.font].update(zip(codes.values(), codes, strict=True))
    for font, place_of in places.items():
        unmapped = {c for c, at in place_of.items() if raw.FPDFText_HasUnicodeMapError(text, at)}
        # Old fonts, and TeX's bitmap fonts with no name, have no map but keep to ASCII's codes.
        lower_case = sum(ord("a") <= code <= ord("z") for code in unmapped)
        is_ascii = font.startswith(" ") or lower_case > max(len(unmapped) / 4, 5)
        for code, at in place_of.items():
            if code == 2 and raw.FPDFText_IsHyphen(text, at):  # its mark for one at a line's end
                letters[font][code] = "-"
            elif (is_ascii and 32 < code < 127) or (code not in unmapped and 0 < code < 0x110000):
                letters[font][code] = chr(code)
            else:
                letters[font][code] = UNKNOWN
    return letters


def _ink(text: Any, at: int) -> Any:
    left, right, bottom, top = sides = [c_double() for _ in range(4)]
    raw.FPDFText_GetCharBox(text, at, *sides)
    return raw.FS_RECTF(left.value, top.value, right.value, bottom.value)


def _advance(piece: Any, letters: str) -> float:
    """Return how far a glyph moves the pen, in ems, or 0 if its font does not say."""
    letter, width = "\ufb00" if letters == "ff" else letters, c_float()
    if len(letter) == 1:
        raw.FPDFFont_GetGlyphWidth(raw.FPDFTextObj_GetFont(piece), ord(letter), 1, width)
    return width.value


def _is_white(thing: Any) -> bool:
    colour = [c_uint() for _ in range(4)]
    raw.FPDFPageObj_GetFillColor(thing, *colour)
    return all(part.value == 255 for part in colour[:3])


def _has_no_colour(page: Any, piece: Any) -> bool:
    """Render a piece of text by itself, since PDFium calls a gradient's colour white too."""
    if not (bitmap := raw.FPDFTextObj_GetRenderedBitmap(page.pdf, page, piece, 1)):
        return True
    pixels = pdfium.PdfBitmap.from_raw(bitmap).to_numpy()
    return not (pixels[pixels[..., 3] > 0, :3] < 250).any()


def _matrix(thing: Any) -> Any:
    matrix = raw.FS_MATRIX()
    raw.FPDFPageObj_GetMatrix(thing, matrix)
    return pdfium.PdfMatrix.from_raw(matrix)


def _shapes(path: Any, matrix: Any) -> list[Shape]:
    """Return each connected part of a path. A curve is taken as its end points."""
    x, y, fills, strokes = c_float(), c_float(), c_int(), c_int()
    parts, bends = list[list[Point]](), 0
    for at in range(raw.FPDFPath_CountSegments(path)):
        segment = raw.FPDFPath_GetPathSegment(path, at)
        kind = raw.FPDFPathSegment_GetType(segment)
        bends += kind == raw.FPDF_SEGMENT_BEZIERTO
        if kind == raw.FPDF_SEGMENT_MOVETO or not parts:
            parts.append([])
        if bends % 3 == 0:
            raw.FPDFPathSegment_GetPoint(segment, x, y)
            parts[-1].append(matrix.on_point(x.value, y.value))
    raw.FPDFPath_GetDrawMode(path, fills, strokes)
    is_outline = bool(strokes.value) and (not fills.value or _is_white(path))
    return [Shape(*box_around(points), points, is_outline) for points in parts if points[1:]]
