"""The pretrained models that `verify` and `classify` use when they are given no trained one."""

from collections.abc import Sequence
from functools import cached_property
from typing import cast

import numpy as np

from fvstudy.extensions.selection import start_selector
from fvstudy.extensions.settings import RelatednessSettings, SelectorSettings
from fvstudy.models.classifier import LONGEST_INPUT, Text, TextClassifier
from fvstudy.models.hub import BASE_NLI, LARGE_NLI
from fvstudy.models.runtime import Runtime

READER = BASE_NLI
TEMPERATURE = 4.0  # of that reader; docs/methods.md says how it was chosen
SURE = 0.5  # below this probability the large reader is asked; docs/speed.md has the measurement
# Only `model` and `max_tokens` matter, as this selector is not trained.
SELECTOR = SelectorSettings(
    model="cross-encoder/ms-marco-MiniLM-L6-v2",
    max_tokens=256,
    examples=1,
    batch_size=1,
    learning_rate=1,
)
BESIDE_READER = (SELECTOR.model, RelatednessSettings().model)  # a tuned classifier keeps these
DEFAULT_MODELS = (READER, LARGE_NLI, *BESIDE_READER)


def default_selector(runtime: Runtime) -> TextClassifier:
    """Load the default sentence selector, a pretrained MS MARCO cross-encoder."""
    return start_selector(SELECTOR, runtime).for_inference()


def default_reader(name: str | None, runtime: Runtime) -> TextClassifier:
    """Load the default NLI reader, or the NLI model `name`, which is left uncalibrated."""
    reader = TextClassifier.nli(name or READER, LONGEST_INPUT - 2, runtime)
    reader.temperature = TEMPERATURE if name in (None, READER) else 1.0
    return reader


class Cascade(TextClassifier):
    """The default reader, which leaves a pair to a large one if no label reaches `sure`."""

    sure = SURE

    @cached_property
    def large(self) -> TextClassifier:
        """The large reader, which is loaded only when it is first needed."""
        large = default_reader(LARGE_NLI, self.runtime)
        large.temperature = self.temperature  # else the hardest pairs would look the surest
        return large

    def probabilities(self, texts: Sequence[Text], name: str = "predict") -> np.ndarray:
        """Return probabilities [texts, labels], from the large reader where this one is unsure."""
        found = super().probabilities(texts, name)
        if unsure := np.flatnonzero(found.max(1) < self.sure).tolist():
            found[unsure] = self.large.probabilities([texts[row] for row in unsure], "read again")
        return found


def default_cascade(runtime: Runtime) -> Cascade:
    """Load the default NLI reader as a cascade."""
    reader = cast(Cascade, Cascade.nli(READER, LONGEST_INPUT - 2, runtime))
    reader.temperature = TEMPERATURE
    return reader
