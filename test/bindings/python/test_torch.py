"""What is special about PyTorch's tensors."""

import hetero
import numpy as np
import pytest

torch = pytest.importorskip("torch")


@pytest.fixture(params=["cpu", "cuda"])
def make(request, small):
    if request.param == "cuda":
        request.getfixturevalue("gpu")
    return lambda *shape: torch.tensor(small(*shape), device=request.param)


def test_gradients_are_recorded_while_they_are_enabled(make):
    x, weight = make(4, 4), torch.nn.Parameter(make(4, 4))
    assert hetero.matmul(x, weight).requires_grad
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
    assert torch.equal(hetero.matmul(torch.complex(x, x).conj().imag, x), -x @ x)
    fake = torch._subclasses.FakeTensorMode().from_tensor(x)
    assert type(hetero.matmul(fake, fake)) is type(fake)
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
