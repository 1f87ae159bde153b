"""What ran where under `torch.compile`, and why."""

from __future__ import annotations

import collections
import copy
import dataclasses
import re

_PRODUCT = re.compile(
    r"mm[._]|(mv|dot|linear)\b|matmul|convolution|attention|transformer|rnn|lstm|gru"
)


@dataclasses.dataclass
class Op:
    """An op of a compiled graph. Views, fills and arithmetic on sizes are left out."""

    name: str
    """Such as `aten.addmm.default`."""
    source: str
    """The line of the model that it comes from, if PyTorch knows."""
    reason: str | None = None
    """Why PyTorch runs it, or None if Hetero does."""

    @property
    def is_product(self) -> bool:
        """Whether it is a matrix product, a convolution or attention."""
        return bool(_PRODUCT.search(self.name))


@dataclasses.dataclass
class Graph:
    """A graph that `torch.compile` gave to Hetero."""

    kind: str
    """`inference`, `forward` or `backward`."""
    ended_by: str | None = None
    """Why Dynamo broke the graph before the function's end, if it did."""
    ops: list[Op] = dataclasses.field(default_factory=list)
    regions: int = 0
    """How many programs Hetero's ops make up."""
    calls: int = 0

    def __str__(self) -> str:
        own = [op for op in self.ops if op.reason is None]
        lines = [
            f"{self.kind} graph, calls: {self.calls}",
            f"  Hetero: {len(own)} ops, of which {sum(op.is_product for op in own)} are"
            f" products; regions: {self.regions}",
        ]
        left = [(op.name, op.reason, op.source) for op in self.ops if op.reason]
        for (name, reason, source), count in collections.Counter(left).items():
            where = f" at {source}" if source else ""
            lines.append(f"  PyTorch: {count} of {name}{where}: {reason}")
        if self.ended_by:
            lines.append(f"  then a graph break: {self.ended_by}")
        return "\n".join(lines)


@dataclasses.dataclass
class Report:
    """The graphs that have run, in the order in which they were compiled."""

    graphs: list[Graph]

    @property
    def on_hetero(self) -> list[Op]:
        return [op for graph in self.graphs for op in graph.ops if op.reason is None]

    @property
    def on_pytorch(self) -> list[Op]:
        return [op for graph in self.graphs for op in graph.ops if op.reason]

    def __str__(self) -> str:
        return "\n".join(map(str, self.graphs)) or "no graph has run on Hetero"


GRAPHS: list[Graph] = []


def report(*, reset: bool = False) -> Report:
    """Says which ops of the compiled graphs ran on Hetero, and why the others did not.

    Args:
        reset: Makes the next report cover only the graphs that run from now on.
    """
    ran = [graph for graph in GRAPHS if graph.calls]
    snapshot = Report(copy.deepcopy(ran))
    for graph in ran if reset else []:
        graph.calls = 0
    return snapshot
