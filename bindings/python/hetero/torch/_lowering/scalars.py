"""The scalar code in the body of a loop nest, written with Python's operators."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy
import torch

from .program import ELEMENT_TYPES, Program, join
from .sizes import Unsupported, size_of

INDEX: Any = "index"
"""Stands for MLIR's `index` where a dtype is expected."""


def is_float(dtype: torch.dtype) -> bool:
    return dtype is not INDEX and bool(dtype.is_floating_point)


def type_of(dtype: torch.dtype) -> str:
    if dtype is not INDEX and dtype not in ELEMENT_TYPES:
        raise Unsupported(f"regions have no {dtype}")
    return "index" if dtype is INDEX else ELEMENT_TYPES[dtype]


def computing_type(dtype: torch.dtype) -> torch.dtype:
    """The type of the arithmetic whose result is rounded to `dtype`."""
    if is_float(dtype) and dtype.itemsize < 4:
        return torch.float32
    return torch.int32 if dtype == torch.uint8 else dtype


def _literal(number: float, dtype: torch.dtype) -> str:
    if dtype == torch.bool:
        return "true" if number else "false"
    if is_float(dtype):
        with numpy.errstate(over="ignore"):
            rounded = numpy.array(float(number), f">f{dtype.itemsize}")
        return f"0x{rounded.tobytes().hex()} : {type_of(dtype)}"
    half = 1 << (63 if dtype is INDEX else 8 * dtype.itemsize - 1)
    return f"{(int(number) + half) % (2 * half) - half} : {type_of(dtype)}"


@dataclasses.dataclass(frozen=True)
class Real:
    """An argument of type f64, for a number that PyTorch computes from sizes."""

    name: str


