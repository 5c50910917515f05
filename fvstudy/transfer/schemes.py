"""The three masking schemes. Each starts from OA-NER's mentions."""

from collections.abc import Iterable, Sequence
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


def scheme_mentions(scheme: Scheme, entities: Mentions, tagger: Path, runtime: Runtime) -> Mentions:
    """`tagger` is the folder of the scheme's trained tagger. OA-NER has none."""
    if scheme == "figer":
        return Typer.load(tagger, runtime).refine(entities)
    if scheme == "oa-ner+ss":
        senses = SupersenseTagger.load(tagger, runtime).mentions(entities)
        return {text: with_senses(own, senses[text]) for text, own in entities.items()}
    return entities


class Masker:
    """From plain pairs to masked ones. `taggers` has a folder for each scheme, as a run leaves."""

    def __init__(self, scheme: Scheme, taggers: Path, runtime: Runtime) -> None:
        stored = taggers / "oa-ner"
        settings = load_mask_settings(stored) if stored.is_dir() else MaskSettings()
        self.scheme, self.tagger = scheme, taggers / scheme
        self._runtime, self._find_entities = runtime, EntityTagger(settings, runtime)
        self._mentions: dict[str, Sequence[Mention]] = {}

    def __call__(self, pairs: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
        pairs = list(pairs)
        if new := [text for pair in pairs for text in pair if text not in self._mentions]:
            entities = self._find_entities(new)
            self._mentions |= scheme_mentions(self.scheme, entities, self.tagger, self._runtime)
        return [mask_texts(*pair, self._mentions, self.scheme) for pair in pairs]

    def pairs(self, pairs: Sequence[Pair]) -> list[Pair]:
        masked = zip(pairs, self((pair.claim, pair.evidence) for pair in pairs), strict=True)
        return [replace(pair, claim=claim, evidence=evidence) for pair, (claim, evidence) in masked]
