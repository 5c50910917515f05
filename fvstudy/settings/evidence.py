"""Settings of the evidence half."""

import re
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from fvstudy.settings.base import (
    Count,
    EpochSettings,
    NonNegative,
    Number,
    Positive,
    Section,
    Seed,
    Share,
    TrainingSettings,
)

# The context module, then the aggregator: T is a Transformer, A is attention.
PAPER_AGENTS = ("T-A", "T-T", "BiLSTM-A", "BiLSTM-T")


class AgentName(NamedTuple):
    """An entry of grid.agents: `T-A`, or `T-A+4` with a shortlist."""

    variant: str
    shortlist: int | None

    @classmethod
    def parse(cls, name: str) -> "AgentName":
        if not (found := re.fullmatch(r"(\w+-\w+)(?:\+([1-9]\d*))?", name)):
            raise ValueError(f'"{name}" is not CONTEXT-AGGREGATOR, such as T-A, with or without +N')
        return cls(found[1], int(found[2]) if found[2] else None)

    @property
    def system(self) -> str:
        return f"{self.variant}/shortlist-{self.shortlist}" if self.shortlist else self.variant


class RetrieveSettings(Section):
    key = "retrieve"
    pages: Count = 7
    sentences: Count | None = None  # the best by word overlap; null keeps every one
    agent_claims: Count | None = None  # held out from the encoder for the agent; null shares all
    policy_claims: Count = 9000  # held out from every encoder for the policy of `precise`
    encoder_claims: Count | None = None  # of the rest; null takes them all
    dev_claims: Count | None = None  # a random draw, to save encoding
    test_claims: Count | None = None  # the same for test, and for `multi`
    seed: Seed = 0


class FinetuneSettings(TrainingSettings):
    key = "finetune"
    claim_first: bool = True  # an NLI model expects the evidence first
    negative_share: Annotated[Number, Field(ge=0, lt=1)] = 0.25  # non-evidence of verifiable claims
    freeze_embeddings: bool = False
    dev_pairs: Count = 3000
    seed: Seed = 0


class AgentSettings(Section):
    key = "agent"
    width: Count = 1024
    layers: Count = 3
    heads: Count = 8
    feedforward: Count = 2048
    dropout: Share = 0.1
    max_evidence: Count = 5  # K
    epochs: Count = 30
    claims_per_rollout: Count = 128  # each with three labels; one update follows each step
    batch_size: Annotated[int, Field(ge=3)] = 128
    learning_rate: Positive = 5e-6
    discount: Share = 0.95
    epsilon_start: Share = 0.9
    epsilon_end: Share = 0.05
    epsilon_decay: Positive = 2000  # in updates
    target_interval: Count = 10  # C, in updates
    replay_capacity: Annotated[int, Field(ge=3)] = 10_000  # of the three memories together
    priority_exponent: NonNegative = 0.6
    importance_exponent: Share = 0.0  # 0 turns importance weights off, as in the authors' code
    last_reward: Literal["action", "group"] = "action"  # Eq. 2; their code wants a whole group
    margins: Literal["peak", "same_step"] = "peak"  # Algorithms 3 and 4; their code's is same_step
    shortlist: Count | None = None  # in training, score only the most relevant actions
    dev_claims: Count | None = None  # those that choose the epoch; thresholds use all
    # By data set, the numbers of epochs after which T-A is scored too, for its budget curve.
    budgets: dict[Literal["fever", "scifact", "wice"], list[Count]] = Field(default={})

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width {self.width} must be a multiple of heads, {self.heads}")
        return self


class BeamSettings(EpochSettings):
    """Its set verifier has the agent's size."""

    key = "beam"
    widths: list[Count] = Field([1, 2, 3, 4, 5], min_length=1)
    seed: Seed = 0


class SelectorSettings(TrainingSettings):
    key = "selector"
    list_size: Annotated[int, Field(ge=2)] = 4  # a gold sentence and its rivals
    rivals: Count = 16  # after a hop, the best by word overlap that lists are drawn from
    multi_share: Share = 0.3  # of the lists: from claims that need several sentences
    dev_lists: Count = 500
    seed: Seed = 0


class ReaderSettings(TrainingSettings):
    key = "reader"
    claim_first: bool = False  # an NLI model expects the evidence first
    frozen_layers: Annotated[int, Field(ge=0, strict=True)] | None = 0  # None: embeddings train too
    nei_candidates: Count = 4  # the selector picks an NEI claim's sentence from so many
    multi_share: Share = 0.18  # of the examples: parts of a group, and sets of several sentences
    dev_examples: Count = 1000
    seed: Seed = 0


class TreeSettings(Section):
    """How much is read for a claim. These bound the cost; the policy makes the choices."""

    key = "tree"
    max_evidence: Annotated[int, Field(ge=1, le=5, strict=True)] = 2
    hop_sentences: Count = 8  # the best by word overlap go to the selector
    shortlist: Count = 3  # the selector's best go to the reader...
    least_share: Share = 0.05  # ...if it gives them this much of its probability
    least_part: Share = 0.05  # a set is followed if it is at least this likely to be incomplete


class PolicySettings(EpochSettings):
    key = "policy"
    width: Count = 32
    spare_reward: Share = 0.3  # for a whole group with sentences to spare; with none it is 1
    multi_share: Annotated[Number, Field(gt=0, lt=1)] = 0.09  # as in FEVER's own dev set
    seeds: list[Seed] = Field([0, 1, 2], min_length=1)  # they share the selector and the reader


class ClaimSetSettings(Section):
    """Tuning FEVER's systems on other claims. What it does not name is as on FEVER."""

    pages: Count = 5
    sentences: Count = 16
    policy_share: Annotated[Number, Field(gt=0, le=0.45)] = 0.25  # of the training topics
    dev_share: Annotated[Number, Field(gt=0, le=0.45)] = 0.15
    max_tokens: Annotated[int, Field(ge=16)] = 256
    encoder_examples: Count = 1200
    agent_epochs: Count = 8
    selector_examples: Count = 4000
    reader_model: str | None = None  # an NLI model to tune; None goes on from FEVER's reader
    reader_examples: Count = 1200
    reader_learning_rate: Positive = 4e-5
    max_evidence: Annotated[int, Field(ge=1, le=5, strict=True)] = 3
    hop_sentences: Count = 6
    seed: Seed = 0


class SciFactSettings(ClaimSetSettings):
    key = "scifact"


class WiceSettings(ClaimSetSettings):
    key = "wice"
    sentences: Count = 10
    policy_share: Annotated[Number, Field(gt=0, le=0.45)] = 0.35
    dev_share: Annotated[Number, Field(gt=0, le=0.45)] = 0.2
    selector_examples: Count = 2400
    reader_examples: Count = 600
    max_evidence: Annotated[int, Field(ge=1, le=5, strict=True)] = 4


CLAIM_SETS = {section.key: section for section in (SciFactSettings, WiceSettings)}
