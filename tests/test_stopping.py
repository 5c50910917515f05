"""Stopping by each step's own reward, and thresholds that are fitted to a set's own score."""

import numpy as np
import pytest
import torch

from fvstudy import StudyError, dqn
from fvstudy.data.records import LABELS
from fvstudy.dqn.network import QNetwork
from fvstudy.dqn.postprocessing import Rollouts, by_algorithm_4
from fvstudy.dqn.settings import AgentSettings
from fvstudy.dqn.stopping import by_own_reward, own_rewards, probabilities_as_input, stop_rule
from fvstudy.extensions.claim_sets import SPLITS, StoredClaims
from fvstudy.models.runtime import Runtime
from fvstudy.storage import save_json, save_records
from tests.helpers import case, random_vectors

T, F, N = LABELS


def exact_q(rewards, discount):
    return [np.polyval(rewards[step:][::-1], discount) for step in range(len(rewards))]


@pytest.mark.parametrize("discount", [0, 0.5, 0.95])
@pytest.mark.parametrize("gold", [1, 2, 3, 5])
def test_on_exact_q_values_the_paper_keeps_one_sentence_and_we_keep_every_gold_one(gold, discount):
    rewards, wrong = [1] * gold + [0] * (5 - gold), exact_q([0, 0, 0, 0, -1], discount)
    q = np.array([[wrong, exact_q(rewards, discount), wrong]])
    assert own_rewards(q, discount)[0, 1] == pytest.approx(rewards)
    assert dqn.decide(q, None) == ([F], [1])
    assert by_own_reward(q, None, discount, share=0.5) == ([F], [gold])


def test_the_rule_stops_at_the_first_weak_step_and_at_the_last_candidate():
    nothing, low = [np.nan] * 3, [-2, -2, -2]
    q = np.array([
        [[1, 0.1, 0.9], low, low],
        [[1, 0.9, np.nan], [-2, -2, np.nan], [-2, -2, np.nan]],
        [[-1, -1.5, -1.5], low, low],
        [nothing] * 3,
    ])  # fmt: skip
    assert by_own_reward(q, None, 0, share=0.5) == ([T, T, T, N], [1, 2, 1, 0])


def test_a_claims_input_is_its_candidates_highest_probabilities():
    vectors = random_vectors([4, 0, 1])
    read, p = probabilities_as_input(vectors), vectors.probabilities
    highest = read.claims.reshape(3, 3, 2) / 3
    assert highest[0] == pytest.approx(np.sort(p[:4, :2], 0)[1:])
    assert not highest[1].any()
    assert highest[2] == pytest.approx(np.array([[0, 0], [0, 0], p[4, :2]]))


def two_part_row(number):
    """Its gold sentences stand out only by the encoder's probabilities."""
    label, p = LABELS[number % 3], np.tile([0.02, 0.02, 0.96], (4, 1))
    gold = [] if label == N else [number % 4, (number + 1) % 4][: 1 + number % 2]
    p[gold] = np.roll([0.9, 0.05, 0.05], number % 3)
    row = {"claim": [0], "sentences": np.zeros((4, 1)), "probabilities": p}
    return row | {"label": label, "groups": [gold] if gold else []}


def test_the_repaired_agent_learns_to_return_a_second_sentence_where_one_is_needed(tmp_path):
    train, dev = ([two_part_row(number) for number in range(size)] for size in (240, 24))
    brief = {"epochs": 6, "claims_per_rollout": 16, "max_evidence": 3, "epsilon_decay": 60}
    agent = dqn.train(train, dev, runtime=Runtime(), **stop_rule() | brief)
    agent.save(tmp_path / "agent")
    answers = dqn.load(tmp_path / "agent", Runtime(), **stop_rule()).predict(dev)
    answered = list(zip(answers, dev, strict=True))
    assert all(set(one.evidence) == set(*row["groups"]) for one, row in answered if row["groups"])
    assert np.mean([one.label == row["label"] for one, row in answered]) > 0.8
    with pytest.raises(StudyError, match='reads "probabilities"'):
        agent.predict([{"claim": [0], "sentences": [[0]]}])


def test_on_wice_thresholds_are_fitted_to_whether_a_claim_is_wholly_supported(tmp_path):
    # Partly supported claims have middling margins for SUPPORTS. Algorithm 4 is indifferent to
    # them, since neither SUPPORTS nor NEI is their label of the three.
    labels = [T, T, F, F, F, T, N]
    cases = [case(y, 1, *[[0]] * (y != N), claim_id=str(at)) for at, y in enumerate(labels)]
    q = np.array([[[margin], [-1], [0]] for margin in range(7, 0, -1)], float)
    rollouts, sizes = Rollouts(np.zeros(q.shape, int), q), [1] * len(cases)
    for split in SPLITS:
        save_records(cases, tmp_path / f"wice/{split}.parquet")
    save_json({"data": "toy", "topics": {}}, tmp_path / "wice/about.json")
    stored = StoredClaims(tmp_path / "wice")

    def accuracy(fit):
        answers = dqn.decide(q, fit(cases, rollouts, sizes, "peak"))
        return stored.score(rollouts.predictions(cases, *answers), "label_accuracy")

    assert (accuracy(by_algorithm_4), accuracy(stored.fit_thresholds)) == (4 / 7, 6 / 7)
    right, wrong = ([one.predict(y or one.claim.label, [0]) for one in cases] for y in (None, T))
    assert stored.score(right) > stored.score(wrong), "the score that chooses the epoch"


@pytest.mark.parametrize(("width", "dtype"), [(64, torch.float32), (256, torch.bfloat16)])
def test_on_a_cpu_only_a_wide_network_computes_in_bf16(width, dtype):
    sizes = AgentSettings(width=width, layers=1, feedforward=8)
    network, computed = QNetwork("T-A", 2, sizes, Runtime("cpu", torch.bfloat16)), []
    network.project_claim.register_forward_hook(lambda *call: computed.append(call[2].dtype))
    first = torch.zeros(1, dtype=torch.long)
    network(torch.ones(1, 2), torch.ones(1, 2), first, first[None])
    assert computed == [dtype]
