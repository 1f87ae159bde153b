"""Turns a graph of PyTorch's ATen ops into the text of a program for `hetero.jit`.

Each op becomes a loop nest or a few. Fusing them is left to the compiler.
"""

from __future__ import annotations

import dataclasses
import functools
import operator
from collections.abc import Callable, Container, Sequence
from typing import Any

import sympy
import torch
from torch import Tensor, fx

from . import attention, elementwise, gathers, products, reductions, views, windows
from .program import Program, tensor_type
from .registry import Result, aten, find_lowering
from .scalars import Real, type_of
from .sizes import (
    Unsupported,
    inverse,
    is_dense,
    is_static,
    shape_of,
    size_of,
    stride_order,
)
from .values import Value

_FAMILIES = (attention, elementwise, gathers, products, reductions, views, windows)
_NUMBER_TYPES = (torch.float64, torch.float32, torch.int64, torch.int32)


def tensors_of(node: fx.Node) -> list[Tensor]:
    """The fake tensors that stand for a node's results."""
    value = node.meta.get("val")
    values = value if isinstance(value, (list, tuple)) else [value]
    return [each for each in values if isinstance(each, Tensor)]


def device_of(node: fx.Node) -> torch.device:
    return tensors_of(node)[0].device


def _lower(node: fx.Node, program: Program, find: Callable[[fx.Node], Any]) -> Any:
    """Writes one op. `find` gives the `Value` or the size of an earlier node."""
    arguments, options = fx.map_arg((node.args, node.kwargs), find)
    if node.target is operator.getitem:
        return arguments[0][arguments[1]]
    lowering, first = find_lowering(node.target), tensors_of(node)[0]
    if lowering is None:
        raise Unsupported("Hetero has no such op")
    out = Result(program, first.dtype, shape_of(first), node)
    values = lowering.write(out, *arguments, **options)
    if isinstance(values, Value):
        return values.reshape(out.shape)
    return [
        value and value.reshape(shape_of(fake))
        for value, fake in zip(values, node.meta["val"])
    ]


def _number(node: fx.Node) -> Any:
    value = node.meta.get("val")
    if isinstance(value, torch.SymFloat):
        return Real("")
    if not isinstance(value, (torch.SymInt, int, float)):
        raise Unsupported("one of its numbers is not known until it runs")
    return size_of(value)


def _check_tensor(tensor: Tensor, device: torch.device, is_input: bool) -> None:
    is_number = is_input and tensor.is_cpu and tensor.ndim == 0
    if tensor.device != device and not (is_number and tensor.dtype in _NUMBER_TYPES):
        raise Unsupported("it moves data between devices")
    if tensor.layout != torch.strided or tensor.is_nested:
        raise Unsupported("its tensors are not strided")
    tensor_type(shape_of(tensor), tensor.dtype)
    stride_order(tensor)


def check(node: fx.Node, symbols: Container[sympy.Symbol], is_free: bool) -> None:
    """Raises `Unsupported` unless a region can hold `node`, by writing it on trial."""
    if find_lowering(node.target) is None or not tensors_of(node):
        raise Unsupported("Hetero has no such op")
    device = device_of(node)
    if device.type not in ("cpu", "cuda"):
        raise Unsupported(f"Hetero does not run on {device.type} tensors")

    def find_symbol(symbol: sympy.Symbol) -> None:
        if symbol not in symbols:
            raise Unsupported("a size depends on the data")
        program.define(symbol, "")

    def find(source: fx.Node) -> Any:
        tensor = source.meta.get("val")
        if not isinstance(tensor, Tensor):
            return _number(source)
        _check_tensor(tensor, device, is_input=True)
        if 0 in shape_of(tensor) and node.target is not aten.cat.default:
            raise Unsupported("one of its tensors is empty")
        return Value.of(program, "", tensor.dtype, shape_of(tensor))

    program = Program(device, find_symbol)
    fakes = node.meta["val"]
    is_list = isinstance(fakes, (list, tuple))
    used = [user.args[1] for user in node.users] if is_list else []
    for fake in [fakes[index] for index in used] if is_list else [fakes]:
        if not isinstance(fake, Tensor):
            raise Unsupported("Hetero lacks one of the results that are used")
        _check_tensor(fake, device, is_input=False)
        if 0 in shape_of(fake):
            raise Unsupported("one of its tensors is empty")
        if not is_free and not is_dense(fake):
            raise Unsupported("its result has gaps or overlaps")
        for size in shape_of(fake):
            program.index(size)
    values = _lower(node, program, find)
    if any(values[index] is None for index in used):
        raise Unsupported("Hetero lacks one of the results that are used")


Conversion = Callable[[Any], Any]


