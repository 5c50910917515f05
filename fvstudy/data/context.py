"""What a sentence needs of the text before it, and the parts of a long claim."""

from collections.abc import Sequence

import numpy as np

from fvstudy.data.prose import split_sentences
from fvstudy.data.words import words

PRONOUNS = frozenset("he him his she her it its they them their this these those".split())  # noqa: SIM905
FURTHEST_ANTECEDENT = 4  # sentences
LONGEST_WHOLE_CLAIM = 24  # words; a longer claim is checked sentence by sentence
SHORTEST_PART = 4  # words; a shorter "sentence" is more often part of a title


def refers_back(sentence: str) -> bool:
    """Whether it has a pronoun where a subject or an object stands."""
    found = words(sentence.casefold())
    return not PRONOUNS.isdisjoint(found[:4] + found[-2:])


def antecedents(sentences: Sequence[str], at: int) -> list[int]:
    """The place of the nearest sentence before `at` that stands alone, if that one does not."""
    before = range(at - 1, max(at - 1 - FURTHEST_ANTECEDENT, -1), -1)
    if not before or not refers_back(sentences[at]):
        return []
    return [next((place for place in before if not refers_back(sentences[place])), before[-1])]


def claim_parts(claim: str) -> list[str]:
    """What must each hold for it to. A sentence that refers back comes after its antecedent."""
    if len(claim.split()) <= LONGEST_WHOLE_CLAIM:
        return [claim]
    sentences: list[str] = []
    for sentence in split_sentences(claim):
        if sentences and len(sentences[-1].split()) < SHORTEST_PART:
            sentence = f"{sentences.pop()} {sentence}"
        sentences.append(sentence)
    places = ([*antecedents(sentences, at), at] for at in range(len(sentences)))
    return list(dict.fromkeys(" ".join(sentences[at] for at in part) for part in places))


def all_hold(parts: np.ndarray) -> np.ndarray:
    """[labels] from [parts, labels]: support needs every part, and one refuted is enough.

    A fourth label, `unrelated`, needs every part too. The third gets the rest.
    """
    support, refute, unrelated = parts[:, 0].min(), parts[:, 1].max(), parts[:, 3:].min(0)
    rest = max(0, 1 - support - refute - unrelated.sum())
    return parts[0] if len(parts) == 1 else np.array([support, refute, rest, *unrelated])