class Code:
    """The ops of one body."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.lines: list[str] = []

    def add(self, op: str, dtype: torch.dtype) -> Scalar:
        name = self.program.new_name()
        self.lines.append(f"{name} = {op}")
        return Scalar(self, name, dtype)

    def scalar(self, value: Any, dtype: torch.dtype) -> Scalar:
        """A scalar, a number or a free size, as `dtype`."""
        value = size_of(value)
        if isinstance(value, Scalar):
            return value.to(dtype)
        if isinstance(value, Real):
            return Scalar(self, value.name, torch.float64).to(dtype)
        if isinstance(value, complex):
            raise Unsupported("regions have no complex numbers")
        if not isinstance(value, (int, float)):
            return Scalar(self, self.program.index(value), INDEX).to(dtype)
        wide = computing_type(dtype)
        return self.add(f"arith.constant {_literal(value, wide)}", wide).to(dtype)

    def require(self, condition: Scalar, message: str) -> None:
        self.lines.append(f'cf.assert {condition}, "{message}"')


_Binary = Callable[["Scalar", Any], "Scalar"]


def _arithmetic(real: str, integer: str, boolean: str = "") -> _Binary:
    def apply(self: Scalar, other: Any) -> Scalar:
        op = boolean if self.dtype == torch.bool else integer
        op = real if is_float(self.dtype) else op
        if not op:
            raise Unsupported(f"regions lack this op on {self.dtype}")
        return self.call(f"arith.{op}", other)

    return apply


def _reflected(apply: _Binary) -> _Binary:
    return lambda self, other: apply(self.like(other), self)


def _comparison(real: str, signed: str) -> _Binary:
    def apply(self: Scalar, other: Any) -> Scalar:
        if self.dtype == torch.bool:
            return apply(self.to(torch.int32), other)
        op = f"arith.cmpf {real}" if is_float(self.dtype) else f"arith.cmpi {signed}"
        operands = f"{self}, {self.like(other)} : {type_of(self.dtype)}"
        return self.code.add(f"{op}, {operands}", torch.bool)

    return apply


@dataclasses.dataclass(frozen=True, eq=False)
class Scalar:
    """A value in a body. The other operand of an op is converted to its type."""

    code: Code
    name: str
    dtype: torch.dtype

    def __str__(self) -> str:
        return self.name

    def like(self, value: Any) -> Scalar:
        return self.code.scalar(value, self.dtype)

    def call(self, op: str, *others: Any) -> Scalar:
        operands = join([self, *map(self.like, others)])
        return self.code.add(f"{op} {operands} : {type_of(self.dtype)}", self.dtype)

    def math(self, function: str, *others: Any) -> Scalar:
        if not is_float(self.dtype):
            raise Unsupported(f"regions lack this op on {self.dtype}")
        return self.call(f"math.{function}", *others)

    def select(self, chosen: Any, other: Any) -> Scalar:
        """`chosen if self else other`, of which at least one is a scalar."""
        typed = chosen if isinstance(chosen, Scalar) else other
        operands = join([self, typed.like(chosen), typed.like(other)])
        op = f"arith.select {operands} : {type_of(typed.dtype)}"
        return self.code.add(op, typed.dtype)

    def _cast(self, op: str, dtype: torch.dtype) -> Scalar:
        types = f"{type_of(self.dtype)} to {type_of(dtype)}"
        return self.code.add(f"arith.{op} {self} : {types}", dtype)

    def to(self, dtype: torch.dtype) -> Scalar:
        """Converts as PyTorch does. No op is unsigned, so bytes pass as `int8`."""
        own = self.dtype
        if own == dtype:
            return self
        if own is INDEX:
            return self._cast("index_cast", torch.int64).to(dtype)
        if dtype is INDEX:
            return self.to(torch.int64)._cast("index_cast", INDEX)
        if own == torch.bool:
            return self.select(self.code.scalar(1, dtype), 0)
        if own == torch.uint8:
            return (self._cast("extsi", torch.int32) & 255).to(dtype)
        if dtype == torch.bool:
            return self.to(computing_type(own)).differs(0)
        if is_float(dtype) and dtype.itemsize == 1:
            raise Unsupported("Hetero saturates 8-bit floats where PyTorch may not")
        if is_float(own) != is_float(dtype):
            if is_float(own):
                wide = self.to(computing_type(own))
                return wide._cast("fptosi", torch.int64).to(dtype)
            return self._cast("sitofp", computing_type(dtype)).to(dtype)
        if own.itemsize == dtype.itemsize:
            return self.to(torch.float32 if is_float(own) else torch.int32).to(dtype)
        widens = own.itemsize < dtype.itemsize
        if is_float(own):
            return self._cast("extf" if widens else "truncf", dtype)
        return self._cast("extsi" if widens else "trunci", dtype)

    def __neg__(self) -> Scalar:
        return self.call("arith.negf") if is_float(self.dtype) else 0 - self

    def __invert__(self) -> Scalar:
        return self ^ -1

    __add__ = _arithmetic("addf", "addi", "ori")
    __sub__ = _arithmetic("subf", "subi")
    __mul__ = _arithmetic("mulf", "muli", "andi")
    __truediv__ = _arithmetic("divf", "")
    __floordiv__ = _arithmetic("", "floordivsi")
    __and__ = _arithmetic("", "andi", "andi")
    __or__ = _arithmetic("", "ori", "ori")
    __xor__ = _arithmetic("", "xori", "xori")
    __radd__ = _reflected(__add__)
    __rsub__ = _reflected(__sub__)
    __rmul__ = _reflected(__mul__)
    __rtruediv__ = _reflected(__truediv__)
    truncated_quotient = _arithmetic("", "divsi")
    truncated_remainder = _arithmetic("", "remsi")
    maximum = _arithmetic("maximumf", "maxsi", "ori")
    minimum = _arithmetic("minimumf", "minsi", "andi")

    __lt__ = _comparison("olt", "slt")
    __le__ = _comparison("ole", "sle")
    __gt__ = _comparison("ogt", "sgt")
    __ge__ = _comparison("oge", "sge")
    equals = _comparison("oeq", "eq")
    differs = _comparison("une", "ne")
