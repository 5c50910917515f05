"""Puts a PDF page's words into lines, and the lines into columns and tables, in reading order."""

import re
import unicodedata
from bisect import bisect, insort
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from fvstudy.files.pdf.drawn import UNKNOWN, Box
from fvstudy.files.pdf.page import SPACE, STRUCK, Shown, Word

RAISED, LOWERED, LEVEL = "\U000f0005", "\U000f0006", "\U000f0007"  # LEVEL ends either
GUTTER, WIDE_GUTTER = 0.8, 2  # ems; justified text has gaps of the first size, but not in a column
MISFIT = 0.55  # ems; a word that is further from a baseline is on another line
BULLET = "[•‣\u2043▪■●○◦·\u2219➢►☐☑☒]"
NUMBER = r"(?:[-*\u2013\u2014]|\(?(?:\d{1,3}|[a-z]|[ivx]{2,4})[.)])"
_MARKER = re.compile(rf"{BULLET}|{NUMBER}|\d+(?:\.\d+)+\.")
_FINISHED = re.compile(rf"[.!?。][\"'\u2019\u201d)\]]*(?:{RAISED}[^{LEVEL}]*{LEVEL})?$")
_LEFT_TO_RIGHT = re.compile(r"[A-Za-z0-9][A-Za-z0-9.,:%/ -]*[A-Za-z0-9%]|.")
_FOREIGN = re.compile("[^\0-\u058f]")  # Hebrew is the first script that is read from the right
_SUPERSCRIPTS = re.compile("[⁰¹²³⁴-⁹]+")


class Cell(NamedTuple):
    """A table's cell, with its lines and the columns and rows that it spans."""

    lines: list["Line"]
    columns: int = 1
    rows: int = 1


@dataclass(eq=False)
class Line:
    """A line of text, a fragment of one between wide gaps, or a whole table if it has `cells`."""

    text: str
    left: float
    right: float
    base: float
    size: float
    is_bold: bool = False
    is_field: bool = False
    cells: list[list[Cell]] = field(default_factory=list)
    height: float = 0  # of a table, whose `base` is its first row's
    column: object = None  # shared by the lines of one column
    column_right: float = 0
    notes: list[list["Line"]] = field(default_factory=list)  # the footnotes that it cites

    @property
    def is_finished(self) -> bool:
        """Return whether the line ends as a sentence does."""
        return bool(_FINISHED.search(self.text))

    def all_lines(self) -> Iterator["Line"]:
        """Yield the line itself, or a table's lines."""
        yield from [line for row in self.cells for cell in row for line in cell.lines] or [self]


def page_fragments(shown: Shown) -> list[Line]:
    """Return a page's ruled tables, and the fragments of its other lines."""
    words, tables = shown.words, []
    for grid in sorted(shown.grids, key=len, reverse=True):
        inside = {box: [w for w in words if _is_in(w, box)] for box in grid}
        if table := _ruled_table(inside):
            tables.append(table)
            taken = {word for held in inside.values() for word in held}
            words = [word for word in words if word not in taken]
    return [*tables, *_fragments(words)]


def _is_in(word: Word, box: Box) -> bool:
    x, y = (word.left + word.right) / 2, word.base - word.size / 3
    return box[0] <= x < box[2] and box[1] <= y < box[3]


def _ruled_table(inside: dict[Box, list[Word]]) -> Line | None:
    """Return the table of a grid's cells, or None if the grid is a frame or a drawing."""
    xs, ys = sorted({box[0] for box in inside}), sorted({box[1] for box in inside})
    cells: dict[float, list[Cell]] = {y: [] for y in ys}
    for (left, top, right, bottom), words in sorted(inside.items()):
        spans = sum(left <= x < right for x in xs), sum(top <= y < bottom for y in ys)
        cells[top].append(Cell(list(map(joined, rows_of(_fragments(words)))), *spans))
    filled = [[cell.lines for cell in row if cell.lines] for row in cells.values()]
    # With no rules between its rows, a table's body is one tall row. Its text shows the rows.
    has_rows_within = any(
        any(len(lines) == len(row[0]) > 1 for lines in row[1:])
        and not any(line.text[0].islower() for line in row[0][1:])
        and len(row[0]) > len(filled) - 2
        for row in filled
    )  # fmt: skip
    if sum(len(row) > 1 for row in filled) < 2 or has_rows_within:
        return None
    first = next(row for row in filled if row)[0][0]
    right, bottom = max(box[2] for box in inside), max(box[3] for box in inside)
    rows = list(cells.values())
    return Line("", xs[0], right, first.base, first.size, cells=rows, height=bottom - first.base)


