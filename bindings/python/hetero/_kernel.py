"""Whole programs, from MLIR or from an artifact."""

from __future__ import annotations

import functools
import hashlib
import os
import sys
import weakref
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _native
from ._errors import ArgumentError, NeedsOperator, require_text
from ._routing import call_operator, has_tensor

if TYPE_CHECKING:
    from . import Device, _Array

_ALIVE: weakref.WeakValueDictionary[int, Kernel] = weakref.WeakValueDictionary()


class Kernel:
    """A program, as `jit` or `load` gives it. Any thread may call it.

    It can be copied and pickled. A pickle holds its source and options, and no code
    unless the source is an artifact.
    """

    __module__ = "hetero"

    def __init__(
        self, program: _native.Program, source: bytes, remake: functools.partial[Kernel]
    ) -> None:
        self._program = program
        self._remake = remake
        # These two are for PyTorch's tracers, which cannot call the native module.
        self._updated = tuple(index for *_, index in program.outputs())
        digest = hashlib.sha256(repr(remake.keywords).encode())
        digest.update(source)
        self._digest = digest.hexdigest()
        _ALIVE[id(self)] = self

    def __call__(
        self,
        *inputs: _Array | float,
        out: _Array | Sequence[_Array | None] | None = None,
    ) -> Any:
        """Runs the function on arrays and numbers, and gives what it returns.

        That is one array or a tuple of them, of the kind of the first input, or
        None for a function that only updates its memrefs. `out` has an array for
        each result, or None where a new one is wanted.
        """
        if out is None:
            outs: tuple[object, ...] = ()
        else:
            outs = tuple(out) if isinstance(out, (tuple, list)) else (out,)
        results = self._launch(inputs, outs)
        return results[0] if len(results) == 1 else tuple(results) or None

    def _launch(self, inputs: tuple[object, ...], outs: tuple[object, ...]) -> Any:
        """Goes through PyTorch's operator only if PyTorch has to see the call."""
        torch = sys.modules.get("torch")
        if not (
            torch and torch.compiler.is_dynamo_compiling() and has_tensor(torch, inputs)
        ):
            try:
                return _native.Program.call(self._program, inputs, outs)
            except NeedsOperator:
                pass
        return call_operator("run_kernel", self, inputs, outs)

    @property
    def signature(self) -> str:
        """Such as `f(float32[?, 8], float32) -> float32[?, 4]`."""
        return self._program.signature()

    def schedule(self, *inputs: _Array | float) -> str | None:
        """The schedules of a call with these inputs, in the form that `jit` takes.

        Static sizes need no inputs, and are then taken to be dense. An artifact does
        not hold its schedules, and gives None.
        """
        return self._program.schedule(inputs) or None

    def __repr__(self) -> str:
        options = self._remake.keywords
        parts = [self.signature, f"schedule={options.get('schedule') or 'auto'!r}"]
        if options["device"]:
            parts.append(f"device={options['device']!r}")
        return f"<hetero.Kernel {', '.join(parts)}>"

    def __reduce__(self) -> tuple[Callable[[bytes], Kernel], tuple[bytes]]:
        return self._remake, (self._program.source(),)

    # A kernel never changes, so its copies can share its code and its constants.
    def __copy__(self) -> Kernel:
        return self

    def __deepcopy__(self, memo: object) -> Kernel:
        return self


def find_kernel(digest: str) -> Kernel:
    """A kernel that exists in this process, by the digest of its source and options."""
    for reference in _ALIVE.valuerefs():
        if (kernel := reference()) and kernel._digest == digest:
            return kernel
    raise ArgumentError(
        "the graph calls a kernel that this process does not have; make it with the "
        "same call of hetero.jit or hetero.load, and keep it until the graph has run"
    )


def _is_file_name(text: str) -> bool:
    """No program is a single line without a brace."""
    return text.endswith((".mlir", ".mlirbc")) and not set(text) & set("{\n")


def _bytes_of(name: str, source: object) -> bytes:
    if isinstance(source, (str, os.PathLike)):
        return Path(source).read_bytes()
    if isinstance(source, (bytes, bytearray, memoryview)):
        return bytes(source)
    kind = type(source).__name__
    raise TypeError(f"{name} must be a string, bytes or a path, not {kind}")


def jit(
    mlir: str | bytes | os.PathLike[str],
    *,
    entry: str | None = None,
    schedule: str | None = None,
    device: Device | str | None = None,
) -> Kernel:
    """Reads and checks a program. Code is made at the first call that needs it.

    Args:
        mlir: Text or bytecode, in the `hetero` or `linalg` dialect, or the path of a
            file of either. A string is a path if it ends in `.mlir` or `.mlirbc`.
        entry: The function, where there are several public ones.
        schedule: The fields of a `#hetero.schedule`, in place of the heuristic's.
        device: Computes arrays in host memory elsewhere, which copies them.
    """
    require_text(or_none=True, entry=entry, schedule=schedule)
    if isinstance(mlir, str) and not _is_file_name(mlir):
        source, path = mlir.encode(), ""
    else:
        source = _bytes_of("mlir", mlir)
        path = os.fspath(mlir) if isinstance(mlir, (str, os.PathLike)) else ""
    name = None if device is None else str(device)
    return Kernel(
        _native.Program(source, os.fsencode(path), entry or "", schedule or "", name),
        source,
        functools.partial(jit, entry=entry, schedule=schedule, device=name),
    )


def load(
    artifact: str | os.PathLike[str] | bytes, *, device: Device | str | None = None
) -> Kernel:
    """Loads what `hetero compile --emit artifact` wrote. It is machine code.

    Args:
        artifact: The file's path, or its bytes.
        device: Computes arrays in host memory elsewhere, which copies them.
    """
    name = None if device is None else str(device)
    source = _bytes_of("artifact", artifact)
    return Kernel(
        _native.Program(source, name), source, functools.partial(load, device=name)
    )


# Pickles name these, so they must not depend on the file that holds them.
jit.__module__ = load.__module__ = "hetero"
