"""Settings of `precise`."""

from typing import Annotated

from pydantic import Field

from fvstudy.settings import Count, EpochSettings, Section, Seed, Share, TrainingSettings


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
    multi_share: Annotated[float, Field(gt=0, lt=1)] = 0.09  # as in FEVER's own dev set
    seeds: list[Seed] = Field([0, 1, 2], min_length=1)  # they share the selector and the reader
