"""Arguments that `numpy.matmul` takes, but that no kernel can read as they are.

They are converted only after a call has been refused, so other calls pay nothing.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any


def _readable_dtype(dtype: Any) -> Any:
    """The nearest dtype that kernels have: native, and of at most double precision."""
    numpy = importlib.import_module("numpy")
    narrower = {"g": "float64", "G": "complex128"}.get(dtype.char)
    if narrower:
        return numpy.dtype(narrower)
    return dtype if dtype.isnative else dtype.newbyteorder("=")


def convert(
    arrays: dict[str, Any], dtype: str | None
) -> Callable[[Callable[..., Any]], Any] | None:
    """Converts a call's arrays, of which `out` is the result's, or gives None.

    It gives a function that calls its argument on the copies, with them and `dtype`
    as keywords, and returns the result in the form that the caller asked for.
    """
    numpy = importlib.import_module("numpy")
    converted, is_extended = dict(arrays), False
    for name, value in arrays.items():
        is_number = isinstance(value, (int, float)) and name not in ("a", "b", "gate")
        is_listed = isinstance(value, (list, tuple, int, float, complex, numpy.generic))
        array = numpy.asarray(value) if is_listed and not is_number else value
        if name != "out":
            converted[name] = array
        if type(array) is numpy.ndarray and _readable_dtype(array.dtype) != array.dtype:
            converted[name] = array.astype(_readable_dtype(array.dtype))
            is_extended |= name in ("a", "b") and array.dtype.char in "gG"
    extended = {numpy.dtype(char).name: numpy.dtype(char) for char in "gG"}
    wanted = extended.get(dtype or "")
    if wanted is not None:
        dtype = _readable_dtype(wanted).name
    elif all(converted[name] is value for name, value in arrays.items()):
        return None

    def run(call: Callable[..., Any]) -> Any:
        result, out = call(**converted, dtype=dtype), arrays["out"]
        if out is not None:
            if result is not out:
                out[...] = result
            return out
        if is_extended and dtype is None:
            return result.astype(numpy.result_type(result, "g"))
        return result if wanted is None else result.astype(wanted)

    return run
