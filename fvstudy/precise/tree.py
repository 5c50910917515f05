"""The sets of sentences that the policy may hold for a claim, as selector and reader see them."""

import math
from dataclasses import dataclass
from typing import Any

from fvstudy.data.records import LABELS, Claim
from fvstudy.precise.steps import FITS, Held

ROOT = -1  # the parent of a first sentence


@dataclass(frozen=True, slots=True)
class Node:
    parent: int  # the place, among the tree's nodes, of this set less its last sentence
    held: Held
    hopped: bool  # whether the last sentence is from outside the claim's own candidates
    score: float  # the selector's, for the last sentence
    share: float  # its softmax among all that were offered
    label: tuple[float, ...]  # the reader's log-probabilities, in the order of LABELS
    fit: tuple[float, ...]  # and in the order of FITS


@dataclass(frozen=True, slots=True)
class Tree:
    claim: Claim
    nodes: list[Node]  # parents come first, and siblings in the selector's order


def describe(tree: Tree) -> list[dict[str, Any]]:
    """A row for each node, for a notebook's table."""
    return [
        {"parent": node.parent, "page": node.held[-1].id.page, "text": node.held[-1].text}
        | {"gold": node.held[-1].id in tree.claim.gold, "share": node.share}
        | dict(zip((*LABELS, *FITS), map(math.exp, (*node.label, *node.fit)), strict=True))
        for node in tree.nodes
    ]
