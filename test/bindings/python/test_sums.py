"""A result that is wider than the usual accumulator gets the whole sum."""

import hetero
import numpy as np
import pytest
from ml_dtypes import bfloat16, float8_e4m3fn
from numpy import int8, int16, int32, int64, uint8
from numpy.testing import assert_allclose, assert_array_equal


def extremes(dtype, depth):
    """Two rows: the type's least value throughout, and its greatest."""
    limits = np.iinfo(dtype)
    return np.array([[limits.min], [limits.max]], dtype).repeat(depth, axis=1)


# Each K is the last that an accumulator can take, or the first that it cannot.
@pytest.mark.parametrize(
    ("a", "b", "depths"),
    [
        (int8, int8, [131071, 131072]),
        (uint8, uint8, [33025, 33026]),
        (uint8, int8, [65793, 65794]),
        (int16, int16, [0, 1, 2]),
        (int8, int16, [511, 512]),
        (int32, int16, [128, 129, 1001]),
        (int32, int32, [1]),
    ],
)
def test_int64_is_exact(a, b, depths):
    for depth in depths:
        x, y = extremes(a, depth), extremes(b, depth).T
        expected = x.astype(int64) @ y.astype(int64)
        assert_array_equal(hetero.matmul(x, y, dtype=int64), expected, strict=True)


def test_int64_is_exact_where_limbs_of_16_bits_would_round():
    x = np.full(2**22 + 1, 2**16 - 1, int32)
    assert hetero.matmul(x, x, dtype=int64) == x.size * (2**16 - 1) ** 2


def test_int64_out_takes_large_random_factors(kind):
    random = np.random.default_rng(3)
    a, b = (random.integers(-(2**28), 2**28, s, int32) for s in [(3, 9, 70), (70, 11)])
    c = random.integers(-(2**61), 2**61, (3, 9, 11))
    out = kind.put(c)
    hetero.matmul(kind.put(a), kind.put(b), residual=out, out=out)
    assert_array_equal(kind.get(out), a.astype(int64) @ b + c)


@pytest.mark.parametrize(
    ("factor", "depth", "dtype"),
    [
        (int16, 4, np.float64),
        (int16, 4, bfloat16),
        (int32, 64, np.float32),
        (uint8, 224 * 224 * 3, np.float32),
    ],
)
def test_a_float_result_of_integers_never_wraps(kind, factor, depth, dtype):
    x = extremes(factor, depth)
    result = hetero.matmul(kind.put(x), kind.put(x).T, dtype=dtype)
    expected = (x.astype(float) @ x.T.astype(float)).astype(dtype)
    assert_array_equal(kind.get(result), expected, strict=True)


def test_a_float_result_by_default_never_wraps():
    x = extremes(int16, 4)
    result = hetero.matmul(x, x.T, bias=np.zeros(2, np.float32))
    assert_allclose(result, x.astype(float) @ x.T, rtol=1e-7)


@pytest.mark.parametrize("dtype", [int64, np.float64])
@pytest.mark.parametrize("bias", [int32(2**31 - 1), np.float32(1)])
def test_the_epilogue_is_as_wide_as_the_result(bias, dtype):
    x = np.full((1, 2001), 127, int8)  # The sum is odd, and beyond 2^24.
    result = hetero.matmul(x, x.T, bias=np.array([bias]), dtype=dtype)
    assert result[0, 0] == 2001 * 127**2 + int(bias)


@pytest.mark.parametrize(
    ("factor", "options"),
    [
        (np.float32, {"dtype": np.float64}),
        (np.float32, {"dtype": int64}),
        (np.float32, {"dtype": np.float64, "precision": "tf32"}),
        (np.float16, {"out": np.empty((), np.float64)}),
        (float8_e4m3fn, {"dtype": np.float64}),
    ],
)
def test_a_result_of_64_bits_sums_floats_in_float64(factor, options):
    x = np.array([256] * 1024 + [1], factor)
    assert hetero.matmul(x, x, **options).item() == 2**26 + 1


@pytest.mark.parametrize(
    ("factor", "depth"), [(int16, 4), (int32, 4), (int8, 131072), (uint8, 33026)]
)
def test_a_float_epilogue_of_an_integer_result_gets_the_whole_sum(factor, depth):
    x = extremes(factor, depth)
    sums = x.astype(float) @ x.T
    result = hetero.matmul(x, x.T, activation="gelu", dtype=int8)
    assert_array_equal(result, sums.clip(0, 127))
    result = hetero.matmul(
        x, x.T, bias=np.ones(2, int32), activation="gelu", dtype=int8
    )
    assert_array_equal(result > 1, sums > 0)
    result = hetero.matmul(x, x.T, bias=np.float32([0.5, 0.5]), dtype=int16)
    assert_array_equal(result, sums.clip(-32768, 32767))


