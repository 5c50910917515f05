"""What a row of the table of speeds is made of: its seeded input, and the ways to do its job."""

import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pypdfium2
from pypdfium2 import raw
from transformers import AutoModel

from fvstudy.benchmark.plain import LABELS, read, write
from fvstudy.data.pair_sets import read_public
from fvstudy.data.records import FEVER_LABEL
from fvstudy.data.sources import data_path, fever_files
from fvstudy.models.hub import REVISIONS, local_or_hub
from fvstudy.models.pretrained import load_pretrained
from fvstudy.models.runtime import Runtime

Work = Callable[[], Any]  # does the job, and returns the answers
PAGES_A_PDF, LINES_A_COLUMN = 10, 55


class Ways(NamedTuple):
    """Our ways and the plain way to do one job on one input, ready to be timed."""

    size: str  # the input, in words
    ours: Mapping[str, Work]  # by precision, which is "" where no network runs
    plain: Work
    likeness: Callable[[Any, Any], str]  # describes how well our answers and the plain ones agree


def same_labels(ours: Sequence[Any], plain: Sequence[Any]) -> str:
    """Describe how many answers are equal."""
    return f"{sum(a == b for a, b in zip(ours, plain, strict=True)):,} of {len(ours):,} equal"


def same_masks(rows: Sequence[Any], ours: Sequence[Any], plain: Sequence[Any]) -> str:
    """Describe how many of the words that the plain way masks we mask too."""

    def gone(masked: Sequence[Any]) -> set[tuple[int, str]]:
        return {
            (at, word)
            for at, (row, new) in enumerate(zip(rows, masked, strict=True))
            for side in ("claim", "evidence")
            for word in set(row[side].split()) - set(new[side].split())
        }

    return f"we mask {len(gone(ours) & gone(plain)):,} of its {len(gone(plain)):,} words"


@dataclass
class Inputs:
    """Draws inputs from a data folder, and keeps them in a scratch folder.

    Each size has its own draw, so that no cache of one row helps the next.
    """

    data: Path
    scratch: Path
    runtime: Runtime
    _files: int = 0

    @property
    def place(self) -> tuple[str, str]:
        """The device and the precision for the plain way, which has no int8."""
        return self.runtime.device, str(self.runtime.dtype).removeprefix("torch.")

    def path(self, suffix: str = "") -> str:
        """Return a new path in the scratch folder."""
        self._files += 1
        return str(self.scratch / f"{self._files}{suffix}")

    def file(self, rows: Sequence[Any]) -> str:
        """Write rows to a new JSONL file, and return its path."""
        return write(rows, self.path(".jsonl"))

    def model(self, name: str) -> str:
        """Return the folder of a pinned model, which is downloaded now and not while timing."""

        if name in REVISIONS and local_or_hub(name) == name:
            load_pretrained(AutoModel, name, Runtime())
        return local_or_hub(name)

    @staticmethod
    def _drawn(rows: Sequence[Any], count: int) -> list[Any]:
        return [rows[at] for at in np.random.default_rng(count).permutation(len(rows))[:count]]

    @cached_property
    def _pairs(self) -> list[dict[str, str]]:
        return [
            {"claim": p.claim, "evidence": p.evidence, "label": str(FEVER_LABEL[p.label])}
            | {"topic": p.group}
            for p in read_public(self.data, "vitaminc")["train"]
        ]

    def pairs(self, count: int) -> list[dict[str, str]]:
        """Return labelled pairs of VitaminC."""
        return self._drawn(self._pairs, count)

    def claims(self, count: int) -> list[dict[str, str]]:
        """Return training claims of SciFact."""
        rows = read(data_path(self.data, "scifact/claims_train.jsonl"))
        return [{"claim": row["claim"]} for row in self._drawn(rows, count)]

    def abstracts(self, count: int) -> list[dict[str, str]]:
        """Return abstracts of SciFact's corpus, as running text."""
        rows = self._drawn(read(data_path(self.data, "scifact/corpus.jsonl")), count)
        return [{"title": row["title"], "text": " ".join(row["abstract"])} for row in rows]

    def gold(self, count: int) -> list[dict[str, Any]]:
        """Return training claims of FEVER."""
        return self._drawn(read(fever_files(self.data).train), count)

    def predictions(self, gold: Sequence[Any], seed: int) -> str:
        """Write made-up predictions for FEVER's claims, partly right, and return their path."""
        rng, rows = np.random.default_rng(seed), []
        for claim in gold:
            known = [sentence[2:] for group in claim["evidence"] for sentence in group]
            found = [*(one for one in known[:2] if one[0] and rng.random() < 0.8), ["Other", 0]]
            label = claim["label"] if rng.random() < 0.6 else LABELS[rng.integers(len(LABELS))]
            found = [list(one) for one in dict.fromkeys(map(tuple, found))]
            rows.append({"id": claim["id"], "predicted_label": label, "predicted_evidence": found})
        return self.file(rows)

    def pdfs(self, pages: int) -> str:
        """Set abstracts in two columns on so many pages of PDFs, and return their folder."""
        folder, needed = Path(self.path()), 2 * LINES_A_COLUMN * pages
        folder.mkdir()
        texts = (row["text"].encode("ascii", "ignore").decode() for row in self.abstracts(needed))
        lines = [line for text in texts for line in (*textwrap.wrap(text, 48), "")]
        columns = np.resize(np.array(lines, object), (pages, 2, LINES_A_COLUMN))
        for start in range(0, pages, PAGES_A_PDF):
            _write_pdf(columns[start : start + PAGES_A_PDF], folder / f"{start}.pdf")
        return str(folder)


def _write_pdf(pages: np.ndarray, path: Path) -> None:
    """Write a PDF of lines of text, [pages, columns, lines]."""
    document = pypdfium2.PdfDocument.new()
    for columns in pages:
        page = document.new_page(595, 842)
        for (column, line), text in np.ndenumerate(columns):
            if text:
                piece = raw.FPDFPageObj_NewTextObj(document, b"Helvetica", 10)
                raw.FPDFText_SetText(piece, (raw.FPDF_WCHAR * (len(text) + 1))(*text.encode()))
                raw.FPDFPageObj_Transform(piece, 1, 0, 0, 1, 40 + 270 * column, 750 - 12 * line)
                raw.FPDFPage_InsertObject(page, piece)
        page.gen_content()
    document.save(path)
