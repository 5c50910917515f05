"""Runs the fine-tuned encoder once over every claim and candidate."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.lib.format import open_memmap

from fvstudy.data.records import LABELS
from fvstudy.evidence.cases import Case
from fvstudy.evidence.encoder import SentenceEncoder
from fvstudy.evidence.vectors import KIND, Vectors
from fvstudy.storage import versioned_folder


def encode(encoder: SentenceEncoder, cases: Sequence[Case], folder: Path) -> Vectors:
    """Vectors go straight to `folder`, so that they need not fit in memory."""
    classifier = encoder.classifier
    width = classifier.model.config.hidden_size
    pairs = [encoder.text(case.claim.text, found) for case in cases for found in case.candidates]
    with versioned_folder(folder, KIND) as draft:
        claims = open_memmap(draft / "claims.npy", "w+", np.float16, (len(cases), width))
        sentences = open_memmap(draft / "sentences.npy", "w+", np.float16, (len(pairs), width))
        probabilities = np.empty((len(pairs), len(LABELS)), np.float32)
        for rows, _, vectors in classifier.infer([case.claim.text for case in cases], "claims"):
            claims[rows] = vectors.numpy()
        for rows, logits, vectors in classifier.infer(pairs, "candidates"):
            sentences[rows], probabilities[rows] = vectors.numpy(), logits.softmax(-1).numpy()
        claims.flush()
        sentences.flush()
        np.save(draft / "probabilities.npy", probabilities)
        np.save(draft / "offsets.npy", np.cumsum([0, *(len(case.candidates) for case in cases)]))
    return Vectors.open(folder)