def test_a_float_result_keeps_what_is_left_after_cancellation(kind):
    a, b = int32([[2**30 + 1, -(2**30) - 2]]), int32([[2**30 + 1], [2**30]])
    assert kind.get(hetero.matmul(kind.put(a), kind.put(b), dtype=np.float64)) == 1


@pytest.mark.parametrize("depth", [1, 64, 65, 2049, 2**21 + 99])
def test_a_float64_result_of_int32_is_the_exact_sum_rounded_once(depth):
    random = np.random.default_rng(5).integers(-(2**31), 2**31, (1, depth), int32)
    x = np.concatenate([extremes(int32, depth), random])
    high, low = np.divmod(x.astype(int64), 2**16)
    parts = [(high @ high.T, 32), (high @ low.T + low @ high.T, 16), (low @ low.T, 0)]
    exact = sum(part.astype(object) << shift for part, shift in parts)
    assert_array_equal(hetero.matmul(x, x.T, dtype=np.float64), exact.astype(float))


def linalg_into_int64(op, types, ins, depth):
    a, b, y = (
        f"tensor<2x{depth}x{types}>",
        f"tensor<{depth}x2x{types}>",
        "tensor<2x2xi64>",
    )
    kinds = ", ".join([a, b, "i32", "i32"][: ins.count("%")])
    return hetero.jit(f"""
        func.func @f(%a: {a}, %b: {b}, %zero_point: i32, %c: {y}) -> {y} {{
          %y = linalg.{op} ins({ins} : {kinds}) outs(%c : {y}) -> {y}
          return %y : {y}
        }}""")


UNSIGNED = "matmul {cast = #linalg.type_fn<cast_unsigned>}"


@pytest.mark.parametrize(
    ("op", "factor", "depth", "is_static"),
    [
        ("matmul", int8, 131071, True),
        ("matmul", int8, 131072, True),
        ("matmul", int16, 5, False),
        ("matmul", int32, 5, True),
        ("matmul", int32, 5, False),
        (UNSIGNED, uint8, 33025, True),
        (UNSIGNED, uint8, 33026, False),
        (UNSIGNED, np.uint16, 1, True),
        (UNSIGNED, np.uint32, 5, True),
        ("quantized_matmul", int8, 5, True),
        ("quantized_matmul", int32, 5, False),
    ],
)
def test_linalg_sums_into_int64_exactly(op, factor, depth, is_static):
    x = extremes(factor, depth)
    has_zero_point = op == "quantized_matmul"
    ins = "%a, %b" + ", %zero_point" * 2 * has_zero_point
    kernel = linalg_into_int64(
        op, f"i{8 * x.itemsize}", ins, depth if is_static else "?"
    )
    zero_point, c = 2**31 - 1, np.arange(4).reshape(2, 2) << 40
    wide = x.astype(int64) - zero_point * has_zero_point
    bits = x if x.itemsize == 1 else x.view(f"i{x.itemsize}")
    assert_array_equal(kernel(bits, bits.T, zero_point, c), wide @ wide.T + c)


def test_linalg_sums_a_batch_of_vectors_into_int64():
    a, v, y = "tensor<?x?x?xi32>", "tensor<?x?xi16>", "tensor<?x?xi64>"
    kernel = hetero.jit(f"""
        func.func @f(%a: {a}, %v: {v}, %c: {y}) -> {y} {{
          %y = linalg.batch_matvec ins(%a, %v : {a}, {v}) outs(%c : {y}) -> {y}
          return %y : {y}
        }}""")
    random = np.random.default_rng(6)
    x = random.integers(-(2**31), 2**31, (3, 4, 300), int32)
    w = random.integers(-(2**15), 2**15, (3, 300), int16)
    expected = np.einsum("bmk,bk->bm", x.astype(int64), w) + 1
    assert_array_equal(kernel(x, w, np.ones((3, 4), int64)), expected)


def test_int32_still_wraps():
    x = extremes(int16, 4)
    assert_array_equal(hetero.matmul(x, x.T), x.astype(int32) @ x.T, strict=True)


@pytest.mark.parametrize(
    ("factor", "epilogue", "cut"),
    [
        (np.full((2, 2), 0.8), {}, 1),
        (np.ones((2, 2), int8), {"bias": np.full(2, 0.5, np.float32)}, 2),
        (np.ones((2, 2), int8), {"activation": "silu"}, 1),
    ],
)
def test_fractions_are_cut_only_if_dtype_asks(factor, epilogue, cut):
    out = np.full((2, 2), 7, int32)
    with pytest.raises(TypeError, match=r"drop the fractions.*dtype='int32'"):
        hetero.matmul(factor, factor, out=out, **epilogue)
    assert (out == 7).all()
    hetero.matmul(factor, factor, out=out, dtype=int32, **epilogue)
    assert (out == cut).all()
