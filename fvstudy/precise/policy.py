"""The policy: at each set it adds the best next sentence, or stops and gives the label."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from fvstudy.data.records import LABELS, Label, Prediction
from fvstudy.precise.features import FEATURES, Forest, forest_of
from fvstudy.precise.settings import PolicySettings
from fvstudy.precise.steps import Held
from fvstudy.precise.tree import ROOT, Tree
from fvstudy.runtime import seed_torch
from fvstudy.storage import existing, read_manifest, versioned_folder

KIND = "policy"
NEI = LABELS.index(Label.NEI)


class Answer(NamedTuple):
    """With NOT ENOUGH INFO, `evidence` is the nearest that was found."""

    id: str
    label: Label
    confidence: float  # the probability given to the label
    evidence: Held

    @property
    def prediction(self) -> Prediction:
        return Prediction(self.id, self.label, tuple(sentence.id for sentence in self.evidence))


class Values(NamedTuple):
    add: Tensor  # [claims, nodes]: Q of adding the sentence that leads to this node
    stop: Tensor  # [claims, nodes]: Q of stopping here
    label: Tensor  # [claims, nodes, labels]: the label's logits, were it to stop here


class Policy(nn.Module):
    nei_shift: Tensor  # added to that label's logit; the one threshold, fitted on dev

    def __init__(self, settings: PolicySettings, seed: int = 0, may_stop: bool = True) -> None:
        super().__init__()
        seed_torch(seed)
        self.settings, self.seed, self.may_stop = settings, seed, may_stop
        self.q, self.label = (
            nn.Sequential(
                nn.Linear(FEATURES, settings.width), nn.GELU(), nn.Linear(settings.width, size)
            )
            for size in (2, len(LABELS))
        )
        self.register_buffer("nei_shift", torch.zeros(()))

    def forward(self, forest: Forest) -> Values:
        add, stop = self.q(forest.features).unbind(-1)
        return Values(add, stop, forest.label + self.label(forest.features))

    def ends(self, values: Values, parent: Tensor) -> tuple[Tensor, Tensor]:
        """Where greedy play ends: from each node [claims, nodes], and from the start [claims]."""
        nodes = torch.arange(parent.shape[1])
        is_child = parent[:, None] == torch.cat([nodes, torch.tensor([ROOT])])[:, None]
        best, child = values.add[:, None].masked_fill(~is_child, -torch.inf).max(-1)
        stop = values.stop if self.may_stop else -torch.inf
        ends = torch.where(best[:, :-1] > stop, child[:, :-1], nodes)
        while not torch.equal(further := ends.gather(1, ends), ends):
            ends = further
        return ends, ends.gather(1, child[:, -1:])[:, 0]

    @torch.no_grad()
    def play(self, forest: Forest) -> tuple[Tensor, Tensor]:
        """The node that each claim stops at [claims], and its label's logits [claims, labels]."""
        values = self(forest)
        _, end = self.ends(values, forest.parent)
        logits = values.label[torch.arange(len(end)), end]
        logits[:, NEI] += self.nei_shift
        return end, logits

    def answer(self, trees: Sequence[Tree], forest: Forest | None = None) -> list[Answer]:
        """`forest` is that of `trees`, if it is at hand. An empty tree is NOT ENOUGH INFO."""
        ends, logits = self.play(forest_of(trees) if forest is None else forest)
        confidences, labels = logits.softmax(-1).max(-1)
        return [
            Answer(tree.claim.id, LABELS[label], confidence, tree.nodes[end].held)
            if tree.nodes
            else Answer(tree.claim.id, Label.NEI, 1.0, ())
            for tree, end, label, confidence in zip(
                trees, ends.tolist(), labels.tolist(), confidences.tolist(), strict=True
            )
        ]

    def save(self, folder: Path) -> None:
        details = {
            "settings": self.settings.model_dump(),
            "seed": self.seed,
            "may_stop": self.may_stop,
        }
        with versioned_folder(folder, KIND, **details) as draft:
            save_file(self.state_dict(), draft / "model.safetensors")

    @classmethod
    def load(cls, folder: Path) -> "Policy":
        manifest = read_manifest(folder, KIND)
        policy = cls(PolicySettings(**manifest["settings"]), manifest["seed"], manifest["may_stop"])
        policy.load_state_dict(load_file(existing(folder / "model.safetensors")))
        return policy.eval()
