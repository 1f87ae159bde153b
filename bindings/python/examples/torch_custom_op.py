"""A linear layer with ReLU as a PyTorch operator, for autograd and torch.compile."""

from typing import Any

import hetero
import torch
from torch import Tensor


@torch.library.custom_op("hetero_example::matmul", mutates_args=())
def matmul(a: Tensor, b: Tensor) -> Tensor:
    return hetero.matmul(a, b)


@torch.library.custom_op("hetero_example::linear_relu", mutates_args=())
def linear_relu(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """`relu(x @ weight.T + bias)` for a matrix `x`, in one kernel."""
    return hetero.matmul(x, weight.T, bias=bias, activation="relu")


# torch.compile traces with tensors that have no memory, and needs only shapes.
@matmul.register_fake
def _matmul_shape(a: Tensor, b: Tensor) -> Tensor:
    return a.new_empty(a.shape[0], b.shape[1])


@linear_relu.register_fake
def _linear_relu_shape(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return x.new_empty(x.shape[0], weight.shape[0])


def _save(ctx: Any, inputs: tuple[Tensor, ...], output: Tensor) -> None:
    x, weight, _ = inputs
    ctx.save_for_backward(x, weight, output)


def _backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """It is traced too, so it reaches Hetero through an operator."""
    x, weight, output = ctx.saved_tensors
    gradient = gradient * (output > 0)
    return matmul(gradient, weight), matmul(gradient.T, x), gradient.sum(0)


linear_relu.register_autograd(_backward, setup_context=_save)


if __name__ == "__main__":
    device = "cuda" if torch.cuda.is_available() else "cpu"
    layer = torch.nn.Linear(256, 512, device=device)
    x = torch.randn(64, 256, device=device)
    y = linear_relu(x, layer.weight, layer.bias)
    y.sum().backward()
    torch.testing.assert_close(y, layer(x).relu())
    print(f"the operator agrees with PyTorch on {device}")
