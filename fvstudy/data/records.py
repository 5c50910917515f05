"""The labels and records that the whole study shares."""

from dataclasses import dataclass
from enum import StrEnum


class Label(StrEnum):
    """FEVER's labels. The DQN paper calls them T, F and N."""

    SUPPORTS = "SUPPORTS"
    REFUTES = "REFUTES"
    NEI = "NOT ENOUGH INFO"


class Stance(StrEnum):
    """FNC-1's labels."""

    AGREE = "agree"
    DISAGREE = "disagree"
    DISCUSS = "discuss"
    UNRELATED = "unrelated"


# Arrays have their label axis in these orders.
LABELS = tuple(Label)
STANCES = tuple(Stance)
FEVER_LABEL = dict(zip(STANCES, (*LABELS, Label.NEI), strict=True))
STANCE_OF = dict(zip(LABELS, STANCES, strict=False))


@dataclass(frozen=True, order=True, slots=True)
class SentenceId:
    page: str  # as FEVER spells titles, with -LRB- and underscores, in NFC
    line: int


@dataclass(frozen=True, slots=True)
class Sentence:
    id: SentenceId
    text: str


@dataclass(frozen=True, slots=True)
class Page:
    title: str
    lines: dict[int, str]  # the non-empty sentences, by FEVER's line number


@dataclass(frozen=True, slots=True)
class Claim:
    id: str
    text: str
    label: Label | None = None
    groups: tuple[tuple[SentenceId, ...], ...] = ()  # each is enough to settle the claim

    @property
    def gold(self) -> frozenset[SentenceId]:
        return frozenset(sentence for group in self.groups for sentence in group)

    @property
    def needs_several(self) -> bool:
        """Whether it is verifiable, but by no single sentence."""
        return min(map(len, self.groups), default=0) > 1


@dataclass(frozen=True, slots=True)
class Prediction:
    id: str
    predicted_label: Label
    predicted_evidence: tuple[SentenceId, ...] = ()


class Stage(StrEnum):
    """Where an answer can go wrong."""

    RETRIEVAL = "retrieval"
    SELECTION = "selection"
    STOPPING = "stopping"
    LABEL = "label"


@dataclass(frozen=True, slots=True)
class Loss:
    id: str
    stage: Stage | None  # None for an exact answer


@dataclass(frozen=True, slots=True)
class Pair:
    id: str
    claim: str
    evidence: str
    label: Stance
    group: str = ""  # the topic or page: pairs within one are not independent
    weight: float = 1.0


@dataclass(frozen=True, slots=True)
class PairPrediction:
    id: str
    predicted_label: str  # a Label or a Stance, as the evaluation set has
