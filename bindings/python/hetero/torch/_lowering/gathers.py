"""Ops that move elements: indexing, concatenation and padding."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from .program import MAX_RANK, join, tensor_type
from .registry import Result, aten, axis_of, lowers
from .scalars import INDEX, Scalar, type_of
from .sizes import Size, Unsupported, is_static, size_of
from .values import Nest, Value, apply, broadcast_shapes, constant, joined
from .views import start_of

OUT_OF_RANGE = "index out of range"
"""In the message of a launch that meets such an index."""

_MOST_SELECTED_PARTS = 4
_SHORTEST_SELECTED_PART = 8


def _checked(indices: Value, size: Size, wraps: bool = False) -> Value:
    """Makes the launch fail if an index is out of range, as PyTorch would."""

    def body(index: Scalar) -> Scalar:
        index = index.to(torch.int64)
        if wraps:
            index = (index < 0).select(index + size, index)
        index.code.require((index >= 0) & (index < size), OUT_OF_RANGE)
        return index

    return apply(body, indices)


def _look_up(out: Result, x: Value, indices: dict[int, Value], place: int) -> Value:
    """Indexes some axes of `x`. The indices' own axes come at `place` in the result."""
    rank = len(broadcast_shapes(list(indices.values())))
    whole = [axis for axis in range(x.rank) if axis not in indices]
    nest = Nest(out.program)
    loops = [nest.loop(size) for size in out.shape]
    at = {a: nest.read(i, loops[place : place + rank]) for a, i in indices.items()}
    for axis, loop in zip(whole, loops[:place] + loops[place + rank :]):
        at[axis] = nest.position(loop)
    return nest.finish(loops, nest.gather(x, [at[a] for a in range(x.rank)]))[0]


@lowers(aten.embedding.default)
def _embedding(out: Result, table: Value, rows: Value, *_: Any, **__: Any) -> Value:
    return _look_up(out, table, {0: _checked(rows, table.shape[0])}, 0)


@lowers(aten.index_select.default)
def _index_select(out: Result, x: Value, dim: int, index: Value) -> Value:
    if x.rank == 0:
        raise Unsupported("it indexes a tensor with no axes")
    axis = axis_of(dim, x.rank)
    index = _checked(index, x.shape[axis]).reshape([out.shape[axis]])
    return _look_up(out, x, {axis: index}, axis)


@lowers(aten.index.Tensor, aten._unsafe_index.Tensor)
def _index(out: Result, x: Value, indices: Sequence[Value | None]) -> Value:
    given = {axis: index for axis, index in enumerate(indices) if index is not None}
    if any(index.dtype in (torch.bool, torch.uint8) for index in given.values()):
        raise Unsupported("a size depends on the data")
    for axis, index in given.items():
        if out.node.target is aten.index.Tensor:
            given[axis] = _checked(index, x.shape[axis], wraps=True)
        else:
            size = x.shape[axis]
            given[axis] = apply(lambda i, n: (i < 0).select(i + n, i), index, size)
    are_neighbours = max(given) - min(given) + 1 == len(given)
    return _look_up(out, x, given, min(given) if are_neighbours else 0)


@lowers(aten.gather.default)
def _gather(out: Result, x: Value, dim: int, index: Value, **_: Any) -> Value:
    if x.rank != index.rank or x.rank == 0:
        raise Unsupported("it indexes a tensor with no axes")
    axis = axis_of(dim, x.rank)
    index = _checked(index, x.shape[axis])
    nest = Nest(out.program)
    loops = nest.loops(out.shape, index.whole_order)
    at = [nest.position(loop) for loop in loops]
    at[axis] = nest.read(index, loops)
    return nest.finish(loops, nest.gather(x, at))[0]


@lowers(aten.scatter.value)
def _scatter_one(out: Result, x: Value, dim: int, index: Value, number: Any) -> Value:
    """One element of each row, as in the gradient of a cross entropy."""
    axis = axis_of(dim, x.rank)
    if x.rank == 0 or index.shape != (*x.shape[:axis], 1, *x.shape[axis + 1 :]):
        raise Unsupported("Hetero does not scatter")
    index = _checked(index, x.shape[axis])
    nest = Nest(out.program)
    loops = nest.loops(x.shape, x.whole_order)
    is_chosen = nest.read(index, loops).equals(nest.position(loops[axis]))
    return nest.finish(loops, is_chosen.select(number, nest.read(x, loops)))[0]


@lowers(aten.flip.default)
def _flip(out: Result, x: Value, dims: Sequence[int]) -> Value:
    nest = Nest(out.program)
    loops = nest.loops(x.shape, x.whole_order)
    at = [nest.position(loop) for loop in loops]
    for axis in {axis_of(dim, x.rank) for dim in dims if x.rank}:
        at[axis] = nest.scalar(x.shape[axis] - 1, INDEX) - at[axis]
    return nest.finish(loops, nest.gather(x, at))[0]


