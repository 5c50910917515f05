"""Inference in 8-bit integers, for processors that have instructions for those but not for bf16."""

import torch
from torch import Tensor, nn


def _quantize(rows: Tensor) -> tuple[Tensor, Tensor]:
    """int8 [rows, width], and each row's scale [rows, 1]."""
    peak = torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True))
    scale = peak.clamp_(min=1e-12) / 127
    return (rows * scale.reciprocal()).round_().to(torch.int8), scale


class Int8Linear(nn.Module):
    """Each token has its own scale. With torch's one for the batch, texts sway each other."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight, scale = _quantize(linear.weight.detach())
        self.weight, self.scale = weight.T.contiguous(), scale[:, 0]
        self.bias = torch.zeros(()) if linear.bias is None else linear.bias.detach()

    def forward(self, states: Tensor) -> Tensor:
        rows, scale = _quantize(states.flatten(0, -2))
        product = torch._int_mm(rows, self.weight).float().mul_(scale)
        torch.addcmul(self.bias, product, self.scale, out=product)
        return product.unflatten(0, states.shape[:-1])


def use_int8(layers: nn.Module) -> None:
    """In place. The layers can then be neither trained nor saved."""
    for name, child in layers.named_children():
        if isinstance(child, nn.Linear):
            setattr(layers, name, Int8Linear(child))
        else:
            use_int8(child)
