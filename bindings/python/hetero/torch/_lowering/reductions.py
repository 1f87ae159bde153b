"""Reductions, softmax and norms. Hetero makes one kernel of the steps of a row."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

import torch

from .registry import Result, aten, axis_of, lowers
from .scalars import Scalar, computing_type, is_float
from .sizes import product
from .values import Nest, Value, apply, fill, reduce

_Dims = Sequence[int] | int | None


def _axes(x: Value, dims: _Dims) -> list[int]:
    dims = [dims] if isinstance(dims, int) else dims or range(x.rank)
    return [axis_of(dim, x.rank) for dim in dims] if x.rank else []


def _widen(x: Value) -> Value:
    return x.to(computing_type(x.dtype))


def total(x: Value, axes: Sequence[int]) -> Value:
    return reduce(_widen(x), axes, operator.add, 0)


def _average(x: Value, axes: Sequence[int], correction: float = 0) -> Value:
    count = product(x.shape[axis] for axis in axes)

    def divide(summed: Scalar) -> Scalar:
        divisor = summed.like(count)
        return summed / ((divisor - correction).maximum(0) if correction else divisor)

    return apply(divide, total(x, axes))


def worst_of(dtype: torch.dtype, is_greatest: bool) -> float:
    """The number from which a search for the greatest or the least starts."""
    if is_float(dtype):
        return -math.inf if is_greatest else math.inf
    if dtype == torch.bool:
        return not is_greatest
    return int(torch.iinfo(dtype).min if is_greatest else torch.iinfo(dtype).max)


def extreme(x: Value, axes: Sequence[int], is_greatest: bool) -> Value:
    x = _widen(x)
    combine = Scalar.maximum if is_greatest else Scalar.minimum
    return reduce(x, axes, combine, worst_of(x.dtype, is_greatest))


@lowers(aten.sum.default, aten.sum.dim_IntList)
def _sum(out: Result, x: Value, dims: _Dims = None, *_: Any, **__: Any) -> Value:
    return total(x.to(out.dtype), _axes(x, dims)).to(out.dtype)


@lowers(aten.mean.default, aten.mean.dim)
def _mean(out: Result, x: Value, dims: _Dims = None, *_: Any, **__: Any) -> Value:
    return _average(x.to(computing_type(out.dtype)), _axes(x, dims)).to(out.dtype)


@lowers(aten.prod.default, aten.prod.dim_int)
def _prod(out: Result, x: Value, dim: _Dims = None, *_: Any, **__: Any) -> Value:
    return reduce(_widen(x.to(out.dtype)), _axes(x, dim), operator.mul, 1).to(out.dtype)


@lowers(aten.amax.default, aten.amin.default, aten.max.default, aten.min.default)
def _extreme(out: Result, x: Value, dims: _Dims = None, keepdim: bool = False) -> Value:
    is_greatest = out.node.target.overloadpacket in (aten.amax, aten.max)
    return extreme(x, _axes(x, dims), is_greatest).to(out.dtype)


@lowers(aten.any.default, aten.any.dim, aten.any.dims)
def _any(out: Result, x: Value, dims: _Dims = None, keepdim: bool = False) -> Value:
    axes = [] if dims == [] else _axes(x, dims)
    return extreme(x.to(torch.bool).to(torch.int32), axes, True).to(out.dtype)


@lowers(aten.max.dim, aten.min.dim, aten.argmax.default, aten.argmin.default)
def _search(
    out: Result, x: Value, dim: int | None = None, keepdim: bool = False
) -> Any:
    op = out.node.target.overloadpacket
    is_greatest = op in (aten.max, aten.argmax)
    if dim is None or x.rank == 0:
        x, dim = x.reshape([product(x.shape)]), 0
    axis = axis_of(dim, x.rank)
    if x.shape[axis] == 1:
        best, places = x, fill(out.program, 0, torch.int64, x.shape)
    else:
        wide = _widen(x.to(torch.int32) if x.dtype == torch.bool else x)
        nest = Nest(out.program)
        loops = nest.loops(x.shape, x.whole_order)
        old = nest.accumulator(worst_of(wide.dtype, is_greatest), wide.dtype)
        place, new = nest.accumulator(0, torch.int64), nest.read(wide, loops)
        wins = new > old if is_greatest else new < old
        best, places = nest.finish(
            ["0" if own == axis else loop for own, loop in enumerate(loops)],
            new.maximum(old) if is_greatest else new.minimum(old),
            wins.select(nest.position(loops[axis]).to(torch.int64), place),
        )
    return [best.to(x.dtype), places] if op in (aten.max, aten.min) else places


def _moments(x: Value, axes: Sequence[int], correction: float) -> tuple[Value, Value]:
    """The variance and the mean."""
    x = _widen(x)
    mean = _average(x, axes)

    def square(element: Scalar, centre: Scalar) -> Scalar:
        distance = element - centre
        return distance * distance

    return _average(apply(square, x, mean), axes, correction), mean


@lowers(aten.var.correction, aten.var_mean.correction)
def _variance(
    out: Result,
    x: Value,
    dims: _Dims = None,
    correction: float | None = None,
    keepdim: bool = False,
) -> Any:
    moments = _moments(x, _axes(x, dims), 1 if correction is None else correction)
    rounded = [moment.to(out.dtype) for moment in moments]
    return rounded[0] if out.node.target is aten.var.correction else rounded


@lowers(aten.native_layer_norm.default)
def _layer_norm(
    out: Result,
    x: Value,
    shape: Sequence[Any],
    weight: Value | None,
    bias: Value | None,
    epsilon: float,
) -> list[Value]:
    variance, mean = _moments(x, range(x.rank - len(shape), x.rank), 0)
    scale = apply(lambda each: (each + epsilon).math("rsqrt"), variance)

    def normalize(
        element: Scalar, centre: Scalar, by: Scalar, w: Any, b: Any
    ) -> Scalar:
        element = (element.to(by.dtype) - centre) * by
        element = element if w is None else element * w
        return (element if b is None else element + b).to(out.dtype)

    kept = out.node.meta["val"][1].dtype
    return [
        apply(normalize, x, mean, scale, weight, bias),
        mean.to(kept),
        scale.to(kept),
    ]


def softmax(x: Value, axis: int, gives_zeros: bool) -> Value:
    """With `gives_zeros`, a row of nothing but -inf gives zeros, and not NaN."""
    x = _widen(x)
    axes = [axis] if x.rank else []
    greatest = extreme(x, axes, True)
    powers = apply(lambda each, top: (each - top).math("exp"), x, greatest)
    weights = apply(operator.truediv, powers, total(powers, axes))
    if not gives_zeros:
        return weights
    return apply(lambda w, top: top.equals(-math.inf).select(0, w), weights, greatest)


@lowers(aten._softmax.default, aten._safe_softmax.default)
def _softmax(out: Result, x: Value, dim: int, *_: Any, **__: Any) -> Value:
    gives_zeros = out.node.target is aten._safe_softmax.default
    return softmax(x.to(out.dtype), axis_of(dim, x.rank), gives_zeros).to(out.dtype)


@lowers(aten._log_softmax.default)
def _log_softmax(out: Result, x: Value, dim: int, half_to_float: bool) -> Value:
    x, axes = _widen(x), _axes(x, dim)
    shifted = apply(operator.sub, x, extreme(x, axes, True))
    sums = total(apply(lambda each: each.math("exp"), shifted), axes)
    logarithms = apply(lambda each: each.math("log"), sums)
    return apply(operator.sub, shifted, logarithms).to(out.dtype)
