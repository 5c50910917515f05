"""Grows each claim's tree: the selector shortlists sentences, and the reader reads the sets."""

import math
from collections.abc import Sequence

from fvstudy.evidence.cases import Case
from fvstudy.evidence.index import PageIndex
from fvstudy.precise.reader import Reader
from fvstudy.precise.selector import Selector
from fvstudy.precise.settings import TreeSettings
from fvstudy.precise.steps import FITS, Fit, Held, next_step
from fvstudy.precise.tree import ROOT, Node, Tree

CLAIMS_AT_ONCE = 4096  # bounds memory


def grow_trees(
    cases: Sequence[Case],
    index: PageIndex,
    selector: Selector,
    reader: Reader,
    settings: TreeSettings,
) -> list[Tree]:
    """A tree for each case; an empty one where it has no candidates. No gold is consulted."""
    return [
        tree
        for start in range(0, len(cases), CLAIMS_AT_ONCE)
        for tree in _grow(cases[start : start + CLAIMS_AT_ONCE], index, selector, reader, settings)
    ]


def _grow(
    cases: Sequence[Case],
    index: PageIndex,
    selector: Selector,
    reader: Reader,
    settings: TreeSettings,
) -> list[Tree]:
    trees = [Tree(case.claim, []) for case in cases]
    # (claim, node, its sentences, the selector's probability of the path to it)
    frontier: list[tuple[int, int, Held, float]] = [(n, ROOT, (), 1) for n in range(len(cases))]
    for _ in range(settings.max_evidence):
        steps = [
            next_step(cases[n], held, index, settings.hop_sentences) for n, _, held, _ in frontier
        ]
        shortlisted = []
        for (n, parent, held, odds), step, scores in zip(
            frontier, steps, selector.scores(steps), strict=True
        ):
            shares = scores.softmax(0).tolist()
            best = scores.argsort(descending=True, stable=True)[: settings.shortlist].tolist()
            shortlisted += [
                (n, parent, (*held, step.offered[i]), float(scores[i]), shares[i], odds * shares[i])
                for i in best
                if i == best[0] or shares[i] >= settings.least_share
            ]
        readings = reader.read([(cases[n].claim, held) for n, _, held, *_ in shortlisted]).tolist()
        frontier = []
        for (n, parent, held, score, share, odds), (label, fit) in zip(
            shortlisted, readings, strict=True
        ):
            nodes, hopped = trees[n].nodes, held[-1] not in cases[n].candidates
            if odds * math.exp(fit[FITS.index(Fit.PART)]) >= settings.least_part:
                frontier.append((n, len(nodes), held, odds))
            nodes.append(Node(parent, held, hopped, score, share, tuple(label), tuple(fit)))
    return trees
