"""Computes once, while compiling, what depends on none of a graph's inputs.

Models build their positions and masks from `arange` on every call. With static shapes
those are constants, and a mask that proves to be causal, or to hide nothing, need not
be read at all.
"""

from __future__ import annotations

import operator
from typing import Any

import torch
from torch import Tensor, fx
from torch.utils._python_dispatch import _disable_current_modes

from ._lowering import tensors_of
from ._lowering.attention import FUSED_ATTENTION, name_arguments
from ._lowering.registry import find_lowering

_MOST_COMPUTED_BYTES = 1 << 28
_MOST_KEPT_BYTES = 1 << 20
_HIDING = -65504.0
"""For cuDNN, PyTorch writes this in a mask in place of -inf."""


def _is_foldable(node: fx.Node) -> bool:
    op = node.target
    if op is not operator.getitem and not (
        isinstance(op, torch._ops.OpOverload)
        and (op.namespace == "aten" or (op.namespace == "prims" and find_lowering(op)))
        and not op._schema.is_mutable
        and torch.Tag.nondeterministic_seeded not in op.tags
        and "empty" not in op.name()
    ):
        return False
    tensors = tensors_of(node)
    return bool(tensors) and all(
        tensor.layout == torch.strided
        and all(isinstance(size, int) for size in tensor.shape)
        and tensor.numel() * tensor.itemsize <= _MOST_COMPUTED_BYTES
        for tensor in tensors
    )


def _simplify_mask(attention: fx.Node, mask: Tensor) -> None:
    """Drops a mask that hides nothing or is causal."""
    named = name_arguments(attention.target, attention.args, attention.kwargs)
    is_visible = mask if mask.dtype == torch.bool else mask == 0
    if named.get("dropout_p") or named.get("lower_right"):
        return
    if not is_visible.all():
        lengths = tuple(named[name].meta["val"].shape[2] for name in ("query", "key"))
        if mask.shape[-2:] != lengths:
            return
        is_hidden = ~mask if mask.dtype == torch.bool else mask <= _HIDING
        if not is_visible.where(torch.ones_like(is_visible).tril(), is_hidden).all():
            return
        named["is_causal"] = True
    names = [argument.name for argument in attention.target._schema.arguments]
    named |= {"attn_mask": None, "attn_bias": None}
    count = len(attention.args)
    attention.args = tuple(named[name] for name in names[:count])
    attention.kwargs = {name: named[name] for name in names[count:] if name in named}


class _Folder:
    def __init__(self, module: fx.GraphModule) -> None:
        self.module = module
        self.constant: set[fx.Node] = set()
        self.computed: set[fx.Node] = set()
        """The constants that would need a kernel."""
        self.kept: dict[fx.Node, fx.Node] = {}

    def evaluate(self, node: fx.Node) -> Any:
        graph = self.module.graph
        needed = {node}
        for each in reversed(graph.nodes):
            needed.update(each.all_input_nodes if each in needed else ())
        part = fx.Graph()
        copies: dict[fx.Node, fx.Node] = {}
        for each in filter(needed.__contains__, graph.nodes):
            copies[each] = part.node_copy(each, copies.__getitem__)
        part.output(copies[node])
        return fx.Interpreter(self.module, graph=part).run()

    def keep(self, node: fx.Node) -> fx.Node:
        if node not in self.kept:
            name = f"hetero_constant_{len(self.kept)}"
            self.module.register_buffer(name, self.evaluate(node))
            with node.graph.inserting_after(node):
                self.kept[node] = node.graph.get_attr(name)
            self.kept[node].meta["val"] = node.meta["val"]
        return self.kept[node]

    def replace_inputs(self, user: fx.Node) -> None:
        if user.target in FUSED_ATTENTION:
            mask = name_arguments(user.target, user.args, user.kwargs)["mask"]
            if mask in self.constant:
                _simplify_mask(user, self.evaluate(mask))
        # Any other op might return the constant, or write to it.
        if find_lowering(user.target) is None:
            return
        for node in user.all_input_nodes:
            fake = node.meta.get("val")
            if (
                node in self.computed
                and fake.untyped_storage().nbytes() <= _MOST_KEPT_BYTES
            ):
                user.replace_input_with(node, self.keep(node))

    def run(self) -> None:
        graph = self.module.graph
        for node in list(graph.nodes):
            if node.op != "call_function":
                continue
            sources, lowering = node.all_input_nodes, find_lowering(node.target)
            if _is_foldable(node) and self.constant.issuperset(sources):
                self.constant.add(node)
                is_free = lowering is not None and lowering.is_free
                if not is_free or self.computed.intersection(sources):
                    self.computed.add(node)
            elif lowering is None or not lowering.is_free:
                self.replace_inputs(node)
        for node in reversed(graph.nodes):
            if node in self.constant and not node.users:
                graph.erase_node(node)


def fold_constants(module: fx.GraphModule) -> None:
    with _disable_current_modes(), torch.no_grad():
        _Folder(module).run()
