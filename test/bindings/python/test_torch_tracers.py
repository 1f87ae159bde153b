"""PyTorch's tracers see Hetero's functions. They see a kernel only in a custom op."""

import hetero
import pytest

torch = pytest.importorskip("torch")

from torch.autograd import forward_ad  # noqa: E402
from torch.fx.experimental.proxy_tensor import make_fx  # noqa: E402
from torch.utils.flop_counter import FlopCounterMode  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit")

SCALE = """
func.func @scale(%x: tensor<4x4xf32>, %by: f32) -> tensor<4x4xf32> {
  %all = tensor.splat %by : tensor<4x4xf32>
  %y = arith.mulf %x, %all : tensor<4x4xf32>
  return %y : tensor<4x4xf32>
}
"""


@torch.library.custom_op("hetero_test::double", mutates_args=())
def double(x: torch.Tensor) -> torch.Tensor:
    return hetero.jit(SCALE)(x, 2)


double.register_fake(torch.empty_like)


class Module(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def within(mode):
    def call(function, x):
        with mode():
            return function(x)

    return lambda function, _: lambda x: call(function, x)


# Each takes a function and an example, and gives a function that should be the same.
TRACERS = {
    "jit.trace": lambda f, x: torch.jit.trace(f, x, check_trace=False),
    "make_fx": lambda f, x: make_fx(f)(x),
    "pre-dispatch": lambda f, x: make_fx(f, pre_dispatch=True)(x),
    "fake": lambda f, x: make_fx(f, tracing_mode="fake")(x),
    "export": lambda f, x: torch.export.export(Module(f), (x,)).module(),
    "mode": within(lambda: FlopCounterMode(display=False)),
    "vmap": lambda f, _: lambda x: torch.vmap(f)(x[None])[0],
    "functionalize": lambda f, _: torch.func.functionalize(f),
}


@pytest.fixture
def x(small):
    return torch.tensor(small(4, 4))


@pytest.mark.parametrize("tracer", TRACERS)
def test_a_tracer_sees_a_product(tracer, x):
    traced = TRACERS[tracer](lambda x: hetero.matmul(x, x), x)
    assert torch.equal(traced(x + 1), (x + 1) @ (x + 1))


@pytest.mark.parametrize("tracer", TRACERS)
def test_a_kernel_is_refused_under_a_tracer(tracer, x):
    kernel, array = hetero.jit(SCALE), x.numpy()
    for call in (
        lambda x: kernel(x, 2),
        lambda x: torch.from_numpy(kernel(array, x[0, 0])),
    ):
        with pytest.raises((hetero.ArgumentError, TypeError), match="custom_op"):
            TRACERS[tracer](call, x)(x)


@pytest.mark.parametrize("tracer", TRACERS)
def test_a_tracer_sees_a_kernel_in_a_custom_op(tracer, x):
    traced = TRACERS[tracer](lambda x: double(x), x)
    assert torch.equal(traced(x + 1), 2 * x + 2)


def test_a_default_device_is_no_tracer(x):
    with torch.device("meta"):
        assert torch.equal(hetero.matmul(x, x), x @ x)


def test_torch_compile_runs_a_kernel_between_its_graphs(x):
    kernel = hetero.jit(SCALE)
    compiled = torch.compile(lambda x: kernel(x + 1, 3) * 2, backend="aot_eager")
    for each in (x, x + 1):
        assert torch.equal(compiled(each), (each + 1) * 6)


def test_a_kernel_drops_no_derivative(x):
    kernel = hetero.jit(SCALE)
    with pytest.raises(hetero.ArgumentError, match="requires grad"):
        kernel(x.clone().requires_grad_(), 2)
    with forward_ad.dual_level(), torch.no_grad():
        dual = forward_ad.make_dual(x.clone(), torch.ones(4, 4))
        with pytest.raises(hetero.ArgumentError, match="forward-mode tangent"):
            kernel(dual, 2)
        assert torch.equal(kernel(dual.detach(), 2), 2 * x)


@pytest.mark.parametrize("operand", ["a", "b", "bias", "residual", "out"])
def test_a_product_carries_each_tangent(operand, x):
    ones = torch.ones(4, 4)
    expected = {"a": ones @ x, "b": x @ ones, "out": 0 * ones}.get(operand, ones)
    with forward_ad.dual_level(), torch.no_grad():
        dual = forward_ad.make_dual(x.clone(), ones.clone())
        result = hetero.matmul(**{"a": x, "b": x, operand: dual})
        assert torch.equal(forward_ad.unpack_dual(result).tangent, expected)
