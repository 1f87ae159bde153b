"""PyTorch's tracers see Hetero's functions and kernels."""

import gc
import io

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
# It gives the first two thirds of the elements.
FLATTEN = """
func.func @flatten(%x: tensor<?x?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %all = tensor.collapse_shape %x [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  %size = tensor.dim %all, %c0 : tensor<?xf32>
  %third = arith.ceildivsi %size, %c3 : index
  %rest = arith.subi %size, %third : index
  %y = tensor.extract_slice %all[0] [%rest] [1] : tensor<?xf32> to tensor<?xf32>
  return %y : tensor<?xf32>
}
"""
ACCUMULATE = """
func.func @accumulate(%a: memref<4x4xf32>, %c: memref<4x4xf32>) {
  linalg.matmul ins(%a, %a : memref<4x4xf32>, memref<4x4xf32>)
                outs(%c : memref<4x4xf32>)
  return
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


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")
@pytest.mark.parametrize("tracer", TRACERS)
def test_a_tracer_sees_a_kernel(tracer, x):
    kernel, array = hetero.jit(SCALE), x.numpy().copy()
    traced = TRACERS[tracer](lambda x: kernel(x, 0.5) + kernel(x, x[0, 0]), x)
    y = x + 1
    assert torch.equal(traced(y), y * 0.5 + y * y[0, 0])
    if tracer != "fake":  # That mode refuses every real tensor.
        traced = TRACERS[tracer](lambda x: kernel(array, x[0, 0]), x)
        assert torch.equal(traced(y), x * y[0, 0])


@pytest.mark.parametrize("tracer", TRACERS)
def test_a_tracer_sees_a_kernel_in_a_custom_op(tracer, x):
    traced = TRACERS[tracer](lambda x: double(x), x)
    assert torch.equal(traced(x + 1), 2 * x + 2)


def test_a_default_device_is_no_tracer(x):
    with torch.device("meta"):
        assert torch.equal(hetero.matmul(x, x), x @ x)


def test_one_graph_serves_a_kernel_at_all_sizes(place):
    kernel = hetero.jit(FLATTEN)
    compiled = torch.compile(
        lambda x: kernel(x + 1).flip(0), backend="hetero", fullgraph=True, dynamic=True
    )
    for shape in ((4, 5), (7, 3)):
        x = torch.randn(shape, device=place)
        expected = (x + 1).flatten()[: 2 * x.numel() // 3].flip(0)
        assert torch.equal(compiled(x), expected)
    report = hetero.torch.report()
    assert len(report.graphs) == 1 and not report.on_pytorch
    with pytest.raises(hetero.ArgumentError, match=r"\(4,\) do not fit flatten"):
        kernel(torch.empty(4, device="meta"))


def test_a_compiled_function_follows_its_kernel_and_its_writes(place, x):
    def step(scale, a, c, out, by):
        accumulate(scale(a, by, out=out), c)

    accumulate, a = hetero.jit(ACCUMULATE), x.to(place)
    compiled = torch.compile(step, backend="hetero", fullgraph=True)
    adding = hetero.jit(SCALE.replace("mulf", "addf"))
    for scale, by, scaled in ((hetero.jit(SCALE), 2, a * 2), (adding, -3, a - 3)):
        c, out = torch.ones_like(a), torch.empty_like(a)
        compiled(scale, a, c, out, by)
        assert torch.equal(out, scaled) and torch.equal(c, 1 + scaled @ scaled)


def test_an_exported_program_finds_an_equal_kernel(x):
    from hetero.torch._operators.kernel import _find

    source, file = SCALE.replace("@scale", "@exported"), io.BytesIO()
    kernels = [hetero.jit(source)]
    torch.export.save(
        torch.export.export(Module(lambda x: kernels[0](x, 3)), (x,)), file
    )
    # That leaves as little of it as another process has.
    kernels.clear()
    _find.cache_clear()
    gc.collect()
    loaded = torch.export.load(file).module()
    with pytest.raises(hetero.ArgumentError, match="does not have"):
        loaded(x)
    kernels.append(hetero.jit(source))
    assert torch.equal(loaded(x), 3 * x)


def test_a_kernel_drops_no_derivative(x):
    kernel = hetero.jit(SCALE)
    with pytest.raises(hetero.ArgumentError, match="requires grad"):
        kernel(x.clone().requires_grad_(), 2)
    with pytest.raises(hetero.ArgumentError, match="no derivative"):
        torch.func.grad(lambda x: torch.vmap(lambda y: kernel(y, 2))(x).sum())(x[None])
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
