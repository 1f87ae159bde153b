"""Sizes of tensors: integers, or SymPy expressions where PyTorch leaves them free.

Nothing here asks PyTorch to decide a comparison, since that would add a guard.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any

import sympy
import torch
from torch.utils._sympy.functions import FloorDiv

Size = Any
Shape = tuple[Size, ...]


class Unsupported(Exception):
    """An op that must stay in PyTorch. The message says why, in the report."""


def size_of(number: Any) -> Size:
    """The size that an integer, a `SymInt` or an expression stands for."""
    if isinstance(number, torch.SymInt):
        number = number.node.expr
    return int(number) if isinstance(number, sympy.Integer) else number


def shape_of(tensor: torch.Tensor) -> Shape:
    return tuple(size_of(size) for size in tensor.shape)


def hint_of(number: Any) -> int:
    """The value that an integer or a `SymInt` had when the graph was traced."""
    hint = number.node.hint if isinstance(number, torch.SymInt) else number
    if hint is None:
        raise Unsupported("a size depends on the data")
    return int(hint)


def is_static(size: Size) -> bool:
    return isinstance(size, int)


def product(sizes: Iterable[Size]) -> Size:
    return size_of(math.prod(sizes))


def quotient(whole: Size, part: Size) -> Size:
    if is_static(whole) and is_static(part):
        return whole // part
    return size_of(FloorDiv(sympy.sympify(whole), sympy.sympify(part)))


def are_equal(one: Size, other: Size) -> bool:
    if is_static(one) or is_static(other):
        return bool(one == other)
    return bool(one == other or sympy.expand(one - other) == 0)


def match_groups(old: Sequence[Size], new: Sequence[Size]) -> list[tuple[range, range]]:
    """Cuts two shapes of a reshape into the smallest groups of equal size.

    Neither shape has a size of 1.
    """
    groups, first, second = [], 0, 0
    while first < len(old):
        ends = (
            (end, other_end)
            for end in range(first + 1, len(old))
            for other_end in range(second + 1, len(new))
            if are_equal(product(old[first:end]), product(new[second:other_end]))
        )
        end, other_end = next(ends, (len(old), len(new)))
        groups.append((range(first, end), range(second, other_end)))
        first, second = end, other_end
    return groups


def stride_order(tensor: torch.Tensor) -> list[int]:
    """The axes from the outermost in memory to the innermost.

    Those of size 1 or stride 0 say nothing about that, and keep their places.
    """
    strides = [hint_of(stride) for stride in tensor.stride()]
    telling = [
        axis
        for axis, size in enumerate(shape_of(tensor))
        if size != 1 and strides[axis] != 0
    ]
    ordered = iter(sorted(telling, key=lambda axis: -strides[axis]))
    return [next(ordered) if axis in telling else axis for axis in range(tensor.ndim)]


def is_dense(tensor: torch.Tensor) -> bool:
    """Whether some order of the axes has no gaps and no overlap."""
    expected = 1
    for axis in reversed(stride_order(tensor)):
        size = hint_of(tensor.shape[axis])
        if size != 1 and hint_of(tensor.stride(axis)) != expected:
            return False
        expected *= size
    return True


def inverse(order: Sequence[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)