def _fragments(words: Sequence[Word]) -> list[Line]:
    """Join words into fragments of lines, which end at any gap that may be a gutter."""
    every: list[list[Word]] = []
    # The fragments that may go on, as (baseline, position in `every`, size), in order.
    ends: list[tuple[float, int, float]] = []
    largest = max((word.size for word in words), default=0)
    for word in sorted(words, key=lambda word: word.left):
        low, high = (bisect(ends, (word.base + side * MISFIT * largest,)) for side in (-1, 1))
        ends[low:high] = near = [
            end
            for end in ends[low:high]
            if word.left < (last := every[end[1]][-1]).right + 4 * last.size
        ]
        fitting = [(_misfit(every[end[1]], end[0], end[2], word), end[1], end) for end in near]
        misfit, at, end = min(fitting, default=(1, 0, (0, 0, 0)))
        if misfit < MISFIT:
            ends.remove(end)
            every[at].append(word)
        else:
            at = len(every)
            every.append([word])
        last = max(every[at][:-4:-1], key=attrgetter("size"))  # and no superscript
        insort(ends, (last.base, at, last.size))
    return [line for line in map(_line, every) if line.text.strip(f" {UNKNOWN}")]


def _misfit(run: Sequence[Word], base: float, size: float, word: Word) -> float:
    """Return how far, in ems, a word is from a run's baseline, or 1 if it cannot continue it."""
    if abs(word.base - base) > size:
        return 1
    size, is_marker = max(size, word.size), len(run) == 1 and _MARKER.fullmatch(run[0].text)
    reach = 3 if is_marker and any(map(str.isalpha, word.text)) else GUTTER
    return abs(word.base - base) / size if word.left - run[-1].right < reach * size else 1


def _line(words: Sequence[Word]) -> Line:
    """Return words as one line, in which what is raised or lowered is marked."""
    main = max(words, key=lambda word: (round(word.size), len(word.text)))
    text, right = "", words[0].left
    for word in words:
        is_apart = word.left - right > SPACE * main.size or word.is_field or word.text in "☐☒•"
        rise = (main.base - word.base) / main.size
        is_shifted = abs(rise) > (0.1 if word.size < 0.9 * main.size else 0.25)
        part = word.text.replace(STRUCK, "")
        if part and is_shifted:
            part = f"{RAISED if rise > 0 else LOWERED}{part}{LEVEL}"
        text += " " * is_apart + part + " " * word.is_field
        right = word.right
    text = re.sub(f"{RAISED}(?:[^{LEVEL}]*{LEVEL}{RAISED})+", _as_one_raised, text)
    text = _SUPERSCRIPTS.sub(lambda m: RAISED + unicodedata.normalize("NFKC", m[0]) + LEVEL, text)
    if STRUCK in "".join(word.text for word in words) or any(word.is_field for word in words):
        text = re.sub(r" +(?=[.,;](?: |$))", "", text)
    is_bold = all(word.is_bold for word in words if word is main or word.text[0].isalpha())
    text = " ".join(text.split())
    return Line(text, words[0].left, right, main.base, main.size, is_bold, words[0].is_field)


def _as_one_raised(found: re.Match[str]) -> str:
    return found[0].replace(LEVEL + RAISED, "")


def rows_of(fragments: Sequence[Line]) -> list[list[Line]]:
    """Group fragments that share a baseline, from the top, each row from the left."""
    rows: list[list[Line]] = []
    for one in sorted(fragments, key=lambda line: line.base):
        if rows and one.base - rows[-1][0].base < 0.45 * max(one.size, rows[-1][0].size):
            rows[-1].append(one)
        else:
            rows.append([one])
    return [sorted(row, key=lambda line: line.left) for row in rows]


def joined(row: Sequence[Line]) -> Line:
    """Return the fragments of a row as one line, in the order in which its script is read."""
    text = " ".join(part.text for part in row)
    kinds = map(unicodedata.bidirectional, _FOREIGN.findall(text))
    if sum(kind in ("R", "AL") for kind in kinds) > len(text) / 2:
        plain = re.sub(f"[{RAISED}{LOWERED}{LEVEL}]", " ", text)
        text = "".join(reversed(_LEFT_TO_RIGHT.findall(plain))).strip()
    main = max(row, key=lambda part: len(part.text))
    left, right, is_bold = row[0].left, row[-1].right, all(part.is_bold for part in row)
    return Line(
        text, left, right, main.base, main.size, is_bold, main.is_field, main.cells, main.height
    )


