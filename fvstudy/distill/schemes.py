"""The three masking schemes of the paper's Table 2, and a masker that applies one to new text.

`oa-ner` masks names and numbers with coarse types, and the other two start from its mentions.
`oa-ner+ss` also masks nouns and verbs with their supersenses. `figer` gives the names fine-grained
types.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter

from fvstudy.data.records import Pair, Texts
from fvstudy.distill.entities import ENTITY_TAGGER, EntityTagger, NerOptions
from fvstudy.distill.figer import TYPER, Typer
from fvstudy.distill.masking import (
    Mention,
    Mentions,
    Spelling,
    as_words,
    mask_texts,
    merge_mentions,
)
from fvstudy.distill.settings import MaskSettings
from fvstudy.distill.supersenses import SUPERSENSE_TAGGER, SupersenseTagger
from fvstudy.errors import StudyError
from fvstudy.models.runtime import Runtime
from fvstudy.storage import read_manifest

Refine = Callable[[Mentions], Mentions]  # a scheme: from OA-NER's mentions to those that it masks
# By scheme: its tagger's kind, and the stage that makes it.
TAGGERS = {
    "oa-ner": (ENTITY_TAGGER, "entities"),
    "oa-ner+ss": (SUPERSENSE_TAGGER, "supersenses"),
    "figer": (TYPER, "typer"),
}


def with_senses(entities: Sequence[Mention], senses: Sequence[Mention]) -> list[Mention]:
    """Merge a text's entities with its supersenses, for the scheme OA-NER + SS.

    Where they overlap the entity wins, except for MISC, which says less than any supersense.
    """
    sure = [mention for mention in entities if mention.type != "MISC"]
    return merge_mentions(merge_mentions(sure, senses), entities)


def taggers_in(folder: str | Path | None, scheme: str) -> Path | None:
    """Return the folder of a scheme's taggers, which is `folder` or its subfolder `taggers`.

    With no `folder` it is None for `oa-ner`, which needs no trained tagger.
    """
    if scheme not in TAGGERS:
        raise StudyError(f'scheme "{scheme}" is not one of {", ".join(TAGGERS)}')
    if folder is None and scheme == "oa-ner":
        return None
    for place in () if folder is None else (Path(folder), Path(folder, "taggers")):
        if (place / scheme).is_dir():
            return place
    fault = f"{folder} has no tagger for {scheme}" if folder else f"{scheme} needs a trained tagger"
    raise StudyError(
        f"{fault}; `fvstudy run --profile PROFILE {TAGGERS[scheme][1]}` makes it in a study, whose "
        "folder models/PROFILE/taggers you can then give"
    )


def paper_scheme(scheme: str, taggers: Path, runtime: Runtime) -> Refine:
    """Return the function that turns OA-NER's mentions into those that a scheme masks.

    `taggers` has a folder for each scheme, as the pipeline writes them.
    """
    if scheme == "figer":
        return Typer.load(taggers / scheme, runtime).refine
    if scheme == "oa-ner":
        return dict
    senses_of = SupersenseTagger.load(taggers / scheme, runtime).mentions
    return lambda entities: {
        text: with_senses(entities[text], senses) for text, senses in senses_of(entities).items()
    }


def stored_ner_options(scheme: str, taggers: Path) -> NerOptions | None:
    """Return the options for finding names that a scheme's tagger was made with, if it has them."""
    stored = read_manifest(taggers / scheme, TAGGERS[scheme][0])
    if "ner_model" in stored:
        return TypeAdapter(NerOptions).validate_python(stored)
    # Format 1 has them only in the entity tagger's folder.
    return stored_ner_options("oa-ner", taggers) if (taggers / "oa-ner").is_dir() else None


class Masker:
    """Delexicalizes claim-evidence pairs with one scheme, and caches each text's mentions.

    `taggers` is the folder of the trained taggers. Only `oa-ner` can do without it.
    """

    def __init__(
        self,
        scheme: str,
        taggers: Path | None,
        runtime: Runtime,
        otherwise: NerOptions | None = None,
    ) -> None:
        """Load the taggers. `otherwise` gives the NER options if no tagger stores them."""
        if taggers:
            options = stored_ner_options(scheme, taggers) or otherwise
        else:
            options = otherwise or NerOptions.of(MaskSettings())
        if not options:
            raise StudyError(
                f"{taggers}/{scheme} does not say which NER model it was made with; copy its "
                "study's taggers/oa-ner beside it, which `fvstudy run entities` makes there"
            )
        self._find_entities = EntityTagger(options, runtime)
        self._refine = paper_scheme(scheme, taggers, runtime) if taggers else dict
        self._mentions: dict[str, Sequence[Mention]] = {}

    def mentions(self, pairs: Iterable[Texts]) -> Mentions:
        """Return the mentions to mask by text, for these pairs and all earlier ones."""
        if new := [text for pair in pairs for text in pair if text not in self._mentions]:
            self._mentions |= self._refine(self._find_entities(new))
        return self._mentions

    def __call__(self, pairs: Iterable[Texts], spell: Spelling = as_words) -> list[Texts]:
        """Return the masked claim and evidence of each (claim, evidence) tuple."""
        mentions = self.mentions(pairs := list(pairs))
        masked = (mask_texts(*pair, mentions, spell) for pair in pairs)
        return [(claim.text, evidence.text) for claim, evidence in masked]

    def pairs(self, pairs: Sequence[Pair], spell: Spelling = as_words) -> list[Pair]:
        """Return the pairs with their claims and evidence masked."""
        masked = zip(pairs, self([pair.texts for pair in pairs], spell), strict=True)
        return [replace(pair, claim=claim, evidence=evidence) for pair, (claim, evidence) in masked]
