"""Builds models with the shapes of pretrained ones and random weights, for timing them offline."""

from pathlib import Path
from typing import Any

from transformers import AutoConfig, AutoModel, BertTokenizer, logging

from fvstudy.models.hub import BASE_NLI, read_config


def _sizes(layers: int, width: int, heads: int) -> dict[str, Any]:
    return {
        "num_hidden_layers": layers,
        "hidden_size": width,
        "num_attention_heads": heads,
        "intermediate_size": 4 * width,
    }


_BERT = {"model_type": "bert", "vocab_size": 30522}
_ROBERTA = {
    "model_type": "roberta", "vocab_size": 50265, "max_position_embeddings": 514,
    "type_vocab_size": 1,
}  # fmt: skip
_DEBERTA_V3 = {
    "model_type": "deberta-v2", "vocab_size": 128100, "relative_attention": True,
    "position_buckets": 256, "pos_att_type": ["p2c", "c2p"], "share_att_key": True,
    "position_biased_input": False, "norm_rel_ebd": "layer_norm", "pooler_hidden_size": 768,
}  # fmt: skip
# Where each model's config.json differs from transformers' defaults, in what decides its cost.
SHAPES = {
    "FacebookAI/roberta-large": _ROBERTA | _sizes(24, 1024, 16),
    "google-bert/bert-base-cased": _BERT | _sizes(12, 768, 12) | {"vocab_size": 28996},
    "cross-encoder/ms-marco-MiniLM-L6-v2": _BERT | _sizes(6, 384, 12),
    "cross-encoder/nli-deberta-v3-base": _DEBERTA_V3 | _sizes(12, 768, 12),
    BASE_NLI: _DEBERTA_V3 | _sizes(12, 768, 12),
}


def save_random_model(name: str, profile_folder: Path, folder: Path) -> None:
    """Save a model that has the shape of `name` and random weights, with a tokenizer of few words.

    A model that is not in SHAPES needs its config.json, from its folder, the cache or the hub.
    """
    config = AutoConfig.for_model(**SHAPES.get(name) or read_config(name, profile_folder))
    logging.disable_progress_bar()
    AutoModel.from_config(config).save_pretrained(folder)
    words = "[PAD] [UNK] [CLS] [SEP] [MASK] yes no"
    has_segments = getattr(config, "type_vocab_size", 0) > 1
    BertTokenizer(
        vocab={word: number for number, word in enumerate(words.split())},
        model_input_names=["input_ids", "attention_mask", *["token_type_ids"] * has_segments],
    ).save_pretrained(folder)
