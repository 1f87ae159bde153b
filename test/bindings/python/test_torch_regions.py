"""Each kind of op that a region can hold gives what eager PyTorch gives."""

import math

import pytest
from compiled import check, torch

F = torch.nn.functional


@pytest.fixture
def make(place):
    def random(*shape, dtype=torch.float32, grad=False):
        if dtype.is_floating_point:
            return torch.randn(shape, device=place, dtype=dtype, requires_grad=grad)
        return torch.randint(0, 256, shape, device=place).to(dtype)

    return random


def test_functions_of_floats(make):
    def functions(x, y):
        unit, positive = x.tanh() * 0.9, y.abs() + 1
        names = "exp exp2 expm1 sin cos atan erf erfc sinh asinh floor ceil trunc round"
        values = [getattr(x, name)() for name in names.split()]
        names = "log log2 log10 log1p sqrt rsqrt reciprocal acosh"
        values += [getattr(positive, name)() for name in names.split()]
        values += [unit.asin(), unit.acos(), unit.atanh(), unit.tan(), x.atan2(y)]
        values += [x.sign(), x.copysign(y), x.maximum(y), x.minimum(y), 2**x]
        values += [positive**e for e in (2, 3, -1, -2, 0.5, -0.5, 1.7, x)]
        values += [
            x.clamp(-0.5, 0.25),
            x.clamp(max=y),
            x.add(y, alpha=3),
            1 - x / positive,
        ]
        values += [F.relu(x), F.silu(x), F.gelu(x), F.gelu(x, approximate="tanh")]
        values += [F.leaky_relu(x, 0.3), F.hardtanh(x), F.elu(x), F.softplus(x)]
        # One sum with different weights needs few kernels, and shows any wrong term.
        return sum(value * (1 + number / 8) for number, value in enumerate(values))

    check(
        functions,
        (make(5, 33, dtype=torch.float64), make(33, dtype=torch.float64)),
        tolerance=1e-9,
    )


def test_special_values(make):
    def classify(x):
        flags = x.isnan() + 2 * x.isinf() + 4 * (x != x) + 8 * (x >= 0) + 16 * x.bool()
        return flags, x.relu(), x.amax(1), x.argmax(1), x.softmax(1), x.clamp(-1, 1)

    x = make(4, 4)
    x[0, 2], x[1, 1], x[2], x[3, 1:3] = math.nan, math.inf, -math.inf, 9
    check(classify, (x,))


def test_integers_and_booleans(make):
    def mix(bytes_, small, large, real):
        odd, high = (bytes_ & 1).bool(), bytes_ > 200
        divisor = small | 1
        return (
            bytes_ + bytes_ * 3,
            bytes_.maximum(bytes_.flip(0)) // 7 + small,
            large // divisor
            + large % divisor * 2
            + large.fmod(divisor) * 5
            - small.abs(),
            large.div(divisor, rounding_mode="trunc") ^ ~large,
            (odd & high) | (~odd ^ high.logical_or(small)) + (odd > high),
            torch.where(high, bytes_ / 4, real) + (real * 9).to(torch.int32) + odd,
            bytes_.sum(1) + odd.sum(1) + bytes_.amin(1) + high.any(1) + odd.all(1),
        )

    large = make(6, 7, dtype=torch.int64) * -(1 << 33)
    check(
        mix,
        (make(6, 7, dtype=torch.uint8), make(7, dtype=torch.int8), large, make(6, 1)),
    )


def test_numbers_that_bytes_cannot_hold(make):
    def mix(x, number):
        return x.maximum(number), x // number, x % number, x.fmod(-3), x.clamp(min=-1)

    x = make(9, dtype=torch.uint8)
    calls = [(x, torch.tensor(number, device=x.device)) for number in (300, -3)]
    check(mix, *calls, left={"fmod", "clamp"})


@pytest.mark.parametrize("divide", [torch.floor_divide, torch.remainder, torch.fmod])
@pytest.mark.parametrize("place", ["cpu"], indirect=True)
def test_dividing_integers_by_zero_is_an_error_on_the_cpu(make, divide):
    x, y = (make(37, dtype=torch.int64) + 1 for _ in "xy")
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        torch.compile(divide, backend="hetero")(x, y * (y != y[-1]))
    check(divide, (x, y))


def test_an_integer_argument_may_be_negative(make):
    def shift(x, n):
        return x * n, x[n:].sin(), torch.arange(n, len(x), device=x.device) + 1

    check(shift, *[(make(9), n) for n in (3, -3, -5)], dynamic=True)


