"""Our classifier, for a user's pairs."""

from pathlib import Path
from typing import NamedTuple

from fvstudy.data.fever import nfc
from fvstudy.data.pairs import UserPairs, checked_pairs
from fvstudy.errors import StudyError
from fvstudy.learning.stored import open_model
from fvstudy.selected.model import KIND, SelectedModel
from fvstudy.transfer.labels import DOMAIN_LABELS, SOURCES, label_probabilities, likeliest


class Classification(NamedTuple):
    label: str
    probabilities: dict[str, float]
    sentences: list[str]  # those that were read; none if the evidence is plainly unrelated


class Classifier:
    """`model` is a run's models/<profile>/classifier. `precision` is auto, fp32 or bf16."""

    def __init__(self, model: str | Path, precision: str = "auto") -> None:
        self._model = SelectedModel.load(*open_model(model, KIND, precision))

    def classify(
        self, pairs: UserPairs, labels: str = "fnc", in_domain: bool = False
    ) -> list[Classification]:
        """An answer for each (claim, evidence), in order, in the labels of `fnc` or `fever`.

        `in_domain` is for pairs like those that the model was trained on: it then also goes by
        their mix of stances, and by the words that went with each.
        """
        if labels not in SOURCES:
            raise StudyError(f'labels is "{labels}", and must be {" or ".join(SOURCES)}')
        texts = [(nfc(claim), nfc(evidence)) for claim, evidence in checked_pairs(pairs)]
        if not texts:
            return []
        reading, names = self._model.read(texts), [str(name) for name in DOMAIN_LABELS[labels]]
        stances = self._model.probabilities(texts, reading, labels, in_domain)
        best, rows = likeliest(stances, labels), label_probabilities(stances, labels).tolist()
        return [
            Classification(str(label), dict(zip(names, row, strict=True)), own)
            for label, row, own in zip(best, rows, reading.sentences, strict=True)
        ]
