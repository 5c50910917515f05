"""The Q-network: the evidence encoding module (section 3.2.2) and the value module (3.2.3).

A context module lets the selected sentences and the action attend to each other. An aggregator
pools them into one evidence vector e, from which an MLP gives a Q-value for each label.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from fvstudy.data.records import LABELS
from fvstudy.dqn.environment import NONE
from fvstudy.dqn.settings import AgentSettings
from fvstudy.errors import StudyError
from fvstudy.models.runtime import Runtime, seed_torch
from fvstudy.models.training import copy_weights
from fvstudy.storage import existing, read_manifest, versioned_folder

AGENT = "agent"
VALUES_AT_ONCE = {"cpu": 2**18, "cuda": 2**26, "mps": 2**22}  # on a CPU, what stays in the cache
LEAST_BF16_WIDTH = 256  # on a CPU, a narrower network is faster in fp32: twice as fast at 64
SENTENCES_AT_ONCE = 2**16 - 1  # the largest batch that CUDA's attention kernels take


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    """Return the paper's two-layer MLP: Linear(ReLU(Linear(x)))."""
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


class BiLstmContext(nn.Module):
    """The BiLSTM context module (Eq. 3), with its two directions projected back to `width`."""

    def __init__(self, settings: AgentSettings) -> None:
        super().__init__()
        width, layers = settings.width, settings.layers
        dropout = settings.dropout if layers > 1 else 0.0  # it acts between layers
        self.lstm = nn.LSTM(
            width, width, layers, batch_first=True, dropout=dropout, bidirectional=True
        )
        self.project = nn.Linear(2 * width, width)

    def forward(self, sentences: Tensor) -> Tensor:
        """Return context-aware sentence vectors. Input and output are [batch, sentences, width]."""
        self.lstm.flatten_parameters()  # a copy, such as the target, loses cuDNN's layout
        with torch.autocast("cuda", enabled=False):  # cuDNN may pick fp16, which needs loss scaling
            states = self.lstm(sentences)[0]
        return self.project(states)


def transformer_context(settings: AgentSettings) -> nn.Module:
    """Return the Transformer context module (Eq. 4).

    It has no position embeddings, because evidence is a set.
    """
    sizes = settings.width, settings.heads, settings.feedforward, settings.dropout
    layers = (nn.TransformerEncoderLayer(*sizes, batch_first=True) for _ in range(settings.layers))
    return nn.Sequential(*layers)


class AttentionAggregator(nn.Module):
    """The attention aggregator (Eqs. 5 and 6): a weighted mean of the sentence vectors.

    e = sum_i alpha_i * h_i, where alpha = softmax_i(MLP([h_c; h_i]))
    """

    def __init__(self, settings: AgentSettings) -> None:
        super().__init__()
        self.score = mlp(2 * settings.width, settings.width, 1)

    def forward(self, claim: Tensor, sentences: Tensor) -> Tensor:
        """Pool sentences [batch, sentences, width] into e [batch, width], given the claim."""
        paired = torch.cat([claim[:, None].expand_as(sentences), sentences], -1)
        return (self.score(paired).softmax(1) * sentences).sum(1)


class TransformerAggregator(nn.Module):
    """The Transformer aggregator: one layer whose only query is the claim vector."""

    def __init__(self, settings: AgentSettings) -> None:
        super().__init__()
        width = settings.width
        self.attend = nn.MultiheadAttention(
            width, settings.heads, settings.dropout, batch_first=True
        )
        self.feedforward = mlp(width, settings.feedforward, width)
        self.after_attention, self.after_feedforward = nn.LayerNorm(width), nn.LayerNorm(width)

    def forward(self, claim: Tensor, sentences: Tensor) -> Tensor:
        """Pool sentences [batch, sentences, width] into e [batch, width], given the claim."""
        attended = self.attend(claim[:, None], sentences, sentences, need_weights=False)[0][:, 0]
        evidence = self.after_attention(claim + attended)
        return self.after_feedforward(evidence + self.feedforward(evidence))


class ValueHead(nn.Sequential):
    """The value module (Eq. 7): Q(o, a) = MLP([h_c W; e]), with one output for each label."""

    def __init__(self, settings: AgentSettings) -> None:
        super().__init__(*mlp(2 * settings.width, settings.width, len(LABELS)))

    def forward(self, claim: Tensor, evidence: Tensor, selected: Tensor) -> Tensor:  # type: ignore[override]
        """Return the Q-values, [batch, labels], from three inputs that are each [batch, width].

        `evidence` is e, which includes the action. `selected` is the sum of the sentences before
        the action. The paper does not use it; it lets another head value the state alone.
        """
        return super().forward(torch.cat([claim, evidence], -1))


