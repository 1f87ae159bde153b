"""Hetero's functions and kernels once more, for calls that must go through operators.

Dynamo traces this code, so it is plain Python that reads no tensor's elements.
"""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import Any

import numpy
import torch
from torch import Tensor

from .. import _quantized as _weights
from .._attention import corner_of
from .._errors import ArgumentError, require_text
from .._libraries import dtype_name
from ._operators import attention as _attention
from ._operators import grouped as _grouped
from ._operators import kernel as _kernel
from ._operators import matmul as _matmul
from ._operators import quantized as _quantized
from ._operators.layer import activate, result_type

_OPTIONS = ("activation", "dtype", "precision", "device")
_WIDE = (torch.float64, torch.complex128, torch.int64)


def _as_tensors(*values: Any, result: torch.dtype | None = None) -> list[Any]:
    """Numbers, lists and other libraries' arrays become tensors on the call's device.

    A float is rounded to float32, unless a tensor or the result is wider.
    """
    tensors = [each for each in values if isinstance(each, Tensor)]
    if not tensors:
        raise TypeError("PyTorch can record only a call that has a tensor to read")
    device = tensors[0].device
    is_wide = result in _WIDE or any(tensor.dtype in _WIDE for tensor in tensors)

    def convert(value: Any) -> Any:
        if value is None or isinstance(value, Tensor):
            return value
        if isinstance(value, (int, float)):
            real = torch.float64 if is_wide else torch.float32
            dtype = torch.int64 if isinstance(value, int) else real
            return torch.full((), value, dtype=dtype, device=device)
        # NumPy decides the type, as in a call that PyTorch does not see.
        is_listed = isinstance(value, (list, tuple, complex))
        array = numpy.asarray(value) if is_listed else value
        return torch.as_tensor(array, device=device)

    return [convert(value) for value in values]


def _name(device: Any) -> str | None:
    return None if device is None else str(device)


def _dtype_name(dtype: Any) -> str:
    return dtype_name(dtype)


# Dynamo then calls it, and does not trace NumPy.
torch.compiler.assume_constant_result(_dtype_name)


def _as_dtype(dtype: Any) -> torch.dtype | None:
    if dtype is None or isinstance(dtype, torch.dtype):
        return dtype
    found = getattr(torch, _dtype_name(dtype), None)
    if not isinstance(found, torch.dtype):
        raise TypeError(f"PyTorch has no dtype {dtype!r}")
    return found


def _tensor_out(out: Any) -> Tensor:
    if not isinstance(out, Tensor):
        raise TypeError("out must be a tensor, since PyTorch records this call")
    return out


def _type_for_out(call: Any, out: Tensor) -> torch.dtype:
    if call.dtype not in (None, out.dtype):
        raise ArgumentError(f"out has dtype {out.dtype}, but dtype is {call.dtype}")
    if not torch.can_cast(result_type(call), out.dtype):
        raise TypeError(f"out has dtype {out.dtype}, which cannot hold the result")
    return out.dtype


def _deliver(result: Tensor, out: Any) -> Tensor:
    if out is None:
        return result
    if out.shape != result.shape:
        shapes = f"{tuple(out.shape)}, but the result has {tuple(result.shape)}"
        raise ArgumentError(f"out has shape {shapes}")
    return out.copy_(result)


def _has_sharded_sums(call: Any) -> bool:
    a, b = call[:2]
    pairs = zip(getattr(a, "placements", ()), getattr(b, "placements", ()))
    return any(
        x.is_shard(a.ndim - 1) and y.is_shard(max(b.ndim - 2, 0)) for x, y in pairs
    )


def _add_up_first(op: Any, call: Any) -> Tensor:
    """Adding partial sums moves less data than resharding a row-parallel weight."""
    from torch.distributed.tensor import Replicate

    dtype = result_type(call)
    wide = torch.promote_types(
        torch.bfloat16 if dtype.itemsize == 1 else dtype, torch.float32
    )
    linear = call._replace(activation=None, residual=None, gate=None, dtype=wide)

    def whole(each: Any) -> Tensor:
        sums = op(*each)
        return sums.redistribute(
            placements=[Replicate() if p.is_partial() else p for p in sums.placements]
        )

    if call.gate is None:
        value = activate(call.activation, whole(linear))
    else:
        gate = whole(linear._replace(b=call.gate, bias=None, scale_b=None))
        value = activate(call.activation, gate) * whole(linear)
    return (value if call.residual is None else value + call.residual).to(dtype)


