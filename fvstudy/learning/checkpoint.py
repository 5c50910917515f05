"""The state from which killed training resumes: one safetensors file, replaced whole."""

import json
import shutil
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from fvstudy.storage import replacing

SECONDS_BETWEEN_SAVES = 120.0
Weights = dict[str, Tensor]


def copy_weights(model: nn.Module) -> Weights:
    return {name: value.detach().to("cpu", copy=True) for name, value in model.state_dict().items()}


class Checkpoint:
    """`tensors` are the live ones, by group, and are restored in place. No path turns it off."""

    def __init__(
        self,
        path: Path | None,
        optimizer: torch.optim.Optimizer,
        **tensors: Mapping[str, Tensor],
    ) -> None:
        self._path, self._optimizer, self._tensors = path, optimizer, tensors
        self._saved_at = time.monotonic()

    def restore(self) -> tuple[int, list[dict[str, float]]]:
        """The steps done and the learning curve so far."""
        if self._path is None or not self._path.exists():
            return 0, []
        moments: dict[int, Weights] = {}
        with safe_open(self._path, "pt") as file:
            for key in file.keys():  # noqa: SIM118 (not a dict)
                group, name = key.split("/", 1)
                if group.isdecimal():
                    moments.setdefault(int(group), {})[name] = file.get_tensor(key).clone()
                else:
                    self._tensors[group][name].copy_(file.get_tensor(key))
            done, curve = json.loads(file.metadata()["progress"])
        self._optimizer.load_state_dict({**self._optimizer.state_dict(), "state": moments})
        return done, curve

    def save_if_due(self, done: int, curve: list[dict[str, float]]) -> None:
        if self._path is None or time.monotonic() - self._saved_at < SECONDS_BETWEEN_SAVES:
            return
        groups: dict[Any, Any] = {**self._tensors, **self._optimizer.state_dict()["state"]}
        flat = {
            f"{group}/{name}": value.detach().to("cpu", copy=True).contiguous()
            for group, tensors in groups.items()
            for name, value in tensors.items()
        }
        with replacing(self._path) as draft:
            save_file(flat, draft, {"progress": json.dumps([done, curve])})
        self._saved_at = time.monotonic()

    def discard(self) -> None:
        """Remove this run's checkpoint, and those that it left under other settings."""
        if self._path is not None:
            shutil.rmtree(self._path.parent, ignore_errors=True)
