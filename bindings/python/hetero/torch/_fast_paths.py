"""Spells out the ops that `torch.nn`'s transformer layers become in inference."""

from __future__ import annotations

from typing import Any

from torch import Tensor
from torch.nn import functional

from ._attention_gradients import weights_of
from ._operators.attention import attention

_PADDING_MASK = 1
"""The `mask_type` of a mask that has a row of keys for each sequence."""


def multi_head_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    size: int,
    heads: int,
    qkv_weight: Tensor,
    qkv_bias: Tensor,
    out_weight: Tensor,
    out_bias: Tensor,
    mask: Tensor | None = None,
    need_weights: bool = True,
    average_attn_weights: bool = True,
    mask_type: int | None = None,
) -> tuple[Tensor, Tensor | None]:
    projections = zip((query, key, value), qkv_weight.chunk(3), qkv_bias.chunk(3))
    q, k, v = (
        functional.linear(*each).unflatten(-1, (heads, -1)).transpose(1, 2)
        for each in projections
    )
    if mask is not None:
        mask = mask[:, None, None] if mask_type == _PADDING_MASK else mask
        mask = mask.logical_not()
    joined = attention(q, k, v, attn_mask=mask).transpose(1, 2).flatten(2)
    result = functional.linear(joined, out_weight, out_bias)
    if not need_weights:
        return result, None
    weights = weights_of(q, k, mask, None, None)
    return result, (weights.mean(1) if average_attn_weights else weights).to(q.dtype)


def encoder_layer(x: Tensor, size: int, heads: int, *rest: Any) -> Tensor:
    """The rest are as in the schema of `_transformer_encoder_layer_fwd`."""
    projections, (uses_gelu, norms_first, epsilon) = rest[:4], rest[4:7]
    first_norm, second_norm, up, down = (rest[at : at + 2] for at in (7, 9, 11, 13))
    mask, mask_type = (*rest[15:], None, None)[:2]

    def attend(h: Tensor) -> Tensor:
        values: Any = (
            h,
            h,
            h,
            size,
            heads,
            *projections,
            mask,
            False,
            False,
            mask_type,
        )
        return multi_head_attention(*values)[0]

    def feed_forward(h: Tensor) -> Tensor:
        activate = functional.gelu if uses_gelu else functional.relu
        return functional.linear(activate(functional.linear(h, *up)), *down)

    for block, (weight, bias) in ((attend, first_norm), (feed_forward, second_norm)):
        norm = (x.shape[-1:], weight, bias, epsilon)
        if norms_first:
            x = x + block(functional.layer_norm(x, *norm))
        else:
            x = functional.layer_norm(x + block(x), *norm)
    return x.contiguous()
