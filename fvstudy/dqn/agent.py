"""The DQN agent: training with Double DQN (Algorithm 1), and greedy search (Algorithm 2).

The file goes from Q-values to the policy, the replay memory, the loss (section 3.3) and the two
algorithms (sections 3.4.1 and 3.4.2). Every function works on a batch of episodes. An episode
selects evidence for one claim and one label.
"""

import copy
import math
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from fvstudy.data.records import LABELS, Label
from fvstudy.dqn.encoder import Vectors
from fvstudy.dqn.environment import NONE, Environment, Reward, States
from fvstudy.dqn.network import QNetwork
from fvstudy.dqn.postprocessing import Rollouts
from fvstudy.dqn.settings import AgentSettings
from fvstudy.errors import StudyError
from fvstudy.models.int8 import LEAST_WIDTH, in_int8
from fvstudy.models.runtime import seed_torch
from fvstudy.models.training import Checkpoint, Curve, check_finite, copy_weights, keep_if_best
from fvstudy.progress import progress

PRIORITY_FLOOR = 0.01  # so that a transition with no loss can still be replayed


def _look_up(array: np.ndarray, rows: Tensor) -> Tensor:
    """Return rows of a NumPy array, which may be memory-mapped, as a tensor."""
    return torch.from_numpy(np.asarray(array[rows.numpy()]))


def candidate_counts(vectors: Vectors, claim: Tensor) -> Tensor:
    """Return the number of candidate sentences of each claim in a tensor of claim indices."""
    return _look_up(vectors.offsets, claim + 1) - _look_up(vectors.offsets, claim)


def _send(device: str, *tensors: Tensor) -> list[Tensor]:
    """Copy tensors of indices or of fp32 numbers to a device in one transfer.

    The host waits for the device at each transfer, however small.
    """
    if device == "cpu":
        return list(tensors)
    words = [t.view(torch.int32) if t.is_floating_point() else t.int() for t in tensors]
    sent = torch.cat([w.flatten() for w in words]).to(device).split([w.numel() for w in words])
    return [
        (part.view(torch.float32) if t.is_floating_point() else part.long()).view(t.shape)
        for part, t in zip(sent, tensors, strict=True)
    ]


def _run_network(
    network: QNetwork, vectors: Vectors, after: States, *along: Tensor
) -> list[Tensor]:
    """Return the Q-values of `q_values`, and then the tensors `along`, on the network's device.

    All that decides a shape is worked out on the host, which then need not wait for the device.
    """
    used = after.chosen != NONE
    rows = (_look_up(vectors.offsets, after.claim)[:, None] + after.chosen)[used]
    distinct_rows, row_numbers = rows.unique(return_inverse=True)
    distinct_claims, claim = after.claim.unique(return_inverse=True)
    sequence = after.chosen.masked_scatter(used, row_numbers)
    sizes, members = zip(*network.groups(sequence), strict=True)
    device = network.runtime.device
    sent = _send(device, distinct_claims, distinct_rows, claim, sequence, *members, *along)
    if isinstance(vectors.sentences, Tensor):
        claims, sentences = vectors.claims[sent[0]], vectors.sentences[sent[1]]
    else:
        claims = _look_up(vectors.claims, distinct_claims).to(device, torch.float32)
        sentences = _look_up(vectors.sentences, distinct_rows).to(device, torch.float32)
    groups = list(zip(sizes, sent[4:], strict=False))
    q = network(claims.float(), sentences.float(), sent[2], sent[3], groups=groups)
    return [q, *sent[4 + len(groups) :]]


def q_values(network: QNetwork, vectors: Vectors, after: States) -> Tensor:
    """Return Q(o, a) for all three labels, [episodes, labels] (Eq. 7).

    `after` holds the states after the step: the last sentence of each is the action a, and the
    sentences before it are the evidence of the state o.
    """
    return _run_network(network, vectors, after)[0].cpu()


def label_q(network: QNetwork, vectors: Vectors, after: States) -> Tensor:
    """Return Q(o, a) for each episode's own label, [episodes]. `after` is as in `q_values`."""
    return q_values(network, vectors, after).gather(1, after.label[:, None])[:, 0]


