"""The backend of `torch.compile`, which PyTorch finds by the package's entry point."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from torch import fx
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.partitioners import min_cut_rematerialization_partition

from ._constants import fold_constants
from ._decompositions import decompositions
from ._partition import RECORD
from ._region import place_regions
from ._report import GRAPHS, Graph
from ._sdpa import replace_attention


def _compile(
    kind: str, ended_by: str | None, module: fx.GraphModule, inputs: Sequence[Any]
) -> Callable[[list[Any]], Any]:
    record = Graph(kind, ended_by)
    fold_constants(module)
    graph = place_regions(module.graph, record)
    record.ops = [n.meta[RECORD] for n in module.graph.nodes if RECORD in n.meta]
    GRAPHS.append(record)
    # The inputs come in a list, which is emptied so that each is freed after its use.
    graph.set_codegen(fx.graph._BoxedCodeGen())
    forward = fx.GraphModule(module, graph).forward

    def run(inputs: list[Any]) -> Any:
        record.calls += 1
        return forward(inputs)

    vars(run)["_boxed_call"] = True
    return run


def backend(
    module: fx.GraphModule,
    inputs: Sequence[Any],
    *,
    mode: str | None = None,
    options: dict[str, Any] | None = None,
) -> Any:
    """Compiles a graph of Dynamo's. `mode` and `options` are Inductor's, and unused."""
    cause = getattr(module, "compile_subgraph_reason", None)
    ended_by = cause.reason.partition("\n")[0] if cause and cause.graph_break else None
    replace_attention(module)
    return aot_autograd(
        inference_compiler=functools.partial(_compile, "inference", ended_by),
        fw_compiler=functools.partial(_compile, "forward", ended_by),
        bw_compiler=functools.partial(_compile, "backward", None),
        # The backward pass computes again what is cheap and fuses.
        partition_fn=min_cut_rematerialization_partition,
        decompositions=decompositions(),
        keep_inference_input_mutations=True,
    )(module, inputs)
