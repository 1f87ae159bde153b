"""The operator `hetero::kernel`, which runs a `Kernel` of `hetero.jit` or `load`.

A graph can hold no Python object, so it names the kernel by a digest. Numbers are
tensors with no axes. The operator changes no input: it gives the new values of the
memrefs that the function updates along with its results.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ... import _native
from ..._errors import ArgumentError
from ..._kernel import find_kernel
from .define import LIBRARY, below_autograd, needs_derivative

# A graph may outlive the kernel that it was traced with, so the cache keeps that alive.
_find = functools.cache(find_kernel)


def _truncated_quotient(x: Any, y: Any) -> Any:
    return x // y if (x < 0) == (y < 0) else -(-x // y)


def _comparison(compare: Callable[[Any, Any], Any]) -> Callable[[Any, Any], int]:
    return lambda x, y: 1 if compare(x, y) else 0


_SIZE_OPS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _truncated_quotient,
    "%": lambda x, y: x - _truncated_quotient(x, y) * y,
    "floordiv": operator.floordiv,
    "ceildiv": lambda x, y: -(-x // y),
    "min": torch.sym_min,
    "max": torch.sym_max,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "==": _comparison(operator.eq),
    "!=": _comparison(operator.ne),
    "<": _comparison(operator.lt),
    "<=": _comparison(operator.le),
    ">": _comparison(operator.gt),
    ">=": _comparison(operator.ge),
}
"""As runtime/cost/Formula.cpp has them."""


def _evaluate(formula: str, inputs: list[Tensor]) -> Any:
    """One of `Kernel::outputSizeFormulas`, for sizes that may be symbolic."""
    stack: list[Any] = []
    for word in formula.split():
        if word in _SIZE_OPS:
            stack[-2:] = [_SIZE_OPS[word](*stack[-2:])]
        elif word == "select":
            stack[-3:] = [stack[-2] if stack[-3] != 0 else stack[-1]]
        elif "." in word:
            index, axis = map(int, word.split("."))
            stack.append(inputs[index].shape[axis])
        else:
            stack.append(int(word))
    return stack.pop()


def _describe(digest: str, inputs: list[Tensor]) -> list[Tensor]:
    """The other checks of the arguments are left to the real call."""
    found = _find(digest)
    leader = next((each for each in inputs if not each.is_cpu), inputs[0])

    def empty(dtype: str, formulas: list[str], updated: int) -> Tensor:
        if updated >= 0:
            return torch.empty_like(inputs[updated])
        shape = [_evaluate(formula, inputs) for formula in formulas]
        return leader.new_empty(shape, dtype=getattr(torch, dtype))

    try:
        return [empty(*output) for output in found._program.outputs()]
    except IndexError:
        shapes = ", ".join(str(tuple(each.shape)) for each in inputs)
        raise ArgumentError(
            f"the shapes {shapes} do not fit {found.signature}"
        ) from None


def _compute(digest: str, inputs: list[Tensor]) -> list[Tensor]:
    found = _find(digest)
    own = tuple(
        each.detach().clone() if index in found._updated else each.detach()
        for index, each in enumerate(inputs)
    )
    results = iter(_native.Program.call(found._program, own, ()))
    return [own[index] if index >= 0 else next(results) for index in found._updated]


def _refuse_derivative(keys: Any, digest: str, inputs: list[Tensor]) -> Any:
    if needs_derivative(inputs):
        raise ArgumentError(
            "a tensor requires grad or has a forward-mode tangent, but a kernel has no "
            "derivative; detach it, or call the kernel from a torch.autograd.Function"
        )
    return below_autograd(kernel, keys, digest, inputs)


def _batched(info: Any, axes: Any, digest: str, inputs: list[Tensor]) -> Any:
    def call_for(index: int) -> Any:
        pairs = zip(inputs, axes[1])
        return kernel(
            digest, [x if a is None else x.select(a, index) for x, a in pairs]
        )

    stacked = [
        torch.stack(each) for each in zip(*map(call_for, range(info.batch_size)))
    ]
    return stacked, [0] * len(stacked)


LIBRARY.define(
    "kernel(str digest, Tensor[] inputs) -> Tensor[]",
    tags=(torch.Tag.pt2_compliant_tag,),
)
kernel: Any = torch.ops.hetero.kernel.default
LIBRARY.impl("kernel", _compute, "CompositeExplicitAutograd")
LIBRARY.impl("kernel", _refuse_derivative, "Autograd", with_keyset=True)
torch.library.register_fake(kernel, _describe, lib=LIBRARY)
torch.library.register_vmap(kernel, _batched, lib=LIBRARY)
