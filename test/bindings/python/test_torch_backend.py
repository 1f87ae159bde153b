"""How the backend of `torch.compile` shares a graph with PyTorch, and reports on it."""

import copy
import subprocess
import sys

import hetero
import pytest
from compiled import check, left_to_pytorch, report, torch
from hetero.torch import _region

F = torch.nn.functional


@pytest.fixture
def make(place):
    return lambda *shape, **options: torch.randn(shape, device=place, **options)


@pytest.fixture
def texts(monkeypatch):
    """The programs that Hetero is given."""
    seen = []
    monkeypatch.setattr(
        _region, "_kernel_for", lambda t, _: seen.append(t) or hetero.jit(t)
    )
    return seen


def test_the_backend_is_found_with_no_import():
    code = (
        "import torch; torch.compile(torch.mm, backend='hetero')(*torch.ones(2, 3, 3))"
    )
    code += "; import hetero; assert hetero.torch.report().on_hetero"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_what_hetero_lacks_runs_in_pytorch_and_is_reported(make):
    def model(x, w):
        h = (x @ w).relu().sort(1).values
        return (h @ w).tanh() + torch.fft.fft(x).abs() + x.cumsum(0)

    check(model, (make(5, 8), make(8, 8)), left={"sort", "_fft_r2c", "abs", "cumsum"})
    (graph,) = report().graphs
    assert (graph.kind, graph.calls, graph.regions) == ("inference", 1, 2)
    sort = next(op for op in graph.ops if "sort" in op.name)
    assert sort.source == f"{__file__}:{model.__code__.co_firstlineno + 1}"
    assert "complex64" in str(report(reset=True))
    assert not report().graphs


def test_the_report_knows_products_by_their_names():
    products = ("aten.addmm.default", "transformers.grouped_mm_fallback.default")
    others = (
        "aten.cummax.default",
        "aten.lgamma.default",
        "aten.upsample_linear1d.vec",
    )
    names = [name for name in products + others if hetero.torch.Op(name, "").is_product]
    assert names == list(products)


def test_sizes_that_depend_on_data(make):
    def model(x, w):
        h = (x @ w).sin()
        return h[h[:, 0] > 0].exp().sum(0) @ w

    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        check(model, (make(9, 8), make(8, 8)), left={"index", "exp"})


def test_a_graph_break_is_reported(make):
    def model(x):
        y = x @ x
        return y.sin() if y.sum() > 0 else y.cos()

    x = make(4, 4)
    torch.testing.assert_close(torch.compile(model, backend="hetero")(x), model(x))
    assert [bool(graph.ended_by) for graph in report().graphs] == [True, False]


def test_a_refused_region_is_split_around_the_op_at_fault(make, monkeypatch):
    def jit(text, device):
        return hetero.jit(text.replace("math.tanh", "math.unknown"))

    monkeypatch.setattr(_region, "_kernel_for", jit)
    check(lambda x: ((x @ x).sin().tanh() @ x).max(1), (make(4, 4),), left={"tanh"})
    assert "Hetero refused it" in report().on_pytorch[0].reason
    assert sum(op.is_product for op in report().on_hetero) == 2


def test_writes_and_aliases_are_as_in_eager(make):
    def step(x, cache, place):
        cache.index_copy_(0, place, x @ x.T)
        x[1:].mul_(2)
        return cache.sum(0), cache.T, x.clone(), torch.arange(3, device=x.device) * 2

    compiled = torch.compile(step, backend="hetero", fullgraph=True)
    x, cache = make(2, 3), make(5, 2)
    own = (x, cache, torch.tensor([3, 1], device=x.device))
    others = copy.deepcopy(own)
    for _ in range(2):
        found = compiled(*own)
        torch.testing.assert_close((found, own), (step(*others), others))
        assert found[1].data_ptr() == cache.data_ptr()
        assert found[2].data_ptr() != x.data_ptr()
        found[3].zero_()


def test_a_cache_is_updated_where_it_lies(make):
    def step(x, cache, rows):
        return cache.index_copy_(0, rows, x.sin()) @ x.T

    x, cache = make(2, 3), make(5, 3)
    rows, expected = torch.tensor([3, 1], device=x.device), cache.clone()
    found = torch.compile(step, backend="hetero")(x, cache, rows)
    torch.testing.assert_close((found, cache), (step(x, expected, rows), expected))
    assert left_to_pytorch() == {"index_copy_"}


def test_a_result_may_be_written_before_its_gradient(make):
    x = make(3, 4, requires_grad=True)
    y = torch.compile(lambda x: x.T * 2, backend="hetero")(x)
    y.mul_(3).sum().backward()
    assert (x.grad == 6).all()


