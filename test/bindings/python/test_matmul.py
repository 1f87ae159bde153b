"""`hetero.matmul` gives NumPy's results, on every kind of array."""

import math
import os
import tracemalloc

import hetero
import numpy as np
import pytest
from ml_dtypes import bfloat16, float8_e4m3fn, float8_e5m2
from numpy.testing import assert_allclose, assert_array_equal


def assert_same(actual, expected):
    assert_array_equal(actual, np.asarray(expected), strict=True)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        pytest.param((37, 19), (19, 23), id="ragged"),
        pytest.param((5,), (5, 7), id="vector-matrix"),
        pytest.param((7, 5), (5,), id="matrix-vector"),
        pytest.param((5,), (5,), id="dot"),
        pytest.param((3, 7, 5), (3, 5, 6), id="batch"),
        pytest.param((7, 5), (3, 5, 6), id="one-a"),
        pytest.param((7, 5), (2, 3, 5, 1), id="batch-becomes-columns"),
        pytest.param((300, 1, 43), (300, 43, 1), id="many-dots"),
        pytest.param((5,), (3, 5, 6), id="vector-batch"),
        pytest.param((2, 3, 7, 5), (5, 6), id="batch-becomes-rows"),
        pytest.param((3, 1, 5), (5, 6), id="single-rows"),
        pytest.param((2, 3, 7, 5), (2, 3, 5, 6), id="batches-merge"),
        pytest.param((2, 1, 4, 7, 5), (3, 1, 5, 6), id="batches-loop"),
        pytest.param((0, 5), (5, 6), id="no-rows"),
        pytest.param((0, 7, 5), (5, 6), id="no-batch"),
        pytest.param((7, 0), (0, 6), id="empty-sums"),
    ],
)
def test_shapes_follow_numpy(kind, small, a, b):
    a, b = small(*a), small(*b)
    assert_same(kind.get(hetero.matmul(kind.put(a), kind.put(b))), a @ b)


@pytest.mark.parametrize(
    ("a", "b", "result"),
    [
        (np.float64, np.float64, np.float64),
        (np.float16, np.float16, np.float16),
        (bfloat16, bfloat16, bfloat16),
        (float8_e4m3fn, float8_e5m2, bfloat16),
        (np.int8, bfloat16, bfloat16),
        (np.float16, bfloat16, np.float32),
        (np.float32, np.float64, np.float64),
        (np.uint8, np.int8, np.int32),
        (np.int32, np.int32, np.int32),
    ],
)
def test_the_factors_decide_the_type(kind, small, a, b, result):
    if kind.library == "cupy" and a is float8_e4m3fn:
        pytest.skip("CuPy has no 8-bit floats")
    a, b = small(9, 16, dtype=a), small(16, 8, dtype=b)
    expected = (a.astype(float) @ b.astype(float)).astype(result)
    assert_same(kind.get(hetero.matmul(kind.put(a), kind.put(b))), expected)


def test_dtype_or_out_overrides_the_type(kind, small):
    a, b = small(9, 16, dtype=np.float16), small(16, 8, dtype=np.float16)
    expected = (a @ b).astype(np.float32)
    a, b, out = kind.put(a), kind.put(b), kind.put(small(9, 8))
    for dtype in ("float32", np.float32, out.dtype):
        assert_same(kind.get(hetero.matmul(a, b, dtype=dtype)), expected)
    assert hetero.matmul(a, b, out=out) is out
    assert_same(kind.get(out), expected)


def test_fractions_in_the_epilogue_make_an_integer_product_float(small):
    a, b = small(4, 8, dtype=np.int8), small(8, 4, dtype=np.int8)
    product, bias = a.astype(np.int32) @ b, small(4) + 0.5
    assert_same(hetero.matmul(a, b, activation="relu"), np.maximum(product, 0))
    assert_same(hetero.matmul(a, b, bias=bias), product.astype(np.float32) + bias)


ACTIVATIONS = {
    "relu": lambda x: np.maximum(x, 0),
    "silu": lambda x: x / (1 + np.exp(-x)),
    "gelu": lambda x: (
        x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
    ),
    "gelu_erf": lambda x: x / 2 * (1 + np.vectorize(math.erf)(x / math.sqrt(2))),
}


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_bias_then_activation_then_residual(kind, small, activation):
    a, b, bias, residual = small(12, 8) / 4, small(8, 20), small(20), small(12, 20)
    result = hetero.matmul(
        kind.put(a),
        kind.put(b),
        bias=kind.put(bias),
        activation=activation,
        residual=kind.put(residual),
    )
    expected = ACTIVATIONS[activation](a.astype(float) @ b + bias) + residual
    # The two forms of GELU differ by up to 4e-4.
    assert_allclose(kind.get(result), expected, atol=2e-5)


