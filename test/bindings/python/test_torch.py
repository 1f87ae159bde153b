"""What is special about PyTorch's tensors, and the example of a custom op."""

import runpy
from pathlib import Path

import hetero
import numpy as np
import pytest

torch = pytest.importorskip("torch")

EXAMPLE = Path(__file__).parents[3] / "bindings/python/examples/torch_custom_op.py"


@pytest.fixture(params=["cpu", "cuda"])
def make(request, small):
    if request.param == "cuda":
        request.getfixturevalue("gpu")
    return lambda *shape: torch.tensor(small(*shape), device=request.param)


@pytest.fixture(scope="module")
def linear_relu():
    return runpy.run_path(str(EXAMPLE), run_name="__main__")["linear_relu"]


def test_gradients_are_not_dropped_silently(make):
    x, weight = make(4, 4), torch.nn.Parameter(make(4, 4))
    with pytest.raises(hetero.ArgumentError, match="requires grad"):
        hetero.matmul(x, weight)
    for mode in (torch.no_grad, torch.inference_mode):
        with mode():
            result = hetero.matmul(weight, x)
            assert type(result) is torch.Tensor
            assert torch.equal(hetero.matmul(weight, x, out=result), weight @ x)


def test_autograd_notices_a_write(make):
    x, weight = make(4, 4), make(4, 4).requires_grad_()
    loss = (x * weight).sum()
    hetero.matmul(make(4, 4), make(4, 4), out=x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_tensors_whose_memory_is_not_their_value(make):
    x = make(4, 4)
    with pytest.raises(hetero.ArgumentError, match="resolve_neg"):
        hetero.matmul(torch.complex(x, x).conj().imag, x)
    with pytest.raises(TypeError, match="FakeTensor"):
        hetero.matmul(torch._subclasses.FakeTensorMode().from_tensor(x), x)
    for other in (x.to_sparse(), x.to("meta")):
        with pytest.raises((RuntimeError, BufferError, hetero.ArgumentError)):
            hetero.matmul(other, x)


@pytest.mark.parametrize("storage_bytes", [0, 64, 127])
@pytest.mark.parametrize("operand", ["a", "out"])
def test_a_view_of_freed_or_shrunken_storage(make, operand, storage_bytes):
    x, view = make(4, 4), make(8, 4)[4:]
    view.untyped_storage().resize_(storage_bytes)
    with pytest.raises(hetero.ArgumentError, match=r"freed or shrunk|no memory"):
        hetero.matmul(**{"a": x, "b": x, operand: view})


def test_a_view_within_shrunken_storage(make):
    view = make(8, 4)[:4]
    view.untyped_storage().resize_(64)
    assert torch.equal(hetero.matmul(view, view), view @ view)


@pytest.mark.parametrize("has_exchange_api", [False, True])
def test_another_library_gets_no_host_result_on_a_gpu(gpu, has_exchange_api):
    x = torch.ones(64, 64, device="cuda")

    class Foreign:
        __cuda_array_interface__ = x.__cuda_array_interface__
        if has_exchange_api:
            __dlpack_c_exchange_api__ = getattr(x, "__dlpack_c_exchange_api__", None)

        def __dlpack__(self, **options):
            return x.__dlpack__(**options)

    with pytest.raises(hetero.ArgumentError, match="from_dlpack"):
        hetero.matmul(Foreign(), x)
    assert (hetero.matmul(x, x) == 64).all()


def test_a_tensor_with_no_exchange_api(make):
    """As in releases of PyTorch that came before those C functions."""

    class Older(torch.Tensor):
        __dlpack_c_exchange_api__ = None

    x = make(4, 4)
    assert torch.equal(hetero.matmul(x.as_subclass(Older), x), x @ x)


def test_the_first_array_decides_the_kind(small):
    a = small(4, 4)
    assert type(hetero.matmul(torch.tensor(a), a)) is torch.Tensor
    assert type(hetero.matmul(a, torch.tensor(a))) is np.ndarray


def test_the_custom_op_is_well_formed(make, linear_relu):
    arguments = [make(*shape).requires_grad_() for shape in [(7, 5), (6, 5), (6,)]]
    torch.library.opcheck(linear_relu, arguments)


def test_the_custom_op_trains_under_torch_compile(make, linear_relu):
    arguments = [make(*shape).requires_grad_() for shape in [(7, 5), (6, 5), (6,)]]

    def loss_and_gradients(layer, wrap):
        loss = wrap(lambda *inputs: layer(*inputs).square().sum())(*arguments)
        return loss, torch.autograd.grad(loss, arguments)

    # On a GPU, Inductor puts Triton's kernels round Hetero's.
    backend = "inductor" if arguments[0].is_cuda else "aot_eager"
    torch.testing.assert_close(
        loss_and_gradients(
            linear_relu, lambda f: torch.compile(f, fullgraph=True, backend=backend)
        ),
        loss_and_gradients(lambda x, w, b: (x @ w.T + b).relu(), lambda f: f),
    )
