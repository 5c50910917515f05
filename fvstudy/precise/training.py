"""Fitted Q-learning of the policy. A tree is small, so every action in it is tried."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from fvstudy.data.records import LABELS, Claim
from fvstudy.errors import StudyError
from fvstudy.evidence.thresholds import best_threshold
from fvstudy.learning.epochs import train_epochs
from fvstudy.precise.features import ABSENT, Forest, forest_of
from fvstudy.precise.policy import NEI, Policy
from fvstudy.precise.steps import Fit, Held, fit_of
from fvstudy.precise.tree import Tree

Reward = Callable[[Claim, Held], float]


def precise_reward(spare_reward: float) -> Reward:
    """Paid on stopping: 1 for just a gold group, `spare_reward` for one with more, else nothing."""

    def reward(claim: Claim, held: Held) -> float:
        if {sentence.id for sentence in held} in map(set, claim.groups):
            return 1.0
        return spare_reward if fit_of(claim, held) == Fit.WHOLE else 0.0

    return reward


def paper_reward(claim: Claim, held: Held) -> float:
    """Eq. 2 under the right label, summed over the episode: 1 for each gold sentence."""
    return sum(sentence.id in claim.gold for sentence in held)


def evidence_weights(claims: Sequence[Claim], multi_share: float) -> Tensor:
    """[claims], mean 1 or less. `multi_share` goes to those that need several; none to NEI."""
    multi = torch.tensor([claim.needs_several for claim in claims])
    single = torch.tensor([bool(claim.groups) for claim in claims]) & ~multi
    shares = multi_share * multi / multi.sum().clamp(min=1)
    return len(claims) * (shares + (1 - multi_share) * single / single.sum().clamp(min=1))


class Games:
    """Trees with their gold answers, as tensors."""

    def __init__(self, trees: Sequence[Tree], reward: Reward, multi_share: float) -> None:
        trees = [tree for tree in trees if tree.nodes]
        if not trees:
            raise StudyError("no claim for the policy has a candidate sentence; check the corpus")
        self.forest: Forest = forest_of(trees)
        self.label = torch.tensor([LABELS.index(tree.claim.label) for tree in trees])
        self.label_weight = len(trees) / len(LABELS) / self.label.bincount()[self.label]
        self.weight = evidence_weights([tree.claim for tree in trees], multi_share)
        self.reward = torch.zeros(self.forest.parent.shape)
        for row, (claim, nodes) in enumerate((tree.claim, tree.nodes) for tree in trees):
            self.reward[row, : len(nodes)] = torch.tensor([reward(claim, n.held) for n in nodes])

    def loss(self, policy: Policy, rows: Tensor) -> Tensor:
        """Stopping is worth its reward, and adding is worth what greedy play then earns."""
        forest, reward = self.forest.select(rows), self.reward[rows]
        values = policy(forest)
        ends, end = policy.ends(values, forest.parent)
        error = (values.stop - reward) ** 2 + (values.add - reward.gather(1, ends)) ** 2
        evidence = (error * (forest.parent != ABSENT)).sum(1)
        logits = values.label[torch.arange(len(rows)), end]
        label = cross_entropy(logits, self.label[rows], reduction="none")
        return (self.weight[rows] * evidence + self.label_weight[rows] * label).mean()

    def score(self, policy: Policy) -> float:
        """The mean of the reward and the label accuracy."""
        end, logits = policy.play(self.forest)
        earned = self.weight * self.reward.gather(1, end[:, None])[:, 0]
        return float(earned.mean() + (logits.argmax(1) == self.label).float().mean()) / 2


def fit_nei_shift(logits: np.ndarray, gold: np.ndarray) -> float:
    """What to add to NEI's logit for the best accuracy. `logits` is [claims, labels]."""
    margin = logits[:, :NEI].max(1) - logits[:, NEI]
    gains = (logits[:, :NEI].argmax(1) == gold).astype(int) - (gold == NEI)
    return best_threshold(margin, gains, 0.0)


def train_policy(policy: Policy, train: Games, dev: Games) -> list[dict[str, float]]:
    """Keeps the epoch that is best on dev, fits the threshold there, and returns the curve."""
    curve = train_epochs(
        policy, torch.arange(len(train.label)), lambda rows: train.loss(policy, rows),
        lambda: dev.score(policy), policy.settings, policy.seed,
    )  # fmt: skip
    policy.nei_shift += fit_nei_shift(policy.play(dev.forest)[1].numpy(), dev.label.numpy())
    return curve