def _gutters(fragments: Sequence[Line]) -> list[tuple[float, float]]:
    """Return the empty strips that run between fragments from top to bottom."""
    ordered = sorted(fragments, key=lambda line: line.left)
    gutters, right, size = [], ordered[0].right, min(line.size for line in ordered)
    for one in ordered:
        if one.left - right >= GUTTER * size:
            gutters.append((right, one.left))
        right = max(right, one.right)
    return gutters


def _gap(above: Sequence[Line], below: Sequence[Line]) -> float:
    """Return the distance between two rows' baselines, in ems of the lower."""
    return (below[0].base - max(one.base + one.height for one in above)) / below[0].size


def reading_order(fragments: Sequence[Line]) -> list[Line]:
    """Return lines and tables in reading order: from the top, and columns one after another."""
    rows, ordered, done, start = rows_of(fragments), list[Line](), 0, 0
    while start < len(rows):
        first, end, middle = _columns_around(rows, start, done)
        if middle is not None:
            ordered += _one_column(rows[done:first])
            for half in _halves(rows[first:end], middle):
                ordered += reading_order(half)
            done = end
        start = max(start + 1, end)
    return ordered + _one_column(rows[done:])


def _halves(rows: Sequence[list[Line]], middle: float) -> tuple[list[Line], list[Line]]:
    every = [one for row in rows for one in row]
    return [one for one in every if one.left < middle], [one for one in every if one.left >= middle]


def _columns_around(
    rows: Sequence[list[Line]], start: int, earliest: int
) -> tuple[int, int, float | None]:
    """Return the rows (first, end) of the columns of prose that begin near a row, and their gutter.

    The gutter is None if there are no such columns.
    """
    for left, right in _gutters([one for row in rows[start : start + 2] for one in row]):
        size = rows[start][0].size
        first, end, strip = start, start, (left, right)
        while end < len(rows) and (narrower := _narrowed(strip, rows[end])):
            if end > start and _gap(rows[end - 1], rows[end]) > 4:
                break
            strip, end = narrower, end + 1
        # A column may begin above the other, with a picture beside it.
        while first > earliest and _gap(rows[first - 1], rows[first]) < 2:
            if not (narrower := _narrowed(strip, rows[first - 1])):
                break
            strip, first = narrower, first - 1
        end = _without_what_follows(rows, start, end, strip[1])
        halves = _halves(rows[first:end], strip[1])
        sides = list(map(rows_of, halves))
        fewest = 2 if strip[1] - strip[0] >= WIDE_GUTTER * size else 3
        if min(map(len, sides)) >= fewest and _are_columns(*([*map(joined, s)] for s in sides)):
            return first, end, strip[1]
    return start, start, None


def _narrowed(strip: tuple[float, float], row: Sequence[Line]) -> tuple[float, float] | None:
    """Return what a row leaves free of an empty strip, or None if that is too little."""
    left, right = strip
    for one in (one for one in row if one.right > strip[0] and one.left < strip[1]):
        if one.left - left > right - one.right:
            right = min(right, one.left)
        else:
            left = max(left, one.right)
    return (left, right) if right - left >= GUTTER * min(one.size for one in row) else None


def _without_what_follows(rows: Sequence[list[Line]], start: int, end: int, middle: float) -> int:
    """Return where columns end. Short lines under them, such as a heading, are not theirs."""
    last = max((at for at in range(start, end) if rows[at][-1].left >= middle), default=end)
    cut = next((at for at in range(last + 1, end) if _gap(rows[at - 1], rows[at]) > 1.6), end)
    return end if _prose_lines([joined(row) for row in rows[cut:end]]) > 2 else cut


def _prose_lines(lines: Sequence[Line]) -> int:
    """Count the lines of several words that end a sentence, or whose sentence runs on below."""
    following = [*(line.text for line in lines[1:]), ""]
    return sum(
        (len(line.text.split()) > 2 and (line.is_finished or after[:1].islower()))
        or (len(line.text.split()) > 4 and bool(after))
        or (len(line.text) > 12 and unicodedata.east_asian_width(line.text[5]) == "W")  # no spaces
        or (line.is_finished and len(line.text) > 4 and len(lines) > 1)
        for line, after in zip(lines, following, strict=False)
    )


