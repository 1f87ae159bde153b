"""Rewrites of a graph that keep its regions from being cut, or spare it a copy."""

from __future__ import annotations

import operator
from typing import Any

import sympy
import torch
from torch import Tensor, fx
from torch.utils._pytree import tree_leaves
from torch.utils._sympy.interp import sympy_interp
from torch.utils._sympy.reference import PythonReferenceAnalysis

from ._lowering.registry import aten
from ._lowering.sizes import size_of

Symbols = dict[sympy.Symbol, fx.Node]
_SIZE_QUERIES = (
    aten.sym_size,
    aten.sym_stride,
    aten.sym_numel,
    aten.sym_storage_offset,
)
_IN_PLACE = {
    aten.index_copy.default: aten.index_copy_.default,
    aten.index_put.default: aten.index_put_.default,
}


def _find_symbols(graph: fx.Graph) -> Symbols:
    """For each free size that the inputs give, a node at the graph's start."""
    inputs = list(graph.find_nodes(op="placeholder"))
    symbols: Symbols = {}

    def is_new(size: Any) -> bool:
        is_symbol = isinstance(size, torch.SymInt) and size.node.expr.is_Symbol
        return is_symbol and size.node.hint is not None and size_of(size) not in symbols

    for node in inputs:
        if is_new(size := node.meta.get("val")):
            symbols[size_of(size)] = node
    with graph.inserting_before(next(n for n in graph.nodes if n.op != "placeholder")):
        for node in inputs:
            tensor = node.meta.get("val")
            for axis, size in enumerate(
                tensor.shape if isinstance(tensor, Tensor) else ()
            ):
                if is_new(size):
                    query = graph.call_function(aten.sym_size.int, (node, axis))
                    query.meta["val"] = size
                    symbols[size_of(size)] = query
    return symbols


def _compute_size(graph: fx.Graph, size: Any, symbols: Symbols) -> Any:
    """A number or a new node, if `size` is integer arithmetic on the inputs' sizes."""
    formula = size_of(size)
    if isinstance(formula, int):
        return formula
    is_whole = all(term.is_integer for term in sympy.preorder_traversal(formula))
    if not (is_whole and formula.free_symbols <= symbols.keys()):
        return None
    tracer = fx.proxy.GraphAppendingTracer(graph)
    proxies = {symbol: fx.Proxy(node, tracer) for symbol, node in symbols.items()}
    node = sympy_interp(PythonReferenceAnalysis, proxies, formula).node
    node.meta["val"] = size
    return node


def _detach_size(query: fx.Node, symbols: Symbols) -> None:
    """Asking a tensor for its size would make a region return that tensor."""
    size = _compute_size(query.graph, query.meta["val"], symbols)
    if isinstance(size, fx.Node):
        query.replace_all_uses_with(size)
        query.graph.erase_node(query)


def dropout_mask(
    shape: list[int], strides: list[int], dtype: torch.dtype, device: Any, p: float
) -> Tensor:
    """The mask that dropout would draw for such a tensor, whatever its values."""
    like = torch.empty_strided(shape, strides, dtype=dtype, device=device)
    return aten.native_dropout(like, p, True)[1]


def _draw_mask_apart(dropout: fx.Node, symbols: Symbols) -> None:
    """PyTorch's generator then runs before the region, with eager's random numbers."""
    graph, (x, p, is_training) = dropout.graph, dropout.args
    like, (fake, fake_mask) = x.meta["val"], dropout.meta["val"]
    shape, strides = (
        [_compute_size(graph, size, symbols) for size in sizes]
        for sizes in (like.shape, like.stride())
    )
    if is_training is False or not isinstance(p, float) or None in shape + strides:
        return
    mask = graph.call_function(
        dropout_mask, (shape, strides, like.dtype, like.device, p)
    )
    scale = 0.0 if p == 1 else 1 / (1 - p)
    kept = graph.call_function(aten.native_dropout_backward.default, (x, mask, scale))
    mask.meta, kept.meta = (dropout.meta | {"val": v} for v in (fake_mask, fake))
    for user in list(dropout.users):
        user.replace_all_uses_with((kept, mask)[user.args[1]])
        graph.erase_node(user)
    graph.erase_node(dropout)


def _may_be_returned(node: fx.Node) -> bool:
    return any(
        user.op == "output"
        or (
            (user.target is operator.getitem or getattr(user.target, "is_view", True))
            and _may_be_returned(user)
        )
        for user in node.users
    )


def _update_in_place(write: fx.Node) -> None:
    """A write to a few rows of an input, as of a cache, would copy all of it twice."""
    tensor, updated = write.args[:2]
    if (
        updated.target in _IN_PLACE
        and updated.args[0] is tensor
        and tree_leaves(updated.args).count(tensor) == 1
        and updated.meta["val"].stride() == tensor.meta["val"].stride()
        and set(tensor.users) == {updated, write}
        and not _may_be_returned(updated)
    ):
        updated.target = _IN_PLACE[updated.target]
        write.replace_all_uses_with(updated)
        write.graph.erase_node(write)


def prepare(graph: fx.Graph) -> Symbols:
    """Rewrites `graph` in place, and gives the nodes of its free sizes."""
    nodes = [node for node in graph.nodes if node.op == "call_function"]
    symbols = _find_symbols(graph)
    for node in nodes:
        with graph.inserting_before(node):
            if getattr(node.target, "overloadpacket", None) in _SIZE_QUERIES:
                _detach_size(node, symbols)
            elif node.target is aten.copy_.default:
                _update_in_place(node)
            elif node.target is aten.native_dropout.default and all(
                user.target is operator.getitem for user in node.users
            ):
                _draw_mask_apart(node, symbols)
    return symbols
