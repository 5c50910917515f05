"""The rule that constructs the set `compound`."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from fvstudy.data.compound import can_be_part, compound_claims, join
from fvstudy.data.records import LABELS, SentenceId
from tests.helpers import claim

T, F, N = LABELS


def part(name, label, *lines):
    return replace(claim(label, *([line] for line in lines), claim_id=name), text=f"{name}.")


@pytest.mark.parametrize(
    ("other", "groups"),
    [
        (part("b", T, 3), [[1, 3], [2, 3]]),
        (part("b", T, 2, 3), [[1, 3], [2]]),  # 2 is enough, so [1, 2] and [2, 3] are not precise
        (part("b", F, 1, 4), [[1], [4]]),
        (part("b", N), []),
    ],
)
def test_a_conjunction_has_the_other_parts_label_and_only_minimal_groups(other, groups):
    joined = join(part("a", T, 1, 2), other)
    assert (joined.text, joined.label) == ("a, and b.", other.label)
    assert [[found.line for found in group] for group in joined.groups] == groups
    assert join(part("a", T, 1, 2), other, other_first=True).text == "b, and a."


def test_a_part_has_single_sentences_of_its_page():
    assert can_be_part(part("a", T, 1, 2), "Page")
    assert can_be_part(part("a", N), "Page")
    assert not can_be_part(claim(T, [1], [2, 3]), "Page")
    assert not can_be_part(replace(claim(T), groups=((SentenceId("Other", 0),),)), "Page")


def test_half_of_the_verifiable_claims_need_two_sentences_and_no_pair_repeats():
    rng = np.random.default_rng(0)
    by_page = {
        page: [
            part(f"{page}{at}", label, *rng.integers(3, size=int(label != N)))
            for at, label in enumerate([T, T, F, N] * 6)
        ]
        for page in "pqrstu"
    }
    made = compound_claims(by_page, 80, 0)
    kinds = Counter((one.label, one.needs_several) for one in made)
    assert kinds == {(T, True): 30, (T, False): 10, (F, False): 20, (N, False): 20}
    assert len({frozenset(one.id.split("+")) for one in made}) == 80
    assert all(name[0] == page for one, page in made.items() for name in one.id.split("+"))
    assert list(made) == list(compound_claims(by_page, 80, 0))
    assert list(made) != list(compound_claims(by_page, 80, 1))
