"""Hetero in PyTorch: its operators, and the backend of `torch.compile`.

Importing this module registers the operators `torch.ops.hetero.*`. Hetero's functions
and `torch.compile(backend="hetero")` do that by themselves.
"""

from . import _functions as _functions
from ._backend import backend
from ._report import Graph, Op, Report, report

__all__ = ["Graph", "Op", "Report", "backend", "report"]
