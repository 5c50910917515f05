"""Gives each sentence of a document its context: its headings, lead-in, speaker and check box."""

import re
from collections.abc import Iterable

from fvstudy.data.records import UNTICKED, Context, Placed
from fvstudy.search.sentences import (
    Paragraph,
    paragraphs,
    pieces,
    plain_sentences,
    row_label,
    split_sentences,
)
from fvstudy.search.text import STOP_WORDS

# Below h1 to h6 come a line that only looks like a heading, and then a speaker.
GUESSED, SPEAKER = 7, 8
MOST_LEAD_INS = 3  # a deep list keeps its nearest
LONGEST_GUESSED_HEADING, LONGEST_CAPTION = 8, 12  # words
EMPTY_BOX, TICKED_BOX = "\u2610", "\u2612"
_CROSSES = "\u2716\u2717\u2718\u274c"
# A sign, or `[x]` as a word. A pattern that opens with one set of characters is found far sooner.
BOX = re.compile(
    rf"[\[\u2610-\u2612\u2705\u2713\u2714{_CROSSES}](?:(?<!\[)\ufe0f?|(?<=\[)(?<!\S.)[ xX]\](?!\S))"
)
# As in `Dr. Ann Lee (chair): ...`, perhaps after a date and a time.
LABEL = re.compile(
    r"[^\S\n]{0,8}"
    r"(?:[\[(]?(?:[\d./-]{6,10},? )?\d\d?:[\d:.]{2,9}(?:\s?[APap][Mm])?[\])]? (?:- )?)?"
    r"(?P<name>[^\W\d_a-z][\w.'\u2019-]{0,30}(?: [\w.'\u2019-]{1,30}){0,4})"
    r"(?: [(\[][^\n()\[\]]{1,40}[)\]])?:\s+(?=\S)"
)
FULL_STOP = re.compile(r"[.!?][\"'\u201d\u2019)\]]*$")
_POINTS_AHEAD = re.compile(r"(?i)\b(following|follows|below|these)\b")
_FIRST_PERSON = re.compile(r"\b(I['\u2019]|I [a-z]|[Mm]y [a-z])")
# These label one paragraph, however often they occur.
_NOTE = re.compile(
    r"(?i)\b(note|warning|caution|important|tip|hint|example|update|source|photo|myth|fact"
    r"|(figure|fig\.|table) \S+)$"
)


class Outline:
    """Collects a document's sentences from its blocks, which are added in the order of reading."""

    def __init__(self) -> None:
        self.sentences: list[Placed] = []
        self.headings: list[tuple[int, str]] = []  # those that are open, with their levels
        self._lead_ins: list[tuple[float, str]] = []  # with their depths
        self._is_announced = False  # the last paragraph ended in a colon, or went on from one
        self._is_held = False  # the announcement was in bold, and so lasts beyond a paragraph
        self._speakers: set[str] = set()

    def heading(self, level: int, text: str) -> None:
        """Add a heading, which closes the sections of its own level and below."""
        for label in pieces(text)[:1]:
            # A page's title, at level 0, often only repeats its first heading.
            self.headings = [
                (at, one) for at, one in self.headings if at < level and (at or label not in one)
            ]
            self.headings.append((level, label))
            self._lead_ins, self._is_announced = [], False
            self._add(pieces(text), self._context(0))

    def text(self, text: str, depth: float = 0) -> None:
        """Add a block of running text, which may have typed lists, from within `depth` lists."""
        for paragraph in paragraphs(text):
            self.paragraph(paragraph, depth)

    def announcement(self, text: str, depth: float) -> None:
        """Add a bold line that ends in a colon, which leads to all the paragraphs below it."""
        self.text(text, depth)
        self._is_held = not _NOTE.search(text.strip(" \n:"))

    def paragraph(self, paragraph: Paragraph, depth: float = 0) -> None:
        """Add a paragraph or a list's item."""
        depth += paragraph.depth
        parts = _split_at_labels(paragraph.text)
        if len(parts) > 1 and all(map(_is_field, parts)):
            # The first field's name opens each record, if no empty line parts them.
            opening = re.escape(parts[0].partition(":")[0])
            for record in re.split(rf"\n(?={opening}:)", "\n".join(parts)):
                self.row(record.replace("\n", "; "), depth)
            return
        for part in parts:
            lead_in, *items = _split_at_boxes(part)
            self._block(lead_in, depth)
            for item, box in zip(items, BOX.findall(part), strict=False):
                self._block(item, depth + 0.5, () if _is_ticked(box) else (UNTICKED,))

    def definition(self, term: str, text: str, depth: float) -> None:
        """Add a term's definition, whose first sentence opens with the term."""
        label = pieces(term)[0]
        sentences = plain_sentences(text)
        sentences[:1] = [piece for s in sentences[:1] for piece in pieces(f"{label}: {s}")]
        self._add(sentences, (*self._context(depth), label))

    def caption(self, text: str, depth: float) -> None:
        """Add a caption, or a row across a table, which is the context of the rows below it."""
        for label in pieces(text)[:1]:
            self._add(pieces(text), (*self._context(depth), label))
            self._lead_ins.append((depth, label))
            self._is_announced = False

    def row(self, text: str, depth: float) -> None:
        """Add a table's row or a record, whose first cell is what it is about."""
        self._add(pieces(text), (*self._context(depth), row_label(text)))

    def end_lists(self, depth: float) -> None:
        """End the lists and tables that were introduced at this depth or a greater one."""
        while self._lead_ins and self._lead_ins[-1][0] >= depth:
            self._lead_ins.pop()
            self._is_announced = False

    def end_items(self, depth: float) -> None:
        """End any list that has just been read at this depth, with the paragraph that led to it."""
        if depth:  # an item stays above all that it holds
            self.end_lists(depth + 1)
        elif self._lead_ins and self._lead_ins[-1][0]:
            self.end_lists(0)

    def _add(self, sentences: Iterable[str], context: Context) -> None:
        self.sentences += [Placed(sentence, context) for sentence in sentences]

    def _context(self, depth: float) -> Context:
        """Close the lists that end before a block of this depth, and return the block's context."""
        self.end_lists(depth)
        return tuple(label for _, label in (*self.headings, *self._lead_ins[-MOST_LEAD_INS:]))

    def _block(self, text: str, depth: float, state: Context = ()) -> None:
        text = " ".join(text.split())
        sentences = [piece for one in split_sentences(text) for piece in pieces(one)]
        if not sentences:
            return
        last = sentences[-1]
        announces, is_finished = last.endswith(":"), bool(FULL_STOP.search(last))
        # What a colon announces may be a paragraph, or lines that have no bullets.
        goes_on = self._is_announced and not announces and depth == self._lead_ins[-1][0]
        speaker = self._speaker(text, is_finished, depth)
        context = (*self._context(depth + 0.25 * goes_on), *speaker, *state)
        self._add(sentences[:-1], context)
        self._add([last], (*context, last) if announces else context)
        self._is_held &= not announces
        self._is_announced = announces or (goes_on and (self._is_held or not is_finished))
        is_caption = len(sentences) == 1 and len(last.split()) <= LONGEST_CAPTION
        if not goes_on and (depth or not is_finished or is_caption or _POINTS_AHEAD.search(last)):
            self._lead_ins += [(depth, label) for label in (last, *state)]

    def _speaker(self, text: str, is_finished: bool, depth: float) -> Context:
        """Return the name that opens a paragraph. A speaker's becomes a heading instead.

        A turn lasts until the next, while a label such as `Note:` is only its own paragraph's.
        """
        found = LABEL.match(text)
        if not found or not is_capitalised(name := found["name"]):
            return ()
        if not depth:
            self.headings = [heading for heading in self.headings if heading[0] < SPEAKER]
            is_person = " " in name or name in self._speakers or _FIRST_PERSON.search(text)
            if is_finished and is_person and not _NOTE.search(name):
                self.headings.append((SPEAKER, name))
                return ()
            self._speakers.add(name)
        return (name,)


