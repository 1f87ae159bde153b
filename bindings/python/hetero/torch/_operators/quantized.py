"""The operators for quantised weights: `hetero::dequantize` and `quantized_matmul`.

A `Quantized` goes in as its four arrays and a text that describes them. Derivatives are
those of `matmul` with the matrix that it stands for, which itself is a constant.
"""

from __future__ import annotations

import collections
import inspect
from collections.abc import Collection
from typing import Any, NamedTuple

import torch
from torch import Tensor

import hetero

from . import matmul as dense
from .define import Rules, Tensors, define

_multiply = inspect.unwrap(hetero.matmul)


class Parts(NamedTuple):
    codes: Any = None
    scales: Any = None
    zero_points: Any = None
    row_order: Any = None
    form: str = ""
    """The format, K, N, the group's size and the dtype. Empty for no weights."""

    def beside(self, a: Tensor) -> Parts:
        """As a product with `a` rounds them."""
        name = {torch.float16: "float16", torch.bfloat16: "bfloat16"}.get(a.dtype)
        return (
            self._replace(form=f"{self.form.rpartition(' ')[0]} {name}")
            if name
            else self
        )

    def join(self) -> Any:
        words: list[Any] = self.form.split()
        format, rows, columns, group, dtype = words
        shape = (int(rows), int(columns))
        return hetero.Quantized(format, shape, int(group), dtype, *self[:4])


def parts_of(weights: Any) -> Parts:
    if not isinstance(weights, hetero.Quantized):
        return Parts()
    arrays = (weights.codes, weights.scales, weights.zero_points, weights.row_order)
    if not isinstance(weights.codes, Tensor):
        raise TypeError(
            "PyTorch can record a call only if its quantised weights are tensors"
        )
    rows, columns = weights.shape
    return Parts(
        *arrays, f"{weights.format} {rows} {columns} {weights.group} {weights.dtype}"
    )


def _schema_of_parts(prefix: str) -> str:
    arrays = "".join(f"Tensor? {prefix}{name}=None, " for name in Parts._fields[:4])
    return f'{arrays}str {prefix}form=""'


def _describe_matrix(parts: Parts) -> Tensor:
    _, rows, columns, _, dtype = parts.form.split()
    return parts.codes.new_empty((int(rows), int(columns)), dtype=getattr(torch, dtype))


def _refuse_derivative(*_: Any) -> Any:
    raise hetero.ArgumentError(
        "quantised weights have no derivative; detach their scales"
    )


dequantize: Any = define(
    f"dequantize({_schema_of_parts('')}) -> Tensor",
    Rules(
        call=Parts,
        compute=lambda parts: parts.join().dequantize().contiguous(),
        describe=_describe_matrix,
        gradients=_refuse_derivative,
        tangent=_refuse_derivative,
        splits=lambda parts: [],
        autocast=(),
    ),
)

_WEIGHTS = ("b", "gate")
_DENSE = len(dense.Call._fields)
Call: Any = collections.namedtuple(  # type: ignore[misc]
    "Call",
    [*dense.Call._fields, *(f"{w}_{part}" for w in _WEIGHTS for part in Parts._fields)],
    defaults=[None, *dense.Call._field_defaults.values(), *Parts(), *Parts()],
)


def _as_dense(call: Any, convert: Any) -> dense.Call:
    """The call of `matmul` that has `convert(parts)` for each quantised weight."""
    count = len(Parts._fields)
    parts = Parts(*call[_DENSE : _DENSE + count]), Parts(*call[_DENSE + count :])
    weights = {
        name: convert(own.beside(call.a))
        for name, own in zip(_WEIGHTS, parts)
        if own.form
    }
    return dense.Call(*call[:_DENSE])._replace(**weights)


def stand_in(call: Any) -> dense.Call:
    """A call of `matmul` whose weights have the right shapes and types."""
    return _as_dense(call, _describe_matrix)


def _dequantized(call: Any, varying: Collection[str]) -> dense.Call:
    if not set(varying) <= set(dense.Call._fields):
        _refuse_derivative()
    return _as_dense(call, lambda parts: dequantize(*parts))


def _gradients(call: Any, gradient: Tensor, wanted: Collection[str]) -> Tensors:
    return dense.RULES.gradients(_dequantized(call, wanted), gradient, wanted)


quantized_matmul: Any = define(
    f"quantized_matmul(Tensor a, Tensor? b=None, {dense.OPTIONS}, "
    f"{_schema_of_parts('b_')}, {_schema_of_parts('gate_')}) -> Tensor",
    Rules(
        call=Call,
        compute=lambda call: _multiply(**_as_dense(call, Parts.join)._asdict()),
        describe=lambda call: dense.RULES.describe(stand_in(call)),
        gradients=_gradients,
        tangent=lambda call, given: dense.RULES.tangent(
            _dequantized(call, given), given
        ),
        splits=lambda call: [],
        autocast=("a", "b", "gate"),
    ),
)
