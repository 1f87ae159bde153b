"""Convolutions, their gradients, and pooling, over any number of axes."""

from __future__ import annotations

import dataclasses
import functools
import operator
from collections.abc import Sequence
from typing import Any

from .gathers import pad
from .products import contract
from .reductions import total, worst_of
from .registry import Result, aten, lowers
from .scalars import INDEX, computing_type
from .sizes import Shape, Unsupported, is_static, quotient
from .values import Nest, Value, apply


@dataclasses.dataclass(frozen=True)
class _Axis:
    """Position i of window j is element `j * stride + i * dilation - padding`."""

    size: int
    stride: int
    padding: int
    dilation: int

    @property
    def reach(self) -> int:
        return (self.size - 1) * self.dilation

    def index(self, window: str, position: str) -> str:
        return f"{window} * {self.stride} + {position} * {self.dilation}"


def _axes(count: int, *lists: Any) -> list[_Axis]:
    """Takes each of `_Axis`'s fields as a number, or as a list of one or `count`."""
    lists = tuple([each] if isinstance(each, int) else list(each) for each in lists)
    if not all(is_static(number) for each in lists for number in each):
        raise Unsupported("its window has a size that is not static")
    return [
        _Axis(*fields) for fields in zip(*((each * count)[:count] for each in lists))
    ]


def _cover(x: Value, axes: Sequence[_Axis], counts: Shape, filler: float = 0) -> Value:
    """Pads `x` so that it holds `counts` windows."""
    margins = []
    for axis, count, size in zip(axes, counts, x.shape[-len(axes) :]):
        missing = (count - 1) * axis.stride + axis.reach + 1 - axis.padding - size
        if not is_static(missing):
            missing = missing if missing.is_Integer else axis.padding + axis.stride - 1
        # The loop over a lone window must have the size of the whole axis.
        margins.append((axis.padding, int(missing if count == 1 else max(missing, 0))))
    return pad(x, margins, filler)


def _split(x: Value, axis: int, groups: int) -> Value:
    sizes = (groups, quotient(x.shape[axis], groups))
    return x.reshape((*x.shape[:axis], *sizes, *x.shape[axis + 1 :]))


def _result_loops(nest: Nest, x: Value, shape: Shape, groups: int) -> list[str]:
    """Batch, group, channel and positions. Channels are innermost if so in `x`."""
    grouped = (shape[0], groups, quotient(shape[1], groups), *shape[2:])
    positions = range(3, len(grouped))
    is_last = len(x.order) > 1 and x.order[-1] == 1
    order = [0, *positions, 1, 2] if is_last else [0, 1, 2, *positions]
    return nest.loops(grouped, order)


def _convolve(
    x: Value, weight: Value, axes: Sequence[_Axis], groups: int, shape: Shape
) -> Value:
    padded = _split(_cover(x, axes, shape[2:]), 1, groups)
    nest = Nest(x.program)
    loops = batch, group, out, *windows = _result_loops(nest, x, shape, groups)
    channel, *positions = (nest.loop(size) for size in weight.shape[1:])
    at = map(_Axis.index, axes, windows, positions)
    element = nest.read(padded, [batch, group, channel, *at])
    factor = nest.read(_split(weight, 0, groups), [group, out, channel, *positions])
    return contract(nest, loops, element, factor).reshape(shape)


def _spread(x: Value, axes: Sequence[_Axis], sizes: Shape) -> Value:
    """Puts zeros around and between the elements, for a transposed convolution."""
    if all(axis.stride == 1 for axis in axes):
        margins = [
            (axis.reach - axis.padding, size + axis.padding - own)
            for axis, size, own in zip(axes, sizes, x.shape[2:])
        ]
        return pad(x, margins, 0)
    nest = Nest(x.program)
    shape = (*x.shape[:2], *(size + axis.reach for size, axis in zip(sizes, axes)))
    loops = nest.loops(shape, x.whole_order)
    at, conditions = [nest.position(loop) for loop in loops], []
    for number, axis in enumerate(axes, 2):
        shifted = at[number] + (axis.padding - axis.reach)
        at[number] = shifted.truncated_quotient(axis.stride)
        is_whole = (at[number] * axis.stride).equals(shifted)
        conditions += [is_whole, shifted >= 0, at[number] < x.shape[number]]
    is_element = functools.reduce(operator.and_, conditions)
    return nest.finish(loops, is_element.select(nest.gather(x, at), 0))[0]


def _convolve_transposed(
    x: Value, weight: Value, axes: Sequence[_Axis], groups: int, shape: Shape
) -> Value:
    spread = _split(_spread(x, axes, shape[2:]), 1, groups)
    nest = Nest(x.program)
    loops = batch, group, out, *places = _result_loops(nest, x, shape, groups)
    channel = nest.loop(quotient(weight.shape[0], groups))
    positions = [nest.loop(axis.size) for axis in axes]
    at = [f"{p} + {i} * {a.dilation}" for a, p, i in zip(axes, places, positions)]
    flipped = [f"{axis.size - 1} - {i}" for axis, i in zip(axes, positions)]
    element = nest.read(spread, [batch, group, channel, *at])
    factor = nest.read(_split(weight, 0, groups), [group, channel, out, *flipped])
    return contract(nest, loops, element, factor).reshape(shape)