Module = Callable[[AgentSettings], nn.Module]
Modules = Mapping[str, Module]  # keyed as in a variant's name
Groups = Sequence[tuple[int, Tensor]]  # a number of sentences, and the rows that have so many
CONTEXTS: Modules = {"T": transformer_context, "BiLSTM": BiLstmContext}
AGGREGATORS: Modules = {"A": AttentionAggregator, "T": TransformerAggregator}


class QNetwork(nn.Module):
    """The Q-network, which maps a state and an action to a Q-value for each label.

    `variant` names a context module and an aggregator, such as T-A for a Transformer and attention.
    `input_width` is the dimension of the encoder's vectors.
    """

    def __init__(
        self,
        variant: str,
        input_width: int,
        settings: AgentSettings,
        runtime: Runtime,
        seed: int = 0,
        contexts: Modules = CONTEXTS,
        aggregators: Modules = AGGREGATORS,
        head: Module = ValueHead,
    ) -> None:
        super().__init__()
        context, _, aggregator = variant.partition("-")
        if context not in contexts or aggregator not in aggregators:
            raise StudyError(
                f'the agent "{variant}" must name a context ({", ".join(contexts)}) and an '
                f"aggregator ({', '.join(aggregators)}); to add one, put it in `contexts` or "
                "`aggregators`"
            )
        self.variant, self.input_width = variant, input_width
        if runtime.device == "cpu" and settings.width < LEAST_BF16_WIDTH:
            runtime = replace(runtime, dtype=torch.float32)
        self.settings, self.runtime = settings, runtime
        self._at_once = min(VALUES_AT_ONCE[runtime.device] // settings.width, SENTENCES_AT_ONCE)
        seed_torch(seed)
        self.project_claim = nn.Linear(input_width, settings.width, bias=False)  # W of Eq. 7
        self.project_sentence = nn.Linear(input_width, settings.width)
        # The reward depends on which sentence is the action, and a set would not show it.
        self.action_mark = nn.Parameter(torch.randn(settings.width) * 0.5)
        self.context = contexts[context](settings)
        self.aggregate = aggregators[aggregator](settings)
        self.value = head(settings)
        self.to(runtime.device)

    def groups(self, sequence: Tensor) -> Groups:
        """Group the rows of `sequence` by their length, so that no layer ever reads padding."""
        sizes = (sequence != NONE).sum(1)
        return [
            (size, rows)
            for size in sizes.unique().tolist()
            for rows in (sizes == size).nonzero()[:, 0].split(self._at_once // size)
        ]

    def forward(
        self,
        claims: Tensor,
        sentences: Tensor,
        claim: Tensor,
        sequence: Tensor,
        groups: Groups | None = None,
    ) -> Tensor:
        """Return the Q-values, [batch, labels]: Q(o, a) = MLP([h_c W; e]) (Eq. 7).

        `claims` and `sentences` are tables of the encoder's vectors, so that each is projected
        once, however many rows use it. `claim` [batch] indexes `claims`. `sequence` [batch, K]
        indexes `sentences`: the evidence so far, then the action, then NONE as padding. Finding
        the `groups` on a GPU would make the host wait for it, so a caller may bring them.
        """
        with self.runtime.autocast():
            claim_vectors = self.project_claim(claims)[claim].float()
            projected = self.project_sentence(sentences).float()
            evidence, selected = torch.zeros_like(claim_vectors), torch.zeros_like(claim_vectors)
            for size, rows in groups or self.groups(sequence):
                items = projected[sequence[rows, :size]]
                items[:, -1] += self.action_mark
                selected[rows] = items[:, :-1].sum(1)
                evidence[rows] = self.aggregate(claim_vectors[rows], self.context(items)).float()
        # In fp32: bf16 has three significant digits, which would tie actions and blur thresholds.
        return self.value(claim_vectors, evidence, selected)

    def save(self, folder: Path, **details: Any) -> None:
        """Save the weights to a folder, with a manifest of the variant, settings and `details`."""
        with versioned_folder(
            folder,
            AGENT,
            variant=self.variant,
            input_width=self.input_width,
            settings=self.settings.model_dump(),
            **details,
        ) as draft:
            save_file(copy_weights(self), draft / "model.safetensors")

    @classmethod
    def load(
        cls,
        folder: Path,
        settings: AgentSettings,
        runtime: Runtime,
        contexts: Modules = CONTEXTS,
        aggregators: Modules = AGGREGATORS,
        head: Module = ValueHead,
    ) -> "QNetwork":
        """Load a saved network, given the settings and the modules that it was built with."""
        stored = read_manifest(folder, AGENT)
        shape = stored["variant"], stored["input_width"]
        network = cls(*shape, settings, runtime, 0, contexts, aggregators, head)
        try:
            network.load_state_dict(load_file(existing(folder / "model.safetensors")))
        except RuntimeError as error:
            raise StudyError(
                f"{folder} has other modules or sizes than the agent's settings give: {error}"
            ) from None
        return network.eval()
