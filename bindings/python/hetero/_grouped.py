"""Grouped products, for mixtures of experts."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any, overload

from . import _native
from ._conversions import convert
from ._errors import require_text
from ._libraries import dtype_name
from ._routing import with_operator

if TYPE_CHECKING:
    from . import Device, _Activation, _Array, _ArrayT, _Precision


@overload
def grouped_matmul(
    x: _ArrayT,
    w: _Array,
    ends: _Array,
    out: None = None,
    *,
    bias: _Array | float | None = None,
    activation: _Activation | None = None,
    residual: _Array | float | None = None,
    gate: _Array | None = None,
    scale_a: _Array | float | None = None,
    scale_b: _Array | float | None = None,
    dtype: object = None,
    precision: _Precision = "exact",
    device: Device | str | None = None,
) -> _ArrayT: ...
@overload
def grouped_matmul(
    x: _Array,
    w: _Array,
    ends: _Array,
    out: _ArrayT,
    *,
    bias: _Array | float | None = None,
    activation: _Activation | None = None,
    residual: _Array | float | None = None,
    gate: _Array | None = None,
    scale_a: _Array | float | None = None,
    scale_b: _Array | float | None = None,
    dtype: object = None,
    precision: _Precision = "exact",
    device: Device | str | None = None,
) -> _ArrayT: ...
@with_operator
def grouped_matmul(
    x: _Array,
    w: _Array,
    ends: _Array,
    out: _Array | None = None,
    *,
    bias: _Array | float | None = None,
    activation: _Activation | None = None,
    residual: _Array | float | None = None,
    gate: _Array | None = None,
    scale_a: _Array | float | None = None,
    scale_b: _Array | float | None = None,
    dtype: Any = None,
    precision: _Precision = "exact",
    device: Device | str | None = None,
) -> Any:
    """Multiplies each group of the rows of `x` by its own matrix of `w`.

    Row `i` meets the first `w[g]` with `i < ends[g]`. If there is none, its product
    is zero. Only the device reads `ends`, so a captured call can be replayed with
    other ends. The arguments that are not listed here are those of `matmul`.

    Args:
        x: Rows x K. The result is rows x N, and the same kind of array.
        w: Groups x K x N.
        ends: For each group, its last row + 1, as `counts.cumsum(0)` gives it.
        bias: N values for all rows, or groups x N for a bias for each group.
        scale_a, scale_b: Multiply the elements of `x` and of `w`. So one `scale_a`
            for each row applies the router's weights.
    """
    if ends is None:
        raise TypeError("ends must be an array, not None")
    name = None if dtype is None else dtype_name(dtype)
    call = functools.partial(
        _native.matmul,
        activation=activation,
        precision=precision,
        device=None if device is None else str(device),
    )
    arrays: dict[str, Any] = {
        "a": x, "b": w, "ends": ends, "bias": bias, "residual": residual,
        "gate": gate, "scale_a": scale_a, "scale_b": scale_b, "out": out,
    }  # fmt: skip
    try:
        return call(**arrays, dtype=name)
    except TypeError:
        require_text(precision=precision)
        require_text(or_none=True, activation=activation)
        retry = convert(arrays, name)
        if retry is None:
            raise
    return retry(call)
