import math

import numpy as np
import pytest
import torch

from fvstudy.data.records import LABELS, Claim, Page, Sentence, SentenceId, Stage
from fvstudy.evidence.baselines import two_hop
from fvstudy.evidence.cases import Case
from fvstudy.evidence.encoder import SentenceEncoder
from fvstudy.evidence.hops import HopWeights
from fvstudy.evidence.index import PageIndex, build_index
from fvstudy.evidence.settings import FinetuneSettings
from fvstudy.precise.ablations import trees_for
from fvstudy.precise.losses import lost_at
from fvstudy.precise.policy import Policy
from fvstudy.precise.reader import Reader, train_reader
from fvstudy.precise.selector import Selector, draw_lists, train_selector
from fvstudy.precise.settings import PolicySettings, ReaderSettings, SelectorSettings, TreeSettings
from fvstudy.precise.steps import Step, gold_steps
from fvstudy.precise.training import Games, paper_reward, precise_reward, train_policy
from fvstudy.precise.tree import ROOT, Node, Tree
from fvstudy.runtime import Runtime
from fvstudy.scoring.fever import score_fever
from tests.helpers import case, claim, line, same_weights

T, F, N = LABELS
SCHEDULE = {"max_tokens": 16, "examples": 1, "batch_size": 12, "learning_rate": 0.005}


@pytest.fixture(scope="module")
def two_pages(tmp_path_factory):
    """The claim names the book, and only the book's page names its author."""
    pages = [
        Page("Tidewrack", {0: "Tidewrack is a novel by Ansa Veld.", 1: "It sold well."}),
        Page("Ansa_Veld", {0: "She writes novels.", 1: "She was born in Ghent."}),
    ]
    folder = tmp_path_factory.mktemp("two") / "index"
    build_index(pages, folder)
    index, group = PageIndex(folder), (SentenceId("Ansa_Veld", 1), SentenceId("Tidewrack", 0))
    asked = Claim("1", "Tidewrack is by someone born in Ghent.", T, (group,))
    return Case(asked, tuple(index.sentences("Tidewrack"))), index


def test_the_second_step_offers_the_page_that_the_first_sentence_names(two_pages):
    first, second = gold_steps(*two_pages, limit=1)
    assert [found.id for found in first.right()] == [SentenceId("Tidewrack", 0)]
    assert [found.id for found in second.offered] == [SentenceId("Ansa_Veld", 1)]


def test_two_hop_completes_the_group(two_pages):
    asked, index = two_pages
    (answer,) = two_hop([asked], [asked.predict(T, [0])], index, HopWeights())
    assert set(answer.predicted_evidence) == asked.claim.gold


@pytest.mark.parametrize(
    ("label", "picks", "most", "stage"),
    [(T, [0], 2, Stage.STOPPING), (T, [1], 2, Stage.SELECTION), (T, [0], 1, Stage.RETRIEVAL)],
)
def test_a_loss_is_put_down_to_its_stage(two_pages, label, picks, most, stage):
    asked, index = two_pages
    settings = TreeSettings(max_evidence=most)
    assert lost_at(asked, asked.predict(label, picks), index, settings) == stage


@pytest.mark.parametrize(("label", "stage"), [(T, None), (F, Stage.LABEL)])
def test_exact_evidence_can_lose_only_at_the_label(two_pages, label, stage):
    asked = case(T, 2, [1])
    assert lost_at(asked, asked.predict(label, [1]), two_pages[1], TreeSettings()) == stage


@pytest.mark.parametrize(
    ("lines", "ours", "papers"), [([0], 0, 1), ([0, 1], 1, 2), ([0, 1, 2], 0.3, 2), ([2], 0, 0)]
)
def test_only_our_reward_wants_a_whole_group_and_no_more(lines, ours, papers):
    asked, held = claim(T, [0, 1]), tuple(Sentence(line(number), "other") for number in lines)
    assert (precise_reward(0.3)(asked, held), paper_reward(asked, held)) == (ours, papers)


