"""Attention's forward pass."""

from __future__ import annotations

import numbers
from typing import TYPE_CHECKING, Literal, cast

from . import _native
from ._errors import ArgumentError
from ._routing import with_operator

if TYPE_CHECKING:
    from . import Device, _Array, _ArrayT

# In the order of the C++ enumeration, after `No`.
_CORNERS = ("upper_left", "lower_right")


def corner_of(causal: object) -> int:
    # Other libraries have their mask or their scale in this place.
    if getattr(causal, "ndim", 0) != 0 or isinstance(causal, float):
        raise TypeError(
            f"causal must be a bool or a string, not {type(causal).__name__}; name "
            "the arguments mask and scale"
        )
    if not isinstance(causal, str):
        return int(bool(causal))
    if causal not in _CORNERS:
        raise ArgumentError(
            f"causal is {causal!r}; it must be a bool, 'upper_left' or 'lower_right'"
        )
    return 1 + _CORNERS.index(causal)


@with_operator
def attention(
    q: _ArrayT,
    k: _Array,
    v: _Array,
    causal: bool | Literal["upper_left", "lower_right"] = False,
    scale: float | None = None,
    mask: _Array | None = None,
    *,
    device: Device | str | None = None,
) -> _ArrayT:
    """Computes `softmax(q @ k.mT * scale + mask) @ v`, without storing the scores.

    A query that sees no key gives zeros. Any strides will do, so a slice of a cache
    or a transposed array is read where it lies.

    Args:
        q: batch x heads x queries x size. The result is the same kind of array.
        k, v: batch x key heads x keys x size. Each key head serves so many
            neighbouring heads of `q`. The size of `v` may differ from that of `k`.
        causal: With `True` or `"upper_left"`, query i sees the keys up to i, as in
            PyTorch. With `"lower_right"` the last query sees all keys.
        scale: By default, one over the square root of the size of `q`.
        mask: Broadcasts to batch x heads x queries x keys. Booleans are true where
            a key is visible, and floats are added to the scores.
        device: Computes arrays in host memory elsewhere, which copies them.
    """
    if scale is not None and not isinstance(scale, numbers.Real):
        raise TypeError(f"scale must be a real number, not {type(scale).__name__}")
    factor = None if scale is None else float(scale)
    place = None if device is None else str(device)
    result = _native.attention(q, k, v, corner_of(causal), factor, mask, place)
    return cast("_ArrayT", result)
