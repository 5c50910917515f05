"""The stance classifier, on plain or on masked text."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from transformers import AddedToken

from fvstudy.data.records import STANCES, Pair, PairPrediction
from fvstudy.learning.classifier import TextClassifier
from fvstudy.runtime import Runtime
from fvstudy.storage import read_manifest
from fvstudy.transfer.labels import Texts, decide, once_each
from fvstudy.transfer.settings import PLAIN, ClassifierSettings, Domain, Reads
from fvstudy.transfer.tags import ID_TOKENS, spell_out

KIND = "stance classifier"


class StanceModel(NamedTuple):
    classifier: TextClassifier
    settings: ClassifierSettings
    text: Reads
    claim_first: bool = True  # an NLI model expects the evidence first

    @classmethod
    def start(
        cls, settings: ClassifierSettings, text: Reads, runtime: Runtime, seed: int
    ) -> "StanceModel":
        classifier = TextClassifier.start(settings, STANCES, runtime, seed)
        if text != PLAIN:
            add_id_tokens(classifier)
        return cls(classifier, settings, text)

    @classmethod
    def load(cls, folder: Path, runtime: Runtime) -> "StanceModel":
        manifest = read_manifest(folder, KIND)
        classifier = TextClassifier.load(folder, KIND, runtime).for_inference()
        settings = ClassifierSettings(**manifest["settings"])
        return cls(classifier, settings, manifest["text"], manifest.get("claim_first", True))

    def save(self, folder: Path, source: Domain, seed: int) -> None:
        details = {"text": self.text, "claim_first": self.claim_first, "source": source}
        self.classifier.save(folder, KIND, self.settings, **details, seed=seed)

    def _as_read(self, claim: str, evidence: str) -> Texts:
        if self.text != PLAIN:
            claim, evidence = spell_out(claim, self.text), spell_out(evidence, self.text)
        return (claim, evidence) if self.claim_first else (evidence, claim)

    def texts(self, pairs: Sequence[Pair]) -> list[Texts]:
        return [self._as_read(pair.claim, pair.evidence) for pair in pairs]

    def read(self, pairs: Sequence[Texts]) -> np.ndarray:
        """[pairs, the model's own outputs], for each (claim, evidence)."""
        return once_each(self.classifier.probabilities, [self._as_read(*pair) for pair in pairs])

    def probabilities(self, pairs: Sequence[Pair]) -> np.ndarray:
        """[pairs, stances]. A model of related pairs has no output for `unrelated`, the last."""
        own = self.read([(pair.claim, pair.evidence) for pair in pairs])
        return np.pad(own, [(0, 0), (0, len(STANCES) - own.shape[1])])

    def predict(self, pairs: Sequence[Pair], domain: str) -> list[PairPrediction]:
        """In the domain's own labels."""
        return decide(pairs, self.probabilities(pairs), domain)


@torch.no_grad()
def add_id_tokens(classifier: TextClassifier) -> None:
    """Each starts as the mean of its old pieces. From the usual start all ids would look alike."""
    model, tokenizer = classifier.model, classifier.tokenizer
    pieces = tokenizer(ID_TOKENS, add_special_tokens=False)["input_ids"]
    starts = torch.stack([model.get_input_embeddings().weight[ids].mean(0) for ids in pieces])
    tokenizer.add_tokens([AddedToken(token, single_word=True, lstrip=True) for token in ID_TOKENS])
    embeddings = model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    ids = [token for (token,) in tokenizer(ID_TOKENS, add_special_tokens=False)["input_ids"]]
    embeddings.weight[ids] = starts
