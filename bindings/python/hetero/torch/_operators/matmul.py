"""The operator `hetero::matmul`."""

from __future__ import annotations

import inspect
from collections.abc import Collection
from typing import Any, NamedTuple

import torch
from torch import Tensor

import hetero

from .define import Rules, Tensors, check_devices, define, tensors_in
from .layer import (
    Layer,
    check_broadcasts,
    check_options,
    result_type,
    splits_of,
    with_rank,
)
from .sharding import Split

_multiply = inspect.unwrap(hetero.matmul)


class Call(NamedTuple):
    a: Tensor
    b: Tensor
    bias: Any = None
    activation: str | None = None
    residual: Any = None
    gate: Any = None
    scale_a: Any = None
    scale_b: Any = None
    dtype: torch.dtype | None = None
    precision: str = "exact"
    device: str | None = None


def _shape_of(a: Any, b: Any) -> tuple[Any, ...]:
    def refuse(why: str) -> hetero.ArgumentError:
        shapes = f"{tuple(a.shape)} and {tuple(b.shape)}"
        return hetero.ArgumentError(f"cannot multiply shapes {shapes}: {why}")

    if a.ndim == 0 or b.ndim == 0:
        raise refuse("each needs at least one axis")
    depth = b.shape[max(b.ndim - 2, 0)]
    if a.shape[-1] != depth:
        raise refuse(f"the inner sizes {a.shape[-1]} and {depth} differ")
    try:
        batch = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    except RuntimeError:
        raise refuse("the batch sizes differ") from None
    return (*batch, *a.shape[-2:-1], *b.shape[1:][-1:])


def _describe(call: Call) -> Tensor:
    check_devices(call)
    check_options(call)
    shape = _shape_of(call.a, call.b)
    check_broadcasts("bias", call.bias, shape)
    check_broadcasts("residual", call.residual, shape)
    return call.a.new_empty(shape, dtype=result_type(call))


def _as_matrices(ranks: tuple[int, int], tensors: Tensors, lead: int = 0) -> Tensors:
    """Views of a call's tensors that all have the same rank, of at least 2.

    `ranks` are those of the factors. Each tensor has `lead` more axes in front.
    """
    rank = max(*ranks, 2)
    is_row, is_column = (each == 1 for each in ranks)

    def view(name: str, tensor: Tensor) -> Tensor:
        own = tensor.ndim - lead
        if name in ("bias", "residual"):
            tensor = tensor.unsqueeze(-1) if is_column else tensor
            tensor = tensor.unsqueeze(-2) if is_row and tensor.ndim > lead else tensor
        elif own == 1 and (not is_row if name in ("a", "scale_a") else is_column):
            tensor = tensor.unsqueeze(-1)
        sizes = tensor.shape[lead:][-rank:]
        return tensor.reshape(*tensor.shape[:lead], *[1] * (rank - len(sizes)), *sizes)

    return {name: view(name, tensor) for name, tensor in tensors.items()}


def _layer(call: Call) -> Layer:
    whole = call._replace(**_as_matrices((call.a.ndim, call.b.ndim), tensors_in(call)))
    a, b = whole.a, whole.b

    def multiply(x: Tensor, y: Tensor, bias: Any = None, dtype: Any = None) -> Tensor:
        return matmul(*Call(x, y, bias, dtype=dtype)[:-2], call.precision, call.device)

    def right_gradient(x: Tensor, gradient: Tensor) -> Tensor:
        if all(size == 1 for size in b.shape[:-2]):
            product = multiply(x.flatten(0, -2).mT, gradient.flatten(0, -2))
            return with_rank(product, b.ndim)
        return multiply(x.mT, gradient).sum_to_size(b.shape)

    return Layer(
        whole,
        multiply,
        left_gradient=lambda gradient, y: multiply(gradient, y.mT).sum_to_size(a.shape),
        right_gradient=right_gradient,
        spread_bias=lambda bias: bias,
        bias_gradient=lambda gradient: gradient.sum_to_size(whole.bias.shape),
    )


def _gradients(call: Call, gradient: Tensor, wanted: Collection[str]) -> Tensors:
    layer = _layer(call)
    found = layer.gradients(gradient.reshape(_shape_of(*layer.call[:2])), wanted)
    return {name: found[name].reshape(getattr(call, name).shape) for name in wanted}


def _tangent(call: Call, tangents: Tensors) -> Tensor:
    layer = _layer(call)
    change = layer.tangent(_as_matrices((call.a.ndim, call.b.ndim), tangents))
    return change.expand(_shape_of(*layer.call[:2])).reshape(_shape_of(call.a, call.b))


def _batched(call: Call, names: Collection[str], size: int) -> Tensor:
    tensors = {k: v if k in names else v[None] for k, v in tensors_in(call).items()}
    ranks = (tensors["a"].ndim - 1, tensors["b"].ndim - 1)
    tensors = _as_matrices(ranks, tensors, lead=1)
    # The factors give the result its shape, and a scale may not be larger than its own.
    spans_b = any(name in names for name in ("b", "gate", "scale_b"))
    spanning = {"b", "gate"} if spans_b else {"a"}
    for name in tensors.keys() & (spanning | ({"a"} if "scale_a" in names else set())):
        tensors[name] = tensors[name].expand(size, *tensors[name].shape[1:])
    result = matmul(*call._replace(**tensors))
    result = result.squeeze(-2) if ranks[0] == 1 else result
    return result.squeeze(-1) if ranks[1] == 1 else result


def _splits(call: Call) -> list[Split]:
    batch = list(range(2 - max(call.a.ndim, call.b.ndim), 0))
    of_a: list[Any] = [*batch, "m", "k"] if call.a.ndim > 1 else ["k"]
    of_b: list[Any] = [*batch, "k", "n"] if call.b.ndim > 1 else ["k"]
    of_result: list[Any] = [*batch, *of_a[-2:-1], *of_b[1:][-1:]]
    roles = {"a": of_a, "b": of_b, "bias": of_result, "residual": of_result}
    sizes = dict(zip([*of_result, "k"], (*_shape_of(call.a, call.b), call.a.shape[-1])))
    return splits_of(call, roles, of_result, sizes)


OPTIONS = (
    "Tensor? bias=None, str? activation=None, Tensor? residual=None, "
    "Tensor? gate=None, Tensor? scale_a=None, Tensor? scale_b=None, "
    'ScalarType? dtype=None, str precision="exact", str? device=None'
)
RULES = Rules(
    call=Call,
    compute=lambda call: _multiply(**call._asdict()),
    describe=_describe,
    gradients=_gradients,
    tangent=_tangent,
    batched=_batched,
    splits=_splits,
    autocast=("a", "b", "gate"),
)
matmul: Any = define(f"matmul(Tensor a, Tensor b, {OPTIONS}) -> Tensor", RULES)
