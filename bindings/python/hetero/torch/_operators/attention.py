"""The operator `hetero::attention`."""

from __future__ import annotations

import inspect
from collections.abc import Collection
from typing import Any, NamedTuple

import torch
from torch import Tensor

import hetero

from ..._libraries import dtype_name
from .. import _attention_gradients as plain
from .define import Rules, Tensors, check_devices, define, tensors_in
from .layer import check_broadcasts, with_rank
from .sharding import Split

_attend = inspect.unwrap(hetero.attention)
_FACTORS = ("query", "key", "value")


class Call(NamedTuple):
    """It has the names of PyTorch's own operators for attention."""

    query: Tensor
    key: Tensor
    value: Tensor
    is_causal: bool = False
    scale: float | None = None
    attn_mask: Any = None
    lower_right: bool = False
    device: str | None = None


def _compute(call: Call) -> Tensor:
    causal = "lower_right" if call.is_causal and call.lower_right else call.is_causal
    return _attend(*call[:3], causal, call.scale, call.attn_mask, device=call.device)


def _type_of(call: Call) -> torch.dtype:
    return torch.bfloat16 if call.query.itemsize == 1 else call.query.dtype


def _describe(call: Call) -> Tensor:
    check_devices(call)
    q, k, v = call[:3]
    for name, x in zip("qkv", (q, k, v)):
        if x.ndim != 4:
            form = "batch x heads x tokens x size"
            raise hetero.ArgumentError(
                f"{name} has shape {tuple(x.shape)}; it must be {form}"
            )
        if not x.is_floating_point() or (x.dtype != q.dtype and x.itemsize > 1):
            raise TypeError(
                f"{name} has dtype {x.dtype}; attention takes floats of one type"
            )
    has_groups = q.shape[1] == 0 or (k.shape[1] != 0 and q.shape[1] % k.shape[1] == 0)
    if q.shape[::3] != k.shape[::3] or k.shape[:3] != v.shape[:3] or not has_groups:
        shapes = ", ".join(str(tuple(x.shape)) for x in (q, k, v))
        raise hetero.ArgumentError(f"the shapes of q, k and v do not fit: {shapes}")
    mask = call.attn_mask
    if mask is not None and mask.dtype != torch.bool and not mask.is_floating_point():
        name = dtype_name(mask.dtype)
        raise TypeError(f"mask has dtype {name}; it must be bool or a real float")
    check_broadcasts("mask", mask, (*q.shape[:3], k.shape[2]))
    return q.new_empty((*q.shape[:3], v.shape[3]), dtype=_type_of(call))


def _operands(call: Call) -> tuple[Tensor, Tensor, Tensor, Any, float | None, Any]:
    """As the functions of plain ops take them."""
    q, k, v = (x.to(_type_of(call)) for x in call[:3])
    visible = k.shape[2] - q.shape[2] if call.lower_right else 0
    return q, k, v, call.attn_mask, call.scale, visible if call.is_causal else None


def _gradients(call: Call, gradient: Tensor, wanted: Collection[str]) -> Tensors:
    *of_factors, of_scores = plain.gradients(gradient, *_operands(call))
    found = dict(zip(_FACTORS, of_factors))
    if "attn_mask" in wanted:
        found["attn_mask"] = of_scores.sum_to_size(call.attn_mask.shape)
    return found


def _tangent(call: Call, tangents: Tensors) -> Tensor:
    q, k, v, mask, scale, visible = _operands(call)
    weights = plain.weights_of(q, k, mask, scale, visible)
    pairs = [(tangents.get("query"), k), (q, tangents.get("key"))]
    products = (
        plain.row_products(x, y) for x, y in pairs if x is not None and y is not None
    )
    of_scores = plain.scale_of(q, scale) * sum(products) + tangents.get("attn_mask", 0)
    change = plain.weighted_rows(plain.through_softmax(weights, of_scores), v)
    if "value" in tangents:
        change = change + plain.weighted_rows(weights, tangents["value"].to(v.dtype))
    return change


def _batched(call: Call, names: Collection[str], size: int) -> Tensor:
    batch = call.query.shape[-4]

    def fold(name: str, x: Tensor) -> Tensor:
        if name in names:
            x = x[(slice(None), *[None] * (5 - x.ndim))]
        x = with_rank(x, 5)
        return x.expand(size, batch, *x.shape[2:]).flatten(0, 1)

    folded = {name: fold(name, x) for name, x in tensors_in(call).items()}
    return attention(*call._replace(**folded)).unflatten(0, (size, batch))


def _splits(call: Call) -> list[Split]:
    """Along the batch; or the heads, if each device then has whole groups of them."""
    heads = call.key.shape[1]
    is_even = heads == call.query.shape[1] or heads % call.query.mesh.size() == 0
    splits, mask = [], call.attn_mask
    for axis in (0, 1) if is_even else (0,):
        axes = dict.fromkeys(_FACTORS, axis)
        if (
            mask is not None
            and (own := mask.ndim - 4 + axis) >= 0
            and mask.shape[own] != 1
        ):
            axes["attn_mask"] = own
        splits.append(Split(axis, axes))
    return splits


attention: Any = define(
    "attention(Tensor query, Tensor key, Tensor value, bool is_causal=False, "
    "float? scale=None, Tensor? attn_mask=None, bool lower_right=False, "
    "str? device=None) -> Tensor",
    Rules(
        call=Call,
        compute=_compute,
        describe=_describe,
        gradients=_gradients,
        tangent=_tangent,
        batched=_batched,
        splits=_splits,
        autocast=(*_FACTORS, "attn_mask"),
    ),
)
