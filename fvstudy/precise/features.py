"""What the policy sees of each node of a tree. Nothing here reads the gold answer."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from fvstudy.data.records import LABELS
from fvstudy.evidence.hops import missing_words
from fvstudy.precise.tree import ROOT, Node, Tree

OWN = 19  # the length of `_own`
FEATURES = 2 * OWN + 3 * 6
ABSENT = -2  # the parent of padding


class Forest(NamedTuple):
    """Trees padded to one size."""

    features: Tensor  # [claims, nodes, FEATURES]
    parent: Tensor  # [claims, nodes]
    label: Tensor  # [claims, nodes, labels]: the reader's log-probabilities

    def select(self, rows: Tensor) -> "Forest":
        return Forest(*(part[rows] for part in self))


def _own(claim: str, node: Node) -> list[float]:
    """Scaled to about one. A page's length is left out: in a partial corpus it gives gold away."""
    line, reading = node.held[-1].id.line, (*node.label, *node.fit)
    return [
        *map(math.exp, reading),
        *(value / 4 for value in reading),
        node.score / 5,
        node.share,
        len(node.held) - 1,
        node.hopped,
        line == 0,
        math.log1p(line) / 2,
        math.log1p(len(missing_words(claim, node.held))),
    ]


def _features(tree: Tree) -> np.ndarray:
    """A node's own, its parent's, and the reader's view of the claim's other sets."""
    own = np.array([_own(tree.claim.text, node) for node in tree.nodes])
    parent = np.array([node.parent for node in tree.nodes])
    first, probabilities = parent == ROOT, own[:, :6]
    shares = np.array([node.share for node in tree.nodes])
    others = (probabilities * ~np.eye(len(own), dtype=bool)[..., None]).max(1)
    mean_first = np.average(probabilities[first], 0, shares[first])
    whole_tree = np.tile([*mean_first, *probabilities.max(0)], (len(own), 1))
    return np.hstack([own, own[parent] * ~first[:, None], others, whole_tree])


def forest_of(trees: Sequence[Tree]) -> Forest:
    shape = len(trees), max([1, *(len(tree.nodes) for tree in trees)])
    features = np.zeros((*shape, FEATURES), np.float32)
    parent, label = np.full(shape, ABSENT), np.zeros((*shape, len(LABELS)), np.float32)
    for row, tree in enumerate(trees):
        if size := len(tree.nodes):
            features[row, :size] = _features(tree)
            parent[row, :size] = [node.parent for node in tree.nodes]
            label[row, :size] = [node.label for node in tree.nodes]
    return Forest(*map(torch.from_numpy, (features, parent, label)))