def test_a_number_on_the_cpu_meets_any_tensor(make):
    factor = torch.tensor(3.0, dtype=torch.float64)
    check(lambda x, by, shift: x * by + shift, (make(4, 4), factor, 0.5), dynamic=True)


def test_a_region_that_reads_no_tensor(place):
    check(
        lambda n: torch.arange(n, device=place).outer(torch.ones(n, device=place)),
        (3,),
        (5,),
        dynamic=True,
    )


def test_the_models_names_stay_out_of_the_program(make, place, texts):
    name = 'w") -> () { %evil'
    layers = torch.nn.ModuleDict({name: torch.nn.Linear(4, 4, device=place)})
    with torch.no_grad():
        check(lambda secret: layers[name](secret), (make(2, 4),))
    assert texts and not any(
        word in text for text in texts for word in ("evil", "secret")
    )


@pytest.mark.parametrize("shift", [0, 1, 99])
def test_a_constant_mask_is_read_only_if_it_must_be(make, texts, shift):
    def attend(x):
        places = torch.ones(8, dtype=torch.int64, device=x.device).cumsum(0)
        mask = places <= places[:, None] + shift
        return F.scaled_dot_product_attention(x, x, x, mask.expand(2, 1, 8, 8))

    check(attend, (make(2, 3, 8, 16),))
    assert ("2x1x8x8" in texts[0] or "8x8xf32" in texts[0].partition("\n")[0]) == (
        shift == 1
    )


def test_pytorchs_own_layers_under_autocast(make, place):
    layer = torch.nn.TransformerEncoderLayer(
        32, 2, 48, 0.0, batch_first=True, device=place
    )

    def model(x, *parameters):
        with torch.autocast(place, torch.bfloat16):
            return layer(x)

    check(
        model, (make(2, 6, 32, requires_grad=True), *layer.parameters()), tolerance=0.1
    )


def test_batch_norm_updates_its_statistics(make, place):
    model = torch.nn.Sequential(torch.nn.Conv2d(2, 4, 3), torch.nn.BatchNorm2d(4)).to(
        place
    )
    eager, x = copy.deepcopy(model), make(3, 2, 6, 6)
    torch.testing.assert_close(torch.compile(model, backend="hetero")(x), eager(x))
    torch.testing.assert_close(model.state_dict(), eager.state_dict())
    assert left_to_pytorch() == {"copy_"}


def test_a_cuda_graph_replays_a_compiled_model(gpu):
    model = torch.nn.TransformerEncoderLayer(
        64, 2, 96, 0.0, batch_first=True, device="cuda"
    )
    compiled = torch.compile(model, backend="hetero")
    x, graph = torch.randn(2, 16, 64, device="cuda"), torch.cuda.CUDAGraph()
    with torch.no_grad():
        compiled(x)
        with torch.cuda.graph(graph):
            y = compiled(x)
        x.normal_()
        graph.replay()
        torch.testing.assert_close(y, model(x), rtol=1e-3, atol=1e-3)


def test_pytorchs_grouped_product_runs_on_hetero(make):
    x, w = make(32, 16, dtype=torch.bfloat16), make(3, 16, 8, dtype=torch.bfloat16)
    ends = torch.tensor([8, 8, 32], dtype=torch.int32, device=x.device)
    check(lambda x, w: torch._grouped_mm(x.relu(), w, ends), (x, w), tolerance=0.02)


def test_pytorchs_scaled_product_runs_on_hetero(make):
    a, b = (make(16, 32).to(torch.float8_e4m3fn) for _ in "ab")

    def product(a, b, scale):
        return torch._scaled_mm(a, b.T, scale, scale * 2, out_dtype=torch.float32)

    check(product, (a, b, make()), tolerance=0.02)


@pytest.mark.parametrize("norm_first", [False, True])
@torch.no_grad()
def test_the_fast_paths_of_pytorchs_layers(make, place, norm_first):
    options = {"batch_first": True, "norm_first": norm_first, "device": place}
    activation = "gelu" if norm_first else "relu"
    layer = torch.nn.TransformerEncoderLayer(
        32, 2, 48, 0.1, activation, **options
    ).eval()
    padding = torch.arange(6, device=place) >= torch.tensor([[6], [4]], device=place)
    future = torch.ones(6, 6, dtype=torch.bool, device=place).triu(1)

    def model(x):
        y = layer(x, future if norm_first else None, padding)
        return layer.self_attn(y, y, y, padding, average_attn_weights=norm_first)

    check(model, (make(2, 6, 32),), tolerance=1e-3)
