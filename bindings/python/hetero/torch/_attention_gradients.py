"""The derivatives of attention, in plain ops that compute the weights again."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor


def _wide(x: Tensor) -> Tensor:
    return x.to(torch.promote_types(x.dtype, torch.float32))


def stacked(x: Tensor, keys: Tensor) -> Tensor:
    """A matrix for each head of the keys, with the rows of all heads that share it."""
    rows = x.shape[1] // keys.shape[1] * x.shape[2]
    return x.reshape(keys.shape[0] * keys.shape[1], rows, x.shape[3])


def row_products(x: Tensor, keys: Tensor) -> Tensor:
    """`x @ keys.mT` for each head of `x`, not rounded to a narrow type."""
    products = torch.bmm(_wide(stacked(x, keys)), _wide(stacked(keys, keys)).mT)
    return products.view(*x.shape[:3], keys.shape[2])


def weighted_rows(weights: Tensor, values: Tensor) -> Tensor:
    """`weights @ values` for each head of the weights."""
    sums = torch.bmm(stacked(weights.to(values.dtype), values), stacked(values, values))
    return sums.view(*weights.shape[:3], values.shape[3])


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
        scores = scores + mask
    if visible is not None:
        queries, keys = (torch.arange(x.shape[2], device=q.device) for x in (q, k))
        scores = scores.masked_fill(keys > queries[:, None] + visible, -math.inf)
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
    of_k = torch.bmm(stacked(of_products, k).mT, stacked(q, k))
    of_v = torch.bmm(stacked(weights.to(v.dtype), v).mT, stacked(gradient, v))
    return (
        weighted_rows(of_products, k),
        of_k.view(k.shape),
        of_v.view(v.shape),
        of_scores,
    )
