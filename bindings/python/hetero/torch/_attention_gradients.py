"""The derivatives of attention, in plain ops that compute the weights again."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor

from ._operators.matmul import matmul


def _stacked(x: Tensor, keys: Tensor) -> Tensor:
    """A matrix for each head of the keys, with the rows of all heads that share it."""
    heads = keys.shape[1]
    return x.reshape(x.shape[0], heads, x.shape[1] // heads * x.shape[2], x.shape[3])


def _for_each_head(x: Tensor, right: Tensor, dtype: Any = None) -> Tensor:
    product = matmul(_stacked(x, right), right, dtype=dtype)
    return product.reshape(*x.shape[:3], right.shape[3])


def row_products(x: Tensor, keys: Tensor) -> Tensor:
    """`x @ keys.mT`, not rounded to a narrow type."""
    return _for_each_head(x, keys.mT, torch.promote_types(keys.dtype, torch.float32))


def weighted_rows(weights: Tensor, values: Tensor) -> Tensor:
    return _for_each_head(weights.to(values.dtype), values)


def scale_of(q: Tensor, scale: float | None) -> Any:
    return 1 / math.sqrt(max(q.shape[3], 1)) if scale is None else scale


def weights_of(
    q: Tensor, k: Tensor, mask: Tensor | None, scale: float | None, visible: Any | None
) -> Tensor:
    """Query i sees the keys up to `i + visible`, or all of them if that is None."""
    scores = row_products(q, k) * scale_of(q, scale)
    if mask is not None and mask.dtype == torch.bool:
        scores = scores.masked_fill(~mask, -math.inf)
    elif mask is not None:
        scores = scores + mask.to(scores.dtype)
    if visible is not None:
        is_hidden = scores.new_ones(scores.shape[2:], dtype=torch.bool).triu(
            visible + 1
        )
        scores = scores.masked_fill(is_hidden, -math.inf)
    return torch.ops.aten._safe_softmax(scores, -1)


def through_softmax(weights: Tensor, change: Tensor) -> Tensor:
    """Softmax's Jacobian is symmetric, so this serves gradients and tangents."""
    return weights * (change - (change * weights).sum(-1, keepdim=True))


def gradients(
    gradient: Tensor,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None,
    scale: float | None,
    visible: Any | None,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Those of `q`, `k` and `v`, and of the scores, to which a mask is added."""
    weights = weights_of(q, k, mask, scale, visible)
    of_scores = through_softmax(weights, row_products(gradient, v))
    of_products = (of_scores * scale_of(q, scale)).to(q.dtype)
    of_k = matmul(_stacked(of_products, k).mT, _stacked(q, k))
    of_v = matmul(_stacked(weights.to(v.dtype), v).mT, _stacked(gradient, v))
    return weighted_rows(of_products, k), of_k, of_v, of_scores
