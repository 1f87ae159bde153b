"""Compares functions under `torch.compile(backend="hetero")` with eager PyTorch."""

import importlib

import pytest

torch = pytest.importorskip("torch")
report = importlib.import_module("hetero.torch").report


def left_to_pytorch():
    return {
        op.name.split(".")[1] if "." in op.name else op.name
        for op in report().on_pytorch
    }


def with_gradients(function, inputs):
    results = torch.utils._pytree.tree_leaves(function(*inputs))
    leaves = [x for x in inputs if isinstance(x, torch.Tensor) and x.requires_grad]
    if not leaves:
        return results
    outputs = [result for result in results if result.requires_grad]
    weights = [
        torch.arange(y.numel(), device=y.device).view(y.shape).cos().to(y.dtype)
        for y in outputs
    ]
    return [*results, *torch.autograd.grad(outputs, leaves, weights)]


def check(function, *calls, left=(), dynamic=False, tolerance=1e-4):
    """Each call is a tuple of inputs. `left` names the ops that PyTorch must run."""
    compiled = torch.compile(
        function, backend="hetero", fullgraph=True, dynamic=dynamic
    )
    for inputs in calls:
        found, expected = (with_gradients(f, inputs) for f in (compiled, function))
        torch.testing.assert_close(
            found, expected, rtol=tolerance, atol=tolerance, equal_nan=True
        )
    assert left_to_pytorch() == set(left), str(report())
    assert report().on_hetero
    return found, expected
