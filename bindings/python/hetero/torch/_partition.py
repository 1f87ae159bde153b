"""Cuts a graph into regions for Hetero, and the ops that PyTorch runs between them.

PyTorch's ops keep their order. A region grows until one of them needs a result of it,
and those that do not run before it. Views and fills belong to no region: each region
that reads one repeats it, and so does PyTorch. A region thus returns only tensors that
own their memory, with the strides that eager PyTorch would have given them.
"""

from __future__ import annotations

import dataclasses
import operator
import re
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import fx
from torch.fx.experimental.symbolic_shapes import free_symbols

from ._lowering import check, device_of, tensors_of
from ._lowering.registry import aten, find_lowering
from ._lowering.sizes import Unsupported
from ._prepare import Symbols, dropout_mask
from ._report import Op

RECORD = "hetero_op"
"""The key of a node's `Op` in its `meta`."""


@dataclasses.dataclass
class Part:
    """The ops of one region, which is a graph of its own."""

    graph: fx.Graph
    device: torch.device


def _source_of(node: fx.Node) -> str:
    frames = re.findall(r'File "(.*)", line (\d+)', node.meta.get("stack_trace") or "")
    return ":".join(frames[-1]) if frames else ""


def _is_reported(node: fx.Node) -> bool:
    """Views, constants and arithmetic on sizes do no work, and are left out."""
    op = node.target
    return op is dropout_mask or (
        isinstance(op, torch._ops.OperatorBase)
        and op is not aten.lift_fresh_copy.default
        and not getattr(op, "is_view", False)
        and bool(tensors_of(node))
    )


def _reason_for(op: Any, refusal: Exception) -> str | None:
    """Why PyTorch runs an op that no region took. Hetero's operators run on Hetero."""
    is_random = torch.Tag.nondeterministic_seeded in getattr(op, "tags", ())
    if op is dropout_mask or (is_random and find_lowering(op) is None):
        return "PyTorch draws the random numbers"
    if op is aten.copy_.default:
        return "it writes to an input"
    if op.namespace == "hetero":
        return None
    return str(refusal) if isinstance(refusal, Unsupported) else repr(refusal)


def _record(node: fx.Node, refusal: Exception | None) -> None:
    if _is_reported(node):
        op = node.target
        name = op.__name__ if op is dropout_mask else str(op)
        record = node.meta.setdefault(RECORD, Op(name, _source_of(node)))
        record.reason = None if refusal is None else _reason_for(op, refusal)


def _may_write(node: fx.Node) -> bool:
    if isinstance(node.target, torch._ops.OpOverload):
        return bool(node.target._schema.is_mutable)
    return isinstance(node.target, torch._ops.HigherOrderOperator)


