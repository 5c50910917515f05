"""The reinforcement-learning problem (section 3.1): states, transitions and the reward.

A state is a claim, the evidence selected so far and a label. An action adds one candidate sentence
to the evidence. The label stays fixed, so each claim has three episodes, one for each label.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from fvstudy.data.records import LABELS, Case, Label

NONE = -1  # pads a sequence of sentences


class States(NamedTuple):
    """A batch of the paper's states o = (c, E, y): claim, evidence and label, as indices."""

    claim: Tensor  # [episodes]
    chosen: Tensor  # [episodes, K]: positions among the claim's candidates, then NONE
    label: Tensor  # [episodes]: the label that the episode argues for

    @classmethod
    def start(cls, claims: Tensor, max_evidence: int) -> "States":
        """Return the initial states: one with no evidence for each claim and each label."""
        claim = claims.repeat_interleave(len(LABELS))
        label = torch.arange(len(LABELS)).repeat(len(claims))
        return cls(claim, torch.full((len(claim), max_evidence), NONE), label)

    @property
    def size(self) -> Tensor:
        """The number of sentences selected in each episode, |E|."""
        return (self.chosen != NONE).sum(1)

    def select(self, rows: Tensor) -> "States":
        """Return the episodes at the given indices or boolean mask."""
        return States(*(part[rows] for part in self))

    def distinct(self) -> tuple["States", Tensor]:
        """Return one state for each distinct claim and evidence, whatever the label.

        The second result gives, for each original row, its position among the distinct states.
        """
        number = self.claim
        for column in self.chosen.T:  # far quicker than unique(dim=0)
            number = (number * (column.max() + 2) + column + 1).unique(return_inverse=True)[1]
        return self.select(torch.from_numpy(np.unique(number, return_index=True)[1])), number

    def add(self, action: Tensor) -> "States":
        """Return the next states, with each episode's action appended to its evidence."""
        return self._replace(chosen=self.chosen.scatter(1, self.size[:, None], action[:, None]))


class Outcome(NamedTuple):
    """The facts about a step that a reward may depend on. Each is boolean, [episodes]."""

    label_is_right: Tensor
    claim_is_nei: Tensor
    action_is_gold: Tensor
    holds_whole_group: Tensor
    is_last: Tensor  # at K sentences, or out of candidates


Reward = Callable[[Outcome], Tensor]


def action_reward(outcome: Outcome) -> Tensor:
    """Return the paper's reward for each episode's step (Eq. 2).

    +1  if the label is right, and the claim is NEI or the action is a gold sentence
    -1  if the label is wrong and this is the last step
     0  otherwise
    """
    earns = outcome.label_is_right & (outcome.claim_is_nei | outcome.action_is_gold)
    return earns.float() - (~outcome.label_is_right & outcome.is_last).float()


def group_reward(outcome: Outcome) -> Tensor:
    """Return the reward of the authors' code, which differs from Eq. 2 at the last step.

    There a verifiable claim earns +1 only if the selected sentences contain a whole gold group.
    """
    paid = torch.where(outcome.is_last, outcome.holds_whole_group, outcome.action_is_gold)
    return action_reward(outcome._replace(action_is_gold=paid))


REWARDS: dict[str, Reward] = {"action": action_reward, "group": group_reward}


class Environment:
    """The training environment, which knows the gold label and evidence of each claim.

    `candidates` has each claim's number of candidate sentences, and `playable` lists the claims
    that have at least one.
    """

    def __init__(self, cases: Sequence[Case], max_evidence: int) -> None:
        self.gold_label = torch.tensor([LABELS.index(case.claim.label) for case in cases])
        self.candidates = counts = torch.tensor([len(case.candidates) for case in cases])
        self.playable = counts.nonzero()[:, 0]
        self._episode_length = counts.clamp(max=max_evidence)
        self._first_row = counts.cumsum(0) - counts
        golds = [case.claim.gold for case in cases]
        self._is_gold = torch.tensor(
            [s.id in gold for case, gold in zip(cases, golds, strict=True) for s in case.candidates]
        )
        groups = [
            [group for group in case.reachable_groups() if len(group) <= max_evidence]
            for case in cases
        ]
        # [claims, groups, K], padded with NONE
        members = np.full((len(cases), max(1, *map(len, groups)), max_evidence), NONE, np.int32)
        for claim, reachable in enumerate(groups):
            for number, group in enumerate(reachable):
                members[claim, number, : len(group)] = group
        self._members = torch.from_numpy(members)

    def is_gold(self, claim: Tensor, action: Tensor) -> Tensor:
        """Return whether each action, a position among its claim's candidates, is gold.

        An action past the candidates, such as one that an idea adds for stopping, is not.
        """
        is_sentence = action < self.candidates[claim]
        return is_sentence & self._is_gold[self._first_row[claim] + action * is_sentence]

    def holds_whole_group(self, states: States) -> Tensor:
        """Return whether each episode's evidence contains a whole gold group, [episodes]."""
        members = self._members[states.claim]
        is_selected = (members[..., None] == states.chosen[:, None, None]).any(-1) | (
            members == NONE
        )
        return (is_selected.all(-1) & (members[..., 0] != NONE)).any(-1)

    def step(self, states: States, action: Tensor) -> tuple[States, Outcome]:
        """Apply one action in each episode, and return the next states and the outcome."""
        after, gold_label = states.add(action), self.gold_label[states.claim]
        return after, Outcome(
            label_is_right=states.label == gold_label,
            claim_is_nei=gold_label == LABELS.index(Label.NEI),
            action_is_gold=self.is_gold(states.claim, action),
            holds_whole_group=self.holds_whole_group(after),
            is_last=after.size == self._episode_length[states.claim],
        )
