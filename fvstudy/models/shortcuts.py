"""Less work for an encoder, with the same outputs."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers.models.deberta_v2.modeling_deberta_v2 import DisentangledSelfAttention

BERT_LIKE = ("bert", "roberta", "deberta-v2")


def take_shortcuts(model: Any) -> None:
    if model.config.model_type in BERT_LIKE:
        # The head reads one token, so after the last attention the others need no more work.
        model.base_model.encoder.layer[-1].attention.output.register_forward_pre_hook(
            lambda _, states: tuple(state[:, :1] for state in states)
        )
    for module in model.modules():
        if isinstance(module, DisentangledSelfAttention) and _is_as_in_v3(module):
            module.__class__ = FusedDisentangledAttention


def _is_as_in_v3(attention: Any) -> bool:
    has_both = attention.relative_attention and set(attention.pos_att_type) == {"c2p", "p2c"}
    return has_both and attention.share_att_key


class FusedDisentangledAttention(DisentangledSelfAttention):
    """DeBERTa's terms for distances become the bias of one fused attention.

    Only the distances that the text has are scored, and once for the whole batch.
    """

    def forward(self, states: Tensor, mask: Tensor, show: bool = False, **named: Any) -> Any:
        if show:  # the fused kind keeps no weights
            return super().forward(states, mask, show, **named)
        heads, table = self.num_attention_heads, self.pos_dropout(named["rel_embeddings"])
        span, scale = min(states.shape[1], len(table) // 2), (3 * self.attention_head_size) ** -0.5
        table, distance = table[len(table) // 2 - span :][: 2 * span], named["relative_pos"]

        def by_head(vectors: Tensor) -> Tensor:
            return vectors.unflatten(-1, (heads, -1)).movedim(-2, 0).contiguous()

        def by_distance(tokens: Tensor, positions: Tensor, offset: Tensor) -> Tensor:
            """[heads, batch, tokens, tokens]"""
            scores = tokens.flatten(1, 2) @ (scale * by_head(positions)).mT
            index = (span + offset).clamp(0, 2 * span - 1).expand(*tokens.shape[:2], -1, -1)
            return scores.unflatten(1, tokens.shape[1:3]).gather(-1, index)

        query, key = by_head(self.query_proj(states)), by_head(self.key_proj(states))
        bias = by_distance(query, self.key_proj(table), distance)
        bias += by_distance(key, self.query_proj(table), -distance).mT
        bias.masked_fill_(mask.amax(2) == 0, torch.finfo(bias.dtype).min)
        value, dropout = by_head(self.value_proj(states)), self.dropout.p * self.training
        mixed = scaled_dot_product_attention(query, key, value, bias, dropout, scale=scale)
        return mixed.movedim(0, -2).flatten(-2), None
