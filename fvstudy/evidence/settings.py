"""Settings of the evidence half."""

from typing import Annotated, Literal, Self, cast, get_args

from pydantic import Field, model_validator

from fvstudy.settings import (
    Count,
    EpochSettings,
    NonNegative,
    Positive,
    Section,
    Seed,
    Share,
    TrainingSettings,
)

# The context module, then the aggregator: T is a Transformer, A is attention.
Variant = Literal["T-A", "T-T", "BiLSTM-A", "BiLSTM-T"]


def parse_agent(name: str) -> tuple[Variant, int | None, str]:
    """The variant, shortlist and system of a name in grid.agents: `T-A`, or `T-A+4` with a list."""
    variant, plus, size = name.partition("+")
    if variant not in get_args(Variant) or (plus and not (size.isdecimal() and int(size))):
        raise ValueError(
            f'"{name}" is not one of {", ".join(get_args(Variant))}, with or without +N'
        )
    if not plus:
        return cast(Variant, variant), None, variant
    return cast(Variant, variant), int(size), f"{variant}/shortlist-{size}"


class RetrieveSettings(Section):
    key = "retrieve"
    pages: Count = 7
    sentences: Count | None = None  # the best by word overlap; null keeps every one
    agent_claims: Count | None = None  # held out from the encoder for the agent; null shares all
    policy_claims: Count = 9000  # held out from every encoder for the policy of `precise`
    encoder_claims: Count | None = None  # of the rest; null takes them all
    dev_claims: Count | None = None  # a random draw, to save encoding; test is always whole
    seed: Seed = 0


class FinetuneSettings(TrainingSettings):
    key = "finetune"
    claim_first: bool = True  # an NLI model expects the evidence first
    negative_share: Annotated[float, Field(ge=0, lt=1)] = 0.25  # non-evidence of verifiable claims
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
