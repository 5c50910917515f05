"""Classifiers beside a peer, on other people's pairs: `python -m fvstudy.benchmark.checkers`."""

import argparse
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from fvstudy.data import pairs as readers
from fvstudy.data.output import write_rows
from fvstudy.data.records import FEVER_LABEL, LABELS, Label, Pair, Texts
from fvstudy.data.sampling import balanced_subset
from fvstudy.models.classifier import LONGEST_INPUT, TextClassifier
from fvstudy.models.runtime import Runtime
from fvstudy.progress import quietly
from fvstudy.scoring.calibration import calibration_error
from fvstudy.scoring.pairs import score_labels
from fvstudy.storage import replacing
from fvstudy.transfer.classify import Classifier

PEER = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
WINDOW_OVERLAP = 64  # tokens
Checker = Callable[[Sequence[Texts]], np.ndarray]  # gives [pairs, LABELS]


def read_sets(data: Path, split: str) -> dict[str, list[Pair]]:
    """SciFact's test has no labels, so its training claims are dev, and its dev is test."""
    scifact, covidfact = ("train", "dev") if split == "dev" else ("dev", "test1")
    sets = {
        "scifact": readers.read_scifact_pairs(
            data / f"scifact/claims_{scifact}.jsonl", data / "scifact/corpus.jsonl"
        ),
        "healthver": readers.read_healthver(data / f"healthver/healthver_{split}.csv"),
        "covidfact": readers.read_covidfact(data / f"covidfact/{covidfact}.tsv"),
        "vitaminc": readers.read_vitaminc(data / "vitaminc/vitaminc_real.zip", split),
        "wice": readers.read_wice(data / f"wice/{split}.jsonl"),
    }
    if split == "test":
        sets["climate"] = readers.read_climate(data / "climate-fever/climate-fever.jsonl")
    return sets


def in_windows(model: TextClassifier, pairs: Sequence[Texts]) -> np.ndarray:
    """All of the evidence is read, and the window that is least neutral answers."""
    windows = []
    for claim, evidence in pairs:
        text = " ".join(evidence.split())
        spans = model.tokenizer(
            text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )["offset_mapping"]
        size = model.max_tokens - model.count_tokens(claim) - 4
        starts = range(0, max(1, len(spans) - WINDOW_OVERLAP), size - WINDOW_OVERLAP)
        windows.append([(claim, text[spans[at][0] : spans[at:][:size][-1][1]]) for at in starts])
    found = model.probabilities([window for some in windows for window in some])
    parts = np.split(found, np.cumsum([len(some) for some in windows])[:-1])
    return np.array([part[part[:, 2].argmin()] for part in parts])


def as_a_user_would(classifier: Classifier, pairs: Sequence[Texts]) -> np.ndarray:
    """A pair that is refused counts as NOT ENOUGH INFO."""
    answers = classifier.classify(pairs, "fever")
    return np.array([list(answer.probabilities.values()) or [0, 0, 1] for answer in answers])


def score(pairs: Sequence[Pair], probabilities: np.ndarray) -> dict[str, float]:
    """A set with no NOT ENOUGH INFO asks only whether the claim is supported."""
    gold, chosen = [FEVER_LABEL[pair.label] for pair in pairs], probabilities.argmax(1)
    confidence = probabilities.max(1)
    if Label.NEI not in gold:
        chosen = np.minimum(chosen, 1)
        confidence = np.where(chosen, 1 - probabilities[:, 0], confidence)
    predicted = [LABELS[column] for column in chosen]
    error = calibration_error(confidence, np.equal(gold, predicted))
    return {
        "balanced_accuracy": score_labels(gold, predicted)["balanced_accuracy"],
        "calibration_error": error,
    }


def measure(
    checkers: dict[str, Checker], sets: dict[str, list[Pair]], n: int
) -> Iterator[dict[str, Any]]:
    """On a draw of each set that is as even as its labels allow, with seed 0."""
    for name, whole in sets.items():
        pairs = [whole[row] for row in balanced_subset([pair.label for pair in whole], n, 0)]
        for system, checker in checkers.items():
            with quietly():
                checker([whole[0].texts])  # a warm-up
                start, found = perf_counter(), checker([pair.texts for pair in pairs])
            figures = score(pairs, found) | {"seconds": perf_counter() - start}
            yield {"system": system, "eval": name, "n": len(pairs)} | {
                k: round(v, 4) for k, v in figures.items()
            }


def main() -> None:
    parser = argparse.ArgumentParser("python -m fvstudy.benchmark.checkers", description=__doc__)
    parser.add_argument(
        "data", type=Path, metavar="DIR", help="a folder for each set, as published"
    )
    parser.add_argument("--split", choices=["dev", "test"], default="dev")
    parser.add_argument("--pairs", type=int, default=1000, help="of each set, at most")
    parser.add_argument(
        "--model", type=Path, nargs="*", default=[], metavar="DIR", help="further classifiers"
    )
    parser.add_argument("-o", "--output", type=Path, default=Path("benchmarks/checkers.csv"))
    arguments = parser.parse_args()
    sets, rows = read_sets(arguments.data, arguments.split), []
    checkers: dict[str, Checker] = {
        "peer": partial(in_windows, TextClassifier.nli(PEER, LONGEST_INPUT, Runtime()))
    }
    for model in (None, *arguments.model):
        checkers[str(model or "default")] = partial(as_a_user_would, Classifier(model))
    for row in measure(checkers, sets, arguments.pairs):
        print(row, flush=True)
        rows.append(row | {"split": arguments.split, "processor": Runtime().processor})
    with replacing(arguments.output) as draft:
        write_rows(rows, draft)


if __name__ == "__main__":
    main()
