"""Inference in 8-bit integers, for x86 processors that have no bf16."""

from typing import Any

import torch
from torch import Tensor, nn

TOKEN_PEAK, TOKEN_ZERO = 127, 128
WEIGHT_PEAK = 63  # 7 bits: AVX2 sums pairs of products in 16 bits, which 8 would overflow
# oneDNN's arguments for no bias, scale or activation.
PLAIN_OUTPUT: tuple[Any, ...] = None, 1.0, 0, torch.float32, "none", [], ""
# Other architectures may read their layers' weights directly.
LAYERS = dict.fromkeys(["bert", "roberta", "deberta-v2"], "encoder") | {"distilbert": "transformer"}


def _scales(rows: Tensor, peak: int) -> Tensor:
    """Return the quantization scale of each row, [rows, 1]: the value of one integer step."""
    largest = torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True))
    return largest.clamp_(min=1e-12) / peak


def _bytes(values: Tensor) -> Tensor:
    return values.to(torch.int16).to(torch.uint8)  # the direct cast is several times slower


class Int8Linear(nn.Module):
    """A linear layer in int8, with a quantization scale for each token.

    With torch's single scale for the batch, a text's output would depend on the other texts.
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight = linear.weight.detach()
        scale = _scales(weight, WEIGHT_PEAK)
        packed = torch.ops.onednn.qlinear_prepack((weight / scale).round().to(torch.int8), None)
        self.weight_parts = packed, scale[:, 0], torch.zeros(len(weight), dtype=torch.int64)
        self.bias = torch.zeros(()) if linear.bias is None else linear.bias.detach()

    def forward(self, states: Tensor) -> Tensor:
        """Quantize the input, apply the layer, and return the output in fp32."""
        rows = states.flatten(0, -2)
        scale = _scales(rows, TOKEN_PEAK)
        rounded = _bytes((rows * scale.reciprocal()).add_(TOKEN_ZERO + 0.5))
        product = torch.ops.onednn.qlinear_pointwise(
            rounded, 1.0, TOKEN_ZERO, *self.weight_parts, *PLAIN_OUTPUT
        )
        torch.addcmul(self.bias, product, scale, out=product)
        return product.unflatten(0, states.shape[:-1])


def use_int8(model: Any) -> None:
    """Quantize an encoder's linear layers in place, if its architecture is in LAYERS.

    The model can then be neither trained nor saved.
    """
    if layers := LAYERS.get(model.config.model_type):
        _replace_linear(getattr(model.base_model, layers))


def _replace_linear(layers: nn.Module) -> None:
    for name, child in layers.named_children():
        if isinstance(child, nn.Linear):
            setattr(layers, name, Int8Linear(child))
        else:
            _replace_linear(child)
