from collections import Counter
from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest

from fvstudy.data.fever import read_claims
from fvstudy.data.pair_sets import read_climate, read_fnc, read_symmetric
from fvstudy.data.records import LABELS, STANCES, Claim, Pair, Sentence, SentenceId
from fvstudy.data.sampling import balanced_stream, balanced_subset, stream_in_mix, topics
from fvstudy.distill.labels import accuracy, decide, gold_labels, label_probabilities
from fvstudy.distill.pairs import (
    drop_shared,
    fever_pairs,
    harden,
    reweight,
    shorten,
    split_by_topic,
)
from fvstudy.search.retrieval import find_pages
from tests.helpers import FEVER_SAMPLE, FNC_SAMPLE, SAMPLE

AGREE, DISAGREE, DISCUSS, UNRELATED = STANCES
T, F, N = LABELS


def pair(claim, evidence, label=AGREE):
    return Pair("0", claim, evidence, label)


def test_stances_map_to_fever_labels():
    pairs = [pair("c", "e", stance) for stance in STANCES]
    assert gold_labels(pairs, "fever") == [T, F, N, N]
    assert gold_labels(pairs, "fnc") == list(STANCES)


def test_a_fever_label_gets_the_mean_of_its_stances():
    probabilities = np.array([[0.35, 0.05, 0.4, 0.2], [0.1, 0.2, 0.1, 0.6]])
    for domain, labels in (("fever", [T, N]), ("fnc", [DISCUSS, UNRELATED])):
        decided = decide([pair("c", "e")] * 2, probabilities, domain)
        assert [one.predicted_label for one in decided] == labels


def test_without_balancing_a_label_gets_the_sum_of_its_stances():
    found = np.array([[0.4, 0.1, 0.25, 0.25]])
    assert label_probabilities(found, "fever", balanced=False)[0] == pytest.approx([0.4, 0.1, 0.5])
    pairs = [Pair("1", "", "", DISCUSS, "", 3.0), Pair("2", "", "", AGREE, "", 1.0)]
    assert accuracy(pairs, found.repeat(2, 0), "fever", balanced=False) == 0.75
    assert accuracy(pairs, found.repeat(2, 0), "fever") == 0.25


def test_fever_pairs_keep_every_claim_and_its_label(index):
    claims = read_claims(FEVER_SAMPLE / "train.jsonl")
    pairs = fever_pairs(claims, index.sentences, lambda text: find_pages(text, index, 5), 0)
    assert [one.id for one in pairs] == [claim.id for claim in claims]
    assert gold_labels(pairs, "fever") == [claim.label for claim in claims]
    assert {one.label for one in pairs} == set(STANCES)
    assert pairs[2].evidence == (
        "Four capitals stand on its banks: Vienna, Bratislava, Budapest and Belgrade. "
        "Vienna is the capital of Austria and its most populous city."
    )


def test_nei_evidence_comes_from_the_right_page_and_length_gives_nothing_away():
    def page(title):
        return [Sentence(SentenceId(title, line), f"{title} " * 10) for line in range(9)]

    claims = []
    for number in range(600):
        title = "abc"[number % 3]
        group = tuple(sentence.id for sentence in page(title)[: 1 + number % 5])
        claims.append(Claim(str(number), title, *((T, (group,)) if number % 2 else (N,))))
    pairs = fever_pairs(claims, page, lambda text: [text], 0)
    for stance in (AGREE, DISCUSS, UNRELATED):
        labelled = [one for one in pairs if one.label == stance]
        assert len(labelled) > 120
        assert fmean(len(one.evidence.split()) for one in labelled) == pytest.approx(30, abs=3)
        assert {one.claim in one.evidence for one in labelled} == {stance != UNRELATED}


def test_topics_are_joined_by_related_pairs_alone():
    pairs = [
        pair("h1", "a1"),
        pair("h2", "a1", DISCUSS),
        pair("h3", "a2"),
        pair("h1", "a2", UNRELATED),
    ]
    assert topics(pairs) == {"h1": 0, "a1": 0, "h2": 0, "h3": 1, "a2": 1}


@pytest.mark.parametrize("seed", range(3))
def test_dev_is_a_fifth_of_the_topics_and_shares_no_text_with_train(seed):
    pairs = read_fnc(FNC_SAMPLE / "train_stances.csv", FNC_SAMPLE / "train_bodies.csv")
    train, dev = split_by_topic(pairs, seed)
    assert [len({one.group for one in side}) for side in (train, dev)] == [8, 2]
    assert drop_shared(train, dev) == train
    related = [one for one in train + dev if one.label != UNRELATED]
    assert len(related) == sum(one.label != UNRELATED for one in pairs)


def test_training_loses_the_headlines_and_articles_of_the_test():
    train = [pair("h1", "a1"), pair("h2", "a2"), pair("h3", "a3")]
    assert drop_shared(train, [pair("h1", "a3")]) == train[1:2]


def test_dev_is_weighted_to_the_training_mix():
    related, unrelated = pair("h", "a"), pair("h", "a", UNRELATED)
    dev = reweight([related] * 3 + [unrelated], [related] + [unrelated] * 3)
    assert [one.weight for one in dev] == pytest.approx([1 / 3] * 3 + [3])


def test_an_article_is_cut_to_its_first_words():
    article = pair("h", "One.\n\nTwo three four")
    assert shorten(article, 3) == replace(article, evidence="One. Two three")


def test_balanced_draws():
    labels = "aaaaaaaabbbbbc"
    subset = balanced_subset(labels, 7, 0)
    assert Counter(labels[index] for index in set(subset)) == {"a": 3, "b": 3, "c": 1}
    assert balanced_subset(labels, None, 0) == list(range(len(labels)))
    stream = balanced_stream(labels, 24, 0)
    assert Counter(labels[index] for index in stream) == dict.fromkeys("abc", 8)
    assert set(stream) == set(range(len(labels)))


def test_a_stream_has_the_mix_that_it_is_given_and_repeats_only_when_it_must():
    labels = ["a"] * 10 + ["b"] * 10
    drawn = stream_in_mix(labels, 20, 0, {"a": 300, "b": 100})
    assert Counter(labels[row] for row in drawn) == {"a": 15, "b": 5}
    assert len(set(drawn)) == 15


def test_a_hard_pair_has_the_best_sentences_at_its_old_length_and_a_verifiable_one_stays():
    ranked = [Sentence(SentenceId("Page", line), f"line {line}") for line in (7, 2, 4)]
    hard = harden(pair("c", "four words of evidence", UNRELATED), ranked)
    assert (hard.evidence, hard.label) == ("line 2 line 7", DISCUSS)
    for same, offered in ((pair("c", "e", DISAGREE), ranked), (pair("c", "e", UNRELATED), [])):
        assert harden(same, offered) == same


def test_symmetric_pairs_are_grouped_with_those_written_from_them():
    pairs = read_symmetric(SAMPLE / "fever-symmetric-sample/fever_symmetric_test.jsonl")
    assert Counter(one.group for one in pairs) == {"1": 4, "2": 4, "3": 4}
    assert gold_labels(pairs[:4], "symmetric") == [T, F, T, F]


def test_climate_claims_have_all_their_sentences_and_disputed_ones_are_left_out():
    pairs = read_climate(SAMPLE / "climate-fever-sample/climate-fever.jsonl")
    assert gold_labels(pairs, "climate") == [T, F, N] * 3
    assert (pairs[0].group, pairs[0].evidence.count(".")) == ("Glacier", 3)