def _correlate(
    x: Value, gradient: Value, axes: Sequence[_Axis], groups: int, shape: Shape
) -> Value:
    """The gradient of the weights of a convolution of `x`."""
    padded = _split(_cover(x, axes, gradient.shape[2:]), 1, groups)
    nest = Nest(x.program)
    loops = [
        nest.loop(size) for size in (groups, quotient(shape[0], groups), *shape[1:])
    ]
    group, out, channel, *positions = loops
    batch, *windows = (nest.loop(size) for size in (x.shape[0], *gradient.shape[2:]))
    at = map(_Axis.index, axes, windows, positions)
    factor = nest.read(_split(gradient, 1, groups), [batch, group, out, *windows])
    element = nest.read(padded, [batch, group, channel, *at])
    return contract(nest, loops, factor, element).reshape(shape)


@lowers(aten.convolution.default)
def _convolution(
    out: Result, x: Value, weight: Value, bias: Value | None, *geometry: Any
) -> Value:
    stride, padding, dilation, is_transposed, _, groups = geometry
    axes = _axes(x.rank - 2, weight.shape[2:], stride, padding, dilation)
    convolve = _convolve_transposed if is_transposed else _convolve
    sums = convolve(x, weight, axes, groups, out.shape)
    if bias is not None:
        sums = apply(operator.add, sums, bias.reshape((*bias.shape, *[1] * len(axes))))
    return sums.to(out.dtype)


@lowers(aten.convolution_backward.default)
def _convolution_gradients(
    out: Result, gradient: Value, x: Value, weight: Value, *geometry: Any
) -> list[Value | None]:
    _, stride, padding, dilation, is_transposed, _, groups, wanted = geometry
    axes = _axes(x.rank - 2, weight.shape[2:], stride, padding, dilation)
    convolve = _convolve if is_transposed else _convolve_transposed
    pair = (gradient, x) if is_transposed else (x, gradient)
    sums = (
        convolve(gradient, weight, axes, groups, x.shape) if wanted[0] else None,
        _correlate(*pair, axes, groups, weight.shape) if wanted[1] else None,
        total(gradient, [0, *range(2, x.rank)]) if wanted[2] else None,
    )
    return [each and each.to(x.dtype) for each in sums]


def _pool(x: Value, axes: Sequence[_Axis], shape: Shape, is_maximum: bool) -> Value:
    wide, count = computing_type(x.dtype), len(axes)
    initial = worst_of(wide, True) if is_maximum else 0
    filler = worst_of(x.dtype, True) if is_maximum else 0
    padded = _cover(x, axes, shape[-count:], filler)
    nest = Nest(x.program)
    loops = nest.loops(shape, x.whole_order)
    at = map(_Axis.index, axes, loops[-count:], [nest.loop(a.size) for a in axes])
    element = nest.read(padded, [*loops[:-count], *at]).to(wide)
    if nest.reduces(loops):
        running = nest.accumulator(initial, wide)
        element = running.maximum(element) if is_maximum else running + element
    return nest.finish(loops, element)[0]


@lowers(aten.max_pool2d_with_indices.default, aten.max_pool3d_with_indices.default)
def _max_pool(
    out: Result,
    x: Value,
    sizes: Any,
    stride: Any = (),
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
) -> list[Value | None]:
    count = 2 if out.node.target is aten.max_pool2d_with_indices.default else 3
    axes = _axes(count, sizes, stride or sizes, padding, dilation)
    return [_pool(x, axes, out.shape, True).to(out.dtype), None]


@lowers(aten.avg_pool2d.default, aten.avg_pool3d.default)
def _average_pool(
    out: Result,
    x: Value,
    sizes: Any,
    stride: Any = (),
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Value:
    count = 3 if out.node.target is aten.avg_pool3d.default else 2
    axes = _axes(count, sizes, stride or sizes, padding, 1)
    sums = _pool(x, axes, out.shape, False)
    nest = Nest(out.program)
    loops = nest.loops(out.shape, sums.whole_order)
    divisor = nest.scalar(divisor_override or 1, INDEX)
    for axis, loop, size in zip(axes, loops[-count:], x.shape[-count:]):
        margin = axis.padding if count_include_pad else 0
        start = nest.position(loop) * axis.stride - axis.padding
        inside = (start + axis.size).minimum(size + margin) - start.maximum(-margin)
        divisor = divisor if divisor_override else divisor * inside
    return nest.finish(loops, (nest.read(sums, loops) / divisor).to(out.dtype))[0]


@lowers(aten._adaptive_avg_pool2d.default)
def _adaptive_pool(out: Result, x: Value, counts: Sequence[int]) -> Value:
    sizes = x.shape[-2:]
    if not all(
        is_static(s) and is_static(n) and s % n == 0 for s, n in zip(sizes, counts)
    ):
        raise Unsupported("its windows may have different sizes")
    windows = [size // count for size, count in zip(sizes, counts)]
    return _average_pool(out, x, windows)
