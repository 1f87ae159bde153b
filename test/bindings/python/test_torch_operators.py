"""`hetero.matmul` is an operator to every part of PyTorch, with no wrapper."""

import functools
import io
import itertools
import subprocess
import sys

import hetero
import numpy as np
import pytest
from compiled import check, report, torch, with_gradients

F = torch.nn.functional
pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit")

ACTIVATIONS = {
    None: lambda x: x,
    "relu": F.relu,
    "silu": F.silu,
    "gelu": functools.partial(F.gelu, approximate="tanh"),
    "gelu_erf": F.gelu,
}


def reference(
    a, b, bias=0, activation=None, residual=0, gate=None, scale_a=1, scale_b=1
):
    activate = ACTIVATIONS[activation]
    sums = (a * scale_a) @ (b * scale_b) + bias
    value = activate(sums) if gate is None else activate((a * scale_a) @ gate) * sums
    return value + residual


@pytest.fixture
def make(place):
    def random(*shape, dtype=torch.float64, grad=True):
        return torch.randn(shape, dtype=dtype, device=place, requires_grad=grad)

    return random


# The activation, and the shape of each tensor.
CASES = {
    "three axes": (
        "gelu",
        {"a": (2, 3, 4), "b": (4, 5), "bias": (5,), "residual": (3, 5)},
    ),
    "broadcast": ("relu", {"a": (2, 1, 3, 4), "b": (3, 4, 2), "bias": (3, 1)}),
    "gate": ("silu", {"a": (3, 4), "b": (4, 5), "gate": (4, 5), "bias": (5,)}),
    "row": ("gelu_erf", {"a": (4,), "b": (2, 4, 3), "bias": (2, 3), "scale_a": (4,)}),
    "column": (None, {"a": (3, 4), "b": (4,), "residual": (3,), "scale_a": (3, 1)}),
    "dot": (None, {"a": (4,), "b": (4,), "bias": (), "scale_b": ()}),
}


def case_of(name, make, **options):
    activation, shapes = CASES[name]

    def positional(function):
        return lambda *given: function(
            **dict(zip(shapes, given)), activation=activation
        )

    inputs = tuple(make(*shape, **options) for shape in shapes.values())
    return positional(hetero.matmul), positional(reference), inputs


def gradcheck(function, inputs):
    options = {"fast_mode": True, "check_undefined_grad": True}
    torch.autograd.gradcheck(function, inputs, check_forward_ad=True, **options)
    torch.autograd.gradgradcheck(function, inputs, check_fwd_over_rev=True, **options)


@pytest.mark.parametrize("name", CASES)
def test_gradcheck_in_both_modes(make, name):
    function, expected, inputs = case_of(name, make)
    torch.testing.assert_close(function(*inputs), expected(*inputs))
    gradcheck(function, inputs)


def test_gradcheck_of_block_scales_and_complex_numbers(make):
    def scaled(a, b, of_a, of_b):
        return hetero.matmul(a, b, scale_a=of_a, scale_b=of_b)

    gradcheck(scaled, (make(3, 7), make(7, 4), make(3), make(2, 2)))
    a, b = (make(*shape, dtype=torch.complex128) for shape in [(3, 4), (4, 2)])
    gradcheck(lambda a, b, bias: hetero.matmul(a, b, bias=bias), (a, b, make(2)))


@pytest.mark.parametrize("name", ["three axes", "gate", "column"])
def test_opcheck(make, name):
    activation, shapes = CASES[name]
    tensors = {name: make(*shape) for name, shape in shapes.items()}
    factors = (tensors.pop("a"), tensors.pop("b"))
    options = tensors | {"activation": activation}
    torch.library.opcheck(torch.ops.hetero.matmul, factors, options)


