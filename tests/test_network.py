import numpy as np
import pytest
import torch

from fvstudy.dqn.agent import epsilon_greedy, greedy, q_values, roll_out
from fvstudy.dqn.environment import NONE, States
from fvstudy.dqn.network import AttentionAggregator, QNetwork
from fvstudy.dqn.settings import PAPER_AGENTS, AgentSettings
from fvstudy.errors import StudyError
from fvstudy.models.runtime import Runtime
from tests.helpers import random_vectors

SETTINGS = AgentSettings(
    width=16, heads=2, layers=2, feedforward=16, max_evidence=3, claims_per_rollout=2
)
COUNTS = [4, 0, 2, 5, 0, 0, 0]
VECTORS = random_vectors(COUNTS)
every_variant = pytest.mark.parametrize("variant", PAPER_AGENTS)


def network(variant="T-A"):
    return QNetwork(variant, VECTORS.width, SETTINGS, Runtime()).eval()


@torch.no_grad()
def q_of(net, *rows):
    """Rows are (claim, sentences), the last sentence being the action."""
    chosen = torch.tensor([[*picks, NONE, NONE][:3] for _, picks in rows])
    claims = torch.tensor([claim for claim, _ in rows])
    return q_values(net, VECTORS, States(claims, chosen, torch.zeros_like(claims)))


def test_eqs_5_and_6_on_a_case_worked_by_hand():
    aggregator = AttentionAggregator(AgentSettings(width=2, heads=1))
    for layer, weight in ((0, [[1.0, 0, 1, 0], [0, 0, 0, 0]]), (2, [[1.0, 0]])):
        aggregator.score[layer].weight.data = torch.tensor(weight)
        aggregator.score[layer].bias.data.zero_()
    # Scores are relu(claim[0] + sentence[0]): 0 and ln 3, so the weights are 1/4 and 3/4.
    claim = torch.tensor([[np.log(3) - 1, 0]], dtype=torch.float32)
    evidence = aggregator(claim, torch.tensor([[[-3.0, 4], [1, 8]]]))
    assert evidence[0].tolist() == pytest.approx([0, 7], abs=1e-5)


@every_variant
def test_eq_7_is_the_value_of_the_projected_claim_and_the_evidence(variant):
    net = network(variant)
    claim = net.project_claim(torch.from_numpy(VECTORS.claims[[3]]))
    chosen, action = net.project_sentence(torch.from_numpy(VECTORS.sentences[[6 + 4, 6 + 1]]))
    context = net.context(torch.stack([chosen, action + net.action_mark])[None])
    expected = torch.nn.Sequential(*net.value)(torch.cat([claim, net.aggregate(claim, context)], 1))
    assert torch.allclose(q_of(net, (3, [4, 1])), expected, atol=1e-5)


@every_variant
def test_q_does_not_depend_on_the_rest_of_the_batch(variant):
    net, rows = network(variant), [(0, [2]), (3, [4, 0, 1]), (2, [1, 0]), (0, [1])]
    alone = torch.cat([q_of(net, row) for row in rows])
    assert torch.allclose(q_of(net, *rows), alone, atol=1e-5)


def test_the_transformer_tells_the_action_from_the_evidence_but_ignores_order():
    first, reordered, other_action = q_of(network(), (0, [0, 1, 2]), (0, [1, 0, 2]), (0, [0, 2, 1]))
    assert torch.allclose(first, reordered, atol=1e-5)
    assert not torch.allclose(first, other_action, atol=1e-3)


@every_variant
def test_algorithm_2_equals_a_plain_loop_over_claims_labels_and_actions(variant):
    net = network(variant)
    picks, q = np.full((len(COUNTS), 3, 3), NONE), np.full((len(COUNTS), 3, 3), np.nan)
    for claim, count in enumerate(COUNTS):
        for label in range(3):
            chosen = []
            for step in range(min(count, 3)):
                q[claim, label, step], picks[claim, label, step] = max(
                    (q_of(net, (claim, [*chosen, action]))[0, label].item(), action)
                    for action in range(count)
                    if action not in chosen
                )
                chosen.append(int(picks[claim, label, step]))
    rollouts = roll_out(net, VECTORS)
    np.testing.assert_array_equal(rollouts.picks, picks)
    np.testing.assert_allclose(rollouts.q, q, atol=1e-5)


def test_a_step_is_one_pass_and_labels_share_it():
    net, rows_scored = network(), []
    net.register_forward_hook(lambda module, inputs, q: rows_scored.append(len(q)))
    greedy(net, VECTORS, States.start(torch.tensor([0, 2, 3]), 3))
    assert rows_scored == [4 + 2 + 5]


def test_a_shortlist_of_one_takes_the_most_relevant_open_action():
    states = States.start(torch.tensor([0]), 3)
    best, second = VECTORS.probabilities[:4, 2].argsort()[:2]
    action, _ = greedy(network(), VECTORS, states, shortlist=1)
    assert action.tolist() == [best] * 3
    assert greedy(network(), VECTORS, states.add(action), shortlist=1)[0].tolist() == [second] * 3


def test_epsilon_is_the_chance_of_a_random_open_action():
    net = network()
    states = States.start(torch.tensor([0] * 400 + [3]), 3).add(torch.ones(1203, dtype=torch.long))
    best = greedy(net, VECTORS, states)[0]
    assert torch.equal(epsilon_greedy(net, VECTORS, states, 0), best)
    moves = epsilon_greedy(net, VECTORS, states, 0.6)[:1200]
    assert set(moves.tolist()) == {0, 2, 3}
    assert (moves != best[:1200]).float().mean() == pytest.approx(0.6 * 2 / 3, abs=0.05)


@every_variant
def test_a_saved_network_gives_the_same_q(variant, tmp_path):
    net = QNetwork(variant, VECTORS.width, SETTINGS, Runtime(), seed=5).eval()
    net.save(tmp_path / "agent")
    loaded = QNetwork.load(tmp_path / "agent", SETTINGS, Runtime())
    assert torch.equal(q_of(loaded, (0, [1, 2])), q_of(net, (0, [1, 2])))


def test_an_unknown_module_is_refused_and_a_given_one_is_built_and_loads(tmp_path):
    with pytest.raises(StudyError, match=r'"GRU-A" must name a context \(T, BiLSTM\)'):
        network("GRU-A")
    contexts = {"Linear": lambda sizes: torch.nn.Linear(sizes.width, sizes.width)}
    net = QNetwork("Linear-A", VECTORS.width, SETTINGS, Runtime(), 5, contexts).eval()
    net.save(tmp_path / "agent")
    loaded = QNetwork.load(tmp_path / "agent", SETTINGS, Runtime(), contexts)
    assert isinstance(loaded.context, torch.nn.Linear)
    assert torch.equal(q_of(loaded, (0, [1, 2])), q_of(net, (0, [1, 2])))
