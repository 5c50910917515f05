"""Settings of the data stage, and how a user's label names are given."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from fvstudy.data.records import FEVER_LABEL, LABELS, STANCE_OF, STANCES, Stance
from fvstudy.settings import Section

_MEANINGS = {stance.casefold(): stance for stance in STANCES} | {
    label.casefold(): stance for label, stance in STANCE_OF.items()
}


def stances_of(labels: Mapping[str, str]) -> dict[str, Stance]:
    return {name: _MEANINGS[meaning.casefold()] for name, meaning in labels.items()}


def _names_as_text(labels: Any) -> Any:
    """YAML reads the names true and 1 as a truth value and a number."""
    return {str(name): to for name, to in labels.items()} if isinstance(labels, dict) else labels


def _checked(labels: dict[str, str]) -> dict[str, str]:
    for name, meaning in labels.items():
        if meaning.casefold() not in _MEANINGS:
            known = ", ".join([*LABELS, *STANCES])
            raise ValueError(f'{name} is mapped to "{meaning}", which is not one of {known}')
    if len({FEVER_LABEL[stance] for stance in stances_of(labels).values()}) == 1:
        raise ValueError("they all mean one label; map two or more that differ")
    return labels


# From each name in a user's files to a label of FEVER, or a stance.
LabelNames = Annotated[dict[str, str], BeforeValidator(_names_as_text), AfterValidator(_checked)]


class DataSettings(Section):
    key = "data"
    folder: str = "input"  # from the folder of params.yaml; `fvstudy run --data` links `input`
    # Of the claims that take FEVER's place; none for FEVER's own.
    labels: LabelNames = Field(default={})