@pytest.mark.parametrize("name", CASES)
def test_vmap_over_each_argument_and_over_all(make, name):
    function, expected, inputs = case_of(name, make, grad=False)
    count = len(inputs)
    for chosen in [*([one] for one in range(count)), range(count)]:
        axes = tuple(-1 if number in chosen else None for number in range(count))
        given = [
            x if axis is None else make(*x.shape, 2, grad=False)
            for x, axis in zip(inputs, axes)
        ]
        torch.testing.assert_close(
            torch.vmap(function, axes)(*given), torch.vmap(expected, axes)(*given)
        )


@pytest.mark.parametrize("outer", [torch.func.jacfwd, torch.func.jacrev])
@pytest.mark.parametrize("inner", [torch.func.jacfwd, torch.func.jacrev])
def test_second_derivatives_by_torch_func(make, outer, inner):
    function, expected, inputs = case_of("gate", make, grad=False)
    found, wanted = (outer(inner(f, 0), 2)(*inputs) for f in (function, expected))
    torch.testing.assert_close(found, wanted)


def test_gradients_have_the_types_of_their_tensors(make):
    x = make(4, 8, dtype=torch.bfloat16)
    codes = torch.randint(-9, 9, (8, 3), dtype=torch.int8, device=x.device)
    scale, bias = make(3, dtype=torch.float32), make(3, dtype=torch.float32)
    found = hetero.matmul(
        x, codes, scale_b=scale, bias=bias, scale_a=0.5, dtype="float32"
    )
    expected = reference(x.float(), codes.float(), bias, scale_a=0.5, scale_b=scale)
    torch.testing.assert_close(
        *(
            torch.autograd.grad(y.square().sum(), (x, scale, bias))
            for y in (found, expected)
        )
    )


def test_autocast_rounds_the_factors(make, place):
    x, w, bias = (make(*s, dtype=torch.float32) for s in [(4, 8), (8, 3), (3,)])
    with torch.autocast(place, torch.bfloat16):
        y = hetero.matmul(x, w, bias=bias)
        assert torch.equal(hetero.matmul(x.detach(), w.detach(), bias=bias.detach()), y)
        assert hetero.matmul(x.double(), w.double()).dtype == torch.float64
        assert hetero.matmul(np.ones((2, 2), "f4"), np.ones(2, "f4")).dtype == "f4"
    assert torch.equal(y, hetero.matmul(x.bfloat16(), w.bfloat16(), bias=bias))
    y.sum().backward()
    assert x.grad.dtype == torch.float32
    torch.testing.assert_close(x.grad, w.sum(1).expand(4, 8), rtol=0.02, atol=0.02)


def test_meta_tensors_get_the_types_of_real_ones():
    names = (
        "float64 float32 float16 bfloat16 float8_e4m3fn int8 uint8 int16 uint16 int32"
    )
    names += " uint32 int64 uint64 bool complex64 complex128"
    types = [getattr(torch, name) for name in names.split()]
    extras = [
        {},
        {"bias": torch.int8},
        {"residual": torch.float16},
        {"scale_a": torch.float32},
    ]
    for a, b, extra in itertools.product(types, types, extras):

        def result(device, a=a, b=b, extra=extra):
            empty = functools.partial(torch.empty, device=device)
            options = {name: empty(1, dtype=dtype) for name, dtype in extra.items()}
            return hetero.matmul(empty(0, 2, dtype=a), empty(2, 3, dtype=b), **options)

        meta, real = result("meta"), result("cpu")
        assert (meta.dtype, meta.shape, meta.is_meta) == (real.dtype, real.shape, True)


@pytest.mark.parametrize("device", ["meta", "cpu"])
def test_bad_arguments_get_the_same_errors_from_the_operator(device):
    x = torch.ones(4, 3, device=device, requires_grad=True)
    for message, options in {
        "inner sizes 3 and 4": {"b": x},
        "activation is 'swish'": {"activation": "swish"},
        r"bias has shape \W3": {"bias": x[0]},
        "gate has shape": {"gate": x},
        "out has shape": {"out": x.detach()},
    }.items():
        with pytest.raises(hetero.ArgumentError, match=message):
            hetero.matmul(**{"a": x, "b": x.T} | options)


