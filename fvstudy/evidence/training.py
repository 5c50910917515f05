"""Double DQN (section 3.3 and Algorithm 1)."""

import copy
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from statistics import fmean

import torch
from torch import Tensor, nn

from fvstudy.errors import StudyError
from fvstudy.evidence.actor import actor_of
from fvstudy.evidence.environment import Environment, Reward, States
from fvstudy.evidence.network import QNetwork
from fvstudy.evidence.replay import Replay, Transitions
from fvstudy.evidence.rollout import epsilon_greedy, greedy, label_q
from fvstudy.evidence.vectors import Vectors
from fvstudy.models.checkpoint import Checkpoint, Curve, copy_weights, keep_if_best, take_step
from fvstudy.models.runtime import seed_torch
from fvstudy.progress import progress
from fvstudy.settings import AgentSettings


def epsilon(updates: int, settings: AgentSettings) -> float:
    spread = settings.epsilon_start - settings.epsilon_end
    return settings.epsilon_end + spread * math.exp(-updates / settings.epsilon_decay)


@torch.no_grad()
def td_target(network: QNetwork, target: QNetwork, vectors: Vectors, batch: Transitions) -> Tensor:
    """Eq. 9, [batch]: `network` picks the next action and `target` values it."""
    next_value = torch.zeros_like(batch.reward)
    if not batch.done.all():
        states = batch.after.select(~batch.done)
        action, _ = greedy(network, vectors, states, network.settings.shortlist)
        next_value[~batch.done] = label_q(target, vectors, states.add(action))
    return batch.reward + network.settings.discount * next_value


def td_loss(network: QNetwork, wanted: Tensor, vectors: Vectors, batch: Transitions) -> Tensor:
    """Eqs. 8 and 11, [batch]. `wanted` is `td_target`'s."""
    q = label_q(network.train(), vectors, batch.after)
    return nn.functional.huber_loss(q, wanted, reduction="none")


def train(
    network: QNetwork,
    vectors: Vectors,
    environment: Environment,
    reward: Reward,
    dev_score: Callable[[], float],
    seed: int,
    checkpoint_path: Path | None = None,
    budgets: Mapping[int, QNetwork] = {},
) -> Curve:
    """Algorithm 1. Leaves in `network` the epoch that was best on dev, and returns the curve.

    Each of `budgets`, a copy of `network`, gets what a training of so many epochs would leave.
    No schedule depends on the epochs, so one training to the largest serves them all.
    """
    if not len(environment.playable):
        raise StudyError("no training claim has a candidate sentence; check the corpus")
    settings = network.settings
    replay = Replay(settings)
    target = copy.deepcopy(network).eval()
    optimizer = torch.optim.AdamW(network.parameters(), settings.learning_rate, fused=True)
    best = copy_weights(network)
    best_within = {epochs: copy_weights(network) for epochs in (settings.epochs, *budgets)}
    checkpoint = Checkpoint(
        checkpoint_path,
        optimizer,
        network=network,
        target=target,
        best=best,
        replay=replay.tensors,
        **{f"within_{epochs}": weights for epochs, weights in best_within.items()},
    )
    done, curve = checkpoint.restore()
    updates = int(curve[-1]["updates"]) if curve else 0

    for epoch in progress(range(done, max(best_within)), "epochs", done):
        seed_torch(seed, epoch)
        losses = []
        shuffled = environment.playable[torch.randperm(len(environment.playable))]
        for claims in shuffled.split(settings.claims_per_rollout):
            states = States.start(claims, settings.max_evidence)
            while len(states.claim):
                actor = actor_of(network)
                action = epsilon_greedy(actor, vectors, states, epsilon(updates, settings))
                states, outcome = environment.step(states, action)
                transitions = Transitions(states, reward(outcome).float(), outcome.is_last)
                replay.add(transitions, environment.gold_label[states.claim])
                states = states.select(~outcome.is_last)

                slots, batch, weights = replay.sample()
                loss = td_loss(network, td_target(actor, target, vectors, batch), vectors, batch)
                (weights * loss).mean().backward()  # Eq. 10
                losses.append(loss.mean().item())
                take_step(optimizer, losses[-1])
                replay.reprioritize(slots, loss.detach())
                updates += 1
                if updates % settings.target_interval == 0:
                    target.load_state_dict(network.state_dict())

        score = dev_score()
        keep_if_best(network, best, score, curve)
        curve.append({"updates": updates, "loss": fmean(losses), "dev_score": score})
        best_within.get(epoch + 1, {}).update(best)
        checkpoint.save_if_due(epoch + 1, curve, epoch + 1 == max(best_within))

    for epochs, trained in (settings.epochs, network), *budgets.items():
        trained.eval().load_state_dict(best_within[epochs])
    return curve
