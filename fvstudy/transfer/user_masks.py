"""Masking, for a user's pairs."""

from pathlib import Path
from typing import cast, get_args

from fvstudy.data.pairs import UserPairs, checked_pairs
from fvstudy.errors import StudyError
from fvstudy.runtime import Runtime
from fvstudy.settings import RuntimeSettings
from fvstudy.transfer.schemes import Masker
from fvstudy.transfer.settings import Scheme

PROFILES_BEST_FIRST = ("paper", "cpu", "sample")
STAGE_OF = {"oa-ner+ss": "supersenses", "figer": "typer"}


def find_taggers(scheme: str, model: str | Path | None = None) -> Path | None:
    """`model` if it has the scheme's tagger; else the best that a run left here or above."""
    if scheme not in get_args(Scheme):
        raise StudyError(f'scheme "{scheme}" is not one of {", ".join(get_args(Scheme))}')
    places = [
        folder / "models" / profile / "taggers"
        for folder in (Path.cwd(), *Path.cwd().parents)
        for profile in PROFILES_BEST_FIRST
    ]
    given = [] if model is None else [Path(model)]
    found = next((place for place in given or places if (place / scheme).is_dir()), None)
    if found is None and (given or scheme in STAGE_OF):
        raise StudyError(
            f"{model or 'models/PROFILE/taggers'} has no tagger for {scheme}; "
            f"`fvstudy run --profile PROFILE {STAGE_OF.get(scheme, 'entities')}` makes it"
        )
    return found


def delex(
    pairs: UserPairs, scheme: str = "oa-ner", model: str | Path | None = None
) -> list[tuple[str, str]]:
    """Each (claim, evidence), masked. `model` is a run's models/<profile>/taggers."""
    taggers, texts = find_taggers(scheme, model), checked_pairs(pairs)
    return Masker(cast(Scheme, scheme), taggers, Runtime.choose(RuntimeSettings()))(texts)
