"""Speeds up an encoder's forward pass without changing its outputs."""

from functools import lru_cache
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers.models.deberta_v2.modeling_deberta_v2 import (
    DisentangledSelfAttention,
    make_log_bucket_position,
)

BERT_LIKE = ("bert", "roberta", "deberta-v2")


def take_shortcuts(model: Any) -> None:
    """Speed up a sequence classifier in place.

    Its last layer computes only the first token after attention, and DeBERTa's attention is fused.
    """
    if model.config.model_type in BERT_LIKE:
        # The head reads one token, so after the last attention the others need no more work.
        model.base_model.encoder.layer[-1].attention.output.register_forward_pre_hook(
            lambda _, states: tuple(state[:, :1] for state in states)
        )
    for module in model.modules():
        if isinstance(module, DisentangledSelfAttention) and _is_as_in_v3(module):
            module.__class__ = FusedDisentangledAttention
            # The fused attention has its own positions, so the encoder need not compute any.
            model.base_model.encoder.get_rel_pos = lambda *_: None


def _is_as_in_v3(attention: Any) -> bool:
    """Return whether an attention module is configured as in DeBERTa-v3."""
    has_both = attention.relative_attention and set(attention.pos_att_type) == {"c2p", "p2c"}
    return has_both and attention.share_att_key


@lru_cache(maxsize=1024)
@torch.inference_mode(False)  # as a later training may get the cached tensors
def _positions(length: int, buckets: int, farthest: int, device: torch.device) -> list[Tensor]:
    """Return the rows of DeBERTa's table of positions that a text of `length` tokens uses.

    Also return the place among those rows of each relative distance, from a query to a key and
    from a key to a query. They are found on the CPU and cached, so that no layer waits for a GPU.
    """
    # Every distance from last-to-first to first-to-last, and one extra for the skewed view.
    distances = torch.arange(length - 1, -length - 1, -1).clamp(min=1 - length)
    if buckets > 0:
        distances = make_log_bucket_position(distances, buckets, farthest).long()
    middle = buckets if buckets > 0 else farthest
    used, rows = (middle + distances).clamp(0, 2 * middle - 1).unique(True, True)
    together = torch.cat([used, rows, rows.flip(0).roll(-1)]).to(device)
    return list(together.split([len(used), len(rows), len(rows)]))


class FusedDisentangledAttention(DisentangledSelfAttention):
    """DeBERTa's attention, with its relative-position terms as the bias of one fused attention.

    Each token is scored against every relative distance in the text. A skewed view of those scores
    is the bias, so that nothing has to be gathered.
    """

    def forward(self, states: Tensor, mask: Tensor, show: bool = False, **named: Any) -> Any:
        """Return the attention's output. With `show`, use the unfused code to get its weights."""
        if show:  # fused attention returns no weights
            return super().forward(states, mask, show, **named)
        heads, table = self.num_attention_heads, self.pos_dropout(named["rel_embeddings"])
        length, scale = states.shape[1], (3 * self.attention_head_size) ** -0.5
        used, from_queries, from_keys = _positions(
            length, self.position_buckets, self.max_relative_positions, states.device
        )

        def by_head(vectors: Tensor) -> Tensor:
            return vectors.unflatten(-1, (heads, -1)).movedim(-2, 0).contiguous()

        def by_distance(tokens: Tensor, positions: Tensor) -> Tensor:
            """Return the relative-position scores, [heads, batch, tokens, tokens]."""
            scores = tokens.flatten(1, 2) @ (scale * by_head(positions)).mT
            sheared = scores.view(*tokens.shape[:2], -1)[..., length - 1 : -1]
            return sheared.unflatten(-1, (length, -1))[..., :length]

        query, key = by_head(self.query_proj(states)), by_head(self.key_proj(states))
        to_keys = by_distance(query, self.key_proj(table[used])[from_queries])
        to_queries = by_distance(key, self.query_proj(table[used])[from_keys])
        bias = (to_keys + to_queries.mT).contiguous()
        is_padding = mask.amax(2) == 0
        if not bias.is_cpu or is_padding.any():  # asking a GPU would mean waiting for it
            bias.masked_fill_(is_padding, torch.finfo(bias.dtype).min)
        value = by_head(self.value_proj(states))
        dropout = self.dropout.p if self.training else 0.0
        mixed = scaled_dot_product_attention(query, key, value, bias, dropout, scale=scale)
        return mixed.movedim(0, -2).flatten(-2), None
