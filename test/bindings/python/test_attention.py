"""hetero.attention, against its formula in f64."""

import subprocess
import sys

import hetero
import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

BF16 = ml_dtypes.bfloat16
TOLERANCES = {"float64": 1e-12, "float32": 2e-5, "float16": 4e-3, "bfloat16": 3e-2}
OTHER_DEVICES = [
    device.name
    for device in hetero.devices()
    if device.name.startswith(("opencl", "vulkan")) and not device.problem
]


def normal(*shape, dtype=np.float32, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(dtype)


def operands(
    batch, heads, key_heads, queries, keys, size, width=None, dtype=np.float32
):
    return (
        normal(batch, heads, queries, size, dtype=dtype),
        normal(batch, key_heads, keys, size, dtype=dtype, seed=1),
        normal(batch, key_heads, keys, width or size, dtype=dtype, seed=2),
    )


def expected(q, k, v, causal=False, scale=None, mask=None):
    q, k, v = (x.astype(np.float64) for x in (q, k, v))
    k, v = (np.repeat(x, q.shape[1] // x.shape[1], axis=1) for x in (k, v))
    scores = q @ k.swapaxes(2, 3) * (q.shape[3] ** -0.5 if scale is None else scale)
    if mask is not None and mask.dtype == bool:
        scores = np.where(mask, scores, -np.inf)
    elif mask is not None:
        scores = scores + mask.astype(np.float64)
    if causal:
        queries, keys = scores.shape[2:]
        shift = keys - queries if causal == "lower_right" else 0
        scores = np.where(np.tri(queries, keys, shift, bool), scores, -np.inf)
    top = scores.max(3, keepdims=True, initial=np.finfo(np.float64).min)
    weights = np.exp(scores - top)
    return weights / np.maximum(weights.sum(3, keepdims=True), 0.5) @ v


def check(kind, q, k, v, **options):
    given = dict(options)
    if "mask" in options:
        given["mask"] = kind.put(options["mask"])
    got = kind.get(hetero.attention(*map(kind.put, (q, k, v)), **given))
    assert got.dtype == q.dtype
    want = expected(q, k, v, **options)
    assert_allclose(got.astype(np.float64), want, 0, TOLERANCES[q.dtype.name])
    return got


def narrow_on_gpu(kind):
    """Only narrow floats reach tensor cores, and only f32 shows small errors."""
    return np.float16 if kind.device == "cuda" else np.float32


@pytest.mark.parametrize("causal", [False, True, "lower_right"])
def test_any_lengths(kind, causal):
    for queries, keys in [(1, 1), (1, 700), (70, 33), (130, 257), (300, 300)]:
        q, k, v = operands(2, 3, 3, queries, keys, 32, dtype=narrow_on_gpu(kind))
        check(kind, q, k, v, causal=causal)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16, BF16])
def test_each_type(kind, dtype):
    if kind.library == "cupy" and dtype is BF16:
        pytest.skip("CuPy has no bfloat16")
    check(kind, *operands(1, 4, 2, 50, 90, 32, dtype=dtype), causal=True)


@pytest.mark.parametrize(
    ("size", "width"), [(1, 3), (5, 7), (80, 48), (256, 256), (300, 8)]
)
def test_head_sizes(kind, size, width):
    check(kind, *operands(1, 2, 2, 70, 150, size, width, narrow_on_gpu(kind)))


def test_a_cache_of_8_bit_floats(kind):
    if kind.library != "torch":
        pytest.skip("only PyTorch passes 8-bit floats by DLPack")
    q, k, v = operands(1, 4, 2, 20, 90, 32, dtype=np.float16)
    check(kind, q, *(x.astype(ml_dtypes.float8_e4m3fn) for x in (k, v)))


@pytest.mark.parametrize("queries", [1, 3])
def test_few_queries_share_a_tile_and_split_the_keys(kind, queries):
    q, k, v = operands(1, 4, 1, queries, 5000, 32, dtype=narrow_on_gpu(kind))
    mask = normal(1, 1, queries, 5000) > -1
    mask[..., 100:4000] = False
    check(kind, q, k, v, causal="lower_right", mask=mask)


@pytest.mark.parametrize("shape", [(90,), (2, 1, 40, 90), (4, 40, 90)])
@pytest.mark.parametrize("is_boolean", [True, False])
def test_masks_broadcast(kind, shape, is_boolean):
    dtype = narrow_on_gpu(kind)
    mask = normal(*shape, dtype=dtype, seed=3)
    mask = mask > 0 if is_boolean else np.where(mask > 0, mask, -np.inf)
    check(kind, *operands(2, 4, 2, 40, 90, 32, dtype=dtype), mask=mask)


def test_a_row_that_is_masked_whole_gives_zeros(kind):
    q, k, v = operands(2, 4, 2, 40, 90, 32, dtype=narrow_on_gpu(kind))
    mask = np.ones((2, 1, 40, 90), bool)
    mask[1, :, 7] = False
    assert_array_equal(check(kind, q, k, v, mask=mask)[1, :, 7], 0)
    hidden = np.where(mask, 0, -np.inf).astype(q.dtype)
    assert_array_equal(check(kind, q, k, v, mask=hidden)[1, :, 7], 0)


def test_the_lowest_finite_number_hides_no_row(kind):
    q, k, v = operands(2, 4, 2, 40, 90, 32, dtype=narrow_on_gpu(kind))
    mask = np.zeros((2, 1, 40, 90), np.float32)
    mask[0, :, :, :70] = mask[1, :, 7] = np.finfo(np.float32).min
    check(kind, q, k, v, mask=mask)


def test_any_scale(kind):
    q, k, v = operands(1, 2, 2, 40, 200, 32, dtype=narrow_on_gpu(kind))
    for scale in [0.3, 0, -0.2, 1.25, 1e-30, 1e12]:
        check(kind, q, k, v, scale=scale, causal=True)


def test_nan_reaches_only_its_own_row(kind):
    q, k, v = operands(2, 3, 3, 70, 33, 32, dtype=narrow_on_gpu(kind))
    q[1, 2, 5, 0] = np.nan
    assert np.isnan(check(kind, q, k, v)).sum() == 32


def test_empty_operands(kind):
    for batch, queries, keys in [(0, 4, 5), (2, 0, 5), (2, 4, 0)]:
        q, k, v = operands(batch, 3, 3, queries, keys, 32, dtype=narrow_on_gpu(kind))
        assert_array_equal(check(kind, q, k, v), 0)


def test_views_of_a_cache_are_read_where_they_lie(kind):
    dtype = narrow_on_gpu(kind)
    # Tokens come before heads, and what is not written yet is NaN.
    cache = np.full((2, 2, 400, 2, 32), np.nan, dtype)
    cache[:, :, 10:150] = normal(2, 2, 140, 2, 32)
    q = normal(2, 40, 4, 32, dtype=dtype)
    views = [
        (x.swapaxes(1, 2), *(y[i, :, 10:150].swapaxes(1, 2) for i in (0, 1)))
        for x, y in [(q, cache), (kind.put(q), kind.put(cache))]
    ]
    got = kind.get(hetero.attention(*views[1], causal="lower_right"))
    want = expected(*views[0], causal="lower_right")
    assert_allclose(got, want, 0, TOLERANCES[got.dtype.name])


def test_operands_with_no_contiguous_axis(kind):
    q, k, v = operands(1, 2, 2, 40, 90, 64, dtype=narrow_on_gpu(kind))
    got = kind.get(hetero.attention(*(kind.put(x)[..., 1::2] for x in (q, k, v))))
    want = expected(*(x[..., 1::2] for x in (q, k, v)))
    assert_allclose(got, want, 0, TOLERANCES[got.dtype.name])


@pytest.mark.parametrize("device", OTHER_DEVICES)
def test_other_devices(device):
    q, k, v = operands(1, 4, 2, 50, 90, 32)
    got = hetero.attention(q, k, v, causal=True, device=device)
    assert_allclose(got, expected(q, k, v, causal=True), 0, TOLERANCES["float32"])


ANY_SIZES = """
!t = tensor<?x?x?xf32>
func.func @attention(%q: !t, %k: !t, %v: !t) -> !t {
  %s = hetero.gemm %q, %k transposed : !t, !t -> !t
  %p = linalg.softmax dimension(2) ins(%s : !t) outs(%s : !t) -> !t
  %o = hetero.gemm %p, %v : !t, !t -> !t
  return %o : !t
}"""


def test_a_program_may_leave_its_head_sizes_to_run_time():
    kernel = hetero.jit(ANY_SIZES)
    for size, width in [(8, 8), (5, 20), (300, 8), (8, 8), (0, 3)]:
        q, k, v = operands(1, 3, 3, 20 + size, 41, size, width)
        q /= 4
        want = expected(q, k, v, scale=1)[0]
        assert_allclose(kernel(q[0], k[0], v[0]), want, 0, TOLERANCES["float32"])


def test_memory_grows_with_the_length():
    # The scores alone would take 256 MiB. A short call comes first, so that the peak
    # already counts the libraries and the compiler.
    script = f"""if True:
        import hetero, numpy as np, pathlib
        def peak():
            status = pathlib.Path("/proc/self/status").read_text()
            return int(status.split("VmHWM:")[1].split()[0])
        for call in [
            lambda x: hetero.attention(x, x, x, causal=True),
            lambda x: hetero.attention(x, x, x, mask=x[..., 0]),
            lambda x: hetero.attention(x[..., :1], x[..., :1], x),
            lambda x: hetero.jit({ANY_SIZES!r})(x[0], x[0], x[0]),
        ]:
            call(np.ones((1, 1, 64, 4), np.float32))
            before = peak()
            assert np.allclose(call(np.ones((1, 1, 8192, 4), np.float32)), 1)
            print(peak() - before)"""
    output = subprocess.check_output([sys.executable, "-c", script])
    assert [int(kibibytes) < 100 * 1024 for kibibytes in output.split()] == 4 * [True]


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"q": normal(4, 6, 8)}, ValueError, "q has shape .* batch x heads"),
        (
            {"q": normal(2, 3, 6, 8)},
            ValueError,
            "3 heads, which is no multiple of the 2",
        ),
        ({"q": normal(1, 4, 6, 8)}, ValueError, "batches must be equal"),
        ({"k": normal(2, 2, 5, 4)}, ValueError, "head sizes must be equal"),
        ({"v": normal(2, 2, 7, 8)}, ValueError, "tokens must be equal"),
        (
            {"v": normal(2, 2, 5, 8, dtype="f2")},
            TypeError,
            "v has dtype float16, but q",
        ),
        ({"q": normal(2, 4, 6, 8, dtype="i4")}, TypeError, "takes real floats"),
        ({"mask": normal(5, 6)}, ValueError, "does not broadcast"),
        ({"mask": normal(6, 5, dtype="i4")}, TypeError, "must be bool or a real float"),
        ({"causal": "left"}, ValueError, "causal is 'left'"),
        ({"causal": normal(6, 5) > 0}, TypeError, "a string, not ndarray"),
        ({"causal": 0.125}, TypeError, "a string, not float"),
        ({"scale": "1"}, TypeError, "scale must be a real number"),
    ],
)
def test_refusals(change, error, message):
    arguments = dict(zip("qkv", operands(2, 4, 2, 6, 5, 8), strict=True))
    with pytest.raises(error, match=message):
        hetero.attention(**arguments | change)
