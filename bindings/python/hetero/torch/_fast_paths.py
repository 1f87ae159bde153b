"""Spells out the ops that `torch.nn`'s transformer layers become in inference."""

from __future__ import annotations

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


def encoder_layer(
    x: Tensor,
    size: int,
    heads: int,
    qkv_weight: Tensor,
    qkv_bias: Tensor,
    out_weight: Tensor,
    out_bias: Tensor,
    use_gelu: bool,
    norm_first: bool,
    epsilon: float,
    first_weight: Tensor,
    first_bias: Tensor,
    second_weight: Tensor,
    second_bias: Tensor,
    up_weight: Tensor,
    up_bias: Tensor,
    down_weight: Tensor,
    down_bias: Tensor,
    mask: Tensor | None = None,
    mask_type: int | None = None,
) -> Tensor:
    def attend(h: Tensor) -> Tensor:
        weights = (qkv_weight, qkv_bias, out_weight, out_bias)
        return multi_head_attention(
            h, h, h, size, heads, *weights, mask, False, mask_type=mask_type
        )[0]

    def feed_forward(h: Tensor) -> Tensor:
        activate = functional.gelu if use_gelu else functional.relu
        inner = activate(functional.linear(h, up_weight, up_bias))
        return functional.linear(inner, down_weight, down_bias)

    for block, weight, bias in (
        (attend, first_weight, first_bias),
        (feed_forward, second_weight, second_bias),
    ):
        norm = ((size,), weight, bias, epsilon)
        if norm_first:
            x = x + block(functional.layer_norm(x, *norm))
        else:
            x = functional.layer_norm(x + block(x), *norm)
    return x.contiguous()
