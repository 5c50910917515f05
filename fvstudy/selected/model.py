"""The parts together: from plain pairs to the four stances."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fvstudy.data.records import STANCES, Stance
from fvstudy.learning.classifier import TextClassifier
from fvstudy.learning.freezing import freeze_below
from fvstudy.precise.selector import Selector
from fvstudy.runtime import Runtime
from fvstudy.selected.hearsay import doubt_hearsay
from fvstudy.selected.passages import choose, passages
from fvstudy.selected.relatedness import Relatedness
from fvstudy.selected.settings import SelectedSettings
from fvstudy.selected.wording import Wording
from fvstudy.storage import read_manifest
from fvstudy.transfer.labels import NLI_STANCES, Labels, Texts, labels_of
from fvstudy.transfer.model import StanceModel, add_id_tokens
from fvstudy.transfer.schemes import Masker
from fvstudy.transfer.settings import PLAIN, ClassifierSettings, Reads

KIND = "classifier"
RELATED = STANCES[:-1]


def start_reader(
    settings: SelectedSettings, text: Reads, runtime: Runtime, seed: int
) -> StanceModel:
    """An NLI model keeps its head, whose outputs are the three related stances."""
    classifier = TextClassifier.start(settings, RELATED, runtime, seed, NLI_STANCES)
    if text != PLAIN:
        add_id_tokens(classifier)
    if settings.frozen_layers is not None:
        freeze_below(classifier.model, settings.frozen_layers)
    own = ClassifierSettings(**settings.model_dump(include=set(ClassifierSettings.model_fields)))
    return StanceModel(classifier, own, text, claim_first=False)


class Reading(NamedTuple):
    """What each part made of some pairs. An ablation swaps one of these."""

    related: np.ndarray  # [pairs]
    sentences: list[list[str]]  # none where the pair was too unlikely to be related to be read
    stances: np.ndarray  # [pairs, RELATED], from the reader; even where it did not read

    def take(self, rows: list[int]) -> "Reading":
        return Reading(self.related[rows], [self.sentences[r] for r in rows], self.stances[rows])

    def doubting(self, pairs: Sequence[Texts]) -> "Reading":
        return self._replace(stances=doubt_hearsay(self.stances, pairs, self.sentences))

    def probabilities(self, wording: np.ndarray | None = None) -> np.ndarray:
        """[pairs, stances]. The reader learnt from an even mix, so `wording` is its prior."""
        odds = self.stances if wording is None else self.stances * wording
        shares = odds / odds.sum(1, keepdims=True)
        return np.column_stack([self.related[:, None] * shares, 1 - self.related])


class SelectedModel(NamedTuple):
    relatedness: Relatedness
    selector: Selector
    reader: StanceModel
    masker: Masker | None
    wording: Wording
    settings: SelectedSettings

    @classmethod
    def load(cls, folder: Path, runtime: Runtime) -> "SelectedModel":
        settings = SelectedSettings(**read_manifest(folder, KIND)["settings"])
        reader = StanceModel.load(folder / "reader", runtime)
        return cls(
            Relatedness.load(folder / "relatedness", runtime),
            Selector.load(folder / "selector", runtime),
            reader,
            None if reader.text == PLAIN else Masker(reader.text, folder / "taggers", runtime),
            Wording.load(folder / "wording.safetensors"),
            settings,
        )

    def read(self, pairs: Sequence[Texts]) -> Reading:
        related = self.relatedness.probabilities(pairs)
        rows = np.flatnonzero(related > self.relatedness.settings.least).tolist()
        found = choose([pairs[row] for row in rows], self.selector, self.settings)
        chosen = dict(zip(rows, found, strict=True))
        sentences = [chosen.get(row, []) for row in range(len(pairs))]
        return Reading(related, sentences, self.stances(pairs, passages(pairs, sentences)))

    def probabilities(
        self, pairs: Sequence[Texts], reading: Reading, labels: Labels, in_domain: bool
    ) -> np.ndarray:
        """[pairs, stances], for an answer in `labels`. Only stances set hearsay apart."""
        if in_domain:
            return reading.probabilities(self.wording.probabilities(pairs))
        if self.settings.hearsay and Stance.DISCUSS in labels_of(labels):
            reading = reading.doubting(pairs)
        return reading.probabilities()

    def stances(self, pairs: Sequence[Texts], shown: Sequence[str]) -> np.ndarray:
        """[pairs, RELATED], from each claim and the passage shown for it, if any."""
        rows = [row for row, passage in enumerate(shown) if passage]
        texts = [(pairs[row][0], shown[row]) for row in rows]
        stances = np.full((len(pairs), len(RELATED)), 1 / len(RELATED))
        stances[rows] = self.reader.read(self.masker(texts) if self.masker else texts)
        return stances
