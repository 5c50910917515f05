"""Which data the study reads, and what the labels of a user's files mean."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from fvstudy.data.records import (
    DOMAIN_LABELS,
    FEVER_LABEL,
    LABELS,
    PUBLIC_LABELS,
    SOURCES,
    STANCE_OF,
    STANCES,
    Stance,
)
from fvstudy.errors import StudyError
from fvstudy.settings.base import Count, Section

_MEANINGS = {stance.casefold(): stance for stance in STANCES} | {
    label.casefold(): stance for label, stance in STANCE_OF.items()
}


def stances_of(labels: Mapping[str, str]) -> dict[str, Stance]:
    for name, meaning in labels.items():
        if meaning.casefold().replace("_", " ") not in _MEANINGS:
            known = ", ".join([*LABELS, *STANCES])
            raise StudyError(f'{name} is mapped to "{meaning}", which is not one of {known}')
    return {
        name: _MEANINGS[meaning.casefold().replace("_", " ")] for name, meaning in labels.items()
    }


def _names_as_text(labels: Any) -> Any:
    """YAML reads the names true and 1 as a truth value and a number."""
    return {str(name): to for name, to in labels.items()} if isinstance(labels, dict) else labels


def _checked(labels: dict[str, str]) -> dict[str, str]:
    try:
        stances = stances_of(labels)
    except StudyError as error:
        raise ValueError(str(error)) from None
    if len({FEVER_LABEL[stance] for stance in stances.values()}) == 1:
        raise ValueError("they all mean one label; map two or more that differ")
    return labels


# From each name in a user's files to a label of FEVER, or a stance.
LabelNames = Annotated[dict[str, str], BeforeValidator(_names_as_text), AfterValidator(_checked)]


PublicSet = Literal["scifact", "healthver", "covidfact", "vitaminc", "wice"]


class DataSettings(Section):
    key = "data"
    folder: str = "input"  # from the folder of params.yaml; `fvstudy run --data` links `input`
    # auto: the subset if the folder has it, and else the whole dump
    fever: Literal["auto", "subset", "dump"] = "auto"
    # Of the claims that take FEVER's place; none for FEVER's own.
    labels: LabelNames = Field(default={})


class PublicSettings(Section):
    key = "public"
    sets: list[PublicSet] = Field(default=[])
    test: Count | None = 1000  # pairs of each

    @property
    def labels(self) -> dict[str, Sequence[str]]:
        return {name: PUBLIC_LABELS[name] for name in self.sets}


_TAKEN = {*DOMAIN_LABELS, "sample", "train", "dev", "test", "multi", "policy"}


class OwnPairs(Section):
    path: str  # from the folder of params.yaml
    labels: LabelNames = Field(min_length=2)
    columns: dict[Literal["claim", "evidence", "label", "text", "title", "id"], str] = Field(
        default={}
    )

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
        """Those of every test of the transfer half, less the public sets."""
        return DOMAIN_LABELS | {name: domain.answers for name, domain in self.pairs.items()}

    @property
    def domains(self) -> list[str]:
        return [*SOURCES, *self.pairs]
