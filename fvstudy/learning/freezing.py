"""Leaving an encoder's lower layers alone, which saves much of a training step."""

import re
from typing import Any


def freeze_below(model: Any, lowest_trained: int) -> None:
    """The embeddings too, so that the backward pass ends at that layer."""
    for name, weight in model.base_model.named_parameters():
        layer = re.search(r"\blayers?\.(\d+)\.", name)
        if layer:
            weight.requires_grad_(int(layer[1]) >= lowest_trained)
        elif "embeddings" in name or name.startswith("encoder.LayerNorm"):  # DeBERTa's distances
            weight.requires_grad_(False)
