"""Matrix products."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from .._operators import matmul
from .elementwise import ACTIVATIONS
from .program import tensor_type
from .registry import Result, aten, lowers
from .scalars import Scalar, computing_type, is_float
from .sizes import Unsupported
from .values import Nest, Value, apply


def _factor(x: Value) -> tuple[str, str]:
    """The text of an operand of `hetero.gemm`, and its type."""
    *batch, rows, columns = range(x.rank)
    is_transposed = [axis for axis in x.order if axis >= rows] == [columns, rows]
    x = x.permute([*batch, columns, rows]) if is_transposed else x
    name = x.copy() + (" transposed" if is_transposed else "")
    return name, tensor_type(x.shape, x.dtype)


def _multiply(out: Result, a: Value, b: Value) -> Value:
    """The product of matrices, or of batches of them, before it is rounded."""
    if a.dtype != b.dtype:
        raise Unsupported("its factors have different types")
    if a.dtype in (torch.uint8, torch.bool):
        raise Unsupported(f"regions lack this op on {a.dtype}")
    dtype = computing_type(a.dtype)
    if not is_float(dtype):
        dtype = torch.promote_types(dtype, torch.int32)
    takes_tf32 = (
        a.dtype == torch.float32
        and out.program.device.type == "cuda"
        and torch.backends.cuda.matmul.fp32_precision == "tf32"
    )
    shape = (*a.shape[:-1], b.shape[-1])
    (left, left_type), (right, right_type) = _factor(a), _factor(b)
    name = out.program.add(
        f"hetero.gemm {left}, {right}{' precision = tf32' if takes_tf32 else ''}"
        f" : {left_type}, {right_type} -> {tensor_type(shape, dtype)}"
    )
    return Value.of(out.program, name, dtype, shape)


@lowers(aten.mm, aten.bmm, aten._int_mm.default)
def _product(out: Result, a: Value, b: Value, out_dtype: Any = None) -> Value:
    return _multiply(out, a, b).to(out.dtype)


@lowers(aten.addmm.default, aten.baddbmm.default)
def _add_product(
    out: Result, c: Value, a: Value, b: Value, beta: Any = 1, alpha: Any = 1
) -> Value:
    def body(value: Scalar, addend: Scalar) -> Scalar:
        value = value if alpha == 1 else value * alpha
        if beta != 0:
            value += addend if beta == 1 else value.like(addend) * beta
        return value.to(out.dtype)

    return apply(body, _multiply(out, a, b), c)


@lowers(aten.mv.default, aten.dot.default)
def _vector_product(out: Result, a: Value, b: Value) -> Value:
    rows = a.reshape((1, *a.shape)[-2:])
    return _multiply(out, rows, b.reshape((*b.shape, 1))).to(out.dtype)


def contract(nest: Nest, loops: Sequence[str], x: Scalar, y: Scalar) -> Value:
    """The sum of `x * y` over all of the nest's loops but `loops`, not yet rounded."""
    if not is_float(x.dtype):
        raise Unsupported(f"regions lack this op on {x.dtype}")
    wide = computing_type(x.dtype)
    term = x.to(wide) * y
    if nest.reduces(loops):
        term = nest.accumulator(0, wide) + term
    return nest.finish(loops, term)[0]


def _broadcast_product(out: Result, a: Value, b: Value) -> Value:
    nest = Nest(out.program)
    *batch, row, column = loops = [nest.loop(size) for size in out.shape]
    along = nest.loop(a.shape[-1])
    left, right = (
        nest.read(a, [*batch, row, along]),
        nest.read(b, [*batch, along, column]),
    )
    return contract(nest, loops, left, right)


@lowers(matmul.matmul)
def _layer(out: Result, *values: Any, **options: Any) -> Value:
    """Any other form stays a call of the operator, which runs on Hetero by itself."""
    call: Any = matmul.Call(*values, **options)
    factors = [each for each in (call.a, call.b, call.gate) if each is not None]
    wide = computing_type(out.dtype)
    if (
        any(each.rank < 2 or computing_type(each.dtype) != wide for each in factors)
        or any(each is not None for each in (call.scale_a, call.scale_b, call.device))
        or call.precision != "exact"
    ):
        raise Unsupported("the operator runs it")
    sums, *gates = (_broadcast_product(out, call.a, each) for each in factors[1:])
    activate = ACTIVATIONS[call.activation]

    def body(value: Scalar, bias: Any, residual: Any, gate: Any = None) -> Scalar:
        value = value if bias is None else value + bias
        value = activate(value) if gate is None else activate(gate) * value
        return (value if residual is None else value + residual).to(out.dtype)

    return apply(body, sums, call.bias, call.residual, *gates)
