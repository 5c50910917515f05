"""A baseline for the DQN: beam search over sets of sentences, scored by a supervised verifier.

The paper's Table 6 runs this search with KGAT as the verifier. Here the verifier has the agent's
own architecture and sentence vectors, and is trained with cross-entropy.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from fvstudy.dqn.agent import candidate_counts, open_actions, q_values
from fvstudy.dqn.encoder import Vectors
from fvstudy.dqn.environment import NONE, Environment, States
from fvstudy.dqn.network import QNetwork
from fvstudy.dqn.postprocessing import F, N, Rollouts, T
from fvstudy.dqn.settings import AgentSettings
from fvstudy.models.runtime import Runtime
from fvstudy.progress import progress

SETS_PER_CLAIM = 4


def set_verifier(
    input_width: int, settings: AgentSettings, runtime: Runtime, seed: int
) -> QNetwork:
    """Return an untrained verifier that classifies a claim given a set of sentences.

    It is the T-A network without its action mark, so that its outputs depend on the set alone.
    """
    network = QNetwork("T-A", input_width, settings, runtime, seed)
    network.action_mark.requires_grad_(False).zero_()
    return network


def draw_sets(
    vectors: Vectors, environment: Environment, claims: Tensor, most: int
) -> tuple[States, Tensor]:
    """Draw random sets of up to `most` sentences for each claim, and return them with labels.

    About half of the sets take the gold sentences first. A set has the claim's gold label if it
    contains a whole gold group, and otherwise NEI.
    """
    claim = claims.repeat_interleave(SETS_PER_CLAIM)
    empty = States(claim, torch.full((len(claim), most), NONE), torch.zeros_like(claim))
    is_open = open_actions(vectors, empty)
    gold = environment.is_gold(claim[:, None], torch.arange(is_open.shape[1]) * is_open)
    keys = torch.rand(is_open.shape) + gold * (torch.rand(len(claim), 1) < 0.5)
    order = keys.masked_fill(~is_open, -1).argsort(1, descending=True)[:, :most]
    size = torch.randint(1, most + 1, (len(claim), 1)).minimum(is_open.sum(1, keepdim=True))
    sets = empty._replace(chosen=order.masked_fill(torch.arange(order.shape[1]) >= size, NONE))
    return sets, torch.where(environment.holds_whole_group(sets), environment.gold_label[claim], N)


def verifier_loss(
    network: QNetwork, vectors: Vectors, environment: Environment, claims: Tensor
) -> Tensor:
    """Return the verifier's cross-entropy on newly drawn sets for a batch of claims."""
    sets, labels = draw_sets(vectors, environment, claims, network.settings.max_evidence)
    return cross_entropy(q_values(network, vectors, sets), labels)


class Beams(NamedTuple):
    """The result of a search with one beam width: the best set of each size, for T and for F."""

    sets: np.ndarray  # [claims, 2, size, K], padded with NONE
    probabilities: np.ndarray  # [claims, 2, size, labels]; NaN where candidates ran out

    def rollouts(self, penalty: float = 0.0, largest: bool = False) -> Rollouts:
        """Convert the beams to `Rollouts`, so that the agent's post-processing applies to them.

        A label's probability stands for its Q-value, minus `penalty` for each sentence after the
        first. The picks for T and for F are that label's best set, or with `largest` its largest
        set. NEI is scored on the set of whichever of T and F is more probable, because a search for
        NEI would always find an irrelevant sentence.
        """
        true, false = self.probabilities[:, T], self.probabilities[:, F]
        nei = np.where(true[..., T] > false[..., F], true[..., N], false[..., N])
        steps = np.arange(nei.shape[1])
        q = np.stack([true[..., T], false[..., F], nei], 1) - penalty * steps
        merit = np.where(np.isnan(q), -np.inf, steps if largest else q)[:, :N]
        picks = np.take_along_axis(self.sets, merit.argmax(2)[..., None, None], 2)[:, :, 0]
        return Rollouts(picks, q)


@torch.no_grad()
def search(network: QNetwork, vectors: Vectors, widths: Sequence[int]) -> dict[int, Beams]:
    """Run beam search for T and for F on every claim, and return the result for each width.

    All widths run together, so that a set which several of them reach is scored once.
    """
    max_evidence, vectors = network.settings.max_evidence, vectors.to(network.runtime.device)
    shape = len(vectors), len(widths), 2, max_evidence
    sets = torch.full((*shape, max_evidence), NONE)
    probabilities = torch.full((*shape, 3), torch.nan)
    playable = candidate_counts(vectors, torch.arange(len(vectors))).nonzero()[:, 0]
    for claims in progress(playable.split(network.settings.claims_per_rollout), "beam search"):
        claim, width_index, side = torch.cartesian_prod(
            claims, torch.arange(len(widths)), torch.arange(2)
        ).T
        states = States(claim, torch.full((len(claim), max_evidence), NONE), side)
        owner = torch.arange(len(claim))  # which search each state belongs to
        for step in range(max_evidence):
            if not len(owner):
                break
            row, action = open_actions(vectors, states).nonzero().unbind(1)
            if not len(row):
                break
            states, owner = states.select(row).add(action), owner[row]
            label_probabilities, rank, kept = _rank_sets(network.eval(), vectors, states, owner)
            best = kept[rank == 0]
            place = claim[owner[best]], width_index[owner[best]], side[owner[best]], step
            sets[place], probabilities[place] = states.chosen[best], label_probabilities[best]
            kept = kept[rank < torch.tensor(widths)[width_index[owner[kept]]]]
            states, owner = states.select(kept), owner[kept]
    return {w: Beams(sets[:, i].numpy(), probabilities[:, i].numpy()) for i, w in enumerate(widths)}


def _rank_sets(
    network: QNetwork, vectors: Vectors, states: States, owner: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Score the sets of sentences, and rank the distinct ones within each search.

    Return the label probabilities of every state, and then, for each distinct set of a search, its
    rank (0 is the best) and its row in `states`.
    """
    distinct, number = states._replace(chosen=states.chosen.sort(1, descending=True)[0]).distinct()
    probabilities = q_values(network, vectors, distinct).softmax(1)[number]
    rows = torch.from_numpy(np.unique(owner * len(number) + number, return_index=True)[1])
    rows = rows[np.lexsort((-probabilities[rows, states.label[rows]].numpy(), owner[rows].numpy()))]
    rank = torch.arange(len(rows)) - torch.searchsorted(owner[rows], owner[rows])
    return probabilities, rank, rows
