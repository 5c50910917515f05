import math
from copy import deepcopy
from itertools import count

import pytest
import torch

from fvstudy.dqn.agent import Transitions, epsilon, learn, roll_out, td_target, train
from fvstudy.dqn.environment import NONE, Environment, States, action_reward
from fvstudy.dqn.network import QNetwork
from fvstudy.dqn.postprocessing import fit_thresholds, predict
from fvstudy.dqn.settings import PAPER_AGENTS, AgentSettings
from fvstudy.errors import StudyError
from fvstudy.models.runtime import Runtime
from fvstudy.scoring.claims import score_fever
from tests.helpers import random_vectors, same_weights, toy_task

SETTINGS = AgentSettings(
    width=16, heads=2, layers=1, feedforward=32, max_evidence=2, claims_per_rollout=12,
    batch_size=48, learning_rate=0.01, epsilon_decay=30, epochs=6, discount=0.5, target_interval=7,
)  # fmt: skip


class Lookup(torch.nn.Module):
    """Q of label 1 is one coordinate of the action's vector; the other labels get its negative."""

    settings, runtime = SETTINGS, Runtime()

    def __init__(self, coordinate):
        super().__init__()
        self.coordinate, self.bias = coordinate, torch.nn.Parameter(torch.zeros(()))

    def groups(self, sequence):
        return [(0, torch.arange(len(sequence)))]

    def forward(self, claims, sentences, claim, sequence, groups):
        action = sequence.gather(1, (sequence != NONE).sum(1, keepdim=True) - 1)[:, 0]
        return sentences[action, self.coordinate, None] * torch.tensor([-1, 1, -1]) + self.bias


@pytest.fixture
def worked_case():
    vectors = random_vectors([3], width=2)
    vectors.sentences[:] = [[5, 9], [2, 4], [0.5, 8]]  # (online Q, target Q) of each action
    after = States(torch.tensor([0, 0]), torch.tensor([[0, NONE], [0, 2]]), torch.tensor([1, 1]))
    batch = Transitions(after, reward=torch.tensor([1.0, 1.0]), done=torch.tensor([False, True]))
    return Lookup(0), Lookup(1), vectors, batch


def test_eq_9_lets_the_online_network_choose_and_the_target_network_value(worked_case):
    # Sentence 0 is taken. Online prefers 1, which the target values at 4, not its own best of 8.
    assert td_target(*worked_case, None).tolist() == [1 + 0.5 * 4, 1]


def test_eqs_8_10_and_11_descend_the_weighted_huber_loss_of_the_error(worked_case):
    network, _, vectors, batch = worked_case
    wanted, weights = td_target(*worked_case, None).detach(), torch.tensor([1, 0.5])
    optimizer = torch.optim.SGD(network.parameters(), 1)
    loss = learn(network, optimizer, vectors, batch.after, wanted, weights)
    assert loss.tolist() == [(5 - 3) - 0.5, (0.5 - 1) ** 2 / 2]
    assert network.bias.item() == pytest.approx(-(1 + 0.5 * -0.5) / 2)


def test_epsilon_decays_as_in_the_paper():
    assert epsilon(0, AgentSettings()) == pytest.approx(0.9)
    assert epsilon(2000, AgentSettings()) == pytest.approx(0.05 + 0.85 / math.e)


def trained(variant="T-A", seed=0, dev_score=lambda: 0.0, checkpoint=None, **changes):
    settings, (cases, vectors) = SETTINGS.model_copy(update=changes), toy_task(120, 0)
    network = QNetwork(variant, vectors.width, settings, Runtime(), seed)
    environment = Environment(cases, settings.max_evidence)
    curve = train(network, vectors, environment, action_reward, dev_score, seed, checkpoint)
    return network, curve


@pytest.mark.parametrize("variant", PAPER_AGENTS)
def test_the_agent_learns_a_toy_task(variant):
    network, _ = trained(variant, epochs=12, dropout=0.0)
    (dev, dev_vectors), (test, test_vectors) = toy_task(150, 1), toy_task(150, 2)
    thresholds = fit_thresholds(roll_out(network, dev_vectors).q, [one.claim.label for one in dev])
    predictions = predict(test, roll_out(network, test_vectors), thresholds, "peak")
    assert score_fever([one.claim for one in test], predictions)["fever"] >= 0.9


def test_a_seed_repeats_and_another_differs():
    first, again, other = (trained(seed=seed, epochs=1)[0] for seed in (0, 0, 1))
    assert same_weights(first, again)
    assert not same_weights(first, other)


def test_the_epoch_that_is_best_on_dev_is_kept():
    network, curve = trained(dev_score=iter([0.9, 0.1]).__next__, epochs=2)
    assert [point["updates"] for point in curve] == [20, 40]
    assert same_weights(network, trained(epochs=1)[0])


def test_each_budget_gets_what_a_training_of_its_length_leaves(tmp_path, save_every_step):
    scores, (cases, vectors) = [0.1, 0.5, 0.2, 0.9], toy_task(120, 0)

    def run(scores):
        settings = SETTINGS.model_copy(update={"epochs": 3})
        network = QNetwork("T-A", vectors.width, settings, Runtime())
        budgets = {1: deepcopy(network), 4: deepcopy(network)}
        task = vectors, Environment(cases, 2), action_reward
        train(network, *task, iter(scores).__next__, 0, tmp_path / "state.safetensors", budgets)
        return {3: network, **budgets}

    with pytest.raises(StopIteration):
        run(scores[:3])
    for epochs, network in run(scores[3:]).items():
        assert same_weights(network, trained(dev_score=iter(scores).__next__, epochs=epochs)[0])


def test_interrupted_training_resumes_to_the_same_weights(tmp_path, save_every_step):
    path, calls = tmp_path / "run/state.safetensors", count()
    with pytest.raises(StopIteration):
        trained(dev_score=iter([0.0]).__next__, checkpoint=path, epochs=3)
    resumed, curve = trained(dev_score=lambda: 0.0 * next(calls), checkpoint=path, epochs=3)
    unbroken, unbroken_curve = trained(epochs=3)
    assert next(calls) == 2
    assert same_weights(resumed, unbroken)
    assert curve == unbroken_curve


class Moving(torch.nn.Linear):
    """As an LSTM does on CUDA, it puts its weights elsewhere as it runs."""

    def forward(self, sentences):
        self.weight.data = self.weight.data.clone()
        return super().forward(sentences)


def test_a_module_that_moves_its_weights_resumes_with_its_training(tmp_path, save_every_step):
    def run(scores, checkpoint):
        settings, (cases, vectors) = SETTINGS.model_copy(update={"epochs": 3}), toy_task(24, 0)
        contexts = {"M": lambda sizes: Moving(sizes.width, sizes.width)}
        network = QNetwork("M-A", vectors.width, settings, Runtime(), 0, contexts)
        score = iter(scores).__next__
        train(network, vectors, Environment(cases, 2), action_reward, score, 0, checkpoint)
        return network

    with pytest.raises(StopIteration):
        run([0, 0], tmp_path / "state.safetensors")
    assert same_weights(run([0], tmp_path / "state.safetensors"), run([0] * 3, None))


def test_training_stops_at_a_loss_that_is_not_finite():
    with pytest.raises(StudyError, match="training diverged"):
        trained(learning_rate=1e30)
