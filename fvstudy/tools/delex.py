"""`fvstudy delex`: delexicalizes a user's pairs."""

from pathlib import Path

from fvstudy.data.records import Texts
from fvstudy.distill.entities import NerOptions
from fvstudy.distill.masking import PAPER_SPELLINGS
from fvstudy.distill.schemes import Masker, stored_ner_options, taggers_in
from fvstudy.distill.settings import MaskSettings
from fvstudy.files.claims import UserPairs, checked_pairs
from fvstudy.models.runtime import Runtime
from fvstudy.models.settings import RuntimeSettings
from fvstudy.settings import read_section

PROFILES_BEST_FIRST = ("paper", "night", "cpu", "quick", "sample")


def find_taggers(scheme: str, model: str | Path | None = None) -> Path | None:
    """Return the folder of the taggers that a masking scheme needs, from `model` if it is given.

    Without `model`, `oa-ner` needs none, and the other schemes take those of the best profile that
    has been run in this folder or one above it.
    """
    if model is None and scheme != "oa-ner":
        places = (
            folder / "models" / profile / "taggers"
            for folder in (Path.cwd(), *Path.cwd().parents)
            for profile in PROFILES_BEST_FIRST
        )
        model = next((place for place in places if (place / scheme).is_dir()), None)
    return taggers_in(model, scheme)


def load_masker(scheme: str, taggers: Path | None, runtime: Runtime) -> Masker:
    """Load a scheme's masker. Format 1 stored no NER options, so those come from the profile."""
    options = None
    if taggers and not stored_ner_options(scheme, taggers):
        profile, root = taggers.resolve().parent.name, taggers.resolve().parent.parent.parent
        settings = root / ("" if profile == "sample" else f"profiles/{profile}") / "params.yaml"
        if settings.is_file():
            options = NerOptions.of(read_section(MaskSettings, settings))
    return Masker(scheme, taggers, runtime, options)


def delex(pairs: UserPairs, scheme: str = "oa-ner", model: str | Path | None = None) -> list[Texts]:
    """Return each (claim, evidence) delexicalized. `model` is a run's models/<profile>/taggers."""
    taggers, texts = find_taggers(scheme, model), checked_pairs(pairs)
    return load_masker(scheme, taggers, Runtime.choose(RuntimeSettings()))(
        texts, PAPER_SPELLINGS[scheme]
    )
