"""Inference in 8-bit integers, for x86 processors that have no bf16."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode

TOKEN_PEAK, TOKEN_ZERO = 127, 128
WEIGHT_PEAK = 63  # 7 bits: AVX2 sums pairs of products in 16 bits, which 8 would overflow
# oneDNN's arguments for no bias, scale or activation.
PLAIN_OUTPUT: tuple[Any, ...] = None, 1.0, 0, torch.float32, "none", [], ""
LEAST_WIDTH = 256  # below this, quantizing for one pass costs more time than it saves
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

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        super().__init__()
        weight = weight.detach()
        scale = _scales(weight, WEIGHT_PEAK)
        packed = torch.ops.onednn.qlinear_prepack((weight / scale).round().to(torch.int8), None)
        self.weight_parts = packed, scale[:, 0], torch.zeros(len(weight), dtype=torch.int64)
        self.bias = torch.zeros(()) if bias is None else bias.detach()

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
            setattr(layers, name, Int8Linear(child.weight, child.bias))
        else:
            _replace_linear(child)


class _Int8Products(TorchDispatchMode):
    """Replaces each product with one of a module's wide weight matrices by its int8 form."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        matrices = (weight.detach() for weight in module.parameters() if weight.dim() == 2)
        self.layers = {
            (weight.data_ptr(), weight.T.shape, weight.T.stride()): Int8Linear(weight)
            for weight in matrices
            if min(weight.shape) >= LEAST_WIDTH
        }

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in (torch.ops.aten.mm.default, torch.ops.aten.addmm.default) and not kwargs:
            *bias, rows, matrix = args
            if layer := self.layers.get((matrix.data_ptr(), matrix.shape, matrix.stride())):
                return layer(rows).add_(*bias) if bias else layer(rows)
        return func(*args, **kwargs or {})


@contextmanager
def in_int8(module: nn.Module) -> Iterator[None]:
    """Run a module's wide linear layers in int8 within the block, leaving its weights as they are.

    This suits a network that is still training. The block computes no gradients.
    """
    was_fused = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)  # the fused Transformer layer hides its products
    try:
        with torch.no_grad(), _Int8Products(module):
            yield
    finally:
        torch.backends.mha.set_fastpath_enabled(was_fused)