def test_sizes_that_are_computed_with_floats(make):
    def shrink(x):
        return F.dropout(F.interpolate(x.sin(), scale_factor=0.6), 0.5)

    x = make(2, 3, 9)
    torch.manual_seed(3)
    found = torch.compile(shrink, backend="hetero", dynamic=True)(x)
    torch.manual_seed(3)
    expected = shrink(x)
    torch.testing.assert_close(found, expected)


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_long_sum_loses_no_terms(make, dynamic):
    x = make(1 << 22, 2).abs() + 100
    check(lambda x: (x.mean(0), x.var(0)), (x,), dynamic=dynamic)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_narrow_floats_round_where_eager_does(make, dtype):
    def chain(x, y):
        return (
            (x * y + 0.125) * 3 - y,
            x.float() * 1.001 + y,
            x == 0.1,
            x.to(torch.bfloat16),
        )

    x = make(9, 40, dtype=dtype)
    x[0] = 0.1
    check(chain, (x, make(40, dtype=dtype)), tolerance=0)


@pytest.mark.parametrize("dynamic", [False, True])
def test_views(make, dynamic):
    def views(x, y):
        h = x.sin()
        first, second = (
            h.transpose(1, 2).reshape(x.shape[0], -1).split(x.shape[1] * 4, 1)
        )
        rows = sum(h.unbind(2)[1:3]) + h[:, :, -1] + y.t()[:, None, 0]
        tiled = h[:, 1::2, None, 2:5].expand(-1, -1, 2, -1).flatten(2) + h[-1, -2, 1:7]
        return first * second, rows, tiled, h.permute(2, 0, 1), h[:, -2:].cos().mT, x[0]

    shapes = [(3, 5), (4, 7)] if dynamic else [(3, 5)]
    calls = [(make(b, t, 8, grad=True), make(2, b, grad=True)) for b, t in shapes]
    found, expected = check(views, *calls, dynamic=dynamic)
    assert [x.stride() for x in found[:6]] == [x.stride() for x in expected[:6]]


@pytest.mark.parametrize("dynamic", [False, True])
def test_reductions_and_norms(make, dynamic):
    def reductions(x, weight):
        return (
            x.sum((0, 2)) + x.mean((0, 2)) + x.var((0, 2)) + x.amax((0, 2)),
            F.layer_norm(x, (12,), weight, weight.flip(0))
            + F.rms_norm(x, (12,), weight),
            x.softmax(1) + x.log_softmax(2),
            x.mean() + x.norm(),
        )

    shapes = [(3, 5), (4, 7)] if dynamic else [(3, 5)]
    calls = [(make(b, t, 12, grad=True), make(12, grad=True)) for b, t in shapes]
    check(reductions, *calls, dynamic=dynamic)


def test_searches_and_other_norms(make):
    def searches(x, mean):
        norms = F.batch_norm(x, mean, mean.exp()) + F.group_norm(x, 2, mean, mean)
        return *x.max(1), *x.min(2, keepdim=True), x.argmin(), x.prod(0), x.max(), norms

    check(searches, (make(3, 6, 5), make(6)))


@pytest.mark.parametrize("dynamic", [False, True])
def test_gathers(make, dynamic):
    def gathers(x, ids):
        turned = torch.cat([-x[..., 8:], x[..., :8]], -1) * x
        return (
            F.embedding(ids, x[0]) + x[1].index_select(0, ids[0]) + x[0, -1 - ids],
            x[ids, :, ids + 3].sum(1) + x[:, ids[0], ids[1]].sum(),
            x.gather(1, ids[:, :, None].expand(-1, -1, 4)),
            torch.cat([turned, x[:, :2], x.new_zeros(0)], 1),
            torch.stack([x, turned], 1).repeat(1, 2, 1, 1),
            F.pad(x, (2, -3, 0, 1), value=7) + x.tril().roll(1, 2).sum(),
        )

    shapes = [(3, 5), (4, 7)] if dynamic else [(3, 5)]
    calls = [(make(b, t, 16), make(2, 6, dtype=torch.int64) % 3) for b, t in shapes]
    check(gathers, *calls, dynamic=dynamic)


@pytest.mark.parametrize("ids", [[0, 4], [-1, 2]])
def test_an_index_out_of_range_is_an_error(ids):
    look_up = torch.compile(F.embedding, backend="hetero")
    with pytest.raises(IndexError, match="out of range"):
        look_up(torch.tensor(ids), torch.ones(4, 3))
    assert look_up(torch.tensor([3, 0]), torch.ones(4, 3)).sum() == 6


