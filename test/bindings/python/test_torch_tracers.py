"""What cannot see Hetero's work is refused, and sees it through a custom op."""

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


@torch.library.custom_op("hetero_test::square", mutates_args=())
def square(x: torch.Tensor) -> torch.Tensor:
    return hetero.matmul(x, x)


square.register_fake(torch.empty_like)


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
def test_a_tracer_is_refused(tracer, x):
    kernel, array = hetero.jit(SCALE), x.numpy()
    for call in (
        lambda x: hetero.matmul(x, x),
        lambda x: torch.from_numpy(hetero.matmul(array, x)),
        lambda x: kernel(x, 2),
        lambda x: torch.from_numpy(kernel(array, x[0, 0])),
    ):
        with pytest.raises((hetero.ArgumentError, TypeError), match="custom_op"):
            TRACERS[tracer](call, x)(x)


@pytest.mark.parametrize("tracer", TRACERS)
def test_a_tracer_sees_a_custom_op(tracer, x):
    traced = TRACERS[tracer](lambda x: square(x), x)
    assert torch.equal(traced(x + 1), (x + 1) @ (x + 1))


def test_the_derivatives_of_torch_func_are_refused(x):
    for derive in (torch.func.grad, torch.func.jacfwd):
        with pytest.raises(hetero.ArgumentError, match=r"torch\.func"):
            derive(lambda x: hetero.matmul(x, x).sum())(x)


def test_a_default_device_is_no_tracer(x):
    with torch.device("meta"):
        assert torch.equal(hetero.matmul(x, x), x @ x)


def test_torch_compile_runs_the_call_between_its_graphs(x):
    compiled = torch.compile(lambda x: hetero.matmul(x + 1, x) * 2, backend="aot_eager")
    for each in (x, x + 1):
        assert torch.equal(compiled(each), (each + 1) @ each * 2)


@pytest.mark.parametrize("operand", ["a", "b", "bias", "residual", "out"])
def test_a_tangent_is_not_dropped(operand, x):
    with forward_ad.dual_level(), torch.no_grad():
        dual = forward_ad.make_dual(x.clone(), torch.ones(4, 4))
        with pytest.raises(hetero.ArgumentError, match="forward-mode tangent"):
            hetero.matmul(**{"a": x, "b": x, operand: dual})
        assert torch.equal(hetero.matmul(x, dual.detach()), x @ x)


def test_a_function_with_a_jvp_carries_the_tangent(x):
    class TimesX(torch.autograd.Function):
        @staticmethod
        def forward(ctx, a):
            return hetero.matmul(a, x)

        @staticmethod
        def jvp(ctx, tangent):
            return hetero.matmul(tangent, x)

    with forward_ad.dual_level():
        result = TimesX.apply(forward_ad.make_dual(x, x + 1))
        assert torch.equal(forward_ad.unpack_dual(result).tangent, (x + 1) @ x)
