"""Keeps a program's source, from which a kernel for another device may be made."""

import os
import tempfile
import weakref
from collections.abc import Callable

# A larger source is mostly weights, which each kernel already holds.
_MAX_BYTES_IN_MEMORY = 1 << 20


class _SourceFile:
    """A file with no name, which lives as long as this object."""

    def __init__(self, source: bytes) -> None:
        with tempfile.TemporaryFile() as file:
            file.write(source)
            file.flush()
            self._descriptor = os.dup(file.fileno())
        self._size = len(source)
        weakref.finalize(self, os.close, self._descriptor).atexit = False

    def read(self) -> bytes:
        # Threads and forked children share the file's position, so it is not used.
        return os.pread(self._descriptor, self._size, 0)


def keep(source: bytes) -> Callable[[], bytes]:
    """Returns a function that gives `source` back."""
    if len(source) > _MAX_BYTES_IN_MEMORY:
        try:
            return _SourceFile(source).read
        except OSError:
            pass  # A full or read-only disk costs only memory.
    return lambda: source