def is_capitalised(text: str) -> bool:
    """Return whether a text's long words have capitals, as those of a name or a title do."""
    return not any(w.islower() and w not in STOP_WORDS and len(w) > 3 for w in text.split())


def _split_at_labels(text: str) -> list[str]:
    """Split a paragraph at the lines that open with a speaker's name, another label, or a box."""
    parts: list[list[str]] = []
    is_labelled = False
    for line in text.strip().split("\n"):
        has_label = bool(LABEL.match(f"{line} ." if line.endswith(":") else line))
        # A line may also have been wrapped just before `Reuters: ...`.
        is_turn = has_label and (not parts or is_labelled or FULL_STOP.search(parts[-1][-1]))
        if not parts or is_turn or BOX.match(line.lstrip()):
            parts.append([])
            is_labelled = has_label
        parts[-1].append(line.strip())
    return ["\n".join(part) for part in parts]


def _is_field(line: str) -> bool:
    """Return whether a line is a record's `Name: value`, and not a speaker's sentences."""
    return (
        bool(LABEL.match(line))
        and not re.search(r"[.!?]( [A-Z]|$)|\n", line)
        and not BOX.search(line)
        and not _FIRST_PERSON.search(line)
    )


def _is_ticked(box: str) -> bool:
    """Return whether a check box, as BOX finds it, says yes."""
    return box != "[ ]" and box[0] not in EMPTY_BOX + _CROSSES


def boxes_as_words(text: str) -> str:
    """Write check boxes as words: an answer after its question, or a note before its option."""
    is_answer = not BOX.split(text)[-1].strip(" .")
    yes, no = (": yes ", ": no ") if is_answer else (" (ticked) ", " (unticked) ")
    written = BOX.sub(lambda box: yes if _is_ticked(box[0]) else no, text)
    return re.sub(r":? ?(: (?:yes|no)) (?=\.|$)", r"\1", " ".join(written.split()) + " ").strip(
        ": "
    )


def _split_at_boxes(text: str) -> list[str]:
    """Return the text before a paragraph's first check box, and then the text of each box."""
    parts = BOX.split(text)
    return parts if len(parts) == 1 or parts[-1].strip(" .") else [boxes_as_words(text)]


def looks_like_heading(text: str) -> bool:
    """Return whether a line is as short as a heading, and is no sentence and no labelled value."""
    return (
        0 < len(text.split()) <= LONGEST_GUESSED_HEADING
        and not re.search(r"[.,;!]$|: \S", text.strip())
        and not BOX.search(text)
    )
