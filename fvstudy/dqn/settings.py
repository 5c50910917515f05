"""The hyperparameters of the DQN, its encoder and beam search.

The defaults follow the paper where it gives a value.
"""

import re
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from fvstudy.models.settings import (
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


def is_free_name(name: str) -> bool:
    """Return whether an idea or a rule may have a name: a word that no ablation has."""
    return bool(re.fullmatch(r"(?!(raw|(budget|shortlist)-\d+)$)[A-Za-z][\w.-]*", name, re.ASCII))


class AgentName(NamedTuple):
    """An entry of grid.agents: a variant such as `T-A`, perhaps with a suffix.

    `T-A+4` trains with a shortlist of 4 actions. `T-A+dueling` is an idea of that name, which a
    cell of 14_dqn.ipynb defines.
    """

    variant: str
    shortlist: int | None = None
    idea: str | None = None

    @classmethod
    def parse(cls, name: str) -> "AgentName":
        """Split an agent's name into its variant, and its shortlist's size or its idea."""
        found = re.fullmatch(r"(\w+-\w+)(?:\+(?:([1-9]\d*)|(.+)))?", name)
        if not found or (found[3] and not is_free_name(found[3])):
            raise ValueError(
                f'"{name}" is not CONTEXT-AGGREGATOR, such as T-A, with or without +N or +IDEA. An '
                "idea's name is a word, other than raw, budget-N and shortlist-N"
            )
        return cls(found[1], int(found[2]) if found[2] else None, found[3])

    @property
    def system(self) -> str:
        """The agent's name in the results, such as `T-A`, `T-A/shortlist-4` or `T-A/dueling`."""
        suffix = f"shortlist-{self.shortlist}" if self.shortlist else self.idea
        return f"{self.variant}/{suffix}" if suffix else self.variant


class FinetuneSettings(TrainingSettings):
    """Settings for fine-tuning the sentence encoder."""

    key = "finetune"
    claim_first: bool = True  # an NLI model expects the evidence first
    negative_share: Annotated[Number, Field(ge=0, lt=1)] = 0.25  # non-evidence of verifiable claims
    freeze_embeddings: bool = False
    dev_pairs: Count = 3000
    seed: Seed = 0


class AgentSettings(Section):
    """The size of the Q-network, and the settings of its training and post-processing."""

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
    last_reward: Literal["action", "group"] = "action"  # Eq. 2; the authors' code has group
    margins: Literal["peak", "same_step"] = "peak"  # Algorithms 3 and 4; their code's is same_step
    shortlist: Count | None = None  # in training, score only the most relevant actions
    dev_claims: Count | None = None  # how many choose the best epoch; the thresholds use all
    # By data set, the numbers of epochs after which T-A is also tested, to plot score by updates.
    budgets: dict[Literal["fever", "scifact", "wice"], list[Count]] = Field(default={})

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width {self.width} must be a multiple of heads, {self.heads}")
        return self


class BeamSettings(EpochSettings):
    """Settings of the beam-search baseline. Its verifier has the size of the agent's network."""

    key = "beam"
    widths: list[Count] = Field([1, 2, 3, 4, 5], min_length=1)
    seed: Seed = 0
