"""The five public sets as pairs, what the kept classifier learns from, and the peer."""

import re

import numpy as np
import pytest

from fvstudy.data.pair_sets import read_public
from fvstudy.data.records import NOT_SUPPORTED, PUBLIC_LABELS, STANCES, Pair
from fvstudy.distill.labels import decide, gold_labels
from fvstudy.extensions.checker.synthetic import invented_pairs, with_other_subjects
from fvstudy.extensions.checker.windows import in_windows
from fvstudy.models.classifier import TextClassifier
from fvstudy.models.runtime import Runtime
from tests.helpers import SAMPLE

AGREE, DISAGREE, DISCUSS, _ = STANCES


@pytest.mark.parametrize("name", PUBLIC_LABELS)
def test_a_set_has_its_labels_and_its_train_and_dev_share_no_group(name):
    splits = read_public(SAMPLE, name)
    assert set(gold_labels(splits["test"], PUBLIC_LABELS[name])) == set(PUBLIC_LABELS[name])
    train, dev, test = ({pair.group for pair in splits[s]} for s in ("train", "dev", "test"))
    assert all((train, dev, test))
    assert train.isdisjoint(dev | test)


def test_claim_and_evidence_keep_their_sides():
    (first, *_) = read_public(SAMPLE, "covidfact")["train"]
    assert (first.claim, first.label) == ("The Aldmere clinic opens a ward", AGREE)
    labels = [pair.label for pair in read_public(SAMPLE, "scifact")["test"][:3]]
    assert labels == [AGREE, DISAGREE, DISCUSS]


def test_a_set_of_two_labels_takes_the_likeliest_of_three():
    found = np.array([[0.4, 0.3, 0.3, 0.3], [0.2, 0.1, 0.7, 0.7]])
    first, second = decide([Pair("", "", "", AGREE)] * 2, found, PUBLIC_LABELS["wice"])
    assert (first.predicted_label, second.predicted_label) == ("SUPPORTS", NOT_SUPPORTED)
    assert second.probabilities == {"SUPPORTS": 0.2, NOT_SUPPORTED: 0.8}


def test_the_peer_reads_all_of_the_evidence_and_its_least_neutral_window_answers(
    tiny_model, monkeypatch
):
    model = TextClassifier.nli(tiny_model, 128, Runtime())

    def keyed(texts):
        assert all(model.fits(*pair) for pair in texts)
        return np.array([[0, 0.9, 0.1] if "no" in text else [0.2, 0, 0.8] for _, text in texts])

    monkeypatch.setattr(model, "probabilities", keyed)
    pairs = [
        ("page", "other " * before + "no" + " other" * after)
        for before in (0, 122, 500)
        for after in (0, 70)
    ]
    assert in_windows(model, [*pairs, ("page", "other")]).argmax(1).tolist() == [1] * 6 + [2]


def test_a_rough_first_reading_changes_none_of_the_peers_labels(tiny_model, monkeypatch):
    exact, rough = (TextClassifier.nli(tiny_model, 128, Runtime()) for _ in range(2))
    rng, logits, reread = np.random.default_rng(0), {}, []

    def read(texts, noise):
        reread.extend(texts if not noise else [])
        rows = np.array([logits.setdefault(text, rng.normal(0, 2, 3)) for text in texts])
        odds = np.exp(rows + rng.uniform(-noise, noise, rows.shape))
        return odds / odds.sum(1, keepdims=True)

    monkeypatch.setattr(exact, "probabilities", lambda texts: read(texts, 0))
    monkeypatch.setattr(rough, "probabilities", lambda texts: read(texts, 0.1))
    pairs = [(f"page {n}", " ".join(map(str, range(n % 3 * 90 + 1)))) for n in range(300)]
    screened = in_windows(exact, pairs, rough).argmax(1)
    assert 0 < len(reread) < len(logits) / 2
    assert screened.tolist() == in_windows(exact, pairs).argmax(1).tolist()
    assert screened.tolist() != in_windows(rough, pairs).argmax(1).tolist()


def test_an_invented_range_has_the_label_that_its_numbers_give():
    listed = [p for p in invented_pairs(3000, 0) if re.match("(Each|Every|All) .*between", p.claim)]
    assert {pair.label for pair in listed} == {AGREE, DISAGREE}
    for pair in listed:
        (low, high), values = (list(map(int, re.findall(r"\d+", text))) for text in pair.texts)
        assert all(low <= value <= high for value in values) == (pair.label == AGREE)


def test_only_a_name_is_swapped_and_the_evidence_lacks_the_new_one():
    named = Pair("", "Iris Boden sings.", "We heard Iris Boden sing.", AGREE)
    common = Pair("", "Ferries are slow.", "On Ferries, and why ferries are slow.", AGREE)
    (swapped,) = with_other_subjects([named, common], 0)
    assert (swapped.label, swapped.evidence) == (DISCUSS, named.evidence)
    assert re.fullmatch(r"(?!Iris )\w+ Boden sings\.", swapped.claim)