class _Partitioner:
    def __init__(self, graph: fx.Graph, symbols: Symbols, most_ops: int) -> None:
        self.graph, self.symbols, self.most_ops = graph, symbols, most_ops
        self.places = {node: place for place, node in enumerate(graph.nodes)}
        self.has_gpu = any(t.is_cuda for n in graph.nodes for t in tensors_of(n))
        self.free: dict[fx.Node, list[fx.Node]] = {}
        """The views and fills, with the other nodes that they are made from."""
        self.steps: list[fx.Node | list[fx.Node]] = []
        self.open: dict[fx.Node, None] = {}
        self.open_ops = 0
        self.in_regions: set[fx.Node] = set()

    def sources_of(self, node: fx.Node) -> list[fx.Node]:
        found = (s for n in node.all_input_nodes for s in self.free.get(n, [n]))
        return list(dict.fromkeys(found))

    def close(self) -> None:
        if self.open:
            self.steps.append(list(self.open))
        self.open, self.open_ops = {}, 0

    def add_to_region(self, node: fx.Node) -> None:
        first = next(iter(self.open), node)
        if self.open_ops >= self.most_ops or device_of(first) != device_of(node):
            self.close()
        parts = [user for user in node.users if user.target is operator.getitem]
        self.open |= dict.fromkeys([node, *parts])
        self.in_regions.update(parts)
        self.open_ops += 1

    def add_to_pytorch(self, node: fx.Node) -> None:
        if _may_write(node) or any(s in self.open for s in self.sources_of(node)):
            self.close()
        self.steps.append(node)

    def place(self, node: fx.Node) -> None:
        if node.target is operator.getitem and node.args[0] in self.free:
            self.free[node] = self.free[node.args[0]]
            return
        lowering = find_lowering(node.target)
        is_free = lowering is not None and lowering.is_free
        try:
            check(node, self.symbols, is_free)
            fake = tensors_of(node)[0]
            if self.has_gpu and fake.is_cpu and fake.ndim == 0 and not is_free:
                raise Unsupported("it computes one number on the CPU")
        except Exception as error:  # Even a fault in a lowering leaves a way to run.
            if not is_free:
                _record(node, error)
            self.add_to_pytorch(node)
            return
        if is_free:
            self.free[node] = self.sources_of(node)
        else:
            _record(node, None)
            self.add_to_region(node)

    def cut(self) -> None:
        for node in self.graph.nodes:
            if node in self.in_regions:
                continue
            if node.op == "call_function":
                self.place(node)
            elif node.op == "output":
                self.close()
                self.steps.append(node)
            else:
                self.add_to_pytorch(node)

    def is_read_outside(self, node: fx.Node, inside: set[fx.Node]) -> bool:
        return any(
            self.is_read_outside(user, inside)
            if user in self.free
            else user not in inside
            for user in node.users
        )

    def extract(
        self, members: list[fx.Node]
    ) -> tuple[Part, list[fx.Node], list[fx.Node]]:
        """A region, and the nodes of its inputs and results."""
        needed, pending = set(members), list(members)
        while pending:
            for source in pending.pop().all_input_nodes:
                if source not in needed:
                    needed.add(source)
                    pending += [source] if source in self.free else []
        sizes = (s for node in needed for s in _free_sizes(node) if s in self.symbols)
        needed |= {self.symbols[size] for size in sizes}
        inside = set(members)
        ordered = sorted(needed, key=self.places.__getitem__)
        inputs = [
            node for node in ordered if node not in inside and node not in self.free
        ]
        results = [node for node in members if self.is_read_outside(node, inside)]

        graph, copies = fx.Graph(), {}
        for number, node in enumerate(inputs):
            copies[node] = graph.placeholder(f"input_{number}")
            copies[node].meta["val"] = node.meta.get("val")
        for node in ordered:
            if node not in copies:
                copies[node] = graph.node_copy(node, copies.__getitem__)
        graph.output([copies[node] for node in results])
        return Part(graph, device_of(members[0])), inputs, results


def _free_sizes(node: fx.Node) -> Iterable[object]:
    value = node.meta.get("val")
    values = [value] if isinstance(value, torch.SymInt) else []
    values += [size for tensor in tensors_of(node) for size in tensor.shape]
    return list(free_symbols(values))


def partition(
    graph: fx.Graph,
    symbols: Symbols,
    most_ops: int,
    make_region: Callable[[Part], Callable[..., object]],
) -> fx.Graph:
    """A graph that calls what `make_region` gives, in place of each region's ops."""
    partitioner = _Partitioner(graph, symbols, most_ops)
    partitioner.cut()
    outer = fx.Graph()
    copies: dict[fx.Node, fx.Node] = {}

    def find(node: fx.Node) -> fx.Node:
        if node not in copies:
            copies[node] = outer.node_copy(node, find)
        return copies[node]

    for step in partitioner.steps:
        if isinstance(step, fx.Node):
            find(step)
            continue
        part, inputs, results = partitioner.extract(step)
        if results:
            call = outer.call_function(make_region(part), tuple(map(find, inputs)))
            for number, node in enumerate(results):
                copies[node] = outer.call_function(operator.getitem, (call, number))
    return outer
