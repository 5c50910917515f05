"""What a transfer run stores beside its predictions, under `<system>/<name>`."""

from collections.abc import Mapping
from dataclasses import dataclass

MEASURES = "measures"
LOOKS = "looks"
WORDS = "words"


@dataclass(frozen=True)
class Measure:
    """A score that cannot be rebuilt from predictions without keeping the data's text."""

    metric: str
    value: float
    n: int
    data: str


@dataclass(frozen=True)
class Look:
    """Of what a model gives to one pair's own tokens, the share that goes to entities."""

    id: str
    entity_attention: float  # by the last head, as in the paper
    entity_attention_all_heads: float
    entity_tokens: float  # what an even spread would give


@dataclass(frozen=True)
class Word:
    word: str
    share: float


def measures(scores: Mapping[str, float], n: int, data: str) -> list[Measure]:
    return [Measure(metric, value, n, data) for metric, value in scores.items()]
