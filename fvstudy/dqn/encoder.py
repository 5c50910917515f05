"""The sentence encoding module (section 3.2.1): fine-tuning it, and caching its vectors.

The encoder is first fine-tuned to label (claim, sentence) pairs, as in the authors' code. It is
then frozen, and the Q-network reads only its cached first-token vectors.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.lib.format import open_memmap

from fvstudy.data.records import LABELS, Case, Label, Sentence, Texts, titled
from fvstudy.dqn.settings import FinetuneSettings
from fvstudy.errors import StudyError
from fvstudy.models.classifier import TextClassifier, finetune_classifiers
from fvstudy.models.runtime import Runtime
from fvstudy.models.training import Curve
from fvstudy.storage import damaged, existing, read_manifest, versioned_folder

ENCODER = "sentence encoder"
VECTORS = "vectors"
SHARED_BYTES = 2**30  # the most that is copied to a device that shares the host's memory
ROWS_A_COPY = 2**16


class Example(NamedTuple):
    """One example for fine-tuning the encoder: a claim, one sentence and their label."""

    claim: str
    sentence: Sentence
    label: Label

    @property
    def texts(self) -> Texts:
        """The claim, and the sentence with its page's title before it."""
        return self.claim, titled([self.sentence])


def _sentences_by_label(case: Case) -> dict[Label | None, list[Sentence]]:
    """Return a claim's candidates, grouped by the label that each would have as an example.

    A sentence has a verifiable claim's label only if it is a gold group by itself. That claim's
    non-evidence sentences are under the key None.
    """
    claim, gold = case.claim, case.claim.gold
    if claim.label in (None, Label.NEI):
        return {Label.NEI: list(case.candidates)}
    return {
        claim.label: [sentence for sentence in case.candidates if (sentence.id,) in claim.groups],
        None: [sentence for sentence in case.candidates if sentence.id not in gold],
    }


def draw_examples(
    cases: Sequence[Case], count: int, negative_share: float, seed: int
) -> list[Example]:
    """Draw `count` shuffled examples for fine-tuning the encoder.

    A share `negative_share` are non-evidence sentences of verifiable claims, labelled NEI. The rest
    are divided equally among the three labels.
    """
    rng = np.random.default_rng(seed)
    usable = [(case.claim.text, _sentences_by_label(case)) for case in cases]
    shares = [*((label, (1 - negative_share) / 3) for label in LABELS), (None, negative_share)]
    examples = []
    for kind, share in shares:
        pool = [(text, by_kind[kind]) for text, by_kind in usable if by_kind.get(kind)]
        if share and not pool:
            raise StudyError(
                f"no claim offers a {kind or 'non-evidence'} sentence to the encoder; "
                "give it more claims (retrieve.encoder_claims, retrieve.agent_claims)"
            )
        for index in np.resize(rng.permutation(len(pool)), int(np.ceil(count * share))):
            text, sentences = pool[index]
            # Candidates are ranked, and the first are the hardest negatives.
            odds = 1 / np.arange(1, len(sentences) + 1)
            sentence = sentences[rng.choice(len(sentences), p=odds / odds.sum())]
            examples.append(Example(text, sentence, kind or Label.NEI))
    return [examples[index] for index in rng.permutation(len(examples))[:count]]


def start_encoder(settings: FinetuneSettings, runtime: Runtime) -> TextClassifier:
    """Load the pretrained encoder for fine-tuning. An NLI model keeps its classification head."""
    encoder = TextClassifier.start(
        settings, LABELS, runtime, settings.seed, from_nli=True, claim_first=settings.claim_first
    )
    encoder.model.get_input_embeddings().requires_grad_(not settings.freeze_embeddings)
    return encoder


def encoder_accuracy(encoder: TextClassifier, examples: Sequence[Example]) -> float:
    """Return the share of the examples that the encoder labels correctly."""
    predicted = encoder.logits([example.texts for example in examples], "score dev").argmax(1)
    return float(np.mean(predicted.numpy() == [LABELS.index(e.label) for e in examples]))


def train_encoder(
    encoder: TextClassifier,
    examples: Sequence[Example],
    dev: Sequence[Example],
    settings: FinetuneSettings,
    checkpoint_path: Path | None = None,
) -> Curve:
    """Fine-tune the encoder to label (claim, sentence) pairs, and return the learning curve."""
    return finetune_classifiers(
        [(encoder, [example.texts for example in examples])],
        torch.tensor([LABELS.index(example.label) for example in examples]),
        lambda: encoder_accuracy(encoder, dev),
        settings,
        settings.seed,
        checkpoint_path,
    )


def _memory_map(path: Path) -> np.ndarray:
    """Open a .npy file as a read-only memory map."""
    try:
        return np.load(existing(path), mmap_mode="r")
    except (ValueError, EOFError) as error:
        raise damaged(path, error) from None


