"""The three masking schemes. Each starts from OA-NER's mentions."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from fvstudy.data.records import Pair
from fvstudy.runtime import Runtime
from fvstudy.transfer.entities import EntityTagger, load_mask_settings
from fvstudy.transfer.masking import mask_texts
from fvstudy.transfer.settings import MaskSettings, Scheme
from fvstudy.transfer.supersenses import SupersenseTagger
from fvstudy.transfer.tags import Mention, Mentions, merge_mentions
from fvstudy.transfer.typer import Typer


def with_senses(entities: Sequence[Mention], senses: Sequence[Mention]) -> list[Mention]:
    """An entity wins over a supersense, except MISC, which says less than any of them."""
    sure = [mention for mention in entities if mention.type != "MISC"]
    return merge_mentions(merge_mentions(sure, senses), entities)


def _refiner(scheme: Scheme, tagger: Path, runtime: Runtime) -> Callable[[Mentions], Mentions]:
    if scheme == "figer":
        return Typer.load(tagger, runtime).refine
    if scheme == "oa-ner":
        return dict
    senses_of = SupersenseTagger.load(tagger, runtime).mentions
    return lambda entities: {
        text: with_senses(entities[text], senses) for text, senses in senses_of(entities).items()
    }


def scheme_mentions(scheme: Scheme, entities: Mentions, tagger: Path, runtime: Runtime) -> Mentions:
    """`tagger` is the folder of the scheme's trained tagger. OA-NER has none."""
    return _refiner(scheme, tagger, runtime)(entities)


class Masker:
    """From plain pairs to masked ones. `taggers` has a folder for each scheme, as a run leaves."""

    def __init__(self, scheme: Scheme, taggers: Path | None, runtime: Runtime) -> None:
        settings = MaskSettings()
        if taggers and (taggers / "oa-ner").is_dir():
            settings = load_mask_settings(taggers / "oa-ner")
        self.scheme, self._find_entities = scheme, EntityTagger(settings, runtime)
        self._refine = _refiner(scheme, taggers / scheme, runtime) if taggers else dict
        self._mentions: dict[str, Sequence[Mention]] = {}

    def __call__(self, pairs: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
        pairs = list(pairs)
        if new := [text for pair in pairs for text in pair if text not in self._mentions]:
            self._mentions |= self._refine(self._find_entities(new))
        return [mask_texts(*pair, self._mentions, self.scheme) for pair in pairs]

    def pairs(self, pairs: Sequence[Pair]) -> list[Pair]:
        masked = zip(pairs, self((pair.claim, pair.evidence) for pair in pairs), strict=True)
        return [replace(pair, claim=claim, evidence=evidence) for pair, (claim, evidence) in masked]