@dataclasses.dataclass
class Translation:
    """A program, and how its arguments and results relate to those of the graph."""

    text: str
    arguments: list[tuple[int, Conversion | None]]
    """The graph's input that each is made from, and how."""
    results: list[Conversion | None]


def _conversion(order: Sequence[int], view_as: torch.dtype | None) -> Conversion | None:
    if list(order) == sorted(order) and view_as is None:
        return None
    # Autograd would forbid a write to a result that it took for a view.
    return lambda tensor: tensor.permute(order).view(view_as or tensor.dtype).detach()


def _carry_size(device: torch.device, size: int) -> Tensor:
    """The sizes of a program's results may follow only from those of its arguments."""
    return torch.empty((size, 0), dtype=torch.int8, device=device)


def _carry_integer(device: torch.device, number: int) -> Tensor:
    """A number that may be negative is the difference of two sizes."""
    shape = (max(number, 0), max(-number, 0), 0)
    return torch.empty(shape, dtype=torch.int8, device=device)


class _Translator:
    def __init__(self, graph: fx.Graph, device: torch.device) -> None:
        self.graph, self.device = graph, device
        self.inputs = list(graph.find_nodes(op="placeholder"))
        self.program = Program(device, self.find_symbol)
        self.arguments: list[tuple[int, Conversion | None]] = []
        self.values: dict[fx.Node, Any] = {}

    def find_symbol(self, symbol: sympy.Symbol) -> None:
        index = next(
            index
            for index, node in enumerate(self.inputs)
            if not tensors_of(node) and _number(node) == symbol
        )
        program, is_size = self.program, symbol.is_nonnegative
        carry = _carry_size if is_size else _carry_integer
        self.arguments.append((index, functools.partial(carry, self.device)))
        own = tensor_type((symbol, 0) if is_size else (symbol, symbol, 0), torch.int8)
        name = program.argument(own)
        found = program.dim(name, own, 0)
        if not is_size:
            below = program.dim(name, own, 1)
            found = program.add(f"arith.subi {found}, {below} : index")
        program.define(symbol, found)

    def take_number(self, index: int, dtype: torch.dtype) -> Value:
        """A tensor with no axes on the CPU may meet those of any device."""
        self.arguments.append((index, Tensor.item))
        number = self.program.argument(type_of(dtype))
        name = self.program.add(f"tensor.splat {number} : {tensor_type((), dtype)}")
        return Value.of(self.program, name, dtype, ())

    def take_inputs(self) -> None:
        taken, free = [], []
        for index, node in enumerate(self.inputs):
            fake = node.meta.get("val")
            if isinstance(fake, torch.SymFloat):
                self.arguments.append((index, None))
                self.values[node] = Real(self.program.argument("f64"))
            elif not isinstance(fake, Tensor):
                self.values[node] = _number(node)
            elif 0 in (shape := shape_of(fake)):
                self.values[node] = Value(self.program, "", fake.dtype, shape, ())
            elif fake.device != self.device:
                self.values[node] = self.take_number(index, fake.dtype)
            else:
                order = stride_order(fake)
                sizes = [shape[axis] for axis in order]
                own = tensor_type(sizes, fake.dtype)
                name = self.program.argument(own)
                signed = torch.int8 if fake.dtype == torch.uint8 else None
                self.arguments.append((index, _conversion(order, signed)))
                taken.append((node, name, fake.dtype, shape, order))
                free += [
                    (size, self.program.dim(name, own, axis))
                    for axis, size in enumerate(sizes)
                    if not is_static(size)
                ]
        for definition in sorted(free, key=lambda each: not each[0].is_Symbol):
            self.program.define(*definition)
        for node, name, dtype, shape, order in taken:
            self.values[node] = Value.of(self.program, name, dtype, shape, order)

    def run(self) -> Translation:
        self.take_inputs()
        for node in self.graph.nodes:
            if node.op == "call_function":
                self.values[node] = _lower(node, self.program, self.values.__getitem__)
        names, types, results = [], [], []
        for node in self.graph.output_node().args[0]:
            order = stride_order(node.meta["val"])
            value = self.values[node].permute(order)
            names.append(value.copy())
            types.append(tensor_type(value.shape, value.dtype))
            unsigned = torch.uint8 if value.dtype == torch.uint8 else None
            results.append(_conversion(inverse(order), unsigned))
        # It tells the call its device, if no other argument does.
        self.program.argument(tensor_type((1, 0), torch.int8))
        return Translation(self.program.finish(names, types), self.arguments, results)


def translate(graph: fx.Graph, device: torch.device) -> Translation:
    """For ops that passed `check`. The program takes one more, empty tensor."""
    return _Translator(graph, device).run()