def _are_columns(left: Sequence[Line], right: Sequence[Line]) -> bool:
    """Return whether two sides of a gutter are read one after the other, and not as a table."""

    def is_prose(lines: Sequence[Line]) -> bool:
        count, has_end = _prose_lines(lines), any(re.search(r"\w\w[.!?]|。", o.text) for o in lines)
        return has_end and (count >= len(lines) / 2 or count >= 10)

    if is_prose(left) and is_prose(right):
        return True
    # Beside prose, a table's cells are level with its sentences' starts, and a sidebar's are not.
    prose, other = (left, right) if is_prose(left) else (right, left)
    starts = [one.base for one in prose if not one.text[:1].islower()]
    level = sum(any(abs(one.base - base) < 1 for base in starts) for one in other)
    return is_prose(prose) and _prose_lines(prose) >= 6 and level < len(other) / 2


def _one_column(rows: Sequence[list[Line]]) -> list[Line]:
    """Return the lines and the tables of rows that have no columns of prose."""
    lines, at = list[Line](), 0
    while at < len(rows):
        if count := _table_length(rows[at:]):
            lines.append(_table(rows[at : at + count]))
        elif any(one.cells for one in rows[at]):
            lines += rows[at]
        elif any(_is_cell_after(*pair) for pair in pairwise(rows[at])):
            lines.append(_table(rows[at : at + 1]))
        else:
            lines.append(joined(rows[at]))
        at += max(count, 1)
    column, right = object(), max((line.right for line in lines), default=0)
    for line in lines:
        line.column, line.column_right = column, right
    return lines


def _is_cell_after(one: Line, other: Line) -> bool:
    is_far = other.left - one.right > 3 * one.size
    return is_far and not one.text.endswith(":") and not other.text[0].islower()


def _table_length(rows: Sequence[list[Line]]) -> int:
    """Return the number of rows in the table without rules that these rows begin with, or 0."""
    full, count = list[list[Line]](), 0
    for at, row in enumerate(rows):
        if any(one.cells for one in row) or (at and _gap(rows[at - 1], row) > 4):
            break
        known = [one for part in full for one in part]
        if len(row) > 1:
            is_new_header = at > 1 and all(o.is_bold for o in row) and not full[-1][-1].is_bold
            fewest = min(len(_gutters(known)), len(row) - 1) if full else 1
            under = sum(any(o.left < k.right and k.left < o.right for k in known) for o in row)
            fits = len(_gutters([*known, *row])) >= max(fewest, 1) and (under or not full)
            if not fits or (is_new_header and count < at):
                break
            full.append(row)
            count = at + 1
        elif not full or len(_gutters([*known, *row])) < len(_gutters(known)):
            break
        elif count == at and _is_wrapped(rows[at - 1], row, _gutters(known)[0][1]):
            count = at + 1
        elif count < at or row[0].is_finished or row[0].size > 1.1 * full[0][0].size:
            break  # what is left may be a row that names a section, if another full row follows
    if len(full) < 2:
        return 0
    widest = max(right - left for left, right in _gutters([o for part in full for o in part]))
    if widest >= WIDE_GUTTER * full[0][0].size:
        return count
    # Justified lines have gaps too, which may by chance lie under each other.
    is_justified = sum(len(joined(row).text.split()) > 2 * len(row) + 2 for row in full) > 1
    return count if len(full) > (3 if is_justified else 2) else 0


def _is_wrapped(above: Sequence[Line], row: Sequence[Line], second_column: float) -> bool:
    """Return whether a row only continues cells of the row above."""
    if _gap(above, row) > 1.6:
        return False
    if row[0].left < second_column:
        return row[0].text[0].islower() and (len(row) == 1 or not above[0].text[0].islower())
    return len(row) == 1 or all(one.text[0].isalpha() for one in row)


def _table(rows: Sequence[list[Line]]) -> Line:
    """Return rows as a table, whose columns are divided by their gutters."""
    starts = [right for _, right in _gutters([o for row in rows if len(row) > 1 for o in row])]
    cells: list[list[Cell]] = []
    for at, row in enumerate(rows):
        is_wrapped = at > 0 and len(cells[-1]) > 1 and _is_wrapped(rows[at - 1], row, starts[0])
        if len(row) == 1 and not is_wrapped and row[0].left < starts[0]:
            cells.append([Cell([joined(row)], len(starts) + 1)])
            continue
        if not is_wrapped:
            cells.append([Cell([]) for _ in range(len(starts) + 1)])
        for one in row:
            cells[-1][bisect(starts, one.left)].lines.append(joined([one]))
    first, right = rows[0][0], max(row[-1].right for row in rows)
    height = rows[-1][0].base - first.base
    return Line("", first.left, right, first.base, first.size, cells=cells, height=height)