@lowers(aten.repeat.default)
def _repeat(out: Result, x: Value, counts: Sequence[Size]) -> Value:
    sizes = (1,) * (len(counts) - x.rank) + x.shape
    spaced = x.reshape([each for size in sizes for each in (1, size)])
    tiled = spaced.expand(tuple(each for pair in zip(counts, sizes) for each in pair))
    return tiled.reshape(out.shape)


def _stored(x: Value, order: Sequence[int]) -> tuple[str, str]:
    """The name and the type of an MLIR tensor that has the axes of `x` in `order`."""
    ordered = x.permute(order)
    return ordered.copy(), tensor_type(ordered.shape, x.dtype)


def _select_part(parts: Sequence[Value]) -> Value:
    """Joins equal parts along the last axis, by choosing among them along a new one.

    A rotary embedding then reads whole vectors, and needs no gather.
    """
    first = parts[0]
    nest = Nest(first.program)
    varying = {axis for part in parts for axis in part.order}
    *outer, _ = nest.loops(
        first.shape, [a for a in first.whole_order[:-1] if a in varying]
    )
    which, last = nest.loop(len(parts)), nest.loop(first.shape[-1])
    chosen, position = nest.read(first, [*outer, last]), nest.position(which)
    for number, part in enumerate(parts[1:], 1):
        chosen = position.equals(number).select(nest.read(part, [*outer, last]), chosen)
    shape = (*first.shape[:-1], len(parts), first.shape[-1])
    return joined(nest.finish([*outer, which, last], chosen)[0].expand(shape))


@lowers(aten.cat.default)
def _concatenate(out: Result, parts: Sequence[Value], dim: int = 0) -> Value:
    parts = [part.to(out.dtype) for part in parts if 0 not in part.shape]
    if len(parts) == 1:
        return parts[0]
    axis = axis_of(dim, len(out.shape))
    size, *others = {part.shape[axis] for part in parts}
    is_long = is_static(size) and size >= _SHORTEST_SELECTED_PART
    is_last = axis == parts[0].whole_order[-1] == parts[0].rank - 1 < MAX_RANK - 1
    if is_long and is_last and not others and len(parts) <= _MOST_SELECTED_PARTS:
        return _select_part(parts)
    leader = max(parts, key=lambda part: len(part.order))
    order = leader.whole_order
    names, types = zip(*(_stored(part, order) for part in parts))
    result = tensor_type([out.shape[own] for own in order], out.dtype)
    name = out.program.add(
        f"tensor.concat dim({order.index(axis)}) {join(names)}"
        f" : ({join(types)}) -> {result}"
    )
    return Value.of(out.program, name, out.dtype, out.shape, order)


def pad(x: Value, margins: Sequence[tuple[Size, Size]], number: Any) -> Value:
    """Adds elements before and after each of the last axes, or cuts them off."""
    margins = [(0, 0)] * (x.rank - len(margins)) + [*margins]
    for axis, pair in enumerate(margins):
        low, high = (min(each, 0) if is_static(each) else 0 for each in pair)
        x = x.slice(axis, -low, x.shape[axis] + low + high)
        margins[axis] = (pair[0] - low, pair[1] - high)
    if all(pair == (0, 0) for pair in margins):
        return x
    program, order = x.program, x.whole_order
    shape = tuple(size_of(size + sum(pair)) for size, pair in zip(x.shape, margins))
    name, source = _stored(x, order)
    lows, highs = (program.listed(margins[a][end] for a in order) for end in (0, 1))
    indices = join(f"{program.new_name()}: index" for _ in order)
    filler = f"{constant(program, number, x.dtype)} : {type_of(x.dtype)}"
    result = tensor_type([shape[axis] for axis in order], x.dtype)
    name = program.add(
        f"tensor.pad {name} low[{lows}] high[{highs}] "
        f"{{ ^body({indices}): tensor.yield {filler} }} : {source} to {result}"
    )
    return Value.of(program, name, x.dtype, shape, order)


@lowers(aten.constant_pad_nd.default)
def _pad(out: Result, x: Value, sizes: Sequence[Size], number: Any = 0) -> Value:
    return pad(x, list(zip(sizes[::2], sizes[1::2]))[::-1], number)


@lowers(aten.slice_scatter.default)
def _insert(
    out: Result,
    x: Value,
    part: Value,
    dim: int = 0,
    start: Size | None = None,
    end: Size | None = None,
    step: Size = 1,
) -> Value:
    axis, order, part = axis_of(dim, x.rank), x.whole_order, part.to(out.dtype)
    if part.shape == x.shape:
        return part
    first = start_of(start, x.shape[axis])
    ranges = [
        (first, part.shape[own], step) if own == axis else (0, part.shape[own], 1)
        for own in order
    ]
    lists = " ".join(f"[{out.program.listed(each)}]" for each in zip(*ranges))
    (whole, result), (inner, source) = _stored(x, order), _stored(part, order)
    name = out.program.add(
        f"tensor.insert_slice {inner} into {whole}{lists} : {source} into {result}"
    )
    return Value.of(out.program, name, out.dtype, x.shape, order)
