"""`gate`, `scale_a` and `scale_b`, alone and with the other options."""

import hetero
import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal


def powers(*shape):
    """Scales that round nothing."""
    exponents = np.random.default_rng(2).integers(-2, 3, shape)
    return np.asarray(2.0**exponents, np.float32)


def spread(scales, factor, *blocks):
    """One scale for each element of the factor."""
    for axis, block in zip((-2, -1), blocks, strict=True):
        scales = np.take(scales, np.arange(factor.shape[axis]) // block, axis)
    return scales


def test_a_gated_layer(kind, small):
    x, both = small(9, 20), small(14, 20)
    weights = kind.put(both)
    y = hetero.matmul(kind.put(x), weights[7:].T, gate=weights[:7].T, activation="silu")
    gates = (x @ both[:7].T).astype(np.float64)
    assert_allclose(kind.get(y), gates / (1 + np.exp(-gates)) * (x @ both[7:].T), 1e-5)


@pytest.mark.parametrize(
    ("of_a", "of_b"),
    [((5,), (5, 4)), ((2, 3, 5), (5,)), ((2, 3, 5), (5, 4)), ((2, 1, 3, 5), (3, 5, 4))],
)
def test_a_gate_follows_the_shapes_of_b(small, of_a, of_b):
    a, b, gate = small(*of_a), small(*of_b), small(*of_b)
    assert_array_equal(
        hetero.matmul(a, b, gate=gate), (a @ gate) * (a @ b), strict=True
    )


def test_a_gate_may_vary_where_b_repeats(small):
    a, b, gate = small(2, 3, 5), np.broadcast_to(small(5, 4), (2, 5, 4)), small(2, 5, 4)
    assert_array_equal(hetero.matmul(a, b, gate=gate), (a @ gate) * (a @ b))


def test_all_options_at_once(small):
    a, b, gate = (small(*shape, dtype=np.int8) for shape in [(6, 8), (8, 5), (8, 5)])
    bias, out, of_a, of_b = small(6, 1), small(6, 5), powers(6, 2), powers(5)
    scaled = a * spread(of_a, a, 1, 4)
    expected = np.maximum(scaled @ gate, 0) * (scaled @ (b * of_b) + bias) + out
    options = {"gate": gate, "scale_a": of_a, "scale_b": of_b, "activation": "relu"}
    assert hetero.matmul(a, b, bias=bias, residual=out, out=out, **options) is out
    assert_array_equal(out, expected)


@pytest.mark.parametrize(
    ("blocks_of_a", "blocks_of_b"),
    [
        ((999, 999), (999, 1)),
        ((1, 128), (128, 128)),
        ((32, 1), (20, 64)),
        ((16, 999), (999, 26)),
    ],
)
def test_blocks_follow_from_shapes(kind, small, blocks_of_a, blocks_of_b):
    a, b = small(67, 300), small(300, 130)
    of_a = powers(-(-67 // blocks_of_a[0]), -(-300 // blocks_of_a[1]))
    of_b = powers(-(-300 // blocks_of_b[0]), -(-130 // blocks_of_b[1]))
    x, w = (kind.put(each.astype(ml_dtypes.float8_e4m3fn)) for each in (a, b.T))
    scales = {"scale_a": kind.put(of_a.T).T, "scale_b": kind.put(of_b)}
    y = hetero.matmul(x, w.T, dtype="float32", **scales)
    expected = (a * spread(of_a, a, *blocks_of_a)) @ (b * spread(of_b, b, *blocks_of_b))
    assert_array_equal(kind.get(y), expected)


@pytest.mark.parametrize("shape", [(2, 1, 1), (2, 6, 1), (2, 2, 2), (2, 1)])
def test_scales_stay_with_their_matrix_of_a_batch(small, shape):
    a, b, scales = small(2, 6, 4), small(4, 3), powers(*shape)
    whole = spread(scales, a, 6 // shape[-2], 4 // shape[-1])
    assert_array_equal(hetero.matmul(a, b, scale_a=scales), (a * whole) @ b)


def test_numbers_and_vectors_as_scales(small):
    a, v, rows, depth = small(6, 4), small(4), powers(6), powers(4)
    y = hetero.matmul(a, v, scale_a=rows, scale_b=depth)
    assert_array_equal(y, rows * (a @ (v * depth)))
    assert hetero.matmul(
        v, v, scale_a=2, scale_b=0.1, dtype=float
    ) == v @ v * np.float64(0.2)


def test_scaled_integers_keep_their_whole_sum():
    x = np.full(2**18, -128, np.int8)
    assert_array_equal(hetero.matmul(x, x, scale_a=0.5), np.float32(2**31), strict=True)