def test_out_carries_the_gradient(make):
    a, b, out = make(3, 4), make(4, 2), make(3, 2, grad=False)
    assert hetero.matmul(a, b, out=out) is out
    torch.testing.assert_close(*(torch.autograd.grad(y.sum(), a) for y in (out, a @ b)))


def test_out_may_be_the_residual_of_a_recorded_call(make):
    a, b, x = make(3, 4), make(4, 5), make(3, 5)
    out = x * 2
    hetero.matmul(a, b, out, activation="relu", residual=out).sum().backward()
    torch.testing.assert_close(out, (a @ b).relu() + x * 2)
    assert (x.grad == 2).all()


@pytest.mark.parametrize("place", ["cpu"], indirect=True)
def test_numbers_and_lists_keep_their_precision_in_a_recorded_call(make):
    a = make(3, 3, dtype=torch.float32)
    for call in (
        lambda a: hetero.matmul(a, a, bias=0.1, scale_a=0.3, dtype="f8"),
        lambda a: hetero.matmul(a, a, a.new_empty(3, 3).double(), residual=0.1),
        lambda a: hetero.matmul(a, [0.1, 0.2, 0.3]),
    ):
        torch.testing.assert_close(call(a), call(a.detach()), rtol=0, atol=1e-13)


@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_a_mask_of_integers_is_refused(device):
    x = torch.ones(1, 1, 4, 4, device=device)
    with pytest.raises(TypeError, match="mask has dtype int64; it must be bool"):
        hetero.attention(x, x, x, mask=x.long())


def test_the_gradients_of_a_grouped_product(make):
    shapes = {
        "x": (7, 4),
        "w": (3, 4, 5),
        "bias": (3, 5),
        "gate": (3, 4, 5),
        "scale_a": (7,),
    }
    inputs = tuple(make(*shape) for shape in shapes.values())
    # The second group is empty, and the last row is in none.
    ends = torch.tensor([2, 1, 6], device=inputs[0].device)

    def function(*given):
        return hetero.grouped_matmul(
            **dict(zip(shapes, given)), ends=ends, activation="silu"
        )

    gradcheck(function, inputs)
    torch.library.opcheck(
        torch.ops.hetero.grouped_matmul, (*inputs[:2], ends, inputs[2])
    )
    stacked = make(2, 7, 4, grad=False)
    found = torch.vmap(lambda x: function(x, *inputs[1:]))(stacked)
    torch.testing.assert_close(found[1], function(stacked[1], *inputs[1:]))


@pytest.mark.parametrize("causal", [False, True, "lower_right"])
def test_attention_is_an_operator(make, place, causal):
    # With more queries than keys, some rows in the lower right corner see no key.
    inputs = (make(2, 4, 5, 8), make(2, 2, 3, 8), make(2, 2, 3, 4), make(4, 1, 3))

    def function(q, k, v, mask):
        return hetero.attention(q, k, v, causal, mask=mask)

    gradcheck(function, inputs)
    options = (bool(causal), None, inputs[3], causal == "lower_right")
    torch.library.opcheck(torch.ops.hetero.attention, (*inputs[:3], *options))
    q, mask = make(3, 2, 4, 5, 8), make(3, 3)
    found = torch.vmap(function, (0, None, None, 0))(q, *inputs[1:3], mask)
    torch.testing.assert_close(found[2], function(q[2], *inputs[1:3], mask[2]))
    check(function, inputs)
    with torch.autocast(place, torch.bfloat16):
        assert function(*(x.float() for x in inputs)).dtype == torch.bfloat16


class QuantizedLayer(torch.nn.Module):
    def __init__(self, up, gate):
        super().__init__()
        self.up, self.gate = up, gate

    def forward(self, x):
        return hetero.matmul(x, self.up, gate=self.gate, activation="silu", bias=1.0)


