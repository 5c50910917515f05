"""Settings of `selected-lex` and `selected-ts`."""

import re
from typing import Annotated, NamedTuple

from pydantic import Field

from fvstudy.settings import Count, Positive, Section, Share, TrainingSettings
from fvstudy.transfer.settings import SMALL_ENCODER, Scheme

_RUN_NAME = re.compile(r"(lex|ts)-([a-z][a-z0-9_]*)-(0|[1-9]\d{0,8})")


class SelectedRun(NamedTuple):
    method: str
    source: str
    seed: int

    @classmethod
    def parse(cls, name: str) -> "SelectedRun":
        if not (found := _RUN_NAME.fullmatch(name)):
            raise ValueError(f'"{name}" is not METHOD-SOURCE-SEED, such as lex-fever-0 or ts-fnc-1')
        return cls(found[1], found[2], int(found[3]))

    @property
    def system(self) -> str:
        return f"selected-{self.method}"


class RelatednessSettings(Section):
    key = "relatedness"
    model: str = SMALL_ENCODER  # frozen
    max_tokens: Annotated[int, Field(ge=16)] = 256
    pairs: Count = 2000  # that its three numbers are fitted on
    least: Share = 0.25  # a pair less likely than this to be related is not read
    odds: dict[str, Positive] = Field(default={})  # by source: of related, before a pair is seen


class SelectedSettings(TrainingSettings):
    key = "selected"
    model: str = "cross-encoder/nli-deberta-v3-xsmall"
    max_tokens: Annotated[int, Field(ge=16)] = 128
    examples: Count = 2400
    batch_size: Count = 16
    learning_rate: Positive = 0.00003
    evaluations: Count = 2
    frozen_layers: Annotated[int, Field(ge=0, strict=True)] | None = 6
    shortlist: Count = 5  # the best sentences by word overlap go to the selector...
    sentences: Count = 3  # ...and its best to the reader
    hearsay: bool = False  # in a new domain, a hedged `agree` counts half as `discuss`
    dev_pairs: Count = 400
    scheme: Scheme = "figer"  # the student's
    supervised_weight: Positive = 1.0
