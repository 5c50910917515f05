"""Trains and scores the typer."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from fvstudy.data.tagged import TypedName
from fvstudy.learning.epochs import train_epochs
from fvstudy.transfer.figer import TYPES, most_specific, with_parent
from fvstudy.transfer.tags import Mentions
from fvstudy.transfer.typer import Typer


def _targets(names: Sequence[TypedName]) -> Tensor:
    """[names, TYPES]: equal shares for a name's most specific types."""
    targets = torch.zeros(len(names), len(TYPES))
    for row, name in enumerate(names):
        own = most_specific(name.types)
        targets[row, [TYPES.index(kind) for kind in own]] = 1 / len(own)
    return targets


def typable(names: Sequence[TypedName]) -> list[TypedName]:
    return [name for name in names if most_specific(name.types)]


def learn_names(typer: Typer, titles: Sequence[TypedName]) -> list[dict[str, float]]:
    """From titles, of which every twentieth is held out as dev."""
    vectors, targets = typer.embedder.of_texts([t.name for t in titles]), _targets(titles)
    rows, scores = torch.arange(len(titles)), typer.network.name_scores
    dev = rows[::20]
    return train_epochs(
        typer.network.by_name,
        rows[rows % 20 > 0],
        lambda batch: cross_entropy(scores(vectors[batch]), targets[batch]),
        lambda: _share_right(scores(vectors[dev]), targets[dev]),
        typer.settings,
        typer.settings.seed,
    )


def learn_context(typer: Typer, names: Sequence[TypedName], entities: Mentions) -> None:
    """The correction is a penalised logistic regression, so it is fitted whole, from zero."""
    network, features, targets = typer.network, typer.features(names, entities), _targets(names)
    correction = [torch.nn.init.zeros_(weight) for weight in network.by_context.parameters()]
    optimizer = torch.optim.LBFGS(
        [*correction, network.trust], max_iter=100, line_search_fn="strong_wolfe"
    )

    def penalised_loss() -> Tensor:
        optimizer.zero_grad()
        size = sum(weight.square().sum() for weight in correction)
        loss = cross_entropy(network(features), targets) + typer.settings.context_penalty * size
        loss.backward()
        return loss

    optimizer.step(penalised_loss)


def _share_right(scores: Tensor, targets: Tensor) -> float:
    return float((targets.gather(1, scores.argmax(1, keepdim=True)) > 0).float().mean())


def score_types(gold: Sequence[TypedName], predicted: Sequence[str]) -> dict[str, float]:
    """Ling and Weld's measures. A type counts with its parent; `strict` needs the very gold set."""
    sets = [(name.types, with_parent(kind)) for name, kind in zip(gold, predicted, strict=True)]
    shared = sum(len(truth & guess) for truth, guess in sets)
    return {
        "strict_accuracy": sum(truth == guess for truth, guess in sets) / len(sets),
        "micro_f1": 2 * shared / sum(len(truth) + len(guess) for truth, guess in sets),
    }
