"""Measures the cascade, in which a large reader is asked only where the default one is unsure.

Pairs of the public sets' dev parts go through `classify` with each threshold. Each model reads each
of them only once, as its outputs are remembered.
"""

import argparse
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np
import pandas as pd
import torch

from fvstudy.data.pair_sets import read_public
from fvstudy.data.records import LABELS, NOT_SUPPORTED, PUBLIC_LABELS, Pair, Texts
from fvstudy.data.sampling import random_subset
from fvstudy.distill.labels import Labels, gold_labels, likeliest
from fvstudy.extensions.checker.model import Parts, SelectedModel
from fvstudy.extensions.defaults import READER, default_cascade
from fvstudy.progress import quietly
from fvstudy.scoring.intervals import bootstrap, interval
from fvstudy.scoring.labels import calibration_error, score_confusion, tally_labels
from fvstudy.storage import replacing
from fvstudy.tools.classify import Classifier, as_a_user_would

THRESHOLDS = (0, 0.45, 0.5, 0.55, 0.6, 0.65, 0.7, 1)  # from never asking to always asking
Sets = Mapping[str, Sequence[Pair]]


class Remembered:
    """Stands in for a reader's `logits`, reads each text once, and adds up the CPU seconds."""

    def __init__(self, logits: Callable[[Sequence[Any], str], torch.Tensor]) -> None:
        self._logits, self.seconds = logits, 0.0
        self.known: dict[Any, torch.Tensor] = {}

    def __call__(self, texts: Sequence[Any], name: str) -> torch.Tensor:
        """Return the logits of the texts, [texts, labels]."""
        start, new = process_time(), [text for text in texts if text not in self.known]
        self.known.update(zip(new, self._logits(new, name), strict=True))
        self.seconds += process_time() - start
        return torch.stack([self.known[text] for text in texts])


def _choosing_once(model: SelectedModel) -> SelectedModel:
    """Return a checker that chooses the sentences for the same pairs only the first time."""
    first: dict[tuple[Texts, ...], Parts] = {}

    class Replayed(SelectedModel):
        def read(self, pairs: Sequence[Texts]) -> Parts:
            if (key := tuple(pairs)) not in first:
                first[key] = super().read(pairs)
            shown = list(map(" ".join, first[key].sentences))
            return first[key]._replace(stances=self.stances(pairs, shown))

    return Replayed(*model)


def labels_given(found: np.ndarray, labels: Labels) -> list[str]:
    """Return a checker's answers in a set's labels, from its probabilities [pairs, LABELS]."""
    supports, refutes, neutral = found.T
    stances = np.column_stack([supports, refutes, neutral, neutral])  # discuss and unrelated
    return likeliest(stances, labels)


def _tallies(sets: Sets, found: np.ndarray) -> np.ndarray:
    """Return one-hot tallies [pairs, sets, gold, predicted] of probabilities [pairs, LABELS]."""
    names, start = (*LABELS, NOT_SUPPORTED), 0
    tallies = np.zeros((len(found), len(sets), len(names), len(names)))
    for at, (name, pairs) in enumerate(sets.items()):
        rows, labels = slice(start, start := start + len(pairs)), PUBLIC_LABELS[name]
        given = labels_given(found[rows], labels)
        tallies[rows, at] = tally_labels(gold_labels(pairs, labels), given, names)
    return tallies


def _scores(names: Sequence[str], confusions: np.ndarray) -> dict[str, float]:
    """Return the balanced accuracy on each set that has any pairs, and the mean of those."""
    scores = {
        name: score_confusion(confusion)["balanced_accuracy"]
        for name, confusion in zip(names, confusions, strict=True)
        if confusion.any()
    }
    return scores | {"mean": float(np.mean(list(scores.values())))}


def cascades(
    sets: Sets, classify: Callable[[list[Texts], float], np.ndarray], large: Remembered
) -> Iterator[dict[str, Any]]:
    """Yield the scores and the CPU time of `classify` at each threshold.

    The time is that at threshold 0, plus what `large` has taken so far. `gain` is over threshold 0,
    with its 95% interval from a paired bootstrap.
    """
    texts = [pair.texts for pairs in sets.values() for pair in pairs]
    groups = [f"{name} {pair.group}" for name, pairs in sets.items() for pair in pairs]
    score, start = partial(_scores, list(sets)), process_time()
    before = _tallies(sets, classify(texts, 0))
    seconds = process_time() - start
    for threshold in THRESHOLDS:
        after = _tallies(sets, found := classify(texts, threshold))
        gains = bootstrap(after, groups, score)["mean"] - bootstrap(before, groups, score)["mean"]
        scores, is_right = score(after.sum(0)), np.einsum("psll->p", after)
        in_three = [len(PUBLIC_LABELS[name]) == len(LABELS) for name in sets for _ in sets[name]]
        yield {
            "threshold": threshold,
            "n": len(texts),
            "asked": len(large.known),
            **scores,
            "gain": scores["mean"] - score(before.sum(0))["mean"],
            **dict(zip(("gain_low", "gain_high"), interval(gains), strict=True)),
            "calibration_error": calibration_error(found.max(1)[in_three], is_right[in_three]),
            "seconds": seconds + large.seconds,
            "times_base": 1 + large.seconds / seconds,
        }


def main() -> None:
    """Measure the cascades on a seeded draw of each dev part, and print and save the table."""
    parser = argparse.ArgumentParser("python -m fvstudy.benchmark.cascade", description=__doc__)
    parser.add_argument("data", type=Path, help="a data folder with the five public sets")
    parser.add_argument("--pairs", type=int, default=150, help="of each set, drawn with seed 0")
    parser.add_argument("-o", "--output", type=Path, default=Path("cascade.csv"))
    arguments, sets = parser.parse_args(), {}
    for name in PUBLIC_LABELS:
        dev = read_public(arguments.data, name)["dev"]
        sets[name] = [
            dev[row] for row in random_subset(len(dev), min(arguments.pairs, len(dev)), 0)
        ]
        print(f"{name}: {len(sets[name])} of {len(dev)} dev pairs", flush=True)
    classifier = Classifier(reader=READER)
    reader, runtime = default_cascade(classifier.runtime), classifier.runtime
    with quietly():
        for model in (reader, reader.large):
            model.logits([("The ferry sails.", "It sails daily.")], "warm up")
        large = Remembered(reader.large.logits)
        reader.logits = Remembered(reader.logits)  # type: ignore[method-assign]
        reader.large.logits = large  # type: ignore[method-assign]
        classifier.parts = _choosing_once(classifier.parts._replace(reader=reader))

        def classify(texts: list[Texts], threshold: float) -> np.ndarray:
            reader.sure = threshold
            return as_a_user_would(classifier, texts)

        table = pd.DataFrame(cascades(sets, classify, large)).round(4)
    print(table.to_string(index=False))
    table = table.assign(processor=runtime.processor, precision=runtime.precision)
    with replacing(arguments.output) as draft:
        table.to_csv(draft, index=False, lineterminator="\n")


if __name__ == "__main__":
    main()
