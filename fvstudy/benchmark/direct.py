"""The DQN written directly, a baseline for speed: batched, same network, but no shared work."""

import copy
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from fvstudy.data.records import LABELS
from fvstudy.dqn.agent import PRIORITY_FLOOR, epsilon
from fvstudy.dqn.environment import NONE, Environment, States, action_reward
from fvstudy.dqn.network import QNetwork

T, F, N = range(len(LABELS))
CLAIMS_AT_ONCE = 16


class VectorStates(NamedTuple):
    """A batch of states, each with its own copy of the claim's and candidates' vectors."""

    claim: Tensor  # [episodes, width]
    candidates: Tensor  # [episodes, candidates, width]
    chosen: Tensor  # [episodes, K]
    label: Tensor


def _q(network: QNetwork, episodes: VectorStates, actions: Tensor) -> Tensor:
    """Return Q for `actions` [episodes, n], passing every action through the whole network."""
    owner = torch.arange(len(actions)).repeat_interleave(actions.shape[1])
    after = States(owner, episodes.chosen[owner], owner).add(actions.flatten()).chosen
    used = after != NONE
    sentences = episodes.candidates[owner[:, None].expand_as(after)[used], after[used]]
    sequence = after.masked_scatter(used, torch.arange(len(sentences)))
    inputs = episodes.claim[owner], sentences, torch.arange(len(owner)), sequence
    q = network(*(part.to(network.runtime.device) for part in inputs)).cpu()
    return q.gather(1, episodes.label[owner, None]).view(actions.shape)


@torch.no_grad()
def every_q(network: QNetwork, episodes: VectorStates) -> Tensor:
    """Return Q for every candidate [episodes, candidates], with -inf for those already selected."""
    actions = torch.arange(episodes.candidates.shape[1]).expand(len(episodes.label), -1)
    taken = (episodes.chosen[:, :, None] == actions[:, None]).any(1)
    return _q(network.eval(), episodes, actions).masked_fill(taken, -torch.inf)


def _td_loss(network: QNetwork, target: QNetwork, batch: Sequence[tuple[Tensor, ...]]) -> Tensor:
    *parts, action, reward, done = map(torch.stack, zip(*batch, strict=True))
    before, wanted = VectorStates(*parts), reward.float()
    if not done.all():
        chosen = States(action, before.chosen, action).add(action).chosen
        after = VectorStates(*(part[~done] for part in before._replace(chosen=chosen)))
        with torch.no_grad():
            best = every_q(network, after).argmax(1, keepdim=True)
            wanted[~done] += network.settings.discount * _q(target, after, best)[:, 0]
    q = _q(network.train(), before, action[:, None])[:, 0]
    return nn.functional.huber_loss(q, wanted, reduction="none")


def train_directly(
    network: QNetwork, claims: Tensor, candidates: Tensor, environment: Environment
) -> int:
    """Train the DQN for one epoch of Algorithm 1, and return the number of updates.

    `candidates` is [claims, candidates, width].
    """
    settings, target, updates = network.settings, copy.deepcopy(network).eval(), 0
    optimizer = torch.optim.AdamW(network.parameters(), settings.learning_rate, fused=True)
    memories = [deque[list](maxlen=settings.replay_capacity // len(LABELS)) for _ in LABELS]
    for rows in torch.randperm(len(claims)).split(settings.claims_per_rollout):
        states = States.start(rows, settings.max_evidence)
        for _ in range(settings.max_evidence):
            episodes = VectorStates(claims[states.claim], candidates[states.claim], *states[1:])
            q = every_q(network, episodes)
            explores = torch.rand(len(q)) < epsilon(updates, settings)
            action = torch.where(explores, q.isfinite().float().multinomial(1)[:, 0], q.argmax(1))
            states, outcome = environment.step(states, action)
            columns = *episodes, action, action_reward(outcome), outcome.is_last
            for gold, *row in zip(environment.gold_label[states.claim], *columns, strict=True):
                memories[gold].append([1.0, tuple(row)])  # priority, transition

            drawn, filled = [], [memory for memory in memories if memory]
            shares = torch.arange(settings.batch_size).tensor_split(len(filled))
            for memory, share in zip(filled, shares, strict=True):
                priorities = torch.tensor([priority for priority, _ in memory])
                drawn += [memory[i] for i in priorities.multinomial(len(share), True).tolist()]
            loss = _td_loss(network, target, [transition for _, transition in drawn])
            loss.mean().backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
            for entry, error in zip(drawn, loss.tolist(), strict=True):
                entry[0] = min(error + PRIORITY_FLOOR, 1) ** settings.priority_exponent
            updates += 1
            if updates % settings.target_interval == 0:
                target.load_state_dict(network.state_dict())
    return updates


def roll_out(network: QNetwork, claims: Tensor, candidates: Tensor) -> np.ndarray:
    """Search greedily for each label (Algorithm 2), and return the Q-values [claims, labels, K]."""
    found, steps = [], network.settings.max_evidence
    for rows in torch.arange(len(claims)).split(CLAIMS_AT_ONCE):
        states, values = States.start(rows, steps), []
        for _ in range(steps):
            episodes = VectorStates(claims[states.claim], candidates[states.claim], *states[1:])
            value, action = every_q(network, episodes).max(1)
            states = states.add(action)
            values.append(value)
        found.append(torch.stack(values, 1).view(len(rows), len(LABELS), steps))
    return torch.cat(found).numpy()


def _margins(q: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the better of T and F, its margin, whether N peaks highest, and N's margin."""
    peak = q.max(2)
    side, best = np.where(peak[:, T] > peak[:, F], T, F), peak[:, :N].max(1)
    others = np.maximum(peak[:, :N].min(1), peak[:, N])
    return side, best - others, peak[:, N] > best, q[:, N].min(1) - best


def decide(q: np.ndarray, thresholds: Sequence[float]) -> tuple[list[str], list[int]]:
    """Return each claim's label and its number of sentences (Algorithm 3)."""
    (side, margin, is_nei, nei_margin), alphas = _margins(q), np.array(thresholds)
    accepted = ~(is_nei & (nei_margin > alphas[N])) & (margin > alphas[side])
    sizes = q[np.arange(len(q)), side].argmax(1) + 1
    return [LABELS[label] for label in np.where(accepted, side, N)], sizes.tolist()


def fit_thresholds(q: np.ndarray, labels: Sequence[str]) -> tuple[float, float, float]:
    """Return the thresholds that label the most claims rightly (Algorithm 4)."""

    def best(values: np.ndarray, gains: np.ndarray) -> float:
        if len(values) < 2:
            return 0.0
        order = np.argsort(-values)
        at = gains[order].cumsum()[:-1].argmax()
        return float(values[order[at : at + 2]].mean())

    side, margin, is_nei, nei_margin = _margins(q)
    gold = np.array([LABELS.index(label) for label in labels])
    alpha_n = best(nei_margin[is_nei], np.where(gold[is_nei] == N, 1, -1))
    is_open, gains = ~(is_nei & (nei_margin > alpha_n)), (gold == side).astype(int) - (gold == N)
    alpha_t, alpha_f = (best(margin[at], gains[at]) for at in (is_open & (side == [[T], [F]])))
    return alpha_t, alpha_f, alpha_n