def _converted(call: Any, out: Any) -> Any:
    """For a call whose fields are still as the user gave them."""
    require_text(precision=call.precision)
    require_text(or_none=True, activation=call.activation)
    names = [name for name in call._fields if name not in _OPTIONS]
    dtype = _as_dtype(call.dtype)
    result = dtype if out is None else _tensor_out(out).dtype
    tensors = _as_tensors(*(getattr(call, name) for name in names), result=result)
    fields = dict(zip(names, tensors), dtype=dtype, device=_name(call.device))
    if out is not None and call.residual is out:
        # Autograd saves the residual, and would object to its being overwritten.
        fields["residual"] = out.clone()
    return call._replace(**fields)


def _multiply(op: Any, call: Any, out: Any) -> Tensor:
    call = _converted(call, out)
    if out is not None:
        call = call._replace(dtype=_type_for_out(call, out))
    is_linear = call.activation is None and call.gate is None
    if (
        not is_linear
        and _has_sharded_sums(call)
        and result_type(call).is_floating_point
    ):
        return _deliver(_add_up_first(op, call), out)
    return _deliver(op(*call), out)


def matmul(a: Any, b: Any, out: Any = None, **options: Any) -> Tensor:
    call = _matmul.Call(a, b, **options)
    of_b, of_gate = _quantized.parts_of(b), _quantized.parts_of(call.gate)
    if not of_b.form and not of_gate.form:
        return _multiply(_matmul.matmul, call, out)
    b, gate = None if of_b.form else b, None if of_gate.form else call.gate
    make: Any = _quantized.Call
    whole = make(*_converted(call._replace(b=b, gate=gate), out), *of_b, *of_gate)
    if out is not None:
        whole = whole._replace(dtype=_type_for_out(_quantized.stand_in(whole), out))
    return _deliver(_quantized.quantized_matmul(*whole), out)


def _quantize(w: Any, *values: Any, **options: Any) -> Any:
    return inspect.unwrap(_weights.quantize)(w.detach(), *values, **options)


# Weights are quantised once, and its result is no tensor, so it runs between graphs.
quantize = torch.compiler.disable(_quantize)


def dequantize(weights: Any, *, device: Any = None) -> Tensor:
    return _quantized.dequantize(*_quantized.parts_of(weights))


def grouped_matmul(
    x: Any, w: Any, ends: Any, out: Any = None, **options: Any
) -> Tensor:
    return _multiply(_grouped.grouped_matmul, _grouped.Call(x, w, ends, **options), out)


def attention(
    q: Any,
    k: Any,
    v: Any,
    causal: Any = False,
    scale: float | None = None,
    mask: Any = None,
    *,
    device: Any = None,
) -> Tensor:
    corner = corner_of(causal)
    q, k, v, mask = _as_tensors(q, k, v, mask)
    return _attention.attention(
        q, k, v, corner > 0, scale, mask, corner == 2, _name(device)
    )


def _as_input(value: Any) -> Any:
    """A number keeps all its bits, and stays on the CPU, where the call reads it."""
    if isinstance(value, (int, torch.SymInt)):
        return torch.full((), value, dtype=torch.int64, device="cpu")
    if isinstance(value, (float, torch.SymFloat)):
        return torch.full((), value, dtype=torch.float64, device="cpu")
    return value if isinstance(value, Tensor) else torch.as_tensor(value, device="cpu")


def run_kernel(kernel: Any, inputs: Sequence[Any], outs: Sequence[Any]) -> list[Tensor]:
    outputs = _kernel.kernel(kernel._digest, [_as_input(each) for each in inputs])
    results = [new for new, index in zip(outputs, kernel._updated) if index < 0]
    if outs and len(outs) != len(results):
        counts = f"{len(results)} results, but out has {len(outs)}"
        raise TypeError(f"the kernel has {counts}")
    for number, out in enumerate(outs):
        if out is not None:
            if _tensor_out(out).dtype != results[number].dtype:
                types = f"{out.dtype}, but the result has {results[number].dtype}"
                raise ArgumentError(f"out has dtype {types}")
            results[number] = _deliver(results[number], out)
    for new, index in zip(outputs, kernel._updated):
        if index >= 0:
            if not isinstance(inputs[index], Tensor):
                raise TypeError(f"input {index} must be a tensor, since it is updated")
            inputs[index].copy_(new)
    return results
