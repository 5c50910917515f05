"""Runs the fine-tuned encoder once over every claim and candidate."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.lib.format import open_memmap

from fvstudy.data.records import LABELS
from fvstudy.evidence.cases import Case
from fvstudy.evidence.encoder import SentenceEncoder
from fvstudy.evidence.vectors import KIND, Vectors
from fvstudy.storage import versioned_folder


@contextmanager
def _array(
    path: Path, dtype: type, *shape: int
) -> Iterator[Callable[[Iterable[int], np.ndarray], None]]:
    """Gives a function that writes rows. Through a map, a full disk would kill the process."""
    header = open_memmap(path, "w+", dtype, shape).offset

    def write(rows: Iterable[int], values: np.ndarray) -> None:
        for row, own in zip(rows, values.astype(dtype), strict=True):
            file.seek(header + row * own.nbytes)
            file.write(own.tobytes())

    with path.open("r+b") as file:
        yield write


def encode(encoder: SentenceEncoder, cases: Sequence[Case], folder: Path) -> Vectors:
    """Vectors go straight to `folder`, so that they need not fit in memory."""
    classifier = encoder.classifier
    width = classifier.model.config.hidden_size
    pairs = [encoder.text(case.claim.text, found) for case in cases for found in case.candidates]
    offsets = np.cumsum([0, *(len(case.candidates) for case in cases)])
    with (
        versioned_folder(folder, KIND) as draft,
        _array(draft / "claims.npy", np.float16, len(cases), width) as claims,
        _array(draft / "sentences.npy", np.float16, len(pairs), width) as sentences,
        _array(draft / "probabilities.npy", np.float32, len(pairs), len(LABELS)) as probabilities,
        _array(draft / "offsets.npy", np.int64, len(offsets)) as starts,
    ):
        starts(range(len(offsets)), offsets)
        for rows, _, vectors in classifier.infer([case.claim.text for case in cases], "claims"):
            claims(rows, vectors.numpy())
        for rows, logits, vectors in classifier.infer(pairs, "candidates"):
            sentences(rows, vectors.numpy())
            probabilities(rows, logits.softmax(-1).numpy())
    return Vectors.open(folder)
