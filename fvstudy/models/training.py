"""The training loops, for fine-tuning and for small networks, and their checkpoints."""

import json
import math
import os
import re
import sys
import time
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from fvstudy.errors import StudyError
from fvstudy.models.runtime import Runtime, seed_torch
from fvstudy.models.settings import EpochSettings, ScheduleSettings
from fvstudy.progress import progress
from fvstudy.storage import replacing

SECONDS_BETWEEN_SAVES = float(os.environ.get("FVSTUDY_CHECKPOINT_SECONDS", 120))
Weights = dict[str, Tensor]
Curve = list[dict[str, float]]


def copy_weights(model: nn.Module) -> Weights:
    """Return a copy of a model's weights on the CPU."""
    return {name: value.detach().to("cpu", copy=True) for name, value in model.state_dict().items()}


class SecondChoice(NamedTuple):
    """A second way to choose a checkpoint, which has no effect on training or on the first."""

    column: str  # of its scores in the learning curve
    score: Callable[[], float]
    model: nn.Module  # the model that it scores
    best: Weights  # a copy of that model's weights, which training replaces by the chosen ones


def keep_if_best(
    model: nn.Module, best: Weights, score: float, curve: Curve, column: str = "dev_score"
) -> None:
    """Copy the weights to `best` unless the `curve` so far has a higher score in `column`."""
    if all(score >= point[column] for point in curve):
        best.update(copy_weights(model))
        check_finite(all(weight.isfinite().all() for weight in best.values()))


def take_step(optimizer: torch.optim.Optimizer, loss: float) -> None:
    """Clip the gradients to a norm of 1, update the weights, and reset the gradients."""
    norm = nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], 1.0)
    check_finite(math.isfinite(loss) and math.isfinite(norm))
    optimizer.step()
    optimizer.zero_grad()


def check_finite(is_finite: bool) -> None:
    """Raise the error for a diverged training unless `is_finite` is true."""
    if not is_finite:
        raise StudyError(
            "training diverged: the loss, its gradient or a weight is not finite. Lower this "
            "stage's learning_rate, or check the loss or reward if you have changed it"
        )


class Checkpoint:
    """Saves and restores the state of a training, so that an interrupted one can resume.

    `groups` are modules or dictionaries of live tensors, and are restored in place. If `path` is
    None, nothing is saved or restored.
    """

    def __init__(
        self, path: Path | None, optimizer: torch.optim.Optimizer, **groups: nn.Module | Weights
    ) -> None:
        self._path, self._optimizer, self._groups = path, optimizer, groups
        # A name on the hub may come to stand for other weights.
        self._start = _fingerprint(self._tensors().values()) if path else ""
        self._saved_at = time.monotonic()

    def _tensors(self) -> dict[str, Weights]:
        """Return the live tensors. They are not cached, as an LSTM on CUDA moves its weights."""
        return {
            name: group.state_dict() if isinstance(group, nn.Module) else group
            for name, group in self._groups.items()
        }

    def _can_resume(self, path: Path) -> bool:
        """Return whether a file is a whole checkpoint of a training with these initial weights."""
        try:
            with safe_open(path, "pt") as file:
                return file.metadata().get("start") == self._start
        except (FileNotFoundError, SafetensorError):  # a power cut can leave it short
            return False

    def restore(self) -> tuple[int, Curve]:
        """Load the checkpoint if there is one, and return the steps done and the curve so far."""
        if self._path is None or not self._can_resume(self._path):
            return 0, []
        moments: dict[int, Weights] = {}
        live = self._tensors()
        with safe_open(self._path, "pt") as file:
            for key in file.keys():  # noqa: SIM118 (not a dict)
                group, name = key.split("/", 1)
                if group.isdecimal():
                    moments.setdefault(int(group), {})[name] = file.get_tensor(key).clone()
                else:
                    live[group][name].copy_(file.get_tensor(key))
            done, curve = json.loads(file.metadata()["progress"])
        self._optimizer.load_state_dict({**self._optimizer.state_dict(), "state": moments})
        print(f"Resuming from {self._path}", file=sys.stderr)
        return done, curve

    def save_if_due(self, done: int, curve: Curve, is_last: bool) -> None:
        """Save a checkpoint if SECONDS_BETWEEN_SAVES have passed since the last.

        A training that already has a checkpoint also saves its last step, which is kept until its
        stage has written its outputs.
        """
        if self._path is None:
            return
        is_time = time.monotonic() - self._saved_at >= SECONDS_BETWEEN_SAVES
        if not (is_time or (is_last and self._path.exists())):
            return
        groups: dict[Any, Any] = {**self._tensors(), **self._optimizer.state_dict()["state"]}
        flat = {
            f"{group}/{name}": value.detach().to("cpu", copy=True).contiguous()
            for group, tensors in groups.items()
            for name, value in tensors.items()
        }
        for stale in set(self._path.parent.glob("*.safetensors")) - {self._path}:
            stale.unlink(missing_ok=True)  # this run's, under other settings
        with replacing(self._path) as draft:
            save_file(flat, draft, {"progress": json.dumps([done, curve]), "start": self._start})
        self._saved_at = time.monotonic()


def _fingerprint(groups: Iterable[Mapping[str, Tensor]]) -> str:
    total = 0
    for tensors in groups:
        for tensor in tensors.values():
            total = zlib.crc32(tensor.detach().cpu().flatten().numpy().data, total)
    return str(total)


