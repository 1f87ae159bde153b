"""What Hetero raises, apart from `TypeError` for a wrong kind of argument."""

import sys
import warnings


class Error(Exception):
    """The base of the others. Raised itself only for a fault in Hetero."""

    __module__ = "hetero"


class ArgumentError(Error, ValueError):
    """A wrong shape, view, device or option, or an overlap."""

    __module__ = "hetero"


class NeedsOperator(Exception):
    """Marks the refusal of a call that PyTorch's dispatcher could serve."""


class UnrecordedError(ArgumentError, NeedsOperator):
    """PyTorch has to record the call, for a derivative or for a tracer."""


class NotPlainError(TypeError, NeedsOperator):
    """A tensor whose memory does not hold its value."""


class ProgramError(Error, ValueError):
    """Bad MLIR, or a schedule that cannot be met."""

    __module__ = "hetero"


class DeviceError(Error, RuntimeError):
    """A device that is missing, cannot serve the call, or has failed."""

    __module__ = "hetero"


class OutOfMemoryError(Error, MemoryError):
    """A failed allocation of Hetero's own."""

    __module__ = "hetero"


def require_text(*, or_none: bool = False, **arguments: object) -> None:
    """Refuses in the user's terms what the native module would in its own."""
    for name, value in arguments.items():
        if not isinstance(value, str) and not (or_none and value is None):
            kind = type(value).__name__
            raise TypeError(f"{name} must be a string, not {kind}") from None


def warn(text: str) -> None:
    """Warns at the line that called into this package."""
    frame, level = sys._getframe(), 1
    while (
        frame.f_back and frame.f_globals.get("__name__", "").split(".")[0] == "hetero"
    ):
        frame, level = frame.f_back, level + 1
    warnings.warn(text, RuntimeWarning, stacklevel=level)
