"""`precise` with one part taken out."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from fvstudy.data.records import LABELS, Label, Prediction
from fvstudy.precise.policy import NEI
from fvstudy.precise.training import fit_nei_shift
from fvstudy.precise.tree import ROOT, Node, Tree

SYSTEM = "precise"
NO_POLICY = f"{SYSTEM}/no-policy"
# Each trains its own policy. `no-stop` and `paper-reward` change the policy, and not its trees.
TRAINED = [SYSTEM] + [
    f"{SYSTEM}/{name}"
    for name in ("no-hop", "no-reread", "one-sentence", "no-stop", "paper-reward")
]


def _pruned(tree: Tree, keeps: Callable[[Node], bool]) -> Tree:
    places, nodes = {ROOT: ROOT}, list[Node]()
    for place, node in enumerate(tree.nodes):
        if node.parent in places and keeps(node):
            places[place] = len(nodes)
            nodes.append(replace(node, parent=places[node.parent]))
    return Tree(tree.claim, nodes)


def _first_readings_only(tree: Tree) -> Tree:
    nodes: list[Node] = []
    for node in tree.nodes:
        seen = node if node.parent == ROOT else nodes[node.parent]
        nodes.append(replace(node, label=seen.label, fit=seen.fit))
    return Tree(tree.claim, nodes)


def trees_for(system: str, trees: Sequence[Tree]) -> Sequence[Tree]:
    match system.partition("/")[2]:
        case "no-hop":
            return [_pruned(tree, lambda node: not node.hopped) for tree in trees]
        case "one-sentence":
            return [_pruned(tree, lambda node: node.parent == ROOT) for tree in trees]
        case "no-reread":
            return [_first_readings_only(tree) for tree in trees]
    return trees


def no_policy(trees: Sequence[Tree], dev: Sequence[Tree]) -> list[Prediction]:
    """The selector's best sentence and the reader's label, with a threshold fitted on `dev`."""
    read = [tree for tree in dev if tree.nodes]
    gold = np.array([LABELS.index(tree.claim.label) for tree in read])
    shift = np.eye(len(LABELS))[NEI] * fit_nei_shift(
        np.array([t.nodes[0].label for t in read]), gold
    )

    def predict(tree: Tree) -> Prediction:
        if not tree.nodes:
            return Prediction(tree.claim.id, Label.NEI)
        best = tree.nodes[0]
        return Prediction(tree.claim.id, LABELS[np.argmax(shift + best.label)], (best.held[0].id,))

    return [predict(tree) for tree in trees]
