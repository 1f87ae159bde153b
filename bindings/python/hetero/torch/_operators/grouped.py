"""The operator `hetero::grouped_matmul`, and one for the gradient of its weights."""

from __future__ import annotations

import inspect
from collections.abc import Collection
from typing import Any, NamedTuple

import torch
from torch import Tensor

import hetero

from .define import Rules, Tensors, check_devices, define, tensors_in
from .layer import (
    Layer,
    check_broadcasts,
    check_options,
    result_type,
    splits_of,
    with_rank,
)
from .matmul import OPTIONS
from .sharding import Split

_multiply = inspect.unwrap(hetero.matmul)
_multiply_groups = inspect.unwrap(hetero.grouped_matmul)


class Call(NamedTuple):
    a: Tensor
    b: Tensor
    ends: Tensor
    bias: Any = None
    activation: str | None = None
    residual: Any = None
    gate: Any = None
    scale_a: Any = None
    scale_b: Any = None
    dtype: torch.dtype | None = None
    precision: str = "exact"
    device: str | None = None


def _compute(call: Call) -> Tensor:
    return _multiply_groups(*call[:3], **dict(zip(call._fields[3:], call[3:])))


def _describe(call: Call) -> Tensor:
    check_devices(call)
    check_options(call)
    a, b, ends = call[:3]
    if (
        (a.ndim, b.ndim) != (2, 3)
        or a.shape[1] != b.shape[1]
        or ends.shape != b.shape[:1]
    ):
        shapes = ", ".join(str(tuple(x.shape)) for x in (a, b, ends))
        form = "(rows, K), (groups, K, N) and (groups,)"
        raise hetero.ArgumentError(
            f"x, w and ends have shapes {shapes}; they must be {form}"
        )
    if ends.is_floating_point() or ends.is_complex() or ends.dtype == torch.bool:
        raise TypeError(f"ends has dtype {ends.dtype}; it must hold integers")
    shape = (a.shape[0], b.shape[2])
    check_broadcasts("bias", call.bias, b.shape[::2])
    check_broadcasts("residual", call.residual, shape)
    return a.new_empty(shape, dtype=result_type(call))


def _with_ranks(tensors: Tensors) -> Tensors:
    """Gives each scale the rank of its factor."""
    found = dict(tensors)
    for name, rank in {"scale_a": 2, "scale_b": 3}.items():
        if (scale := tensors.get(name)) is not None:
            scale = scale[:, None] if (name, scale.ndim) == ("scale_a", 1) else scale
            found[name] = with_rank(scale.reshape(scale.shape[-rank:]), rank)
    return found


def _layer(call: Call) -> Layer:
    def multiply(x: Tensor, y: Tensor, bias: Any = None, dtype: Any = None) -> Tensor:
        options: Any = {"precision": call.precision, "device": call.device}
        return grouped_matmul(*Call(x, y, call.ends, bias, dtype=dtype, **options))

    def ones_like(x: Tensor) -> Tensor:
        return torch.ones_like(call.a[:, :1], dtype=x.dtype)

    def spread_bias(bias: Tensor) -> Tensor:
        return bias if bias.ndim < 2 else multiply(ones_like(bias), bias[:, None])

    def bias_gradient(gradient: Tensor) -> Tensor:
        if call.bias.ndim < 2:
            return gradient.sum_to_size(call.bias.shape)
        return grouped_outer(ones_like(gradient), gradient, call.ends)[:, 0]

    return Layer(
        call._replace(**_with_ranks(tensors_in(call))),
        multiply,
        left_gradient=lambda gradient, y: multiply(gradient, y.mT),
        right_gradient=lambda x, y: grouped_outer(x, y, call.ends, call.precision),
        spread_bias=spread_bias,
        bias_gradient=bias_gradient,
    )


def _gradients(call: Call, gradient: Tensor, wanted: Collection[str]) -> Tensors:
    found = _layer(call).gradients(gradient, wanted)
    return {name: found[name].reshape(getattr(call, name).shape) for name in wanted}


def _splits(call: Call) -> list[Split]:
    """The ends count rows and groups from the first, so neither can be sharded."""
    of_b = ["group", "k", "n"]
    roles = {"a": ["m", "k"], "b": of_b, "bias": ["group", "n"], "residual": ["m", "n"]}
    sizes = {"n": call.b.shape[2], "k": call.b.shape[1]}
    return splits_of(call, roles, ["m", "n"], sizes)


grouped_matmul: Any = define(
    f"grouped_matmul(Tensor a, Tensor b, Tensor ends, {OPTIONS}) -> Tensor",
    Rules(
        call=Call,
        compute=_compute,
        describe=_describe,
        gradients=_gradients,
        tangent=lambda call, tangents: _layer(call).tangent(_with_ranks(tangents)),
        splits=_splits,
        autocast=("a", "b", "gate"),
    ),
)


class _OuterCall(NamedTuple):
    """For each group, its rows of `x`, transposed, times its rows of `y`."""

    x: Tensor
    y: Tensor
    ends: Tensor
    precision: str = "exact"


def _describe_outer(call: _OuterCall) -> Tensor:
    dtype = result_type(Call(call.x, call.y, call.ends))
    return call.x.new_empty(
        (call.ends.shape[0], call.x.shape[1], call.y.shape[1]), dtype=dtype
    )


def _compute_outer(call: _OuterCall) -> Tensor:
    x, y, ends, precision = call
    result, rows = _describe_outer(call), len(x)
    bounds = torch.nn.functional.pad(
        ends.long().clamp(0, rows).cummax(0).values, (1, 0)
    )
    if not (x.is_cuda and torch.cuda.is_current_stream_capturing()):
        starts = bounds.tolist()
        for out, start, end in zip(result, starts, starts[1:]):
            _multiply(x[start:end].T, y[start:end], out, precision=precision)
        return result
    # The host cannot read the ends, so each group takes all rows, with the others zero.
    places = torch.arange(rows, device=x.device)[:, None]
    for out, start, end in zip(result, bounds, bounds[1:]):
        own_x, own_y = (t.where((places >= start) & (places < end), 0) for t in (x, y))
        _multiply(own_x.T, own_y, out, precision=precision)
    return result


def _outer_gradients(
    call: _OuterCall, gradient: Tensor, wanted: Collection[str]
) -> Tensors:
    factors = {"x": (call.y, gradient.mT), "y": (call.x, gradient)}
    return {
        name: grouped_matmul(rows.conj(), matrices, call.ends, precision=call.precision)
        for name, (rows, matrices) in factors.items()
        if name in wanted
    }


def _outer_tangent(call: _OuterCall, tangents: Tensors) -> Tensor:
    return sum(grouped_outer(*call._replace(**{k: v})) for k, v in tangents.items())


grouped_outer: Any = define(
    'grouped_outer(Tensor x, Tensor y, Tensor ends, str precision="exact") -> Tensor',
    Rules(
        call=_OuterCall,
        compute=_compute_outer,
        describe=_describe_outer,
        gradients=_outer_gradients,
        tangent=_outer_tangent,
        splits=lambda call: [Split(1, {"x": 1}), Split(2, {"y": 1})],
        autocast=(),
    ),
)
