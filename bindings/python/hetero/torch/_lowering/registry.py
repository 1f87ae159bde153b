"""The table of the PyTorch ops that regions can hold."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any, TypeVar

import torch

from .program import Program
from .sizes import Shape

aten, prims = torch.ops.aten, torch.ops.prims
_Function = TypeVar("_Function", bound=Callable[..., Any])


@dataclasses.dataclass(frozen=True)
class Result:
    """What PyTorch says of an op's first result. It is a lowering's first argument."""

    program: Program
    dtype: torch.dtype
    shape: Shape
    node: torch.fx.Node


@dataclasses.dataclass(frozen=True)
class Lowering:
    write: Callable[..., Any]
    """Takes a `Result` and the op's arguments, and gives a `Value` or a list of them.

    A value may lack axes of size 1, or have more. A list may have None for a result
    that Hetero cannot give, and the op then stays in PyTorch if that one is used.
    """
    is_free: bool
    """A view or a fill, which is repeated in each region that reads it."""


LOWERINGS: dict[Any, Lowering] = {}


def lowers(*ops: Any, is_free: bool = False) -> Callable[[_Function], _Function]:
    """Registers a function for overloads, or for all overloads of an op."""

    def register(write: _Function) -> _Function:
        for op in ops:
            LOWERINGS[op] = Lowering(write, is_free)
        return write

    return register


def find_lowering(op: Any) -> Lowering | None:
    if not isinstance(op, torch._ops.OpOverload) or op._schema.is_mutable:
        return None
    return LOWERINGS.get(op) or LOWERINGS.get(op.overloadpacket)


def axis_of(dim: int, rank: int) -> int:
    return dim % max(rank, 1)
