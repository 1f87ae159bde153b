"""The text of one MLIR function, as it is being written.

Only numbers and names that are made here go into it, and nothing from the model.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Sequence

import sympy
import torch

from .sizes import Size, Unsupported, is_static, size_of

ELEMENT_TYPES = {
    torch.float64: "f64",
    torch.float32: "f32",
    torch.float16: "f16",
    torch.bfloat16: "bf16",
    torch.float8_e4m3fn: "f8E4M3FN",
    torch.float8_e5m2: "f8E5M2",
    torch.int64: "i64",
    torch.int32: "i32",
    torch.int16: "i16",
    torch.int8: "i8",
    torch.uint8: "i8",
    torch.bool: "i1",
}
MAX_RANK = 6

# By the names of the classes of SymPy and PyTorch.
_SIZE_OPS = {
    "Add": "addi",
    "Mul": "muli",
    "Max": "maxsi",
    "Min": "minsi",
    "FloorDiv": "floordivsi",
    "CleanDiv": "divsi",
    "Mod": "remsi",
}


def join(parts: Iterable[object]) -> str:
    return ", ".join(map(str, parts))


def tensor_type(sizes: Sequence[Size], dtype: torch.dtype) -> str:
    if len(sizes) > MAX_RANK:
        raise Unsupported(f"a tensor has more than {MAX_RANK} axes")
    if dtype not in ELEMENT_TYPES:
        raise Unsupported(f"regions have no {dtype}")
    axes = "".join(f"{size}x" if is_static(size) else "?x" for size in sizes)
    return f"tensor<{axes}{ELEMENT_TYPES[dtype]}>"


class Program:
    """A function. `find_symbol` must `define` a free size that no argument has."""

    def __init__(
        self, device: torch.device, find_symbol: Callable[[sympy.Symbol], None]
    ) -> None:
        self.device = device
        self._find_symbol = find_symbol
        self._numbers = itertools.count()
        self._arguments: list[str] = []
        self._lines: list[str] = []
        self._sizes: dict[Size, str] = {}

    def new_name(self) -> str:
        return f"%{next(self._numbers)}"

    def add(self, op: str, results: int = 1) -> str:
        """Appends an op, and gives the name of its results."""
        name = self.new_name()
        count = "" if results == 1 else f":{results}"
        self._lines.append(f"{name}{count} = {op}")
        return name

    def extend(self, lines: Iterable[str]) -> None:
        self._lines.extend(lines)

    def argument(self, type_text: str) -> str:
        name = f"%arg{len(self._arguments)}"
        self._arguments.append(f"{name}: {type_text}")
        return name

    def dim(self, tensor: str, type_text: str, axis: int) -> str:
        return self.add(f"tensor.dim {tensor}, {self.index(axis)} : {type_text}")

    def define(self, size: Size, found: str) -> None:
        """Says that the `index` named `found` is `size`, which is not static."""
        if size.is_Symbol and size not in self._sizes:
            self._sizes[size] = found
            return
        holds = self.add(f"arith.cmpi eq, {found}, {self.index(size)} : index")
        self._lines.append(f'cf.assert {holds}, "the sizes are not as traced"')

    def index(self, size: Size) -> str:
        """The name of an `index` that has the value of `size`."""
        size = size_of(size)
        if size not in self._sizes:
            if is_static(size):
                self._sizes[size] = self.add(f"arith.constant {size} : index")
            elif size.is_Symbol:
                self._find_symbol(size)
            else:
                self._sizes[size] = self._compute(size)
        return self._sizes[size]

    def _compute(self, size: sympy.Expr) -> str:
        kind, terms = type(size).__name__, size.args
        if kind in ("Pow", "PowByNatural") and terms[1].is_Integer and terms[1] > 0:
            kind, terms = "Mul", (terms[0],) * int(terms[1])

        def apply(op: str, one: str, other: str) -> str:
            return self.add(f"arith.{op} {one}, {other} : index")

        if kind == "PythonMod":
            whole, part = map(self.index, terms)
            multiple = apply("muli", apply("floordivsi", whole, part), part)
            return apply("subi", whole, multiple)
        if kind not in _SIZE_OPS:
            raise Unsupported("a size is not integer arithmetic on other sizes")
        combine = functools.partial(apply, _SIZE_OPS[kind])
        return functools.reduce(combine, map(self.index, terms))

    def listed(self, sizes: Iterable[Size]) -> str:
        """Numbers and names, as in the brackets of a slice."""
        sizes = map(size_of, sizes)
        return join(size if is_static(size) else self.index(size) for size in sizes)

    def empty(self, sizes: Sequence[Size], dtype: torch.dtype) -> str:
        free = self.listed(size for size in sizes if not is_static(size))
        return self.add(f"tensor.empty({free}) : {tensor_type(sizes, dtype)}")

    def reshape(
        self, tensor: str, old: Sequence[Size], new: Sequence[Size], dtype: torch.dtype
    ) -> str:
        if tuple(old) == tuple(new):
            return tensor
        source, result = tensor_type(old, dtype), tensor_type(new, dtype)
        if not new:
            return self.add(
                f"tensor.collapse_shape {tensor} [] : {source} into {result}"
            )
        listing = f"tensor<{len(new)}xindex>"
        sizes = join(map(self.index, new))
        shape = self.add(f"tensor.from_elements {sizes} : {listing}")
        return self.add(
            f"tensor.reshape {tensor}({shape}) : ({source}, {listing}) -> {result}"
        )

    def finish(self, results: Sequence[str], types: Sequence[str]) -> str:
        head = f"func.func @region({join(self._arguments)}) -> ({join(types)}) {{"
        end = f"return {join(results)} : {join(types)}"
        return "\n  ".join([head, *self._lines, end]) + "\n}\n"