def test_quantised_weights_are_constants_of_an_operator(make, place):
    up, gate = (
        hetero.quantize(make(64, 8, dtype=torch.float32), f, 32)
        for f in ("int4", "fp4")
    )
    layer, dense = (
        QuantizedLayer(up, gate),
        QuantizedLayer(up.dequantize(), gate.dequantize()),
    )
    x = make(2, 3, 64, dtype=torch.float32)
    close = functools.partial(torch.testing.assert_close, rtol=1e-4, atol=1e-3)
    close(with_gradients(layer, (x,)), with_gradients(dense, (x,)))
    close(*(torch.func.jvp(f, (x,), (x.cos(),)) for f in (layer, dense)))
    close(torch.vmap(layer)(x), dense(x))
    close(torch.export.export(layer, (x,)).module()(x), dense(x))
    check(lambda x: layer(x.sin()) + x @ up.dequantize(), (x,), tolerance=1e-3)
    with torch.autocast(place, torch.bfloat16):
        found = layer(x)
    assert torch.equal(found, layer(x.bfloat16()))
    up.scales.requires_grad_()
    with pytest.raises(hetero.ArgumentError, match="detach their scales"):
        layer(x).sum().backward()


def test_a_cuda_graph_captures_the_gradient_of_grouped_weights(gpu):
    x, y = torch.randn(2, 9, 8, device="cuda")
    ends, graph = torch.tensor([0, 0, 9], device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        found = torch.ops.hetero.grouped_outer(x, y, ends)
    ends[:] = torch.tensor([3, 2, 8])
    graph.replay()
    torch.testing.assert_close(found, torch.ops.hetero.grouped_outer(x, y, ends))


class Layer(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(8, 8)

    def forward(self, x, multiply=hetero.matmul):
        weight, bias = self.linear.weight.T, self.linear.bias
        return multiply(x.sin(), weight, bias=bias, activation="silu", scale_a=0.5) + 1


@pytest.mark.parametrize("strict", [False, True])
def test_export_saves_the_operator(strict):
    layer, shapes = Layer(), [{0: torch.export.Dim("batch")}]
    example = (torch.ones(2, 3, 8),)
    program = torch.export.export(layer, example, dynamic_shapes=shapes, strict=strict)
    assert torch.ops.hetero.matmul.default in {
        node.target for node in program.graph.nodes
    }
    torch.export.save(program, file := io.BytesIO())
    x = torch.randn(5, 3, 8)
    torch.testing.assert_close(torch.export.load(file).module()(x), layer(x, reference))


@pytest.mark.parametrize("name", ["three axes", "broadcast", "gate"])
def test_a_call_joins_the_region_around_it(make, name):
    function, _, inputs = case_of(name, make)
    check(lambda first, *rest: function(first.sin(), *rest).cos(), inputs)
    assert [graph.regions for graph in report().graphs] == [1, 1]


@pytest.mark.parametrize("backend", ["aot_eager", "hetero"])
def test_training_in_one_graph(make, place, backend):
    layer = Layer().to(place)
    compiled = torch.compile(layer, fullgraph=True, dynamic=True, backend=backend)
    for batch in (2, 5):
        x = make(batch, 3, 8, dtype=torch.float32)
        found, expected = (
            (y, torch.autograd.grad(y.square().sum(), [x, *layer.parameters()]))
            for y in (compiled(x), layer(x, reference))
        )
        torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)
    assert not report().on_pytorch


FRESH_PROCESS = """
import sys, hetero, numpy
hetero.matmul(numpy.ones((2, 2)), numpy.ones((2, 2)))
assert "torch" not in sys.modules
import torch
x = torch.ones(2, 2)
hetero.matmul(x, x)
assert "hetero.torch" not in sys.modules
square = lambda x: hetero.matmul(x, x, dtype="float64")
square = torch.compile(square, fullgraph=True, backend="eager")
assert torch.equal(square(x), 2 * x.double())
"""


def test_pytorch_is_imported_only_by_the_user():
    subprocess.run([sys.executable, "-c", FRESH_PROCESS], check=True)