@pytest.mark.parametrize("dynamic", [False, True])
def test_products(make, dynamic):
    def products(x, w, v):
        h = F.linear(x, w, v)
        return (
            torch.baddbmm(h[:, :, :1], h, h.mT, beta=0.5, alpha=2),
            torch.einsum("bti,oi->obt", x, w),
            w.t() @ v + v @ v,
        )

    shapes = [(3, 5), (4, 7)] if dynamic else [(1, 5)]
    calls = [
        (make(b, t, 8, grad=True), make(6, 8, grad=True), make(6, grad=True))
        for b, t in shapes
    ]
    check(products, *calls, dynamic=dynamic)


def test_factors_of_different_types_are_an_error(make):
    with pytest.raises(RuntimeError, match=r"same (d|scalar )type"):
        torch.compile(torch.mm, backend="hetero")(make(3, 3), make(3, 3).double())


CONVOLUTIONS = {
    "padded": (F.conv2d, (2, 4, 9, 8), (6, 4, 3, 3), {"padding": 1}),
    "strided": (F.conv2d, (2, 4, 10, 9), (6, 2, 3, 2), {"stride": (2, 3), "groups": 2}),
    "depthwise": (F.conv1d, (2, 6, 11), (6, 1, 3), {"groups": 6, "dilation": 2}),
    "one window": (F.conv3d, (1, 2, 4, 3, 2), (6, 2, 3, 1, 1), {"stride": (2, 1, 1)}),
    "transposed": (
        F.conv_transpose2d,
        (2, 4, 5, 4),
        (4, 3, 3, 2),
        {"stride": 2, "padding": (1, 0), "output_padding": 1, "groups": 2},
    ),
}


@pytest.mark.parametrize("case", CONVOLUTIONS)
def test_convolutions(make, case):
    convolve, *shapes, options = CONVOLUTIONS[case]
    inputs = tuple(make(*shape, grad=True) for shape in (*shapes, (6,)))
    check(lambda x, w, bias: convolve(x, w, bias, **options).relu(), inputs)


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_a_convolution_and_pooling_at_any_size(make, layout):
    def block(x, w):
        h = F.max_pool2d(F.conv2d(x, w, stride=2, padding=1), 3, 2, 1, ceil_mode=True)
        return h, F.avg_pool2d(x, 3, 2, 1, True, False), F.adaptive_avg_pool2d(h, 1)

    w = torch.nn.Parameter(make(8, 3, 3, 3), requires_grad=False)
    images = [
        make(b, 3, h, h + 3).to(memory_format=layout) for b, h in [(2, 17), (4, 20)]
    ]
    found, expected = check(block, *[(x, w) for x in images], dynamic=True)
    assert found[0].stride() == expected[0].stride()


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("kind", ["causal", "boolean", "additive"])
def test_attention(make, kind, dynamic):
    def attention(x, cache, mask):
        q, (k, v) = x.transpose(1, 2), cache.transpose(2, 3)
        if kind == "causal":
            return F.scaled_dot_product_attention(
                q, k, v, is_causal=True, enable_gqa=True
            )
        k, v = (t[:, :, None].expand(-1, -1, 2, -1, -1).flatten(1, 2) for t in (k, v))
        mask = mask > 0 if kind == "boolean" else mask
        return F.scaled_dot_product_attention(q, k, v, mask, scale=0.3).transpose(1, 2)

    def inputs(batch, queries, keys):
        mask = make(batch, 1, queries, keys)
        mask[0, 0, 1] = -math.inf
        return (
            make(batch, queries, 4, 16, grad=True),
            make(2, batch, keys, 2, 16, grad=True),
            mask,
        )

    shapes = [(3, 5, 9), (5, 7, 11)] if dynamic else [(3, 5, 9)]
    check(attention, *[inputs(*shape) for shape in shapes], dynamic=dynamic)


def test_scores_of_minus_infinity_give_zeros_without_a_mask(make):
    q, k, v = make(1, 2, 5, 16).abs(), make(1, 2, 9, 16), make(1, 2, 9, 16)
    k[:, 0] = -math.inf
    attend = torch.compile(F.scaled_dot_product_attention, backend="hetero")
    expected = F.scaled_dot_product_attention(q[:, 1:], k[:, 1:], v[:, 1:])
    expected = torch.cat([torch.zeros_like(expected), expected], 1)
    torch.testing.assert_close(attend(q, k, v), expected)


def test_autocast_rounds_an_attention_mask(make, place):
    def attention(x, mask):
        with torch.autocast(place, torch.bfloat16):
            return F.scaled_dot_product_attention(x, x, x, mask)

    # bfloat16 rounds all of these to 4096.
    check(attention, (make(2, 2, 8, 16), make(8, 8) + 4096), tolerance=0.05)
