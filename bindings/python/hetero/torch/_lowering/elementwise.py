"""Elementwise ops. As in eager PyTorch, each computes in f32 and rounds its result."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import torch

from .registry import Result, aten, lowers
from .scalars import Scalar, computing_type, is_float
from .sizes import Unsupported
from .values import Value, apply, fill

_Formula = Callable[..., Scalar]


def _tensors_first(out: Result, operands: tuple[Any, ...]) -> tuple[Any, ...]:
    if any(isinstance(operand, Value) for operand in operands):
        return operands
    return (fill(out.program, operands[0], computing_type(out.dtype)), *operands[1:])


def _check_fits(number: Any, dtype: torch.dtype) -> None:
    """PyTorch wraps a number that does not fit or refuses it, depending on the op."""
    if isinstance(number, int) and not is_float(dtype) and dtype != torch.bool:
        limits = torch.iinfo(dtype)
        if not limits.min <= number <= limits.max:
            raise Unsupported(f"{dtype} cannot hold the number {number}")


def arithmetic(*ops: Any) -> Callable[[_Formula], _Formula]:
    """Registers a formula on operands of the result's type.

    Its first operand is always a scalar. Later numbers and options stay as they are.
    """

    def register(formula: _Formula) -> _Formula:
        def write(out: Result, *operands: Any, **options: Any) -> Value:
            wide = computing_type(out.dtype)
            for operand in operands:
                _check_fits(operand, out.dtype)
            # A float with no axes counts as a number, and keeps its precision.
            of_numbers = wide if is_float(wide) else out.dtype
            types = [
                out.dtype if getattr(x, "rank", 0) else of_numbers for x in operands
            ]

            def body(*given: Any) -> Scalar:
                code = next(each.code for each in given if isinstance(each, Scalar))
                first, *rest = (
                    each.to(dtype).to(wide) if isinstance(each, Scalar) else each
                    for each, dtype in zip(given, types)
                )
                return formula(code.scalar(first, wide), *rest, **options).to(out.dtype)

            return apply(body, *_tensors_first(out, operands))

        lowers(*ops)(write)
        return formula

    return register


def _function(name: str) -> _Formula:
    return lambda x, *others: x.math(name, *others)


def _rounding(name: str) -> _Formula:
    return lambda x: x.math(name) if is_float(x.dtype) else x


for _name in (
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sqrt", "rsqrt"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "erf", "erfc"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
):
    arithmetic(getattr(aten, _name).default)(_function(_name))
for _name in ("floor", "ceil", "trunc"):
    arithmetic(getattr(aten, _name).default)(_rounding(_name))
arithmetic(aten.round.default)(_rounding("roundeven"))
arithmetic(aten.copysign.Tensor, aten.copysign.Scalar)(_function("copysign"))
arithmetic(aten.mul.Tensor, aten.mul.Scalar)(operator.mul)
arithmetic(aten.neg.default)(operator.neg)
arithmetic(aten.bitwise_not.default)(operator.invert)
arithmetic(aten.bitwise_and)(operator.and_)
arithmetic(aten.bitwise_or)(operator.or_)
arithmetic(aten.bitwise_xor)(operator.xor)
arithmetic(aten.maximum.default)(Scalar.maximum)
arithmetic(aten.minimum.default)(Scalar.minimum)
arithmetic(aten.reciprocal.default)(lambda x: 1 / x)
arithmetic(aten.relu.default)(lambda x: x.maximum(0))
arithmetic(aten.sigmoid.default)(lambda x: 1 / (1 + (-x).math("exp")))
arithmetic(aten.leaky_relu.default)(lambda x, slope=0.01: (x > 0).select(x, x * slope))
arithmetic(aten.sign.default)(
    lambda x: (x > 0).select(1, (x < 0).select(x.like(-1), 0))
)


@arithmetic(aten.add.Tensor, aten.add.Scalar)
def _add(x: Scalar, y: Any, alpha: Any = 1) -> Scalar:
    return x + (x.like(y) if alpha == 1 else x.like(y) * alpha)


@arithmetic(aten.sub.Tensor, aten.sub.Scalar)
def _subtract(x: Scalar, y: Any, alpha: Any = 1) -> Scalar:
    return x - (x.like(y) if alpha == 1 else x.like(y) * alpha)


def _divisor(x: Scalar, y: Any) -> Scalar:
    """On a CPU, PyTorch refuses to divide integers by zero."""
    divisor = x.like(y)
    if x.code.program.device.type == "cpu" and not (isinstance(y, int) and y != 0):
        x.code.require(divisor.differs(0), "division by zero")
    return divisor


@arithmetic(
    aten.div.Tensor, aten.div.Scalar, aten.div.Tensor_mode, aten.div.Scalar_mode
)
def _divide(x: Scalar, y: Any, rounding_mode: str | None = None) -> Scalar:
    if rounding_mode is None:
        return x / x.like(y)
    divisor = _divisor(x, y)
    return x // divisor if rounding_mode == "floor" else x.truncated_quotient(divisor)


@arithmetic(aten.remainder.Tensor, aten.remainder.Scalar)
def _remainder(x: Scalar, y: Any) -> Scalar:
    divisor = _divisor(x, y)
    return x - x // divisor * divisor


@arithmetic(aten.fmod.Tensor, aten.fmod.Scalar)
def _truncated_remainder(x: Scalar, y: Any) -> Scalar:
    return x.truncated_remainder(_divisor(x, y))


@arithmetic(aten.abs.default)
def _absolute(x: Scalar) -> Scalar:
    return x.call("math.absf" if is_float(x.dtype) else "math.absi")


@arithmetic(aten.pow.Tensor_Scalar, aten.pow.Tensor_Tensor, aten.pow.Scalar)
def _power(x: Scalar, exponent: Any) -> Scalar:
    if isinstance(exponent, (int, float)):
        if exponent in (1, 2, 3, 4):
            return functools.reduce(operator.mul, [x] * int(exponent))
        if exponent in (-1, -2):
            return 1 / _power(x, -exponent)
        if exponent in (0.5, -0.5):
            return x.math("sqrt" if exponent > 0 else "rsqrt")
    return x.math("powf", exponent)


@arithmetic(aten.clamp.default, aten.clamp.Tensor)
def _clamp(x: Scalar, min: Any = None, max: Any = None) -> Scalar:
    x = x if min is None else x.maximum(min)
    return x if max is None else x.minimum(max)


arithmetic(aten.hardtanh.default)(lambda x, low=-1, high=1: _clamp(x, low, high))


# These two are spelt as the compiler recognises them (passes/legalize/Activations.h).
@arithmetic(aten.silu.default)
def _silu(x: Scalar) -> Scalar:
    return x / (1 + (-x).math("exp"))


@arithmetic(aten.gelu.default)
def _gelu(x: Scalar, approximate: str = "none") -> Scalar:
    half = x * 0.5
    if approximate == "none":
        return half.math("fma", (x * (math.sqrt(2) / 2)).math("erf"), half)
    linear = math.sqrt(2 / math.pi)
    return half * (
        1 + (x * (x * x).math("fma", linear * 0.044715, linear)).math("tanh")
    )


ACTIVATIONS: dict[str | None, _Formula] = {
    None: lambda x: x,
    "relu": lambda x: x.maximum(0),
    "silu": _silu,
    "gelu": functools.partial(_gelu, approximate="tanh"),
    "gelu_erf": _gelu,
}
"""By their names in `hetero.matmul`."""


@lowers(aten.where.self)
def _where(out: Result, condition: Value, x: Value, y: Value) -> Value:
    def body(holds: Scalar, chosen: Scalar, other: Scalar) -> Scalar:
        return holds.to(torch.bool).select(chosen.to(out.dtype), other)

    return apply(body, condition, x, y)


@lowers(aten.native_dropout_backward.default)
def _mask_and_scale(out: Result, x: Value, mask: Value, scale: float) -> Value:
    def body(element: Scalar, is_kept: Scalar) -> Scalar:
        return (element.to(computing_type(out.dtype)) * is_kept * scale).to(out.dtype)

    return apply(body, x, mask)


def _common_type(*operands: Any) -> torch.dtype:
    def stand_in(operand: Any) -> Any:
        if isinstance(operand, torch.fx.Node):
            operand = operand.meta["val"]
        return {torch.SymInt: 1, torch.SymFloat: 1.0}.get(type(operand), operand)

    return torch.result_type(*map(stand_in, operands))


def _comparison(compare: _Formula) -> Callable[..., Value]:
    def write(out: Result, x: Value, y: Any) -> Value:
        common = _common_type(*out.node.args)
        _check_fits(y, common)

        def body(one: Scalar, other: Any) -> Scalar:
            wide = computing_type(common)
            return compare(one.to(common).to(wide), one.code.scalar(other, common))

        return apply(body, x, y)

    return write


for _op, _compare in {
    aten.eq: Scalar.equals,
    aten.ne: Scalar.differs,
    aten.lt: operator.lt,
    aten.le: operator.le,
    aten.gt: operator.gt,
    aten.ge: operator.ge,
}.items():
    lowers(_op.Tensor, _op.Scalar)(_comparison(_compare))

# Their results are booleans, so their operands become booleans.
arithmetic(aten.logical_not.default)(operator.invert)
arithmetic(aten.logical_and.default)(operator.and_)
arithmetic(aten.logical_or.default)(operator.or_)
arithmetic(aten.logical_xor.default)(operator.xor)


@lowers(aten.isnan.default)
def _is_nan(out: Result, x: Value) -> Value:
    return apply(lambda e: e.differs(e), x.to(computing_type(x.dtype)))


@lowers(aten.isinf.default)
def _is_infinite(out: Result, x: Value) -> Value:
    wide = x.to(torch.promote_types(x.dtype, torch.float32))
    return apply(lambda e: e.math("absf").equals(math.inf), wide)
