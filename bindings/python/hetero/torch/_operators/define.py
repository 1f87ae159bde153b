"""Registers an operator with each part of PyTorch that needs a rule for it."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Collection, Iterable
from typing import Any

import torch
from torch import Tensor
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad

from ..._errors import ArgumentError
from .sharding import Split, register_splits

LIBRARY = torch.library.Library("hetero", "DEF")
_AUTOCAST_KEYS = {"cpu": "AutocastCPU", "cuda": "AutocastCUDA"}

Tensors = dict[str, Tensor]
"""By the names of an operator's arguments."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Rules:
    """Each function takes a call: a named tuple of the operator's arguments."""

    call: Any
    """The type of that tuple, whose defaults are those of the schema."""
    compute: Callable[[Any], Tensor]
    describe: Callable[[Any], Tensor]
    """Checks the arguments, and gives an empty tensor like the result."""
    gradients: Callable[[Any, Tensor, Collection[str]], Tensors]
    """From the result's gradient, those of at least the named arguments."""
    tangent: Callable[[Any, Tensors], Tensor]
    """From the tangents that arguments have, one that broadcasts to the result."""
    batched: Callable[[Any, Collection[str], int], Tensor] | None = None
    """The named arguments have one more leading axis, of the given size.

    By default the operator is called for each index along it.
    """
    splits: Callable[[Any], list[Split]]
    """The ways to share the work among devices."""
    autocast: tuple[str, ...]
    """The arguments that autocast rounds."""


def tensors_in(call: Any) -> Tensors:
    return {k: v for k, v in call._asdict().items() if isinstance(v, Tensor)}


def check_devices(call: Any) -> None:
    (first, device), *others = ((k, v.device) for k, v in tensors_in(call).items())
    for name, own in others:
        if own != device:
            raise ArgumentError(f"{first} is on {device}, but {name} is on {own}")


def _fit(derivative: Tensor, dtype: torch.dtype) -> Tensor:
    is_real = derivative.is_complex() and not dtype.is_complex
    return (derivative.real if is_real else derivative).to(dtype)


def needs_derivative(tensors: Iterable[Tensor]) -> bool:
    """Whether autograd records a call on these tensors, backward or forward."""
    has_gradients = torch.is_grad_enabled()
    has_tangents = forward_ad._current_level >= 0 and torch._C._is_fwd_grad_enabled()
    return any(
        (has_gradients and tensor.requires_grad)
        or (has_tangents and forward_ad.unpack_dual(tensor).tangent is not None)
        for tensor in tensors
    )


def below_autograd(op: Any, keys: Any, *values: Any) -> Any:
    with torch._C._AutoDispatchBelowAutograd():
        return op.redispatch(keys & torch._C._after_autograd_keyset, *values)


def _derivative_kernel(op: Any, rules: Rules) -> Callable[..., Tensor]:
    """`torch.library` has no tangents, and its gradients fail in `torch.func`.

    So this records the op as PyTorch's own are recorded: at one level of transforms,
    with the modes left on for the levels below.
    """

    def forward(context: Any, state: tuple[Any, bool, bool], *values: Any) -> Tensor:
        keys, has_gradients, has_tangents = state
        call = rules.call(*values)
        with (
            torch.set_grad_enabled(has_gradients),
            forward_ad._set_fwd_grad_enabled(has_tangents),
        ):
            result = below_autograd(op, keys, *call)
        tensors = tensors_in(call)
        context.names, context.result = list(tensors), (result.shape, result.dtype)
        context.call = call._replace(**dict.fromkeys(tensors))
        context.save_for_backward(*tensors.values())
        context.save_for_forward(*tensors.values())
        context.set_materialize_grads(False)
        return result

    def backward(context: Any, gradient: Tensor | None) -> tuple[Tensor | None, ...]:
        saved = dict(zip(context.names, context.saved_tensors))
        names, found = rules.call._fields, {}
        if gradient is not None:
            wanted = {
                n for n, needs in zip(names, context.needs_input_grad[1:]) if needs
            }
            found = rules.gradients(context.call._replace(**saved), gradient, wanted)
            found = {name: _fit(found[name], saved[name].dtype) for name in wanted}
        return None, *map(found.get, names)

    def jvp(context: Any, _: None, *tangents: Tensor | None) -> Tensor | None:
        shape, dtype = context.result
        if not (dtype.is_floating_point or dtype.is_complex):
            return None
        given = {n: t for n, t in zip(rules.call._fields, tangents) if t is not None}
        with forward_ad._set_fwd_grad_enabled(True):
            primals = (forward_ad.unpack_dual(t).primal for t in context.saved_tensors)
            call = context.call._replace(**dict(zip(context.names, primals)))
            return _fit(rules.tangent(call, given), dtype).expand(shape).clone()

    functions: list[Callable[..., Any]] = [forward, backward, jvp]
    methods = {each.__name__: staticmethod(each) for each in functions}
    name = "Hetero" + op._opname.title().replace("_", "")
    node: Any = type(name, (torch.autograd.function._SingleLevelFunction,), methods)

    def kernel(keys: Any, *values: Any) -> Tensor:
        call = rules.call(*values)
        if not needs_derivative(each for each in values if isinstance(each, Tensor)):
            return below_autograd(op, keys, *call)
        state = (keys, torch.is_grad_enabled(), torch._C._is_fwd_grad_enabled())
        with enable_single_level_autograd_function():
            return node.apply(state, *call)

    return kernel


def _autocast_kernel(op: Any, rules: Rules, device: str) -> Callable[..., Tensor]:
    key = torch._C.DispatchKeySet(getattr(torch._C.DispatchKey, _AUTOCAST_KEYS[device]))

    def kernel(*values: Any) -> Tensor:
        call, dtype = rules.call(*values), torch.get_autocast_dtype(device)
        with torch._C._ExcludeDispatchKeyGuard(key):
            rounded = {
                name: tensor.to(dtype)
                for name, tensor in tensors_in(call).items()
                if name in rules.autocast
                and tensor.dtype in (torch.float32, torch.float16, torch.bfloat16)
            }
            return op(*call._replace(**rounded))

    return kernel


def define(schema: str, rules: Rules) -> Any:
    """Gives the new operator."""
    name = LIBRARY.define(schema, tags=(torch.Tag.pt2_compliant_tag,))
    op = getattr(torch.ops.hetero, name).default

    def compute(*values: Any) -> Tensor:
        plain = (each.detach() if isinstance(each, Tensor) else each for each in values)
        return rules.compute(rules.call(*plain))

    def batched(info: Any, axes: Any, *values: Any) -> tuple[Tensor, int]:
        call = rules.call(*values)
        moved = {
            name: getattr(call, name).movedim(axis, 0)
            for name, axis in zip(call._fields, axes)
            if axis is not None
        }
        if rules.batched is None:
            parts = (dict(zip(moved, each)) for each in zip(*moved.values()))
            return torch.stack([op(*call._replace(**part)) for part in parts]), 0
        return rules.batched(call._replace(**moved), moved.keys(), info.batch_size), 0

    LIBRARY.impl(name, compute, "CompositeExplicitAutograd")
    LIBRARY.impl(name, _derivative_kernel(op, rules), "Autograd", with_keyset=True)
    for device, key in _AUTOCAST_KEYS.items():
        LIBRARY.impl(name, _autocast_kernel(op, rules, device), key)
    torch.library.register_fake(
        op, lambda *v: rules.describe(rules.call(*v)), lib=LIBRARY
    )
    torch.library.register_vmap(op, batched, lib=LIBRARY)
    register_splits(op, rules.call, rules.splits)
    return op