def open_actions(vectors: Vectors, states: States) -> Tensor:
    """Return a mask of the available actions: the candidates that are not yet selected.

    Its shape is [episodes, largest number of candidates].
    """
    counts = candidate_counts(vectors, states.claim)
    actions = torch.arange(int(counts.max()))
    return (actions < counts[:, None]) & (states.chosen[:, :, None] != actions).all(1)


def most_relevant(vectors: Vectors, claim: Tensor, is_open: Tensor, count: int) -> Tensor:
    """Narrow a mask of actions to the `count` that the encoder finds least likely to be NEI.

    This shortlist is not in the paper. It makes training cheaper.
    """
    rows = _look_up(vectors.offsets, claim)[:, None] + torch.arange(is_open.shape[1]) * is_open
    nei = _look_up(vectors.probabilities, rows)[..., LABELS.index(Label.NEI)]
    return is_open & (nei.masked_fill(~is_open, torch.inf).argsort(stable=True).argsort() < count)


@torch.no_grad()
def greedy(
    network: QNetwork, vectors: Vectors, states: States, shortlist: int | None = None
) -> tuple[Tensor, Tensor]:
    """Return each episode's action with the highest Q-value, and that Q-value.

    Each episode must have an available action. With `shortlist`, only that many of the most
    relevant actions are scored.
    """
    # One pass gives Q for every label, so episodes with the same evidence share it.
    distinct, distinct_row = states.distinct()
    is_open = open_actions(vectors, distinct)
    if shortlist:
        is_open = most_relevant(vectors, distinct.claim, is_open, shortlist)
    state, action = is_open.nonzero().unbind(1)
    q = torch.full((*is_open.shape, len(LABELS)), -torch.inf)
    q[state, action] = q_values(network.eval(), vectors, distinct.select(state).add(action))
    value, best = q[distinct_row, :, states.label].max(1)
    return best, value


def best_actions(network: QNetwork, vectors: Vectors, states: States) -> Tensor:
    """Return each episode's greedy action during training.

    This is most of a training's work, and only the order of the Q-values counts. So on a CPU
    without bf16, a wide network computes them in int8.
    """
    may_round = network.runtime.int8 and network.settings.width >= LEAST_WIDTH
    with in_int8(network) if may_round else nullcontext():
        return greedy(network, vectors, states, network.settings.shortlist)[0]


def epsilon(updates: int, settings: AgentSettings) -> float:
    """Return the exploration rate, which decays exponentially with the number of updates.

    epsilon = end + (start - end) * exp(-updates / decay)
    """
    spread = settings.epsilon_start - settings.epsilon_end
    return settings.epsilon_end + spread * math.exp(-updates / settings.epsilon_decay)


def epsilon_greedy(network: QNetwork, vectors: Vectors, states: States, epsilon: float) -> Tensor:
    """Return each episode's action: random with probability `epsilon`, and otherwise greedy."""
    action = open_actions(vectors, states).float().multinomial(1)[:, 0]
    exploits = torch.rand(len(action)) >= epsilon
    if exploits.any():  # a random action needs no forward pass
        action[exploits] = best_actions(network, vectors, states.select(exploits))
    return action


class Transitions(NamedTuple):
    """A batch of transitions (o, a, o') with their rewards, and whether each ended its episode."""

    after: States  # its last sentence is the action, and the rest is the state before
    reward: Tensor
    done: Tensor


Step = Callable[[States, Tensor], Transitions]  # takes one action in each training episode
Target = Callable[[QNetwork, QNetwork, Vectors, Transitions, Step], Tensor]


