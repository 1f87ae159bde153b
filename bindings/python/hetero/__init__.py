"""Matrix products, compiled for the device and the arrays at hand.

Arrays of NumPy, PyTorch and CuPy pass by DLPack, with no copy. On a GPU a call
adds its work to the library's current stream and returns; on the host it
returns when the result is there.
"""

from __future__ import annotations

import dataclasses
import functools
from typing import Any, Literal, Protocol, TypeVar, overload

from . import _native
from ._attention import attention
from ._conversions import convert as _convert
from ._errors import ArgumentError, DeviceError, Error, OutOfMemoryError, ProgramError
from ._errors import require_text as _require_text
from ._grouped import grouped_matmul
from ._kernel import Kernel, jit, load
from ._libraries import dtype_name as _dtype_name
from ._quantized import Quantized, quantize
from ._routing import with_operator as _with_operator

__all__ = [
    "ArgumentError",
    "Device",
    "DeviceError",
    "Error",
    "Kernel",
    "OutOfMemoryError",
    "ProgramError",
    "Quantized",
    "attention",
    "devices",
    "grouped_matmul",
    "jit",
    "load",
    "matmul",
    "quantize",
]
__version__: str = _native.version


class _Array(Protocol):
    def __dlpack__(self) -> object: ...


_ArrayT = TypeVar("_ArrayT", bound=_Array)
_Activation = Literal["relu", "gelu", "gelu_erf", "silu"]
_Precision = Literal["exact", "tf32", "f32x"]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Device:
    """A description of a device. It or its name can be passed as `device`."""

    name: str
    """`cuda:0`, `vulkan:0`, `opencl:1` or `host`."""
    model: str
    kind: Literal["gpu", "cpu", "other"]
    driver: str
    target: str
    """What is compiled for it, such as `sm_90a`."""
    compute_units: int
    memory_bytes: int
    problem: str
    """Why Hetero cannot use the device; empty if it can."""
    remedy: str
    hardware: str = ""
    """The same for devices that are one piece of hardware; empty if unknown."""

    def __str__(self) -> str:
        return self.name


def devices() -> list[Device]:
    """Every device that was found: CUDA's, Vulkan's and OpenCL's, then the host."""
    return [Device(**fields) for fields in _native.devices()]


@overload
def matmul(
    a: _ArrayT,
    b: _Array | Quantized,
    out: None = None,
    *,
    bias: _Array | float | None = None,
    activation: _Activation | None = None,
    residual: _Array | float | None = None,
    gate: _Array | Quantized | None = None,
    scale_a: _Array | float | None = None,
    scale_b: _Array | float | None = None,
    dtype: object = None,
    precision: _Precision = "exact",
    device: Device | str | None = None,
) -> _ArrayT: ...
@overload
def matmul(
    a: _Array,
    b: _Array | Quantized,
    out: _ArrayT,
    *,
    bias: _Array | float | None = None,
    activation: _Activation | None = None,
    residual: _Array | float | None = None,
    gate: _Array | Quantized | None = None,
    scale_a: _Array | float | None = None,
    scale_b: _Array | float | None = None,
    dtype: object = None,
    precision: _Precision = "exact",
    device: Device | str | None = None,
) -> _ArrayT: ...
@_with_operator
def matmul(
    a: _Array,
    b: _Array | Quantized,
    out: _Array | None = None,
    *,
    bias: _Array | float | None = None,
    activation: _Activation | None = None,
    residual: _Array | float | None = None,
    gate: _Array | Quantized | None = None,
    scale_a: _Array | float | None = None,
    scale_b: _Array | float | None = None,
    dtype: Any = None,
    precision: _Precision = "exact",
    device: Device | str | None = None,
) -> Any:
    """Computes `activation(a @ b + bias) + residual`, rounded once.

    With a gate it computes `activation(a @ gate) * (a @ b + bias) + residual`.
    Shapes follow `numpy.matmul`, and any strides will do.

    Args:
        a, b: The factors. The result is the same kind of array as `a`. If `b`
            or `gate` is `Quantized`, it stands for its `dequantize()`, rounded to the
            dtype of `a` if that is float16 or bfloat16.
        bias, residual: Numbers, or arrays that broadcast to the result's shape.
        activation: `gelu` is the form with tanh, `gelu_erf` the one with erf.
        gate: A second right factor, of the shape of `b`.
        scale_a, scale_b: Multiply the elements of `a` and of `b`, but not of `gate`.
            Each is a number, or an array with a scale for the whole factor, for each
            row, for each column or for each block, as its shape says.
        out: Takes the result. It may be `residual` itself, and otherwise shares
            no element with the inputs. Fractions are cut into an integer `out`
            only if `dtype` names its type too.
        dtype: The result's. By default that of the factors, but bfloat16 for
            8-bit floats and int32 for int8, uint8 and int16. The sums are as wide as
            it needs.
        precision: `tf32` and `f32x` let float32 factors use tensor cores.
        device: Computes arrays in host memory elsewhere, which copies them.
    """
    name = None if dtype is None else _dtype_name(dtype)
    place = None if device is None else str(device)
    try:
        return _native.matmul(
            a, b, None, bias, activation, residual, gate, scale_a, scale_b, out,
            name, precision, place,
        )  # fmt: skip
    except TypeError:
        _require_text(precision=precision)
        _require_text(or_none=True, activation=activation)
        arrays = {"a": a, "b": b, "bias": bias, "residual": residual, "gate": gate}
        others = {"ends": None, "scale_a": scale_a, "scale_b": scale_b, "out": out}
        retry = _convert(arrays | others, name)
        if retry is None:
            raise
    return retry(
        functools.partial(
            _native.matmul, activation=activation, precision=precision, device=place
        )
    )
