"""An NLI model as it comes, which has seen neither domain."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from transformers import AutoModelForSequenceClassification

from fvstudy.data.records import Pair
from fvstudy.errors import StudyError
from fvstudy.learning.classifier import TextClassifier
from fvstudy.learning.pretrained import load_pretrained
from fvstudy.runtime import Runtime
from fvstudy.transfer.labels import NLI_STANCES, once_each
from fvstudy.transfer.settings import ZeroShotSettings


class ZeroShot(NamedTuple):
    classifier: TextClassifier

    @classmethod
    def load(cls, settings: ZeroShotSettings, runtime: Runtime) -> "ZeroShot":
        model, tokenizer = load_pretrained(
            AutoModelForSequenceClassification, settings.model, runtime
        )
        own = model.config.label2id = {n.lower(): at for at, n in model.config.id2label.items()}
        if own.keys() != NLI_STANCES.keys():
            raise StudyError(
                f'zero_shot.model "{settings.model}" must have the outputs {", ".join(NLI_STANCES)}'
            )
        labels = [*NLI_STANCES, "neutral"]
        classifier = TextClassifier(model, tokenizer, labels, settings.max_tokens, runtime)
        return cls(classifier.for_inference())

    def probabilities(self, pairs: Sequence[Pair]) -> np.ndarray:
        """[pairs, stances]. NLI cannot tell `discuss` from `unrelated`, so both get its neutral."""
        return once_each(self.classifier.probabilities, [(p.evidence, p.claim) for p in pairs])
