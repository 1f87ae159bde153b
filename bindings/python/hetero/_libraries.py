"""What Hetero needs of each array library, beyond DLPack itself.

No library is imported until one of its arrays has been seen.
"""

from __future__ import annotations

import functools
import importlib
import operator
import sys
from collections.abc import Callable
from typing import Any

from ._errors import ArgumentError, NotPlainError, UnrecordedError

_Axes = tuple[int, ...]
# A new array, and its address if that is quicker to get than its export.
_Fresh = tuple[Any, int | None]

# NumPy has these through the package ml_dtypes, and exports none of them.
_NARROW_TYPES = ("bfloat16", "float8_e4m3fn", "float8_e5m2", "int4")


@functools.cache
def _numpy_dtype(name: str) -> Any:
    if name not in _NARROW_TYPES:
        return importlib.import_module("numpy").dtype(name)
    try:
        return getattr(importlib.import_module("ml_dtypes"), name)
    except ImportError:
        raise TypeError(f"a result of {name} needs the package ml_dtypes") from None


@functools.cache
def _narrow_type(dtype: Any) -> tuple[Any, str] | None:
    """The integers that can stand in for a narrow type, and that type's name."""
    if dtype.name not in _NARROW_TYPES or not dtype.isnative:
        return None
    return _numpy_dtype(f"int{8 * dtype.itemsize}"), dtype.name


@functools.cache
def dtype_name(dtype: Any) -> str:
    """The name of a dtype of NumPy, CuPy or PyTorch, or of a code like `f4`."""
    if isinstance(dtype, str):
        return _spelt_out(dtype)
    if type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    return str(importlib.import_module("numpy").dtype(dtype))


@functools.lru_cache
def _spelt_out(code: str) -> str:
    try:
        return str(importlib.import_module("numpy").dtype(code))
    except (TypeError, ValueError):
        # Without ml_dtypes, NumPy does not know such names as bfloat16.
        return code


def _capsule(array: Any) -> object:
    try:
        return array.__dlpack__(max_version=(1, 0))
    except TypeError:
        return array.__dlpack__()


class Library:
    """Any producer of DLPack, on the host. The others refine it.

    A `gpu` is the ordinal of a CUDA device, or -1 for the host.
    """

    doubts: tuple[Callable[[Any], bool], ...] = ()
    """If there are some and none holds, `export` would give the array itself.

    They are built-in functions, which cost half as much as one written in Python.
    """

    check_context: Callable[[], bool] | None = None
    """Raises if the library's state forbids a call, as while a tracer runs.

    It runs once a call. If it gives True, every array goes through `export`.
    """

    storage_queries: tuple[Callable[[Any], Any], ...] = ()
    """Where storage can shrink under its views, three built-in functions.

    They give an array's storage, that storage's bytes, and the array's offset in it.
    """

    adopt: Callable[[Any, Any], Any] | None = None
    """Turns what `empty` gave, now written, into an array like the first argument."""

    def export(self, array: Any) -> object:
        """Gives the array's memory, with no copy and no wait.

        That is a DLPack capsule; or a capsule or a NumPy array, and the name of the
        dtype that its bits really have; or the array itself, if DLPack's C
        functions can read it.
        """
        return _capsule(array)

    def stream(self, gpu: int) -> int:
        """The handle of the stream that this thread's work on a GPU goes to."""
        raise ArgumentError(
            "an array on a GPU must be PyTorch's or CuPy's, whose stream is known; "
            "torch.from_dlpack and cupy.from_dlpack convert without a copy"
        )

    def empty(self, gpu: int, shape: _Axes, strides: _Axes, dtype: str) -> _Fresh:
        """An uninitialised array. The strides are the dense ones, in elements."""
        return importlib.import_module("numpy").empty(shape, _numpy_dtype(dtype)), None

    def scratch(self, gpu: int, size: int) -> _Fresh | None:
        """Bytes for one launch on the current stream, or None if there is no room."""
        return None

    def is_conjugated(self, array: Any) -> bool:
        """Whether a complex array stands for the conjugates of its memory."""
        return False

    def mark_written(self, array: Any) -> None:
        """Notes that one of the caller's arrays has been changed in place."""


