"""Replaces PyTorch's attention by Hetero's operator, before PyTorch picks a kernel.

For masks and types that its kernels lack, PyTorch would write plain ops on `float32`,
whose products get no tensor cores.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, fx
from torch.nn import functional

from ._lowering.sizes import Unsupported, hint_of, inverse, stride_order
from ._operators.attention import attention

_MOST_SCORE_BYTES = 1 << 29


def scores_fit(query: Tensor, key: Tensor) -> bool:
    """If they do not, only PyTorch's fused backward pass is sure to find room."""
    try:
        count = math.prod(map(hint_of, (*query.shape[:3], key.shape[2])))
    except Unsupported:
        return False
    return 4 * count <= _MOST_SCORE_BYTES


def _attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
    order: Sequence[int],
) -> Tensor:
    """`order` is that of the result's axes in memory, on which later views may rely."""
    tensors = [x for x in (query, key, value, attn_mask) if x is not None]
    is_trained = torch.is_grad_enabled() and any(x.requires_grad for x in tensors)
    if (
        dropout_p != 0
        or any(x.ndim != 4 for x in tensors[:3])
        or query.device.type not in ("cpu", "cuda")
        or not query.is_floating_point()
        or query.shape[0] != key.shape[0]
        or key.shape[:2] != value.shape[:2]
        or query.shape[1] < key.shape[1]
        or (is_trained and not scores_fit(query, key))
    ):
        options: Any = {"scale": scale, "enable_gqa": enable_gqa}
        return functional.scaled_dot_product_attention(
            query, key, value, attn_mask, dropout_p, is_causal, **options
        )
    result = attention(query, key, value, is_causal, scale, attn_mask)
    return result.permute(order).contiguous().permute(inverse(order))


def _is_plain(example: Any) -> bool:
    return type(example) is torch._subclasses.FakeTensor and all(
        not isinstance(size, torch.SymInt) or size.node.has_hint()
        for size in example.shape
    )


def replace_attention(module: fx.GraphModule) -> None:
    """For a graph of Dynamo's, with the subgraphs of its checkpointed parts."""
    target = functional.scaled_dot_product_attention
    for part in module.modules():
        if not isinstance(part, fx.GraphModule):
            continue
        for node in part.graph.find_nodes(op="call_function", target=target):
            if _is_plain(example := node.meta.get("example_value")):
                with part.graph.inserting_before(node):
                    options = {**node.kwargs, "order": stride_order(example)}
                    new = part.graph.call_function(_attend, node.args, options)
                new.meta = node.meta
                node.replace_all_uses_with(new)
                part.graph.erase_node(node)
        part.recompile()
