"""What `matmul` and `grouped_matmul` have in common: scales, a gate and an epilogue.

    A = a * scale_a                    B = b * scale_b
    sums = A @ B + bias
    y = activation(sums) + residual    or    activation(A @ gate) * sums + residual

A call saves only its inputs, so the derivative of an activation takes one more product.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Collection
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ..._errors import ArgumentError
from .define import Tensors
from .sharding import Split

_ACTIVATIONS: dict[str | None, Callable[[Tensor], Tensor]] = {
    None: lambda x: x,
    "relu": functional.relu,
    "gelu": functools.partial(functional.gelu, approximate="tanh"),
    "gelu_erf": functional.gelu,
    "silu": functional.silu,
}
_PRECISIONS = ("exact", "tf32", "f32x")
_QUANTISED = (torch.int8, torch.uint8, torch.int16, torch.int32)
_USUAL_BLOCK = 128


def _is_integer(dtype: torch.dtype) -> bool:
    return not (dtype.is_floating_point or dtype.is_complex)


def _common_float(*dtypes: torch.dtype) -> torch.dtype:
    def least_float(dtype: torch.dtype) -> torch.dtype:
        if not _is_integer(dtype):
            return dtype.to_real()
        return torch.float32 if dtype.itemsize == 2 else torch.float64

    wide = [least_float(dtype) for dtype in dtypes if dtype.itemsize > 1]
    return functools.reduce(torch.promote_types, wide) if wide else torch.bfloat16


def _common_integer(a: torch.dtype, b: torch.dtype) -> torch.dtype:
    if a in _QUANTISED and b in _QUANTISED:
        return torch.int32
    if torch.bool in (a, b):
        return b if a == torch.bool else a
    if a.is_signed == b.is_signed:
        return a if a.itemsize > b.itemsize else b
    size = max(each.itemsize * (1 if each.is_signed else 2) for each in (a, b))
    return {4: torch.int32, 8: torch.int64}.get(size, torch.float64)


def result_type(call: Any, dtype_of: Callable[[Any], Any] = lambda x: x.dtype) -> Any:
    """As native/MatmulTypes.cpp has it, which a test checks."""
    if call.dtype is not None:
        return call.dtype
    a, b = dtype_of(call.a), dtype_of(call.b)
    scales, terms = (
        [dtype_of(each) for each in group if each is not None]
        for group in (
            (call.scale_a, call.scale_b),
            (call.bias, call.residual, call.gate),
        )
    )
    if not (_is_integer(a) and _is_integer(b)):
        dtype = _common_float(a, b)
    elif (
        scales
        or call.activation not in (None, "relu")
        or not all(map(_is_integer, terms))
    ):
        dtype = torch.float64 if _common_integer(a, b).itemsize == 8 else torch.float32
    else:
        dtype = _common_integer(a, b)
        dtype = torch.int32 if dtype == torch.bool and terms else dtype
    if any(each.is_complex for each in (a, b, *scales, *terms)):
        return torch.complex128 if dtype == torch.float64 else torch.complex64
    return dtype


def check_options(call: Any) -> None:
    for name, known in (("activation", _ACTIVATIONS), ("precision", _PRECISIONS)):
        if getattr(call, name) not in known:
            choices = ", ".join(repr(each) for each in known if each)
            given = getattr(call, name)
            raise ArgumentError(f"{name} is {given!r}; it must be one of {choices}")
    if call.gate is not None and call.gate.shape != call.b.shape:
        shapes = f"{tuple(call.gate.shape)}, but b has {tuple(call.b.shape)}"
        raise ArgumentError(f"gate has shape {shapes}")


def check_broadcasts(name: str, tensor: Tensor | None, shape: Any) -> None:
    if tensor is None:
        return
    pairs = zip(reversed(tensor.shape), reversed(shape))
    if tensor.ndim > len(shape) or not all(
        own == size or own == 1 for own, size in pairs
    ):
        raise ArgumentError(
            f"{name} has shape {tuple(tensor.shape)}, which does not broadcast to "
            f"the result's {tuple(shape)}"
        )


def splits_of(
    call: Any, roles: dict[str, list[Any]], of_result: list[Any], sizes: dict[Any, int]
) -> list[Split]:
    """Along each axis in `sizes`, but along "k" only if the epilogue is linear.

    `roles` names the last axes of the factors, the bias and the residual.
    """
    is_of_rows = call.scale_a is not None and call.scale_a.ndim == 1 < call.a.ndim
    of_scale = ["m"] if is_of_rows else roles["a"]
    roles = roles | {"gate": roles["b"], "scale_a": of_scale, "scale_b": roles["b"]}
    terms = tuple(n for n in ("bias", "residual") if getattr(call, n) is not None)
    # DTensor makes a term partial by division, which would round integers.
    types = [getattr(call, name).tensor_meta.dtype for name in terms]
    types.append(result_type(call, lambda spec: spec.tensor_meta.dtype))
    is_linear = call.activation is None and call.gate is None
    is_linear &= all(each.is_floating_point and each.itemsize > 1 for each in types)

    splits = []
    for role, whole in sizes.items():
        axes, has_blocks = {}, False
        for name, own in roles.items():
            shape = () if getattr(call, name) is None else getattr(call, name).shape
            for axis, (each, size) in enumerate(zip(reversed(own), reversed(shape)), 1):
                if each == role and size != 1:
                    axes[name] = len(shape) - axis
                    has_blocks |= size != whole
        if axes and not has_blocks and role != "k":
            splits.append(Split(of_result.index(role), axes))
        elif axes and not has_blocks and is_linear:
            splits.append(Split(None, axes, terms))
    return splits


def with_rank(tensor: Tensor, rank: int) -> Tensor:
    return tensor[(None,) * (rank - tensor.ndim)]


def _block_size(size: int, count: int) -> int:
    """As docs/python.md has it."""
    if -(-size // _USUAL_BLOCK) == count:
        return _USUAL_BLOCK
    return size // count if size % count == 0 else 1 << int(size // count).bit_length()


def _blocked_axes(scale: Tensor, factor: Tensor) -> list[tuple[int, int, int, int]]:
    """Each axis that has blocks, their count and size, and the axis's size."""
    return [
        (axis, count, _block_size(size, count), size)
        for axis, (count, size) in enumerate(zip(scale.shape, factor.shape))
        if count != 1 and count != size
    ]


