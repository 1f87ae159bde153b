"""Views, fills and copies."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

import torch
from torch.utils._sympy.functions import Max, Min

from .registry import Result, aten, axis_of, lowers, prims
from .scalars import Real, computing_type, is_float
from .sizes import Size, Unsupported, is_static, shape_of
from .values import Nest, Value, fill


@lowers(
    *(aten.view.default, aten._unsafe_view, aten.squeeze, aten.unsqueeze),
    *(aten.alias, aten.detach),
    is_free=True,
)
def _reshape(out: Result, x: Value, *_: Any) -> Value:
    reshaped = x.reshape(out.shape)
    # This is how models give each head of the queries its own copy of the keys.
    if x.rank == 5 and 2 not in x.order:
        batch, heads, copies, *rest = x.shape
        if out.shape == (batch, heads * copies, *rest):
            once = x.slice(2, 0, 1).reshape((batch, heads, *rest))
            return dataclasses.replace(reshaped, unrepeated=once)
    return reshaped


@lowers(aten.permute, is_free=True)
def _permute(out: Result, x: Value, dims: Sequence[int]) -> Value:
    return x.permute([axis_of(dim, x.rank) for dim in dims])


@lowers(aten.transpose.int, aten.t, is_free=True)
def _transpose(out: Result, x: Value, one: int = 0, other: int = -1) -> Value:
    one, other = axis_of(one, x.rank), axis_of(other, x.rank)
    return x.permute([{one: other, other: one}.get(a, a) for a in range(x.rank)])


@lowers(aten.expand, is_free=True)
def _expand(out: Result, x: Value, *_: Any, implicit: bool = False) -> Value:
    return x.expand(out.shape)


@lowers(prims.broadcast_in_dim, is_free=True)
def _broadcast(out: Result, x: Value, shape: Any, axes: Sequence[int]) -> Value:
    sizes = dict(zip(axes, x.shape))
    return x.reshape([sizes.get(a, 1) for a in range(len(shape))]).expand(out.shape)


def start_of(start: Size | None, size: Size) -> Size:
    """Where a slice starts, with Python's meaning of a negative number."""
    if start is None:
        return 0
    if is_static(start) and is_static(size):
        return slice(start, None).indices(size)[0]
    if start < 0 if is_static(start) else start.is_negative:
        return Max(size + start, 0)
    if is_static(start) or start.is_nonnegative:
        return start
    is_negative = Min(Max(-start, 0), 1)
    return Max(start + size * is_negative, 0)


@lowers(aten.slice.Tensor, is_free=True)
def _slice(
    out: Result,
    x: Value,
    dim: int = 0,
    start: Size | None = None,
    end: Size | None = None,
    step: Size = 1,
) -> Value:
    axis = axis_of(dim, x.rank)
    return x.slice(axis, start_of(start, x.shape[axis]), out.shape[axis], step)


@lowers(aten.select.int, is_free=True)
def _select(out: Result, x: Value, dim: int, index: Size) -> Value:
    axis = axis_of(dim, x.rank)
    return x.slice(axis, start_of(index, x.shape[axis]), 1)


@lowers(aten.split.Tensor, aten.split_with_sizes, aten.unbind.int, is_free=True)
def _split(out: Result, x: Value, *rest: Any, dim: int = 0) -> list[Value]:
    unbinds = out.node.target is aten.unbind.int
    axis = axis_of(next(iter(rest[0 if unbinds else 1 :]), dim), x.rank)
    sizes = [1 if unbinds else shape_of(part)[axis] for part in out.node.meta["val"]]
    starts = itertools.accumulate(sizes, initial=0)
    return [x.slice(axis, start, size) for start, size in zip(starts, sizes)]


@lowers(aten.full.default, aten.full_like.default, is_free=True)
def _full(out: Result, like: Any, number: Any, **_: Any) -> Value:
    return fill(out.program, number, out.dtype, out.shape)


@lowers(aten.scalar_tensor, is_free=True)
def _scalar_tensor(out: Result, number: Any, **_: Any) -> Value:
    return fill(out.program, number, out.dtype)


@lowers(aten.arange.default, aten.arange.start, aten.arange.start_step, is_free=True)
def _arange(out: Result, *bounds: Any, **_: Any) -> Value:
    start = bounds[0] if len(bounds) > 1 else 0
    return _iota(out, None, start=start, step=bounds[2] if len(bounds) > 2 else 1)


@lowers(prims.iota, is_free=True)
def _iota(out: Result, length: Any, *, start: Any, step: Any, **_: Any) -> Value:
    nest = Nest(out.program)
    loop = nest.loop(out.shape[0])
    has_fractions = any(isinstance(each, (float, Real)) for each in (start, step))
    if has_fractions and not is_float(out.dtype):
        raise Unsupported("its integers have bounds that are floats")
    value = nest.position(loop).to(torch.float64 if has_fractions else torch.int64)
    value = value if step == 1 else value * step
    value = value if start == 0 else value + start
    return nest.finish([loop], value.to(computing_type(out.dtype)).to(out.dtype))[0]


@lowers(aten.clone, aten._to_copy, prims.convert_element_type)
def _convert(out: Result, x: Value, *_: Any, **options: Any) -> Value:
    if options.get("pin_memory"):
        raise Unsupported("its result is in pinned memory")
    return x.to(out.dtype)


@lowers(aten.copy.default)
def _copy(out: Result, old: Value, new: Value, non_blocking: bool = False) -> Value:
    return new.to(out.dtype).expand(out.shape)
