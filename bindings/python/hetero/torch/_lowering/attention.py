"""Attention, as the products and the softmax that Hetero makes one kernel of."""

from __future__ import annotations

import math
from typing import Any

import torch

from .._operators.attention import attention
from .products import contract
from .reductions import softmax
from .registry import Result, aten, lowers
from .sizes import Size, Unsupported, is_static, quotient
from .values import Nest, Value

FUSED_ATTENTION = (
    aten._scaled_dot_product_flash_attention_for_cpu.default,
    aten._scaled_dot_product_flash_attention.default,
    aten._scaled_dot_product_efficient_attention.default,
    aten._scaled_dot_product_cudnn_attention.default,
    attention,
)
"""Hetero's operator, and those of PyTorch for the calls that Dynamo does not see."""


def name_arguments(op: Any, values: Any, options: dict[str, Any]) -> dict[str, Any]:
    """The ops differ in the order of their arguments, but agree on the names."""
    names = (argument.name for argument in op._schema.arguments)
    named = dict(zip(names, values)) | options
    return named | {"mask": named.get("attn_mask", named.get("attn_bias"))}


def _by_key_head(x: Value, key_heads: Any) -> Value:
    return x.reshape(
        (x.shape[0], key_heads, quotient(x.shape[1], key_heads), *x.shape[2:])
    )


def _scores(queries: Value, keys: Value) -> Value:
    nest = Nest(queries.program)
    loops = [nest.loop(size) for size in (*queries.shape[:4], keys.shape[2])]
    batch, head, copy, query, key = loops
    along = nest.loop(queries.shape[4])
    one = nest.read(queries, [batch, head, copy, query, along])
    return contract(nest, loops, one, nest.read(keys, [batch, head, key, along]))


def _scale_and_mask(
    scores: Value, size: Size, scale: Any, mask: Value | None, visible: Any | None
) -> Value:
    nest = Nest(scores.program)
    loops = nest.loops(scores.shape, range(scores.rank))
    score = nest.read(scores, loops)
    if scale is None:
        scale = size**-0.5 if is_static(size) else score.like(size).math("rsqrt")
    score *= scale
    if mask is not None:
        element = nest.read(mask, loops)
        is_additive = mask.dtype != torch.bool
        score = score + element if is_additive else element.select(score, -math.inf)
    if visible is not None:
        query, key = map(nest.position, loops[3:])
        last = query if visible == 0 else query + visible
        score = (key <= last).select(score, -math.inf)
    return nest.finish(loops, score)[0]


def _weigh(weights: Value, values: Value) -> Value:
    nest = Nest(weights.program)
    loops = [nest.loop(size) for size in (*weights.shape[:4], values.shape[3])]
    batch, head, copy, query, along = loops
    key = nest.loop(values.shape[2])
    weight = nest.read(weights, [batch, head, copy, query, key])
    return contract(nest, loops, weight, nest.read(values, [batch, head, key, along]))


def attend(
    q: Value, k: Value, v: Value, mask: Value | None, scale: Any, visible: Any | None
) -> Value:
    """Query i sees the keys up to `i + visible`, or all of them if that is None."""
    if k.unrepeated and v.unrepeated and k.unrepeated.shape[1] == v.unrepeated.shape[1]:
        k, v = k.unrepeated, v.unrepeated
    key_heads = k.shape[1]
    if key_heads != v.shape[1] or not q.shape[0] == k.shape[0] == v.shape[0]:
        raise Unsupported("its keys and values are broadcast")
    if mask is not None:
        mask = _by_key_head(mask.expand((*q.shape[:3], k.shape[2])), key_heads)
    scores = _scores(_by_key_head(q, key_heads), k)
    scores = _scale_and_mask(scores, q.shape[3], scale, mask, visible)
    weights = softmax(scores, 4, gives_zeros=True)
    sums = _weigh(weights.to(v.dtype), v).to(q.dtype)
    return sums.reshape((*q.shape[:3], v.shape[3]))


@lowers(*FUSED_ATTENTION)
def _fused_attention(out: Result, *values: Any, **options: Any) -> Any:
    named = name_arguments(out.node.target, values, options)
    if named.get("dropout_p"):
        raise Unsupported("Hetero's attention has no dropout")
    q, k, v, mask = (named[name] for name in ("query", "key", "value", "mask"))
    if named.get("device") or not q.dtype == k.dtype == v.dtype == out.dtype:
        raise Unsupported("the operator runs it")
    visible = k.shape[2] - q.shape[2] if named.get("lower_right") else 0
    visible = visible if named.get("is_causal") else None
    result = attend(q, k, v, mask, named.get("scale"), visible)
    if out.node.target is attention:
        return result
    return [result, *[None] * (len(out.node.meta["val"]) - 1)]