class Replay:
    """Prioritized experience replay, with one memory for each gold label, as in Algorithm 1.

    Each memory is a ring buffer with a third of `replay_capacity`. All the contents are in
    `tensors`, so that a checkpoint can store them.
    """

    def __init__(self, settings: AgentSettings) -> None:
        self._settings = settings
        self._memory_size = settings.replay_capacity // len(LABELS)
        slots = self._memory_size * len(LABELS)
        self.tensors = {
            "claim": torch.zeros(slots, dtype=torch.long),
            "chosen": torch.zeros(slots, settings.max_evidence, dtype=torch.long),
            "label": torch.zeros(slots, dtype=torch.long),
            "reward": torch.zeros(slots),
            "done": torch.zeros(slots, dtype=torch.bool),
            "priority": torch.zeros(slots),  # zero while a slot is empty
            "added": torch.zeros(len(LABELS), dtype=torch.long),
        }

    def add(self, transitions: Transitions, gold_label: Tensor) -> None:
        """Store each transition in its gold label's memory, with the highest priority, 1."""
        after, reward, done = transitions
        columns = {**after._asdict(), "reward": reward, "done": done}
        for memory, added in enumerate(self.tensors["added"]):
            rows = (gold_label == memory).nonzero()[-self._memory_size :, 0]
            slots = (
                memory * self._memory_size + (added + torch.arange(len(rows))) % self._memory_size
            )
            for name, column in columns.items():
                self.tensors[name][slots] = column[rows]
            self.tensors["priority"][slots] = 1.0
            added += len(rows)

    def sample(self) -> tuple[Tensor, Transitions, Tensor]:
        """Draw a mini-batch by priority, and return its slots, transitions and importance weights.

        The memories that are not empty supply equal shares of the batch.
        """
        stored = self.tensors
        memories = stored["added"].nonzero()[:, 0].tolist()
        shares = torch.arange(self._settings.batch_size).tensor_split(len(memories))
        drawn, weights = [], []
        for memory, share in zip(memories, shares, strict=True):
            priority = stored["priority"].view(len(LABELS), -1)[memory]
            positions = priority.multinomial(len(share), replacement=True)
            drawn.append(memory * self._memory_size + positions)
            weight = priority[positions] ** -self._settings.importance_exponent
            weights.append(weight / weight.max())
        slots = torch.cat(drawn)
        after = States(*(stored[name][slots] for name in States._fields))
        batch = Transitions(after, stored["reward"][slots], stored["done"][slots])
        return slots, batch, torch.cat(weights)

    def reprioritize(self, slots: Tensor, loss: Tensor) -> None:
        """Set the priorities of sampled slots to min(loss + 0.01, 1) ** priority_exponent."""
        priority = (loss + PRIORITY_FLOOR).clamp(max=1) ** self._settings.priority_exponent
        # A slot drawn twice has two losses under dropout, and assignment would pick one by chance.
        self.tensors["priority"].scatter_reduce_(0, slots, priority, "amax", include_self=False)


def td_target(
    network: QNetwork, target: QNetwork, vectors: Vectors, batch: Transitions, step: Step
) -> Tensor:
    """Return the Double DQN target value of each transition, [batch] (Eq. 9).

      v = r + discount * Q_target(o', a*), where a* = argmax_a Q(o', a)

    So `network` chooses the next action and `target` values it. At an episode's last step, v = r.
    Eq. 9 has no use for `step`, with which another target can play the episodes further.
    """
    next_value = torch.zeros_like(batch.reward)
    if not batch.done.all():
        states = batch.after.select(~batch.done)
        action = best_actions(network, vectors, states)
        next_value[~batch.done] = label_q(target, vectors, states.add(action))
    return batch.reward + network.settings.discount * next_value


def learn(
    network: QNetwork,
    optimizer: torch.optim.Optimizer,
    vectors: Vectors,
    after: States,
    wanted: Tensor,
    weights: Tensor,
) -> Tensor:
    """Move Q(o, a) towards the target values by one update, and return each transition's loss.

    The loss is the Huber loss of the temporal-difference error (Eqs. 8 and 11), and the gradient is
    that of its mean under the importance `weights` (Eq. 10). `wanted` has the target values.
    """
    q, label, wanted, weights = _run_network(
        network.train(), vectors, after, after.label, wanted.float(), weights
    )
    loss = nn.functional.huber_loss(q.gather(1, label[:, None])[:, 0], wanted, reduction="none")
    (weights * loss).mean().backward()
    norm = nn.utils.clip_grad_norm_(network.parameters(), 1.0)
    optimizer.step()
    optimizer.zero_grad()
    losses_and_norm = torch.cat([loss.detach(), norm[None]]).cpu()  # in one transfer
    check_finite(bool(losses_and_norm.isfinite().all()))
    return losses_and_norm[:-1]


