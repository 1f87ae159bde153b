"""What Hetero raises, apart from `TypeError` for a wrong kind of argument."""


class Error(Exception):
    """The base of the others. Raised itself only for a fault in Hetero."""

    __module__ = "hetero"


class ArgumentError(Error, ValueError):
    """A wrong shape, view, device or option, or an overlap."""

    __module__ = "hetero"


class ProgramError(Error, ValueError):
    """Bad MLIR, or a schedule that cannot be met."""

    __module__ = "hetero"


class DeviceError(Error, RuntimeError):
    """A device that is missing, cannot serve the call, or has failed."""

    __module__ = "hetero"


class OutOfMemoryError(Error, MemoryError):
    """A failed allocation of Hetero's own."""

    __module__ = "hetero"
