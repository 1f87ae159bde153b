"""The ops that PyTorch rewrites as simpler ones before Hetero sees a graph."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch._decomp import _core_aten_decompositions_post_autograd, get_decompositions

from ._attention_gradients import gradients
from ._fast_paths import encoder_layer, multi_head_attention
from ._lowering.attention import name_arguments
from ._lowering.registry import aten, find_lowering
from ._operators.grouped import grouped_matmul
from ._operators.matmul import matmul
from ._sdpa import scores_fit

_BEYOND_CORE = (
    *(aten._native_batch_norm_legit, aten._native_batch_norm_legit_functional),
    *(aten._native_batch_norm_legit_no_training, aten.native_batch_norm),
    *(aten._batch_norm_no_update, aten._batch_norm_with_update_functional),
    *(aten.batch_norm_backward, aten.native_group_norm, aten.linalg_vector_norm),
    *(aten.upsample_nearest1d, aten.upsample_nearest2d, aten.upsample_nearest3d),
    *(aten.upsample_bilinear2d, aten.upsample_bicubic2d, aten.addmv, aten.elu),
)
# These would become scatters, which PyTorch runs in any case, and more slowly.
_KEPT_WHOLE = (
    *(aten.embedding_dense_backward, aten.avg_pool2d_backward, aten._embedding_bag),
    *(aten.index_add, aten.index_copy, aten.col2im, aten.bernoulli),
)


def _attention_backward(op: Any, *values: Any, **options: Any) -> Any:
    named = name_arguments(op, values, options)
    q, k, v, mask = (named[name] for name in ("query", "key", "value", "mask"))
    if named.get("dropout_p") or not scores_fit(q, k):
        return NotImplemented
    visible = 0 if named.get("is_causal") else None
    *of_inputs, of_scores = gradients(
        values[0], q, k, v, mask, named.get("scale"), visible
    )
    if "grad_input_mask" not in named:
        return tuple(of_inputs)
    if mask is None or not named["grad_input_mask"][3]:
        return *of_inputs, None
    return *of_inputs, of_scores.sum_to_size(mask.shape).to(mask.dtype)


def _grouped_product(
    x: Any, w: Any, offs: Any = None, bias: Any = None, out_dtype: Any = None
) -> Any:
    if (x.ndim, w.ndim) != (2, 3) or offs is None or bias is not None:
        return NotImplemented
    return grouped_matmul(x, w, offs, dtype=out_dtype)


def _scaled_product(
    a: Any,
    b: Any,
    scale_a: Any,
    scale_b: Any,
    bias: Any = None,
    scale_result: Any = None,
    out_dtype: Any = None,
    use_fast_accum: bool = False,
) -> Any:
    """With scales for whole tensors, or for rows and columns."""
    is_of_a = scale_a.numel() == 1 or scale_a.shape == (a.shape[0], 1)
    is_of_b = scale_b.numel() == 1 or scale_b.shape == (1, b.shape[1])
    is_plain = scale_a.dtype == scale_b.dtype == torch.float32 and scale_result is None
    if not (is_of_a and is_of_b and is_plain) or (out_dtype or a.dtype).itemsize == 1:
        return NotImplemented
    return matmul(a, b, bias, scale_a=scale_a, scale_b=scale_b, dtype=out_dtype)


@functools.cache
def decompositions() -> dict[Any, Callable[..., Any]]:
    # The public table adds every op that autograd rewrites in any case, and listing
    # those takes a tenth of a second.
    table = _core_aten_decompositions_post_autograd() | get_decompositions(_BEYOND_CORE)
    table = {
        op: rewrite
        for op, rewrite in table.items()
        if find_lowering(op) is None and op.overloadpacket not in _KEPT_WHOLE
    }
    for op in (
        aten._scaled_dot_product_flash_attention_for_cpu_backward.default,
        aten._scaled_dot_product_flash_attention_backward.default,
        aten._scaled_dot_product_efficient_attention_backward.default,
        aten._scaled_dot_product_cudnn_attention_backward.default,
    ):
        table[op] = functools.partial(_attention_backward, op)
    return table | {
        aten._grouped_mm.default: _grouped_product,
        aten._scaled_mm.default: _scaled_product,
        aten._native_multi_head_attention.default: multi_head_attention,
        aten._transformer_encoder_layer_fwd.default: encoder_layer,
    }
