"""Chooses the device and the numerical precision, and seeds torch."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from fvstudy.errors import StudyError
from fvstudy.models.settings import RuntimeSettings


@dataclass(frozen=True)
class Runtime:
    """Where and how models run: the device and the precision."""

    device: str = "cpu"
    dtype: torch.dtype = torch.float32
    int8: bool = False  # for encoders that have finished training, and the DQN's actions

    @classmethod
    def choose(cls, settings: RuntimeSettings) -> "Runtime":
        """Return the runtime for the settings, resolving `auto` by this machine's hardware."""
        found: dict[str, Any] = {
            "cuda": torch.cuda.is_available,
            "mps": torch.backends.mps.is_available,
        }
        device: str = settings.device
        if device == "auto":
            device = next((name for name, is_there in found.items() if is_there()), "cpu")
        elif device != "cpu" and not found[device]():
            raise StudyError(
                f"runtime.device is {device}, but torch finds no such GPU; use a machine that has "
                "one, or set it to cpu"
            )
        bf16 = _has_bf16(device) if settings.precision == "auto" else settings.precision == "bf16"
        dtype = torch.bfloat16 if bf16 else torch.float32
        if device == "cuda":
            prepare_cuda()
        may_round = device == "cpu" and settings.precision == "auto" and not bf16
        return cls(device, dtype, may_round and torch.cpu._is_avx2_supported())

    @property
    def precision(self) -> str:
        """The name of the precision: int8, bf16 or fp32."""
        return "int8" if self.int8 else "bf16" if self.dtype == torch.bfloat16 else "fp32"

    @property
    def processor(self) -> str:
        """The name of the GPU, or of the CPU with MPS or its number of threads."""
        if self.device == "cuda":
            return torch.cuda.get_device_name()
        name = torch.cpu.get_capabilities()["cpu_name"]
        return f"{name}, " + (
            "MPS" if self.device == "mps" else f"{torch.get_num_threads()} threads"
        )

    def autocast(self) -> torch.autocast:
        """Return a context that computes in bf16 if the runtime does, and else has no effect."""
        return torch.autocast(self.device, torch.bfloat16, enabled=self.dtype == torch.bfloat16)


def prepare_cuda() -> None:
    """Turn off cuDNN's attention, which is slow when batches vary in shape."""
    # cuDNN plans its attention anew for each shape, and hardly two of our batches have the same.
    torch.backends.cuda.enable_cudnn_sdp(False)


def _has_bf16(device: str) -> bool:
    # Emulated bf16 is several times slower than fp32, and oneDNN's own check counts it as present.
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device == "cpu" and torch.cpu._is_avx512_bf16_supported()


def seed_torch(*parts: int) -> None:
    """Seed torch from several integers, such as (seed, step).

    Seeding each step makes a resumed run draw the same numbers as an uninterrupted one.
    """
    torch.manual_seed(int(np.random.SeedSequence(parts).generate_state(1)[0]))