def _spread(scale: Tensor, factor: Tensor) -> Tensor:
    """A scale that broadcasts to its factor."""
    for axis, _, block, size in _blocked_axes(scale, factor):
        scale = scale.repeat_interleave(block, axis).narrow(axis, 0, size)
    return scale


def _sum_blocks(terms: Tensor, scale: Tensor) -> Tensor:
    for axis, count, block, size in _blocked_axes(scale, terms):
        margins = [0, 0] * (terms.ndim - 1 - axis) + [0, count * block - size]
        terms = (
            functional.pad(terms, margins).unflatten(axis, (count, block)).sum(axis + 1)
        )
    return terms.sum_to_size(scale.shape)


def activate(name: str | None, x: Tensor) -> Tensor:
    return _ACTIVATIONS[name](x)


def _through_activation(name: str | None, x: Tensor, change: Tensor) -> Tensor:
    if name is None:
        return change
    change = change.to(x.dtype)
    if name == "relu":
        return torch.where(x > 0, change, 0)
    if name == "silu":
        sigmoid = x.sigmoid()
        return change * sigmoid * (1 + x * (1 - sigmoid))
    kind = "tanh" if name == "gelu" else "none"
    return torch.ops.aten.gelu_backward(change, x, approximate=kind)


@dataclasses.dataclass(frozen=True)
class Layer:
    """A call whose factors are matrices, and whose scales have their factors' ranks."""

    call: Any
    multiply: Callable[[Tensor, Tensor, Tensor | None, Any], Tensor]
    """Takes two factors, a bias and the result's type."""
    left_gradient: Callable[[Tensor, Tensor], Tensor]
    """From the gradient of a product, and the conjugate of its right factor."""
    right_gradient: Callable[[Tensor, Tensor], Tensor]
    """From the conjugate of its left factor, and that gradient."""
    spread_bias: Callable[[Tensor], Tensor]
    """Makes a bias broadcast to the result."""
    bias_gradient: Callable[[Tensor], Tensor]

    @functools.cached_property
    def _type(self) -> torch.dtype:
        """Of the factors of the products that derivatives need."""
        dtype = result_type(self.call)
        return torch.bfloat16 if dtype.itemsize == 1 else dtype

    @functools.cached_property
    def _wide(self) -> torch.dtype:
        return torch.promote_types(self._type, torch.float32)

    def _scale(self, factor: Tensor, scale: Tensor | None) -> Tensor:
        if scale is None:
            return factor
        return (factor.to(self._wide) * _spread(scale, factor)).to(self._type)

    @functools.cached_property
    def _a(self) -> Tensor:
        return self._scale(self.call.a, self.call.scale_a)

    @functools.cached_property
    def _b(self) -> Tensor:
        return self._scale(self.call.b, self.call.scale_b)

    def _sums(self, is_gate: bool) -> Tensor:
        b, bias = (self.call.gate, None) if is_gate else (self._b, self.call.bias)
        return self.multiply(self._a, b, bias, self._wide)

    def _unscale(self, gradient: Tensor, name: str, wanted: Collection[str]) -> Tensors:
        factor, scale = getattr(self.call, name), getattr(self.call, f"scale_{name}")
        if scale is None:
            return {name: gradient}
        gradient = gradient.to(self._wide)
        found = {name: gradient * _spread(scale, factor).conj()}
        if f"scale_{name}" in wanted:
            terms = gradient * factor.to(self._wide).conj()
            found[f"scale_{name}"] = _sum_blocks(terms, scale)
        return found

    def gradients(self, gradient: Tensor, wanted: Collection[str]) -> Tensors:
        call, found = self.call, {}
        of_sums = gradient = gradient.to(self._type)
        if "residual" in wanted:
            found["residual"] = gradient.sum_to_size(call.residual.shape)
        if call.gate is not None:
            gate = self._sums(is_gate=True)
            of_sums = gradient * activate(call.activation, gate).conj()
            change = gradient * self._sums(is_gate=False).conj()
            of_gate = _through_activation(call.activation, gate, change).to(self._type)
        elif call.activation is not None:
            of_sums = _through_activation(call.activation, self._sums(False), gradient)
        if "bias" in wanted:
            found["bias"] = self.bias_gradient(of_sums)
        of_sums = of_sums.to(self._type)
        if "a" in wanted or "scale_a" in wanted:
            of_a = self.left_gradient(of_sums, self._b.conj())
            if call.gate is not None:
                of_a = of_a + self.left_gradient(of_gate, call.gate.conj())
            found |= self._unscale(of_a, "a", wanted)
        if "b" in wanted or "scale_b" in wanted:
            of_b = self.right_gradient(self._a.conj(), of_sums)
            found |= self._unscale(of_b, "b", wanted)
        if "gate" in wanted:
            found["gate"] = self.right_gradient(self._a.conj(), of_gate)
        return found

    def _changes(self, name: str, tangents: Tensors) -> list[Tensor]:
        """The terms of the tangent of a scaled factor."""
        factor, scale = getattr(self.call, name), getattr(self.call, f"scale_{name}")
        terms = [self._scale(tangents[name], scale)] if name in tangents else []
        if f"scale_{name}" in tangents:
            terms.append(self._scale(factor, tangents[f"scale_{name}"]))
        return terms

    def tangent(self, tangents: Tensors) -> Tensor:
        call, of_a = self.call, self._changes("a", tangents)

        def of_product(b: Tensor, of_b: list[Tensor]) -> Any:
            pairs = [(each, b) for each in of_a] + [(self._a, each) for each in of_b]
            return sum(self.multiply(*pair, None, self._wide) for pair in pairs)

        change = of_product(self._b, self._changes("b", tangents))
        if "bias" in tangents:
            change = change + self.spread_bias(tangents["bias"])
        if call.gate is not None:
            gate = self._sums(is_gate=True)
            change = change * activate(call.activation, gate)
            of_gate = of_product(
                call.gate, [tangents["gate"]] if "gate" in tangents else []
            )
            if isinstance(of_gate, Tensor):
                of_gate = _through_activation(call.activation, gate, of_gate)
                change = change + of_gate * self._sums(is_gate=False)
        elif call.activation is not None and isinstance(change, Tensor):
            sums = self._sums(is_gate=False)
            change = _through_activation(call.activation, sums, change.expand_as(sums))
        return change + tangents["residual"] if "residual" in tangents else change