def toy_trees(count, seed):
    """Half the verifiable claims need line 1 after line 0, and the reader mostly shows which."""
    rng, trees = np.random.default_rng(seed), []

    def leaning_to(column):
        logits = 3 * np.eye(3)[column] + rng.normal(0, 0.5, 3)
        return tuple(logits - math.log(np.exp(logits).sum()))

    for number in range(count):
        label, several = number % 3, number % 2
        groups = [] if LABELS[label] == N else [[0, 1] if several else [0]]
        asked = case(LABELS[label], 3, *groups, claim_id=str(number))
        first, second, other = asked.candidates
        nodes = [
            Node(ROOT, (other,), False, 0, 0.5, leaning_to(2), leaning_to(2)),
            Node(ROOT, (first,), False, 0, 0.5, leaning_to(label), leaning_to(several)),
            Node(1, (first, second), True, 0, 1, leaning_to(label), leaning_to(0)),
        ]
        trees.append(Tree(asked.claim, nodes))
    return trees


def trained_policy(seed=0, epochs=20):
    policy = Policy(PolicySettings(epochs=epochs, batch_size=16, learning_rate=0.01), seed)
    train_policy(policy, *(Games(toy_trees(120, s), precise_reward(0.3), 0.5) for s in (0, 1)))
    return policy


def test_the_policy_learns_when_to_stop_and_survives_saving(tmp_path):
    trained_policy().save(tmp_path / "policy")
    test = toy_trees(120, 2)
    answers = [answer.prediction for answer in Policy.load(tmp_path / "policy").answer(test)]
    assert score_fever([tree.claim for tree in test], answers)["exact"] >= 0.9


def test_a_policys_seed_repeats_and_another_differs():
    first, again, other = (trained_policy(seed, 1) for seed in (0, 0, 1))
    assert same_weights(first, again)
    assert not same_weights(first, other)


def test_ablations_take_out_their_part():
    trees = toy_trees(1, 0)
    for name in ("no-hop", "one-sentence"):
        assert trees_for(f"precise/{name}", trees)[0].nodes == trees[0].nodes[:2]
    *_, first, both = trees_for("precise/no-reread", trees)[0].nodes
    assert (both.label, both.fit, len(both.held)) == (first.label, first.fit, 2)


def trained_selector(model, lists, seed=0):
    settings = SelectorSettings(model=model, list_size=2, seed=seed, **SCHEDULE)
    offered = Sentence(line(0), "no"), Sentence(line(1), "maybe"), Sentence(line(2), "yes")
    steps, selector = [Step(claim(T, [2]), (), offered)], Selector.start(settings, Runtime())
    train_selector(selector, draw_lists(steps, lists, settings), steps, settings)
    return selector, steps


def test_the_selector_learns_a_toy_task_and_its_seed_repeats(tiny_model):
    (selector, steps), (again, _) = (trained_selector(tiny_model, 240) for _ in range(2))
    assert selector.scores(steps)[0].softmax(0)[2] > 0.9
    assert same_weights(selector.classifier, again.classifier)


def test_the_reader_starts_as_its_nli_model_learns_a_toy_task_and_repeats(tiny_model):
    encoder = SentenceEncoder.start(FinetuneSettings(model=tiny_model, **SCHEDULE), Runtime())
    settings = ReaderSettings(model=tiny_model, **SCHEDULE)
    reader, again = (Reader.start(settings, Runtime()) for _ in range(2))
    words = {claim(T, [0]): "yes", claim(F, [0]): "no", claim(N): "maybe", claim(T, [0, 1]): "page"}
    readings = [(asked, (Sentence(line(0), word),)) for asked, word in words.items()]
    before = encoder.classifier.logits(reader.texts(readings), "").log_softmax(1)
    torch.testing.assert_close(reader.read(readings)[:, 0], before)
    assert reader.accuracy(readings) < 1
    for own in (reader, again):
        train_reader(own, readings * 300, readings, settings)
    assert reader.accuracy(readings) == 1
    assert same_weights(reader.classifier, again.classifier)


@pytest.mark.parametrize(
    ("frozen", "parts"),
    [(None, {"embeddings", "encoder", "pooler"}), (0, {"encoder", "pooler"}), (1, {"pooler"})],
)
def test_frozen_layers_take_the_embeddings_with_them(tiny_model, frozen, parts):
    settings = ReaderSettings(model=tiny_model, frozen_layers=frozen, **SCHEDULE)
    weights = Reader.start(settings, Runtime()).classifier.model.base_model.named_parameters()
    assert {name.split(".")[0] for name, weight in weights if weight.requires_grad} == parts
