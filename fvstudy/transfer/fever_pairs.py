"""FEVER as claim-evidence pairs."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from fvstudy.data.records import Claim, Label, Pair, Sentence, Stance
from fvstudy.errors import StudyError
from fvstudy.progress import progress


def _words(text: str) -> int:
    return len(text.split())


def _passage(ranked: Sequence[Sentence], words: int) -> str:
    """The first sentences, as near to `words` in all as they come, in their pages' order."""
    lengths = np.cumsum([_words(sentence.text) for sentence in ranked])
    count = int(np.abs(lengths - words).argmin()) + 1
    return " ".join(s.text for s in sorted(ranked[:count], key=lambda sentence: sentence.id))


def draw_passage(page: Sequence[Sentence], words: int, rng: np.random.Generator) -> str:
    return _passage([page[index] for index in rng.permutation(len(page))], words)


def harden(pair: Pair, ranked: Sequence[Sentence]) -> Pair:
    """For fever-hard: a NOT ENOUGH INFO claim gets its best-matching sentences, if it has any."""
    if pair.label in (Stance.AGREE, Stance.DISAGREE) or not ranked:
        return pair
    return replace(pair, evidence=_passage(ranked, _words(pair.evidence)), label=Stance.DISCUSS)


def fever_pairs(
    claims: Sequence[Claim],
    sentences_of: Callable[[str], Sequence[Sentence]],
    pages_named_in: Callable[[str], Sequence[str]],
    seed: int,
) -> list[Pair]:
    """A pair for each claim. A verifiable one gets all its gold sentences, joined.

    The others get a passage from their nearest page (`discuss`) or a random one (`unrelated`), by
    a coin. It is as long as some verifiable claim's evidence, or length would give the label away.
    """
    verifiable = {}
    for claim in progress([claim for claim in claims if claim.groups], "gold evidence"):
        gold = claim.gold
        titles = sorted({sentence.page for sentence in gold})
        found = [s for title in titles for s in sentences_of(title) if s.id in gold]
        if not found:
            raise StudyError(f"claim {claim.id}: the corpus lacks its evidence, in {titles[0]}")
        stance = Stance.AGREE if claim.label == Label.SUPPORTS else Stance.DISAGREE
        evidence = " ".join(sentence.text for sentence in found)
        verifiable[claim.id] = Pair(claim.id, claim.text, evidence, stance, found[0].id.page)

    rng, models = np.random.default_rng(seed), list(verifiable.values())
    titles = sorted({pair.group for pair in models})

    def invent(claim: Claim) -> Pair:
        named = pages_named_in(claim.text)
        if named and rng.random() < 0.5:
            title, stance = named[0], Stance.DISCUSS
        else:
            drawn = rng.choice(len(titles), min(len(titles), len(named) + 1), replace=False)
            others = [titles[index] for index in drawn if titles[index] not in named]
            if not others:
                raise StudyError(f"claim {claim.id}: its split has no page that is unrelated to it")
            title, stance = others[0], Stance.UNRELATED
        words = _words(models[rng.integers(len(models))].evidence)
        passage = draw_passage(sentences_of(title), words, rng)
        return Pair(claim.id, claim.text, passage, stance, named[0] if named else title)

    return [verifiable.get(claim.id) or invent(claim) for claim in progress(claims, "pairs")]
