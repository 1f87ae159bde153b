"""Tells DTensor how an operator's work can be shared among devices."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

import torch


@dataclasses.dataclass(frozen=True)
class Split:
    """One way to share the work along an axis of a device mesh."""

    result: int | None
    """The axis of the result that is sharded, or None if each has a partial sum."""
    axes: dict[str, int]
    """The sharded axes of the arguments. The other tensors are replicated."""
    terms: tuple[str, ...] = ()
    """The arguments that are added to partial sums, and so must be partial too."""


def register_splits(
    op: Any, call_type: Any, splits: Callable[[Any], list[Split]]
) -> None:
    """For `splits`, tensors have only `shape`, `ndim` and `tensor_meta`."""
    if not torch.distributed.is_available():
        return
    from torch.distributed.tensor import DTensor, Partial, Replicate, Shard
    from torch.distributed.tensor._op_schema import RuntimeSchemaInfo
    from torch.distributed.tensor.experimental import register_sharding

    def placements(*values: Any) -> list[tuple[list[Any], list[Any]]]:
        call = call_type(*values)
        names = [k for k, v in call._asdict().items() if hasattr(v, "placements")]
        found = [([Replicate()], [Replicate()] * len(names))]
        for split in splits(call):
            special = {name: Shard(axis) for name, axis in split.axes.items()}
            special |= dict.fromkeys(split.terms, Partial())
            result = Partial() if split.result is None else Shard(split.result)
            found.append(([result], [special.get(name, Replicate()) for name in names]))
        return found

    register_sharding(op)(placements)
    # By default DTensor remembers its choice by the tensors and the integers alone. It
    # would then reuse a partial sum's rule for a call that has an activation.
    propagator = DTensor._op_dispatcher.sharding_propagator
    propagator.op_to_schema_info[op] = RuntimeSchemaInfo(static_argnum=0)