def train(
    network: QNetwork,
    vectors: Vectors,
    environment: Environment,
    reward: Reward,
    dev_score: Callable[[], float],
    seed: int,
    checkpoint_path: Path | None = None,
    budgets: Mapping[int, QNetwork] = {},
    td_target: Target = td_target,
) -> Curve:
    """Train the Q-network with Double DQN (Algorithm 1), and return the learning curve.

    `dev_score` is called after each epoch, and `network` ends with the weights of the best epoch.
    Training resumes from `checkpoint_path` if that holds a checkpoint.

    `budgets` maps numbers of epochs to copies of `network`. Each copy gets the weights that a
    training of that length would end with. No schedule depends on the number of epochs, so one
    training to the largest number serves them all.
    """
    if not len(environment.playable):
        raise StudyError("no training claim has a candidate sentence; check the corpus")

    def step(states: States, action: Tensor) -> Transitions:
        after, outcome = environment.step(states, action)
        return Transitions(after, reward(outcome).float(), outcome.is_last)

    settings, vectors = network.settings, vectors.to(network.runtime.device)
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
    epochs_done, curve = checkpoint.restore()
    updates = int(curve[-1]["updates"]) if curve else 0

    for epoch in progress(range(epochs_done, max(best_within)), "epochs", epochs_done):
        seed_torch(seed, epoch)
        losses = []
        shuffled = environment.playable[torch.randperm(len(environment.playable))]
        for claims in shuffled.split(settings.claims_per_rollout):
            states = States.start(claims, settings.max_evidence)
            while len(states.claim):
                action = epsilon_greedy(network, vectors, states, epsilon(updates, settings))
                played = step(states, action)
                replay.add(played, environment.gold_label[states.claim])
                states = played.after.select(~played.done)

                slots, batch, weights = replay.sample()
                with torch.no_grad():
                    wanted = td_target(network, target, vectors, batch, step)
                loss = learn(network, optimizer, vectors, batch.after, wanted, weights)
                replay.reprioritize(slots, loss)
                losses.append(loss.mean().item())
                updates += 1
                if updates % settings.target_interval == 0:
                    target.load_state_dict(network.state_dict())

        score = dev_score()
        keep_if_best(network, best, score, curve)
        curve.append({"updates": updates, "loss": fmean(losses), "dev_score": score})
        if epoch + 1 in best_within:
            best_within[epoch + 1].update(best)
        checkpoint.save_if_due(epoch + 1, curve, epoch + 1 == max(best_within))

    for epochs, trained in [(settings.epochs, network), *budgets.items()]:
        trained.eval().load_state_dict(best_within[epochs])
    return curve


def roll_out(network: QNetwork, vectors: Vectors) -> Rollouts:
    """Select up to K sentences greedily for every claim and label (Algorithm 2).

    Return the sentence selected at each step and its Q-value, each [claims, labels, K].
    """
    settings, vectors = network.settings, vectors.to(network.runtime.device)
    shape = len(vectors), len(LABELS), settings.max_evidence
    picks, q = torch.full(shape, NONE), torch.full(shape, torch.nan)
    for claims in torch.arange(len(vectors)).split(settings.claims_per_rollout):
        states = States.start(claims, settings.max_evidence)
        for step in range(settings.max_evidence):
            states = states.select(candidate_counts(vectors, states.claim) > step)
            if not len(states.claim):
                break
            action, value = greedy(network, vectors, states)
            picks[states.claim, states.label, step] = action
            q[states.claim, states.label, step] = value
            states = states.add(action)
    return Rollouts(picks.numpy(), q.numpy())