@dataclass(frozen=True)
class Vectors:
    """The encoder's cached outputs: h_c for each claim, and h_s for each candidate sentence."""

    claims: Any  # [claims, width]: an array, or after `to` perhaps a tensor
    sentences: Any  # [candidates of all claims, width], likewise
    probabilities: np.ndarray  # [candidates of all claims, labels], from the encoder's own head
    offsets: np.ndarray  # [claims + 1]: claim i has the rows from offsets[i] to offsets[i + 1]

    @classmethod
    def open(cls, folder: Path) -> "Vectors":
        """Open the vectors in a folder as memory maps, so that only the rows in use are read."""
        read_manifest(folder, VECTORS)
        return cls(*(_memory_map(folder / f"{part.name}.npy") for part in fields(cls)))

    def __len__(self) -> int:
        return len(self.claims)

    @property
    def width(self) -> int:
        """The dimension of a vector, the paper's d_0."""
        return self.claims.shape[1]

    def rows(self, claim: int) -> slice:
        """Return the rows of `sentences` and `probabilities` that belong to one claim."""
        return slice(self.offsets[claim], self.offsets[claim + 1])

    def select(self, claims: Sequence[int]) -> "Vectors":
        """Return the vectors of some claims, copied into memory.

        If all the claims are asked for, in order, the vectors stay memory-mapped.
        """
        if list(claims) == list(range(len(self))):
            return self
        spans = [np.arange(*self.offsets[claim : claim + 2]) for claim in claims]
        rows, offsets = np.concatenate(spans), np.cumsum([0, *map(len, spans)])
        return Vectors(self.claims[claims], self.sentences[rows], self.probabilities[rows], offsets)

    def to(self, device: str) -> "Vectors":
        """Return the vectors on a GPU if they fit in half of its free memory, or else as they are.

        Training then sends the GPU only row numbers.
        """
        if device == "cpu" or isinstance(self.sentences, torch.Tensor):
            return self
        room = torch.cuda.mem_get_info()[0] // 2 if device == "cuda" else SHARED_BYTES
        if self.claims.nbytes + self.sentences.nbytes > room:
            return self
        return replace(
            self, claims=_copy_to(device, self.claims), sentences=_copy_to(device, self.sentences)
        )


def _copy_to(device: str, array: np.ndarray) -> torch.Tensor:
    """Copy an array to a device in parts, since the host's memory may not hold all of it."""
    dtype = torch.float16 if array.dtype == np.float16 else torch.float32
    table = torch.empty(array.shape, dtype=dtype, device=device)
    for start in range(0, len(array), ROWS_A_COPY):
        rows = slice(start, start + ROWS_A_COPY)
        table[rows].copy_(torch.tensor(array[rows], dtype=dtype))
    return table


@contextmanager
def _array(
    path: Path, dtype: type, *shape: int
) -> Iterator[Callable[[Iterable[int], np.ndarray], None]]:
    """Create a .npy file, and yield a function that writes rows to it.

    The rows are not written through a memory map, where a full disk would kill the process.
    """
    header = open_memmap(path, "w+", dtype, shape).offset

    def write(rows: Iterable[int], values: np.ndarray) -> None:
        for row, vector in zip(rows, values.astype(dtype), strict=True):
            file.seek(header + row * vector.nbytes)
            file.write(vector.tobytes())

    with path.open("r+b") as file:
        yield write


def encode(encoder: TextClassifier, cases: Sequence[Case], folder: Path) -> Vectors:
    """Encode every claim and every (claim, candidate) pair, and return the cached vectors.

    They are written straight to `folder`, so that they need not fit in memory.
    """
    width = encoder.model.config.hidden_size
    pairs = [
        (case.claim.text, titled([sentence])) for case in cases for sentence in case.candidates
    ]
    offsets = np.cumsum([0, *(len(case.candidates) for case in cases)])
    with (
        versioned_folder(folder, VECTORS) as draft,
        _array(draft / "claims.npy", np.float16, len(cases), width) as write_claims,
        _array(draft / "sentences.npy", np.float16, len(pairs), width) as write_sentences,
        _array(
            draft / "probabilities.npy", np.float32, len(pairs), len(LABELS)
        ) as write_probabilities,
        _array(draft / "offsets.npy", np.int64, len(offsets)) as write_offsets,
    ):
        write_offsets(range(len(offsets)), offsets)
        for rows, _, vectors in encoder.infer([case.claim.text for case in cases], "claims"):
            write_claims(rows, vectors.numpy())
        for rows, logits, vectors in encoder.infer(pairs, "candidates"):
            write_sentences(rows, vectors.numpy())
            write_probabilities(rows, logits.softmax(-1).numpy())
    return Vectors.open(folder)
