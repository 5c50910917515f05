"""The fine-tuning loop."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn

from fvstudy.learning.checkpoint import Checkpoint, copy_weights
from fvstudy.progress import progress
from fvstudy.runtime import seed_torch
from fvstudy.settings import ScheduleSettings

BATCHES_SORTED_TOGETHER = 8


def plan_batches(
    order: Sequence[int], lengths: Sequence[int], batch_size: int, seed: int
) -> list[list[int]]:
    """Cut `order` into shuffled batches of like length, since padding costs as much as text."""
    pool_size = BATCHES_SORTED_TOGETHER * batch_size
    batches = []
    for start in range(0, len(order), pool_size):
        pool = sorted(order[start : start + pool_size], key=lengths.__getitem__)
        batches += [pool[first : first + batch_size] for first in range(0, len(pool), batch_size)]
    return [batches[index] for index in np.random.default_rng(seed).permutation(len(batches))]


def learning_rate(step: int, steps: int, settings: ScheduleSettings) -> float:
    warm = max(1, round(settings.warmup * steps))
    return settings.learning_rate * min((step + 1) / warm, (steps - step) / max(1, steps - warm))


def finetune(
    model: nn.Module,
    batches: Sequence[Sequence[int]],
    loss_of: Callable[[nn.Module, Sequence[int]], Tensor],
    dev_score: Callable[[], float],
    settings: ScheduleSettings,
    seed: int,
    checkpoint_path: Path | None = None,
) -> list[dict[str, float]]:
    """Leave in `model` the weights that scored best on dev, and return the learning curve."""
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(trained, weight_decay=settings.weight_decay, fused=True)
    best, running = copy_weights(model), torch.zeros(2)  # loss summed, and steps, since dev
    checkpoint = Checkpoint(
        checkpoint_path, optimizer, model=model.state_dict(), best=best, loss={"sum": running}
    )
    done, curve = checkpoint.restore()
    accelerator = Accelerator(device_placement=False)
    prepared = accelerator.prepare_model(model)
    steps = len(batches)
    scored_after = set(np.ceil(np.linspace(0, steps, settings.evaluations + 1)[1:]).astype(int))

    for step in progress(range(done, steps), "train", done):
        seed_torch(seed, step)
        prepared.train()
        optimizer.param_groups[0]["lr"] = learning_rate(step, steps, settings)
        loss = loss_of(prepared, batches[step])
        accelerator.backward(loss)
        accelerator.clip_grad_norm_(trained, 1.0)
        optimizer.step()
        optimizer.zero_grad()
        running += torch.tensor([loss.item(), 1.0])

        if step + 1 in scored_after:
            score = dev_score()
            if all(score >= point["dev_score"] for point in curve):
                best.update(copy_weights(model))
            seen, mean_loss = sum(map(len, batches[: step + 1])), float(running[0] / running[1])
            curve.append({"examples": seen, "loss": mean_loss, "dev_score": score})
            running.zero_()
        if accelerator.is_main_process:
            checkpoint.save_if_due(step + 1, curve)

    model.load_state_dict(best)
    model.eval()
    checkpoint.discard()
    return curve
