"""FEVER as claim-evidence pairs."""

from collections.abc import Callable, Sequence

import numpy as np

from fvstudy.data.records import Claim, Label, Pair, Sentence, Stance
from fvstudy.errors import StudyError
from fvstudy.progress import progress


def _words(text: str) -> int:
    return len(text.split())


def draw_passage(page: Sequence[Sentence], words: int, rng: np.random.Generator) -> str:
    """Random sentences of the page, in its order, as near to `words` in all as they come."""
    order = rng.permutation(len(page))
    lengths = np.cumsum([_words(page[index].text) for index in order])
    count = np.abs(lengths - words).argmin() + 1
    return " ".join(page[index].text for index in sorted(order[:count]))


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
