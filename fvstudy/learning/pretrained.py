"""Loading a pretrained model, and batching its input."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoTokenizer, logging

from fvstudy.errors import StudyError
from fvstudy.runtime import Runtime
from fvstudy.storage import MANIFEST, check_weights, existing, load_json

# On a CPU, larger batches only fall out of the cache.
TOKENS_PER_BATCH = {"cpu": 2048, "cuda": 32768}


def load_pretrained(
    auto_class: Any, name: str, runtime: Runtime, configure: Callable[[Any], None] | None = None
) -> tuple[Any, Any]:
    """The model, in fp32 on the runtime's device, and its tokenizer."""
    logging.set_verbosity_error()  # a new head is intended, and needs no warning
    logging.disable_progress_bar()
    folder = Path(name)
    if folder.is_dir() and any((own / MANIFEST).is_file() for own in (folder, folder.parent)):
        existing(folder / "tokenizer_config.json")  # or the tokenizer would quietly take defaults
    try:
        config = AutoConfig.from_pretrained(name)
        if configure:
            configure(config)
        model = auto_class.from_pretrained(
            name,
            config=config,
            dtype=torch.float32,
            ignore_mismatched_sizes=configure is not None,
            # On short texts and a CPU, fused attention trains more slowly than the plain kind.
            attn_implementation="eager" if runtime.device == "cpu" else None,
        )
        tokenizer = AutoTokenizer.from_pretrained(name)
        if tokenizer.get_vocab().keys() <= tokenizer.get_added_vocab().keys():
            raise ValueError("it has no vocabulary, such as tokenizer.json")
    except Exception as error:  # tokenizers raises no narrower kind
        check_weights(folder)  # these name the file at fault, as transformers does not
        for path in folder.glob("*.json"):
            load_json(path)
        raise StudyError(
            f'Cannot load the model "{name}", which must be a name on the Hugging Face hub '
            f"or a folder: {error}"
        ) from None
    return model.to(runtime.device), tokenizer


def batches_by_length(lengths: Sequence[int], runtime: Runtime) -> list[list[int]]:
    """Positions in batches that need almost no padding and cost alike, so time left is right."""
    batches: list[list[int]] = []
    for position in sorted(range(len(lengths)), key=lengths.__getitem__):
        if not batches or len(batches[-1]) * lengths[position] >= TOKENS_PER_BATCH[runtime.device]:
            batches.append([])
        batches[-1].append(position)
    return batches