def plan_batches(
    order: Sequence[int],
    lengths: Sequence[int],
    batch_size: int,
    seed: int,
    sorted_together: int = 8,
) -> list[list[int]]:
    """Cut `order` into shuffled batches of similar length, since padding costs as much as text.

    The examples of `sorted_together` consecutive batches are sorted by length together.
    """
    pool_size = sorted_together * batch_size
    batches = []
    for start in range(0, len(order), pool_size):
        pool = sorted(order[start : start + pool_size], key=lengths.__getitem__)
        batches += [pool[first : first + batch_size] for first in range(0, len(pool), batch_size)]
    return [batches[index] for index in np.random.default_rng(seed).permutation(len(batches))]


def learning_rate(step: int, steps: int, settings: ScheduleSettings) -> float:
    """Return the learning rate at a step: a linear warm-up, then a linear decay to zero."""
    warm = max(1, round(settings.warmup * steps))
    return settings.learning_rate * min((step + 1) / warm, (steps - step) / max(1, steps - warm))


def finetune(
    model: nn.Module,
    runtime: Runtime,
    batches: Sequence[Sequence[int]],
    loss_of: Callable[[nn.Module, Sequence[int]], Tensor],
    dev_score: Callable[[], float],
    settings: ScheduleSettings,
    seed: int,
    checkpoint_path: Path | None = None,
    after_update: Callable[[int], None] | None = None,
    second: SecondChoice | None = None,
) -> Curve:
    """Fine-tune a model with AdamW, keep its best weights on dev, and return the learning curve.

    `loss_of` gets the model and one of `batches`. `after_update` is called after each update of the
    weights, with the number of updates so far.
    """
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    steps = len(batches)
    scored_after = set(np.ceil(np.linspace(0, steps, settings.evaluations + 1)[1:]).astype(int))
    optimizer = torch.optim.AdamW(trained, weight_decay=settings.weight_decay, fused=True)
    best, running = copy_weights(model), torch.zeros(2)  # loss summed, and steps, since dev
    kept = {"best": best, "loss": {"sum": running}, "second": second.best if second else {}}
    checkpoint = Checkpoint(checkpoint_path, optimizer, model=model, **kept)
    done, curve = checkpoint.restore()
    for step in progress(range(done, steps), "train", done):
        seed_torch(seed, step)
        model.train()
        optimizer.param_groups[0]["lr"] = learning_rate(step, steps, settings)
        batch_loss = loss_of(model, batches[step])
        batch_loss.backward()
        loss = batch_loss.item()
        take_step(optimizer, loss)
        if after_update:
            after_update(step + 1)
        running += torch.tensor([loss, 1.0])
        if step + 1 in scored_after:
            score = dev_score()
            keep_if_best(model, best, score, curve)
            seen, loss = sum(map(len, batches[: step + 1])), float(running[0] / running[1])
            point = {"examples": seen, "loss": loss, "dev_score": score}
            if second:
                point[second.column] = score = second.score()
                keep_if_best(second.model, second.best, score, curve, second.column)
            curve.append(point)
            running.zero_()
        checkpoint.save_if_due(step + 1, curve, step + 1 == steps)
    model.load_state_dict(best)
    model.eval()
    return curve


def train_epochs(
    model: nn.Module,
    rows: Tensor,
    loss_of: Callable[[Tensor], Tensor],
    dev_score: Callable[[], float],
    settings: EpochSettings,
    seed: int,
    checkpoint_path: Path | None = None,
) -> Curve:
    """Train a small network by epochs, keep the best on dev, and return the learning curve.

    `loss_of` gets shuffled batches of `rows`.
    """
    optimizer = torch.optim.AdamW(
        model.parameters(), weight_decay=settings.weight_decay, fused=True
    )
    best = copy_weights(model)
    checkpoint = Checkpoint(checkpoint_path, optimizer, model=model, best=best)
    done, curve = checkpoint.restore()
    for epoch in progress(range(done, settings.epochs), "epochs", done):
        seed_torch(seed, epoch)
        optimizer.param_groups[0]["lr"] = settings.learning_rate * (1 - epoch / settings.epochs)
        model.train()
        losses = []
        for batch in rows[torch.randperm(len(rows))].split(settings.batch_size):
            loss = loss_of(batch)
            loss.backward()
            losses.append(loss.item())
            take_step(optimizer, losses[-1])
        model.eval()
        score = dev_score()
        keep_if_best(model, best, score, curve)
        curve.append({"epoch": epoch + 1, "loss": fmean(losses), "dev_score": score})
        checkpoint.save_if_due(epoch + 1, curve, epoch + 1 == settings.epochs)
    model.load_state_dict(best)
    model.eval()
    return curve


def freeze_below(model: Any, lowest_trained: int) -> None:
    """Freeze the embeddings and the layers below `lowest_trained`, to shorten backpropagation."""
    for name, weight in model.base_model.named_parameters():
        layer = re.search(r"\blayers?\.(\d+)\.", name)
        if layer:
            weight.requires_grad_(int(layer[1]) >= lowest_trained)
        elif "embeddings" in name or name.startswith("encoder.LayerNorm"):  # DeBERTa's distances
            weight.requires_grad_(False)


class TrainableRows(nn.Module):
    """A frozen embedding table in which only some rows are trained.

    A gradient for the whole table would cost the time that freezing saves.
    """

    def __init__(self, embedding: nn.Embedding, ids: Sequence[int]) -> None:
        super().__init__()
        self.embedding, self.ids = embedding, list(ids)
        self.change = nn.Parameter(torch.zeros_like(embedding.weight[self.ids]))

    def forward(self, tokens: Tensor) -> Tensor:
        """Embed tokens, adding the learned change to those in the trained rows."""
        is_row = tokens[..., None] == torch.tensor(self.ids, device=tokens.device)
        return self.embedding(tokens) + is_row.to(self.change.dtype) @ self.change

    @torch.no_grad()
    def merged(self) -> nn.Embedding:
        """Add the learned changes into the original table in place, and return that table."""
        self.embedding.weight[self.ids] += self.change
        return self.embedding
