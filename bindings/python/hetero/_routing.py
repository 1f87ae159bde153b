"""Sends a call to its PyTorch operator, if PyTorch has to see or to change it.

Any other call goes straight to the native module, which is several times cheaper.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

from ._errors import NeedsOperator
from ._native import Weights

_Function = TypeVar("_Function", bound=Callable[..., Any])


def call_operator(name: str, *values: Any, **options: Any) -> Any:
    from .torch import _functions

    return getattr(_functions, name)(*values, **options)


def has_tensor(torch: Any, values: tuple[Any, ...]) -> bool:
    """Quantised weights count by their codes."""
    return any(
        isinstance(each, torch.Tensor)
        or (
            isinstance(each, Weights)
            and isinstance(cast(Any, each).codes, torch.Tensor)
        )
        for each in values
    )


def with_operator(function: _Function) -> _Function:
    """`hetero.torch._functions` must have a function of this name and signature."""
    name = function.__name__

    @functools.wraps(function)
    def call(*values: Any, **options: Any) -> Any:
        torch = sys.modules.get("torch")
        if torch is None or not (
            (
                torch.compiler.is_dynamo_compiling()
                or torch._C._is_any_autocast_enabled()
            )
            and has_tensor(torch, (*values, *options.values()))
        ):
            try:
                return function(*values, **options)
            except NeedsOperator:
                pass
        return call_operator(name, *values, **options)

    return cast(_Function, call)