@pytest.mark.parametrize("shape", [(), (6,), (7, 1), (7, 6), (3, 1, 6), (2, 1, 1, 1)])
@pytest.mark.parametrize("addend", ["bias", "residual"])
def test_addends_broadcast(kind, small, addend, shape):
    a, b, c = small(2, 3, 7, 5), small(5, 6), small(*shape)
    result = hetero.matmul(kind.put(a), kind.put(b), **{addend: kind.put(c)})
    assert_same(kind.get(result), a @ b + c)


@pytest.mark.parametrize("shape", [(7, 1), (3, 1, 1), (3, 7, 1)])
def test_addends_follow_a_batch_that_becomes_columns(kind, small, shape):
    a, b, c = small(7, 5), small(3, 5, 1), small(*shape)
    result = hetero.matmul(
        kind.put(a), kind.put(b), bias=kind.put(c), residual=kind.put(c)
    )
    assert_same(kind.get(result), a @ b + 2 * c)


@pytest.mark.parametrize("batch", [(), (2, 1)], ids=["one-launch", "loop"])
def test_the_residual_may_be_out(kind, small, batch):
    a, b = small(*batch, 7, 5), small(3, 5, 6)
    c = small(*(a @ b).shape)
    out = kind.put(c)
    hetero.matmul(kind.put(a), kind.put(b), residual=out, out=out)
    assert_same(kind.get(out), a @ b + c)


@pytest.mark.parametrize(
    "view",
    [
        pytest.param(lambda x: x.T, id="transposed"),
        pytest.param(lambda x: x[1:17, 3:19], id="block"),
        pytest.param(lambda x: x[::2, 1::2], id="no-unit-stride"),
        pytest.param(lambda x: x[::-1, ::-1], id="reversed"),
    ],
)
def test_views_are_read_and_written_in_place(kind, small, view):
    hosts = [small(24, 24) for _ in range(3)]
    wholes = [kind.put(host) for host in hosts]
    try:
        a, b, out = map(view, wholes)
    except ValueError:
        pytest.skip("the library has no such view")
    hetero.matmul(a, b, out=out)
    view(hosts[2])[...] = view(hosts[0]) @ view(hosts[1])
    assert_same(kind.get(wholes[2]), hosts[2])


def test_random_views_of_batches():
    """Which axes merge depends on every operand's strides."""
    random = np.random.default_rng(7)

    def draw(batch, matrix, broadcasts=True):
        shape = [*batch, *matrix]
        stored = [size if random.random() < 0.7 else 1 for size in batch]
        stored = [*stored, *matrix] if broadcasts else shape
        order = random.permutation(3) if random.random() < 0.3 else np.arange(3)
        order = [*order, 3, 4]
        array = random.integers(-3, 4, [stored[axis] for axis in order])
        array = array.astype(np.float32).transpose(np.argsort(order))
        if random.random() < 0.3:
            array = np.flip(array, random.integers(3))
        return np.broadcast_to(array, shape) if broadcasts else array

    for _ in range(200):
        batch = random.integers(1, 3, 3)
        a, b, c = draw(batch, (2, 3)), draw(batch, (3, 5)), draw(batch, (2, 5))
        out = draw(batch, (2, 5), broadcasts=False)
        assert_same(hetero.matmul(a, b, residual=c, out=out), a @ b + c)


def test_numpy_makes_no_copy(small):
    a, out = small(1024, 1024)[::-2, ::2], small(512, 512).T
    a.flags.writeable = False
    hetero.matmul(a, a, out=out)
    tracemalloc.start()
    hetero.matmul(a, a, out=out)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < a.nbytes / 100
    assert_same(out, a @ a)


def test_precision_reaches_the_kernel(kind):
    a = kind.put(np.full((256, 256), 1 + 2**-15, np.float32))
    identity = kind.put(np.eye(256, dtype=np.float32))
    for precision in ("exact", "f32x"):
        result = hetero.matmul(a, identity, precision=precision)
        assert_same(kind.get(result), kind.get(a))
    rounded = kind.get(hetero.matmul(a, identity, precision="tf32"))
    assert_allclose(rounded, kind.get(a), rtol=2**-10)


def test_host_arrays_run_on_every_device(small):
    a, b = small(37, 19), small(23, 19).T
    usable = [device for device in hetero.devices() if not device.problem]
    assert usable[-1].name == "host"
    if os.environ.get("CI") == "true":
        assert any(device.name.startswith("opencl") for device in usable)
    for device in usable:
        assert_same(hetero.matmul(a, b, device=device), a @ b)
        a += 1  # A stale copy on the device would show.
        assert_same(hetero.matmul(a, b, device=device.name), a @ b)


class Foreign:
    """An array of a library that Hetero has never heard of, with DLPack 0."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


class Standard(Foreign):
    """One that follows the array API standard."""

    def __array_namespace__(self):
        return self

    def asarray(self, array):
        return Standard(array)


def test_other_libraries_need_only_dlpack(small):
    a, b = small(7, 5), small(5, 6)
    assert_same(hetero.matmul(Foreign(a), b), a @ b)
    result = hetero.matmul(Standard(a), Foreign(b))
    assert isinstance(result, Standard)
    assert_same(result.array, a @ b)
