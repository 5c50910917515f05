"""Splits plain text into sentences in their context, telling its headings and tables by shape."""

import re
from itertools import pairwise

from fvstudy.data.records import Placed
from fvstudy.files.grids import Cell, Grid
from fvstudy.files.outline import FULL_STOP, GUESSED, Outline, is_capitalised, looks_like_heading
from fvstudy.search.sentences import Paragraph, paragraphs, record_sentences

FEW_WORDS = 3
LONGEST_UNWRAPPED = 40  # characters
_RULE = re.compile(r"={3,}|-{3,}")
_HASHED = re.compile(r"(#{1,6}) +(\w.*)")  # a heading, as in Markdown


def text_sentences(text: str) -> list[Placed]:
    """Return the sentences of a plain text, or the records of a JSON text, in their context.

    A heading is an underlined line, or a short and capitalised line that stands by itself.
    """
    outline = Outline()
    if (records := record_sentences(text)) is not None:
        for record in records:
            outline.row(record, 0)
        return outline.sentences
    parts = [part for paragraph in paragraphs(text) for part in _split_at_titles(paragraph)]
    titles = [at for at, (_, level) in enumerate(parts[:-1]) if level]
    for at, (paragraph, level) in enumerate(parts):
        # One such line in the middle of an article is more often a caption or an advertisement.
        if level and at < len(parts) - 1 and (len(titles) > 1 or not at or level < GUESSED):
            outline.heading(level, paragraph.text)
        elif table := _table(paragraph.text):
            outline.end_items(0)
            table.write(outline, 2)
            outline.end_lists(0)
        else:
            outline.paragraph(paragraph)
    return outline.sentences


def _table(text: str) -> Grid | None:
    """Return the table that a paragraph is, if each of its lines has as many cells."""
    lines = [line for line in text.split("\n") if line.strip()]
    if len(lines) < (2 if "\t" in text else 3):
        return None
    is_ruled = [not line.strip("-=+|: \t") for line in lines]
    rows = [_cells(line) for line, is_rule in zip(lines, is_ruled, strict=True) if not is_rule]
    widths = set(map(len, rows))
    if len(widths) != 1 or widths == {1}:
        return None
    table, has_header = Grid(), is_ruled[1] and not any(is_ruled[2:-1])
    for at, row in enumerate(rows):
        for cell in row:
            table.add(Cell(has_header and not at, text=cell.strip(), blocks=[(0, cell)]))
        table.end_row()
    return table


def _cells(line: str) -> list[str]:
    """Split a line at its bars, tabs or wide gaps. Some typists leave a gap after each sentence."""
    if "|" in line:
        return line.strip().removeprefix("|").removesuffix("|").split("|")
    if "\t" in line.strip():
        return line.split("\t")
    return re.split(r" (?<=[^.!?:\s] ) +", line.strip())


def _split_at_titles(paragraph: Paragraph) -> list[tuple[Paragraph, int]]:
    """Split a paragraph at its lines that are headings, and give each part's level, or else 0."""
    lines = [line.strip() for line in paragraph.text.strip().split("\n")]
    if paragraph.depth or _table(paragraph.text):
        return [(paragraph, 0)]
    if len(lines) == 1 and lines[0][0] != "#":  # a few words by themselves need only one capital
        opening, *rest = lines[0].split()
        is_few = len(rest) < FEW_WORDS and opening[0].isupper() and looks_like_heading(lines[0])
        is_title = (is_few and not lines[0].endswith(":")) or _is_name(lines[0])
        return [(paragraph, GUESSED if is_title else 0)]
    parts: list[tuple[list[str], int]] = [([], 0)]
    for line, following in pairwise([*lines, ""]):
        above, level, hashed = parts[-1][0], 0, _HASHED.fullmatch(line)
        # Several such lines together are a program's comment.
        is_comment = following.split()[:1] == ["#"] or (above and above[-1].startswith("#"))
        if hashed and looks_like_heading(hashed[2]) and not is_comment:
            level = len(hashed[1])
        elif _RULE.fullmatch(following) and looks_like_heading(line):
            level = 1 if "=" in following else 2
        elif _is_name(line) and (not above or FULL_STOP.search(above[-1])):
            level = GUESSED if following[:1].isupper() and not _is_name(following) else 0
        if level:
            parts += [([hashed[2] if hashed else line], level), ([], 0)]
        elif not _RULE.fullmatch(line):
            above.append(line)
    return [(Paragraph("\n".join(part)), level) for part, level in parts if part]


def _is_name(line: str) -> bool:
    """Return whether a line is capitalised as a name or a title is, and too short to be wrapped."""
    if not looks_like_heading(line) or len(line) > LONGEST_UNWRAPPED or line.endswith(":"):
        return False
    return line[0].isupper() and not line.split()[-1].islower() and is_capitalised(line)
