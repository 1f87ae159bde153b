"""PyTorch's tensors as MLIR's, and the loop nests that compute them.

A transposition, a broadcast or an axis of size 1 becomes no op. It only changes how
later nests index the stored tensor. Results keep the order in which their inputs lie,
as in eager PyTorch, so a reshape that is a view there is a view here.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import torch

from .program import Program, join, tensor_type
from .scalars import INDEX, Code, Scalar, type_of
from .sizes import Shape, Size, inverse, match_groups, size_of


@dataclasses.dataclass(frozen=True, eq=False)
class Value:
    """A tensor of `shape`, which is a view of the MLIR tensor `name`."""

    program: Program
    name: str
    dtype: torch.dtype
    shape: Shape
    order: tuple[int, ...]
    """The axes that the MLIR tensor has, in its order. None has a size of 1."""
    unrepeated: Value | None = None
    """A smaller tensor, if this one only repeats each of its heads."""
    parted: Value | None = None
    """The same with its last axis split in two, if it was computed in that shape."""

    @staticmethod
    def of(
        program: Program,
        name: str,
        dtype: torch.dtype,
        shape: Shape,
        order: Sequence[int] | None = None,
    ) -> Value:
        """For an MLIR tensor that has every axis, even those of size 1."""
        order = range(len(shape)) if order is None else order
        long = tuple(axis for axis in order if shape[axis] != 1)
        old, new = ([shape[axis] for axis in axes] for axes in (order, long))
        return Value(
            program, program.reshape(name, old, new, dtype), dtype, shape, long
        )

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def stored(self) -> Shape:
        return tuple(self.shape[axis] for axis in self.order)

    @property
    def type(self) -> str:
        return tensor_type(self.stored, self.dtype)

    @property
    def whole_order(self) -> list[int]:
        """All axes, of which those that are not stored keep their places."""
        stored = iter(self.order)
        return [next(stored) if a in self.order else a for a in range(self.rank)]

    def _view(
        self, shape: Sequence[Size], order: Sequence[int], name: str = ""
    ) -> Value:
        sizes = tuple(map(size_of, shape))
        return Value(self.program, name or self.name, self.dtype, sizes, tuple(order))

    def permute(self, axes: Sequence[int]) -> Value:
        places = inverse(axes)
        shape = [self.shape[axis] for axis in axes]
        return self._view(shape, [places[axis] for axis in self.order])

    def expand(self, shape: Shape) -> Value:
        added = len(shape) - self.rank
        sizes = [
            self.shape[axis - added] if axis - added in self.order else size
            for axis, size in enumerate(shape)
        ]
        return self._view(sizes, [axis + added for axis in self.order])

    def reshape(self, shape: Sequence[Size]) -> Value:
        shape = tuple(map(size_of, shape))
        if shape == self.shape:
            return self
        old, new = (
            [axis for axis, size in enumerate(sizes) if size != 1]
            for sizes in (self.shape, shape)
        )
        becomes: dict[int, list[int]] = {}
        for before, after in match_groups(
            [self.shape[axis] for axis in old], [shape[axis] for axis in new]
        ):
            group = tuple(old[index] for index in before)
            if not set(group) & set(self.order):
                continue
            start = self.order.index(group[0]) if group[0] in self.order else 0
            if self.order[start : start + len(group)] != group:
                return Value.of(self.program, self.copy(shape), self.dtype, shape)
            becomes[group[0]] = [new[index] for index in after]
        order = [axis for first in self.order for axis in becomes.get(first, [])]
        stored = [shape[axis] for axis in order]
        name = self.program.reshape(self.name, self.stored, stored, self.dtype)
        return self._view(shape, order, name)

    def slice(self, axis: int, start: Size, size: Size, step: Size = 1) -> Value:
        size = size_of(size)
        shape = [size if own == axis else old for own, old in enumerate(self.shape)]
        if axis not in self.order or size == self.shape[axis]:
            return self._view(shape, self.order)
        ranges = [
            (start, size, step) if own == axis else (0, shape[own], 1)
            for own in self.order
        ]
        order = [own for own in self.order if shape[own] != 1]
        result = tensor_type([shape[own] for own in order], self.dtype)
        lists = " ".join(f"[{self.program.listed(part)}]" for part in zip(*ranges))
        op = f"tensor.extract_slice {self.name}{lists} : {self.type} to {result}"
        return self._view(shape, order, self.program.add(op))

    def copy(self, shape: Sequence[Size] | None = None) -> str:
        """An MLIR tensor with all axes in their order, reshaped to `shape` if given.

        It is only a view if the elements already lie in that order.
        """
        solid = self
        if list(self.order) != [a for a, size in enumerate(self.shape) if size != 1]:
            nest = Nest(self.program)
            loops = [nest.loop(size) for size in self.shape]
            solid = nest.finish(loops, nest.read(self, loops))[0]
        shape = self.shape if shape is None else shape
        return self.program.reshape(solid.name, solid.stored, shape, self.dtype)

    def to(self, dtype: torch.dtype) -> Value:
        return self if dtype == self.dtype else apply(lambda x: x.to(dtype), self)


class Nest(Code):
    """A `linalg.generic`. Loops that no result follows are reductions.

    A loop is named as in an affine map, so an index may be written `f"{i} * 2 + {j}"`.
    A loop of one iteration is just "0".
    """

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self._loops: dict[str, Size] = {}
        self._reads: list[tuple[str, str, list[str], Scalar]] = []
        self._accumulators: list[tuple[Scalar, float]] = []

    def loop(self, size: Size) -> str:
        if size == 1:
            return "0"
        name = f"d{len(self._loops)}"
        self._loops[name] = size
        return name

    def loops(self, shape: Shape, order: Sequence[int]) -> list[str]:
        """A loop for each axis, nested in `order`, and "0" for the others."""
        made = {axis: self.loop(shape[axis]) for axis in order}
        return [made.get(axis, "0") for axis in range(len(shape))]

    def position(self, loop: str) -> Scalar:
        if loop == "0":
            return self.scalar(0, INDEX)
        return self.add(f"linalg.index {loop[1:]} : index", INDEX)

    def read(self, value: Value, indices: Sequence[str]) -> Scalar:
        """The element at affine indices. Missing ones broadcast, as in NumPy."""
        own = [indices[len(indices) - value.rank + axis] for axis in value.order]
        element = Scalar(self, self.program.new_name(), value.dtype)
        self._reads.append((value.name, value.type, own, element))
        return element

    def gather(self, value: Value, indices: Sequence[Scalar]) -> Scalar:
        own = join(indices[axis].to(INDEX) for axis in value.order)
        return self.add(
            f"tensor.extract {value.name}[{own}] : {value.type}", value.dtype
        )

    def reduces(self, loops: Sequence[str]) -> bool:
        """Whether there are other loops than these."""
        return any(loop not in loops for loop in self._loops)

    def accumulator(self, initial: float, dtype: torch.dtype) -> Scalar:
        """The running value of the next result, which then starts at `initial`."""
        running = Scalar(self, self.program.new_name(), dtype)
        self._accumulators.append((running, initial))
        return running

    def _destination(self, sizes: Shape, dtype: torch.dtype, number: int) -> str:
        empty = self.program.empty(sizes, dtype)
        if not self._accumulators:
            return empty
        initial = constant(self.program, self._accumulators[number][1], dtype)
        own = tensor_type(sizes, dtype)
        operands = f"ins({initial} : {type_of(dtype)}) outs({empty} : {own})"
        return self.program.add(f"linalg.fill {operands} -> {own}")

    def finish(self, loops: Sequence[str], *results: Scalar) -> list[Value]:
        """Gives a tensor for each result, with an axis for each of `loops`."""
        kept = [loop for loop in self._loops if loop in loops]
        # A loop gets its size from an operand that follows it, and a window has none.
        followed = {*kept, *(index for read in self._reads for index in read[2])}
        if window := [loop for loop in self._loops if loop not in followed]:
            sizes = tuple(self._loops[loop] for loop in window)
            name = self.program.empty(sizes, torch.float32)
            self.read(Value.of(self.program, name, torch.float32, sizes), window)

        stored = tuple(self._loops[loop] for loop in kept)
        types = join(tensor_type(stored, result.dtype) for result in results)
        outs = [self._destination(stored, r.dtype, n) for n, r in enumerate(results)]
        olds = [running for running, _ in self._accumulators] or [
            Scalar(self, self.program.new_name(), result.dtype) for result in results
        ]
        indices = [read[2] for read in self._reads] + [kept] * len(results)
        maps = join(
            f"affine_map<({join(self._loops)}) -> ({join(i)})>" for i in indices
        )
        kinds = (
            '"parallel"' if loop in kept else '"reduction"' for loop in self._loops
        )
        names, read_types = (
            join(read[part] for read in self._reads) for part in (0, 1)
        )
        arguments = [read[3] for read in self._reads] + olds
        lines = [
            f"linalg.generic {{indexing_maps = [{maps}],",
            f"iterator_types = [{join(kinds)}]}}",
            f"ins({names} : {read_types})" if self._reads else "",
            f"outs({join(outs)} : {types}) {{",
            f"^body({join(f'{each}: {type_of(each.dtype)}' for each in arguments)}):",
            *self.lines,
            f"linalg.yield {join(results)} : {join(type_of(r.dtype) for r in results)}",
            f"}} -> ({types})",
        ]
        name = self.program.add("\n    ".join(filter(None, lines)), len(results))
        shape = tuple(self._loops.get(loop, 1) for loop in loops)
        order = tuple(loops.index(loop) for loop in kept)
        return [
            Value(self.program, f"{name}#{number}", result.dtype, shape, order)
            for number, result in enumerate(results)
        ]


def constant(program: Program, number: Any, dtype: torch.dtype) -> str:
    """The name of a scalar outside any body."""
    code = Code(program)
    scalar = code.scalar(number, dtype)
    program.extend(code.lines)
    return scalar.name


def broadcast_shapes(values: Sequence[Value]) -> Shape:
    rank = max(value.rank for value in values)
    padded = [(1,) * (rank - value.rank) + value.shape for value in values]
    return tuple(next((s for s in sizes if s != 1), 1) for sizes in zip(*padded))


def joined(parted: Value) -> Value:
    """Joins the last two axes. Elementwise ops go on in the shape that they had."""
    *outer, count, size = parted.shape
    return dataclasses.replace(parted.reshape((*outer, count * size)), parted=parted)


def _apply_to_parts(
    body: Callable[..., Scalar], operands: Sequence[Any], shape: Shape, parts: Shape
) -> Value:
    def split(x: Value) -> Value:
        if x.parted and x.parted.shape[-2:] == parts:
            return x.parted
        return x.expand(shape).reshape((*shape[:-1], *parts))

    return joined(
        apply(body, *(split(o) if isinstance(o, Value) else o for o in operands))
    )


def apply(body: Callable[..., Scalar], *operands: Any) -> Value:
    """`body` at each position. Operands that are no tensors reach it as they are."""
    tensors = [operand for operand in operands if isinstance(operand, Value)]
    shape = broadcast_shapes(tensors)
    if parted := next((tensor.parted for tensor in tensors if tensor.parted), None):
        return _apply_to_parts(body, operands, shape, parted.shape[-2:])
    tensors = [tensor.expand(shape) for tensor in tensors]
    varying = {axis for tensor in tensors for axis in tensor.order}
    leader = max(tensors, key=lambda tensor: len(tensor.order))
    nest = Nest(leader.program)
    loops = nest.loops(shape, [axis for axis in leader.whole_order if axis in varying])
    elements = [nest.read(o, loops) if isinstance(o, Value) else o for o in operands]
    return nest.finish(loops, body(*elements))[0].expand(shape)


def fill(program: Program, number: Any, dtype: torch.dtype, shape: Shape = ()) -> Value:
    nest = Nest(program)
    return nest.finish([], nest.scalar(number, dtype))[0].expand(shape)


def reduce(
    value: Value,
    axes: Sequence[int],
    combine: Callable[[Scalar, Scalar], Scalar],
    initial: float,
) -> Value:
    """Combines the elements along `axes`, which stay with a size of 1."""
    if all(value.shape[axis] == 1 for axis in axes):
        return value
    nest = Nest(value.program)
    loops = nest.loops(value.shape, value.whole_order)
    running = combine(nest.accumulator(initial, value.dtype), nest.read(value, loops))
    kept = ["0" if axis in axes else loop for axis, loop in enumerate(loops)]
    return nest.finish(kept, running)[0]