class _Standard(Library):
    """A library that follows the array API standard."""

    def __init__(self) -> None:
        self.adopt = lambda like, result: like.__array_namespace__().asarray(result)


class _NumPy(Library):
    def __init__(self, numpy: Any) -> None:
        self._empty = numpy.empty

    def export(self, array: Any) -> object:
        narrow = _narrow_type(array.dtype)
        bits = array if narrow is None else array.view(narrow[0])
        try:
            return _capsule(bits) if narrow is None else (_capsule(bits), narrow[1])
        except (BufferError, RuntimeError, TypeError):
            # NumPy before 2.1 exports no read-only array, and DLPack has no strides
            # of part of an element, which the fields of packed records have.
            if bits.dtype.kind not in "biufc" or not bits.dtype.isnative:
                raise TypeError(f"Hetero takes no array of {array.dtype}") from None
            return bits, array.dtype.name

    def empty(self, gpu: int, shape: _Axes, strides: _Axes, dtype: str) -> _Fresh:
        return self._empty(shape, _numpy_dtype(dtype)), None


class _CuPy(Library):
    def __init__(self, cupy: Any) -> None:
        self._cuda = cupy.cuda
        self._current_stream = cupy.cuda.get_current_stream
        self._ndarray = cupy.ndarray
        self._has_one_gpu = cupy.cuda.runtime.getDeviceCount() == 1
        self._captured_scratch: list[Any] = []

    def export(self, array: Any) -> object:
        # Stream -1 asks for no synchronisation: the work goes to CuPy's own stream.
        narrow = _narrow_type(array.dtype)
        if narrow is None:
            return array.__dlpack__(stream=-1)
        return array.view(narrow[0]).__dlpack__(stream=-1), narrow[1]

    def stream(self, gpu: int) -> int:
        handle: int = self._current_stream(gpu).ptr
        return handle

    def empty(self, gpu: int, shape: _Axes, strides: _Axes, dtype: str) -> _Fresh:
        if self._has_one_gpu or gpu == self._cuda.runtime.getDevice():
            array = self._ndarray(shape, _numpy_dtype(dtype))
            return array, array.data.ptr
        with self._cuda.Device(gpu):
            return self.empty(gpu, shape, strides, dtype)

    def scratch(self, gpu: int, size: int) -> _Fresh | None:
        try:
            scratch = self.empty(gpu, (size,), (1,), "uint8")
        except MemoryError:
            return None
        # CuPy's pool knows nothing of graphs, and would hand the bytes out again.
        stream = self._current_stream(gpu)
        if stream.ptr and stream.is_capturing():
            self._captured_scratch.append(scratch)
        return scratch


@functools.cache
def _torch_context_check(torch: Any) -> Callable[[], bool]:
    """`check_context` for every type of tensor, so that a call runs it only once."""
    forward_ad = importlib.import_module("torch.autograd.forward_ad")
    dispatch_modes = torch._C._len_torch_dispatch_stack
    is_jit_tracing = torch._C._is_tracing
    is_transforming = torch._C._are_functorch_transforms_active
    has_function_mode = torch._C._is_torch_function_mode_enabled
    is_included = torch._C._dispatch_tls_is_dispatch_key_included
    pre_dispatch = torch._C.DispatchKey.PreDispatch

    def check() -> bool:
        # Tracing before dispatch comes with a function mode, which is quicker to see.
        if dispatch_modes() or (has_function_mode() and is_included(pre_dispatch)):
            observer = "make_fx, torch.export or another dispatch mode"
        elif is_jit_tracing():
            observer = "torch.jit.trace"
        elif is_transforming():
            observer = "a transform of torch.func"
        else:
            return bool(forward_ad._current_level >= 0)
        raise UnrecordedError(f"the call is under {observer}, which would not see it")

    return check


