"""The stance classifier, on plain or on masked text."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from transformers import AddedToken

from fvstudy.data.records import STANCES, Pair, PairPrediction
from fvstudy.learning.classifier import TextClassifier
from fvstudy.runtime import Runtime
from fvstudy.storage import read_manifest
from fvstudy.transfer.labels import decide
from fvstudy.transfer.settings import ClassifierSettings, Domain
from fvstudy.transfer.tags import ID_TOKENS, spell_out

KIND = "stance classifier"
PLAIN = "plain"


class StanceModel(NamedTuple):
    classifier: TextClassifier
    settings: ClassifierSettings
    text: str  # what it reads: PLAIN, or a masking scheme

    @classmethod
    def start(
        cls, settings: ClassifierSettings, text: str, runtime: Runtime, seed: int
    ) -> "StanceModel":
        classifier = TextClassifier.start(settings, STANCES, runtime, seed)
        if text != PLAIN:
            _add_id_tokens(classifier)
        return cls(classifier, settings, text)

    @classmethod
    def load(cls, folder: Path, runtime: Runtime) -> "StanceModel":
        manifest = read_manifest(folder, KIND)
        classifier = TextClassifier.load(folder, KIND, runtime).for_inference()
        return cls(classifier, ClassifierSettings(**manifest["settings"]), manifest["text"])

    def save(self, folder: Path, source: Domain, seed: int) -> None:
        self.classifier.save(folder, KIND, self.settings, text=self.text, source=source, seed=seed)

    def texts(self, pairs: Sequence[Pair]) -> list[tuple[str, str]]:
        prepare = str if self.text == PLAIN else spell_out
        return [(prepare(pair.claim), prepare(pair.evidence)) for pair in pairs]

    def predict(self, pairs: Sequence[Pair], domain: Domain) -> list[PairPrediction]:
        """In the domain's own labels."""
        probabilities = self.classifier.probabilities(self.texts(pairs), f"predict {domain}")
        return decide(pairs, probabilities, domain)


@torch.no_grad()
def _add_id_tokens(classifier: TextClassifier) -> None:
    """Each starts as the mean of its old pieces. From the usual start all ids would look alike."""
    model, tokenizer = classifier.model, classifier.tokenizer
    pieces = tokenizer(ID_TOKENS, add_special_tokens=False)["input_ids"]
    starts = torch.stack([model.get_input_embeddings().weight[ids].mean(0) for ids in pieces])
    tokenizer.add_tokens([AddedToken(token, single_word=True, lstrip=True) for token in ID_TOKENS])
    embeddings = model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    ids = [token for (token,) in tokenizer(ID_TOKENS, add_special_tokens=False)["input_ids"]]
    embeddings.weight[ids] = starts
