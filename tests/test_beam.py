from functools import partial
from itertools import combinations

import pytest
import torch

from fvstudy.dqn.agent import q_values
from fvstudy.dqn.beam import search, set_verifier, verifier_loss
from fvstudy.dqn.environment import NONE, Environment, States
from fvstudy.dqn.postprocessing import fit_thresholds, predict
from fvstudy.dqn.settings import AgentSettings, BeamSettings
from fvstudy.models.runtime import Runtime
from fvstudy.models.training import train_epochs
from fvstudy.scoring.claims import score_fever
from tests.helpers import random_vectors, same_weights, toy_task

SIZE = AgentSettings(width=16, heads=2, layers=1, feedforward=32, max_evidence=3, dropout=0)


def test_a_wide_beam_finds_the_best_set_of_each_size_as_brute_force_does():
    counts = [5, 0, 2]
    vectors, network = random_vectors(counts), set_verifier(8, SIZE, Runtime(), 0).eval()
    beams = search(network, vectors, [1, 10])
    for claim, count in enumerate(counts):
        for size in range(1, min(count, 3) + 1):
            sets = [
                [*members, *[NONE] * (3 - size)] for members in combinations(range(count), size)
            ]
            same = torch.full((len(sets),), claim)
            every = q_values(network, vectors, States(same, torch.tensor(sets), same)).softmax(1)
            for side in (0, 1):
                narrow, wide = (
                    b.probabilities[claim, side, size - 1, side] for b in beams.values()
                )
                assert wide == pytest.approx(every[:, side].max().item(), abs=1e-6)
                assert narrow <= wide + 1e-6
    assert (beams[10].sets[1] == NONE).all()


def trained(seed, epochs):
    cases, vectors = toy_task(120, 0)
    network, environment = set_verifier(8, SIZE, Runtime(), seed), Environment(cases, 3)
    loss_of = partial(verifier_loss, network, vectors, environment)
    settings = BeamSettings(epochs=epochs, batch_size=12, learning_rate=0.01)
    train_epochs(network, environment.playable, loss_of, lambda: 0.0, settings, seed)
    return network


def test_the_set_verifier_learns_a_toy_task():
    network = trained(0, 12)
    (dev, dev_vectors), (test, test_vectors) = toy_task(150, 1), toy_task(150, 2)
    on_dev, on_test = (
        search(network, v, [2])[2].rollouts(0.1) for v in (dev_vectors, test_vectors)
    )
    thresholds = fit_thresholds(on_dev.q, [one.claim.label for one in dev])
    predictions = predict(test, on_test, thresholds, "peak")
    assert score_fever([one.claim for one in test], predictions)["exact"] >= 0.9


def test_a_seed_repeats_and_another_differs():
    first, again, other = (trained(seed, 1) for seed in (0, 0, 1))
    assert same_weights(first, again)
    assert not same_weights(first, other)
