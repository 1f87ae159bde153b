"""Runs a region as one of Hetero's programs, or else as well as it can."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import fx
from torch.utils._python_dispatch import _disable_current_modes

from .. import ArgumentError, Error, Kernel, OutOfMemoryError, _native, jit
from ._lowering import translate
from ._lowering.gathers import OUT_OF_RANGE
from ._partition import RECORD, Part, partition
from ._prepare import prepare
from ._report import Graph

MOST_OPS = 1000
"""Of a region. Their program then stays well within Hetero's limits."""

_Run = Callable[..., Sequence[Any]]


@functools.lru_cache(maxsize=256)
def _kernel_for(text: str, device: torch.device) -> Kernel:
    """Where Dynamo compiles a model's layers one by one, their texts are equal."""
    # With no device, `jit` would read the text for the host, and again for the GPU.
    return jit(text, device=f"cuda:{device.index}" if device.type == "cuda" else None)


class Region:
    """If Hetero refuses the program, its halves are tried, down to single ops."""

    def __init__(self, record: Graph, part: Part) -> None:
        self.__name__ = "region"
        self._record, self._part = record, part
        self._ops = [n.meta[RECORD] for n in part.graph.nodes if RECORD in n.meta]
        self._run: _Run = self._run_on_hetero
        record.regions += 1
        try:
            self._translation = translate(part.graph, part.device)
        except Exception as error:  # Even a fault in a lowering leaves a way to run.
            self._give_up(repr(error))

    def __call__(self, *inputs: Any) -> Sequence[Any]:
        return self._run(*inputs)

    @functools.cached_property
    def _kernel(self) -> Kernel:
        return _kernel_for(self._translation.text, self._part.device)

    @functools.cached_property
    def _marker(self) -> torch.Tensor:
        return torch.empty((1, 0), dtype=torch.int8, device=self._part.device)

    @functools.cached_property
    def _in_pytorch(self) -> _Run:
        run: _Run = fx.GraphModule(torch.nn.Module(), self._part.graph).forward
        return run

    def _blame(self, message: str) -> None:
        for op in self._ops:
            op.reason = "Hetero refused it: " + message.partition("\n")[0]

    def _give_up(self, message: str) -> None:
        self._record.regions -= 1
        if len(self._ops) <= 1:
            self._blame(message)
            self._run = self._in_pytorch
            return
        graph, half = self._part.graph, (len(self._ops) + 1) // 2
        halves = place_regions(graph, self._record, half)
        self._run = fx.GraphModule(torch.nn.Module(), halves).forward

    def _launch(self, inputs: Sequence[Any]) -> Sequence[Any]:
        translation = self._translation
        arguments = [
            convert(inputs[index]) if convert else inputs[index]
            for index, convert in translation.arguments
        ]
        # Calling the kernel itself would send odd tensors to its operator.
        program = self._kernel._program
        results = _native.Program.call(program, (*arguments, self._marker), ())
        return [
            convert(result) if convert else result
            for convert, result in zip(translation.results, results)
        ]

    def _run_on_hetero(self, *inputs: Any) -> Sequence[Any]:
        # Dispatch modes do not see compiled code. PyTorch sets one for each first call.
        is_watched = torch._C._len_torch_dispatch_stack()
        try:
            with _disable_current_modes() if is_watched else contextlib.nullcontext():
                return self._launch(inputs)
        except (ArgumentError, OutOfMemoryError, TypeError) as error:
            if OUT_OF_RANGE in str(error):
                raise IndexError(OUT_OF_RANGE) from None
            problem = str(error)
        except Error as error:
            self._give_up(str(error))
            return self._run(*inputs)
        # PyTorch raises its own error if the inputs are at fault. Later ones may do.
        results = self._in_pytorch(*inputs)
        self._blame(problem)
        return results


def place_regions(graph: fx.Graph, record: Graph, most_ops: int = MOST_OPS) -> fx.Graph:
    """A graph that does the same as `graph`, mostly by calling regions."""
    return partition(graph, prepare(graph), most_ops, functools.partial(Region, record))
