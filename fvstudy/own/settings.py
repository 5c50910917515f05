"""Which files of a user's join the study, and what their labels mean."""

import re
from collections.abc import Sequence
from typing import Any

from pydantic import Field, field_validator

from fvstudy.data.records import FEVER_LABEL, LABELS, STANCES, Stance
from fvstudy.data.settings import LabelNames, stances_of
from fvstudy.settings import Section
from fvstudy.transfer.labels import DOMAIN_LABELS, SOURCES

_TAKEN = {*DOMAIN_LABELS, "sample", "train", "dev", "test", "multi", "policy"}
GOLD = "gold"  # in a run on a user's claims, the table of their labels


class OwnPairs(Section):
    path: str  # from the folder of params.yaml
    labels: LabelNames = Field(min_length=2)

    @property
    def stances(self) -> dict[str, Stance]:
        return stances_of(self.labels)

    @property
    def answers(self) -> Sequence[str]:
        """What a system chooses from: stances only if `discuss` and `unrelated` both occur."""
        used = set(self.stances.values())
        if {Stance.DISCUSS, Stance.UNRELATED} <= used:
            return [stance for stance in STANCES if stance in used]
        return [label for label in LABELS if label in map(FEVER_LABEL.get, used)]


class OwnClaims(OwnPairs):
    corpus: str


class OwnSettings(Section):
    key = "own"
    pairs: dict[str, OwnPairs] = Field(default={})
    claims: dict[str, OwnClaims] = Field(default={})

    @field_validator("pairs", "claims")
    @classmethod
    def _names_are_free(cls, entries: dict[str, Any]) -> dict[str, Any]:
        for name in entries:
            if not re.fullmatch("[a-z][a-z0-9_]*", name):  # a hyphen parts it from a split or seed
                raise ValueError(f'the name "{name}" must be lower-case letters, digits and _')
            if name in _TAKEN:
                raise ValueError(f'the study itself uses the name "{name}"; choose another')
        return entries

    @property
    def labels(self) -> dict[str, Sequence[str]]:
        """Those of every test of the transfer half."""
        return DOMAIN_LABELS | {name: own.answers for name, own in self.pairs.items()}

    @property
    def domains(self) -> list[str]:
        return [*SOURCES, *self.pairs]
