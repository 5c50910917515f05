"""Device, precision and seeds."""

from dataclasses import dataclass

import numpy as np
import torch

from fvstudy.errors import StudyError
from fvstudy.settings import RuntimeSettings


@dataclass(frozen=True)
class Runtime:
    device: str = "cpu"
    dtype: torch.dtype = torch.float32
    int8: bool = False  # for encoders that have finished training
    processes: int = 1  # that share fine-tuning, and any long encoding

    @classmethod
    def choose(cls, settings: RuntimeSettings) -> "Runtime":
        has_gpu = torch.cuda.is_available()
        if settings.device == "cuda" and not has_gpu:
            raise StudyError("runtime.device is cuda, but torch finds no GPU; set it to auto")
        device = "cuda" if has_gpu and settings.device != "cpu" else "cpu"
        bf16 = _has_bf16(device) if settings.precision == "auto" else settings.precision == "bf16"
        dtype = torch.bfloat16 if bf16 else torch.float32
        if device == "cuda":
            prepare_cuda()
            return cls(device, dtype, processes=settings.processes or torch.cuda.device_count())
        processes = settings.processes or 1
        # oneDNN's packed weights cannot be sent to another process.
        may_round = settings.precision == "auto" and not bf16 and processes == 1
        return cls(device, dtype, may_round and torch.cpu._is_avx2_supported(), processes)

    @property
    def precision(self) -> str:
        return "int8" if self.int8 else "bf16" if self.dtype == torch.bfloat16 else "fp32"

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device, torch.bfloat16, enabled=self.dtype == torch.bfloat16)


def prepare_cuda() -> None:
    # cuDNN plans its attention anew for each shape, and hardly two of our batches have the same.
    torch.backends.cuda.enable_cudnn_sdp(False)


def _has_bf16(device: str) -> bool:
    # Emulated bf16 is several times slower than fp32, and oneDNN's own check counts it as present.
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def seed_torch(*parts: int) -> None:
    """Seed from (seed, step), so that a resumed run draws what an unbroken one would."""
    torch.manual_seed(int(np.random.SeedSequence(parts).generate_state(1)[0]))