class _Torch(Library):
    """Avoids `Tensor.__dlpack__`, which alone takes longer than a launch."""

    def __init__(self, torch: Any, has_exchange_api: bool) -> None:
        self._torch = torch
        self._forward_ad = importlib.import_module("torch.autograd.forward_ad")
        self.check_context = _torch_context_check(torch)
        self.storage_queries = (
            torch.Tensor.untyped_storage,
            torch.UntypedStorage.nbytes,
            torch.Tensor.storage_offset,
        )
        if has_exchange_api:
            flags = map(operator.attrgetter, ("requires_grad", "is_meta"))
            self.doubts = (*flags, torch.Tensor.is_neg)
        # So does `torch.empty`. This is what the code of torch.compile calls: the
        # same allocator, on the current device, with no dispatcher before it.
        try:
            self._empty_on_current_gpu = torch._C._dynamo.guards._empty_strided_cuda
        except AttributeError:
            self._empty_on_current_gpu = None

    @functools.cached_property
    def _has_one_gpu(self) -> bool:
        return bool(self._torch.cuda.device_count() == 1)

    def _has_tangent(self, array: Any) -> bool:
        return (
            self._forward_ad._current_level >= 0
            and self._torch._C._is_fwd_grad_enabled()
            and self._forward_ad.unpack_dual(array).tangent is not None
        )

    def export(self, array: Any) -> object:
        if array.requires_grad and self._torch.is_grad_enabled():
            raise UnrecordedError("a tensor requires grad; detach it")
        if self._has_tangent(array):
            raise UnrecordedError("a tensor has a forward-mode tangent; detach it")
        if array.is_meta:
            raise UnrecordedError("a tensor is on the meta device, and has no memory")
        if array.is_neg():
            raise UnrecordedError("a tensor is a negated view; call its resolve_neg()")
        return array if self.doubts else self._torch.to_dlpack(array)

    def is_conjugated(self, array: Any) -> bool:
        return bool(array.is_conj())

    def stream(self, gpu: int) -> int:
        handle: int = self._torch.cuda.current_stream(gpu).cuda_stream
        return handle

    def empty(self, gpu: int, shape: _Axes, strides: _Axes, dtype: str) -> _Fresh:
        torch = self._torch
        if (
            gpu >= 0
            and self._empty_on_current_gpu
            and (self._has_one_gpu or gpu == torch.cuda.current_device())
        ):
            array = self._empty_on_current_gpu(shape, strides, getattr(torch, dtype))
            return array, array.data_ptr()
        device = "cpu" if gpu < 0 else f"cuda:{gpu}"
        return torch.empty(shape, dtype=getattr(torch, dtype), device=device), None

    def scratch(self, gpu: int, size: int) -> _Fresh | None:
        try:
            return self.empty(gpu, (size,), (1,), "uint8")
        except self._torch.cuda.OutOfMemoryError:
            return None

    def mark_written(self, array: Any) -> None:
        # Autograd then notices if it had saved the old values.
        self._torch.autograd.graph.increment_version(array)


def library_of(kind: Any, has_exchange_api: bool) -> Library | None:
    """The adapter for arrays of a type, or None if DLPack cannot describe them."""

    def derives_from(module: str, name: str) -> bool:
        return issubclass(kind, getattr(sys.modules.get(module), name, ()))

    if derives_from("torch", "Tensor"):
        torch = sys.modules["torch"]
        # Such a subclass is fake, sharded or the like: its memory is not its value.
        if kind.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
            raise NotPlainError(
                f"a {kind.__name__} is no plain tensor; it has a __torch_dispatch__"
            )
        return _Torch(torch, has_exchange_api)
    if derives_from("cupy", "ndarray"):
        return _CuPy(sys.modules["cupy"])
    if derives_from("numpy.ma", "MaskedArray"):
        return None
    if derives_from("numpy", "ndarray"):
        return _NumPy(sys.modules["numpy"])
    if not hasattr(kind, "__dlpack__"):
        return None
    return _Standard() if hasattr(kind, "__array_namespace__") else Library()
