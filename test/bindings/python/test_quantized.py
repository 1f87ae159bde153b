"""Quantised weights: making them, loading them, and multiplying by them."""

import copy
import pickle
from pathlib import Path

import hetero
import ml_dtypes
import numpy as np
import pytest
from hetero import Quantized

BF16 = ml_dtypes.bfloat16
FP4 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])


def normal(*shape, dtype=np.float32, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(dtype)


def exact_weights(rows, columns, format="int4", group=32, dtype=np.float32, seed=0):
    """Weights whose products with small integers are exact, and their matrix."""
    random = np.random.default_rng(seed)
    groups, levels = -(-rows // group), 256 if format == "int8" else 16
    codes = random.integers(0, levels, (rows, columns), np.uint8)
    zeros = random.integers(0, levels, (groups, columns), np.uint8)
    scales = 2.0 ** random.integers(-1, 2, (groups, columns))
    of_row = np.arange(rows) // group
    if format == "fp4":
        zeros, values = None, FP4[codes]
    else:
        values = codes.astype(int) - zeros[of_row]
    weights = Quantized.from_codes(
        codes, scales.astype(dtype), zeros, format=format, group=group
    )
    return weights, values * scales[of_row]


def layer(name):
    """The arrays that weights/make.py had a format's own package write."""
    with np.load(Path(__file__).parent / "weights" / "formats.npz") as file:
        return {
            key.removeprefix(f"{name}."): file[key]
            for key in file
            if key.startswith(f"{name}.")
        }


def assert_same(got, want):
    np.testing.assert_array_equal(got.astype(np.float64), want.astype(np.float64))


@pytest.mark.parametrize(
    ("format", "symmetric", "dtype"),
    [
        ("int4", False, BF16),
        ("int4", True, np.float32),
        ("int8", False, np.float16),
        ("int8", True, BF16),
    ],
)
def test_each_weight_gets_its_nearest_level(kind, format, symmetric, dtype):
    w = normal(192, 24, dtype=dtype)
    w[:64, 0], w[:64, 1], w[64:128, 2] = 0, abs(w[:64, 1]) + 1, w[64:128, 2] / 2**10
    q = hetero.quantize(kind.put(w.T).T, format, group=64, symmetric=symmetric)
    assert (q.shape, q.group, q.dtype) == ((192, 24), 64, w.dtype.name)
    assert (q.zero_points is None) == symmetric
    assert kind.get(q.dequantize()).dtype == dtype

    groups, steps = w.astype(float).reshape(3, 64, 24), 15 if format == "int4" else 255
    span = groups.max(1, initial=0) - groups.min(1, initial=0)
    least = (2 * abs(groups).max(1) if symmetric else span) / steps
    scales = kind.get(q.scales).astype(float)
    assert np.all((scales >= least * 0.999) & (scales <= least * 1.01 + 2**-24))
    back = kind.get(q.astype("float32").dequantize()).reshape(groups.shape)
    assert np.all(abs(back - groups) <= scales[:, None] * 0.5001)


def test_fp4_rounds_as_torchao_does(kind):
    arrays = layer("mxfp4")
    q = hetero.quantize(kind.put(arrays["weights"]), "fp4")
    assert_same(kind.get(q.dequantize()), arrays["matrix"])


@pytest.mark.parametrize("format", ["int4", "fp4"])
def test_what_is_not_finite_spoils_only_its_group(format):
    w = normal(64, 3)
    w[1, 0], w[40, 1] = np.nan, np.inf
    spoilt = np.zeros((64, 3), bool)
    spoilt[:32, 0] = spoilt[32:, 1] = True
    back = hetero.quantize(w, format, group=32).dequantize()
    assert_same(np.isfinite(back), ~spoilt)


@pytest.mark.parametrize("dtype", [np.float16, BF16, np.float32])
def test_the_largest_weights_stay_finite(dtype):
    w = np.linspace([-1, -1, 0], [1, 0.3, 1], 32) * float(ml_dtypes.finfo(dtype).max)
    q = hetero.quantize(w.astype(dtype), "int4", group=32)
    assert np.all(abs(q.dequantize().astype(float) - w) <= q.scales.astype(float) * 1.1)


LOADERS = {
    "gptq4": Quantized.from_gptq,
    "gptq4_reordered": Quantized.from_gptq,
    "gptq4_ragged": Quantized.from_gptq,
    "gptq8": Quantized.from_gptq,
    "gptq2": Quantized.from_gptq,
    "awq": Quantized.from_awq,
    "Q4_0": lambda data: Quantized.from_gguf(data, "Q4_0"),
    "Q8_0": lambda data: Quantized.from_gguf(data, "Q8_0"),
    "MXFP4": lambda data: Quantized.from_gguf(data, "MXFP4"),
    "mxfp4": lambda blocks, scales, weights: Quantized.from_mxfp4(blocks, scales),
}


@pytest.mark.parametrize("name", LOADERS)
def test_other_programs_weights_load_without_loss(kind, name):
    arrays = layer(name)
    matrix = arrays.pop("matrix")
    q = LOADERS[name](**{key: kind.put(array) for key, array in arrays.items()})
    assert_same(kind.get(q.dequantize()), matrix)
    if kind.library == "numpy" or kind.device == "cuda":
        rows = kind.put(np.eye(len(matrix), dtype=np.float32))
        assert_same(kind.get(hetero.matmul(rows, q)), matrix)


def test_the_variants_of_formats():
    gptq, mxfp4 = layer("gptq4"), layer("mxfp4")
    q = Quantized.from_gptq(gptq["qweight"], gptq["qzeros"], gptq["scales"])
    assert q.row_order is None
    assert_same(q.dequantize(), gptq["matrix"])
    plus_one = gptq["qzeros"] + np.int32(0x11111111)
    q = Quantized.from_gptq(
        gptq["qweight"], plus_one, gptq["scales"], checkpoint_format="gptq_v2"
    )
    assert_same(q.dequantize(), gptq["matrix"])

    blocks, scales = mxfp4["blocks"].reshape(32, 3, 16), mxfp4["scales"].copy()
    scales[0] = 0, 254, 255
    want = mxfp4["matrix"].astype(float)
    levels = FP4[np.stack([blocks[0] & 15, blocks[0] >> 4], -1).reshape(3, 32)]
    with np.errstate(over="ignore"):
        want[:, 0] = (levels * [[2.0**-127], [2.0**127], [np.nan]]).ravel()
        want = want.astype(np.float32)
    assert_same(
        Quantized.from_mxfp4(blocks, scales, dtype="float32").dequantize(), want
    )


def test_a_short_last_group_of_gptq_is_not_guessed():
    # 96 rows make two groups of 48, or one of 64 and one of 32.
    gptq = layer("gptq4")
    arrays = gptq["qweight"], gptq["qzeros"][:2], gptq["scales"][:2]
    with pytest.raises(hetero.ArgumentError, match="2 groups of 48 or of 64"):
        Quantized.from_gptq(*arrays)
    got = Quantized.from_gptq(*arrays, group=64).dequantize()
    assert_same(got, Quantized.from_gptq(*arrays, np.arange(96) // 64).dequantize())
    assert_same(got[:32], gptq["matrix"][:32])


def test_scales_in_their_own_8_bit_types():
    codes = np.arange(64, dtype=np.uint8).reshape(32, 2) % 16
    scales = np.array([[448, 2**-9], [-1.875, 13]], ml_dtypes.float8_e4m3fn)
    nvfp4 = Quantized.from_codes(codes, scales, format="fp4")
    assert_same(nvfp4.dequantize(), FP4[codes] * scales.astype(float).repeat(16, 0))

    mxfp4 = layer("mxfp4")
    powers = mxfp4["scales"].view(ml_dtypes.float8_e8m0fnu)
    q = Quantized.from_mxfp4(mxfp4["blocks"], powers)
    assert_same(q.dequantize(), mxfp4["matrix"])


def test_mxfp4_in_the_types_of_pytorch():
    torch, mxfp4 = pytest.importorskip("torch"), layer("mxfp4")
    blocks = torch.from_numpy(mxfp4["blocks"]).view(torch.float4_e2m1fn_x2)
    scales = torch.from_numpy(mxfp4["scales"]).view(torch.float8_e8m0fnu)
    q = Quantized.from_mxfp4(blocks, scales, dtype="float32")
    assert_same(q.dequantize().numpy(), mxfp4["matrix"])


@pytest.mark.parametrize(
    ("format", "rows", "group", "dtype"),
    [
        ("int4", 256, 128, BF16),
        ("int4", 100, 48, np.float32),
        ("int8", 160, 160, np.float16),
        ("fp4", 192, 32, BF16),
    ],
)
def test_products_on_every_device(device, small, format, rows, group, dtype):
    q, matrix = exact_weights(rows, 72, format, group, dtype)
    assert_same(q.dequantize(), matrix)
    # OpenCL on a CPU takes seconds to compile each kernel.
    for tokens in (3,) if device.startswith("opencl") else (1, 37):
        x = small(tokens, rows, dtype=dtype)
        y = hetero.matmul(x, q, dtype="float32", device=device)
        assert_same(y, x.astype(float) @ matrix)


def test_quantising_gives_the_same_on_every_device(device):
    w = normal(128, 20, dtype=np.float16)
    here, there = hetero.quantize(w, "int4"), hetero.quantize(w, "int4", device=device)
    assert_same(there.dequantize(device=device), here.dequantize())


def test_every_option_of_matmul(kind, small):
    up, w = exact_weights(128, 40, dtype=BF16)
    gate, g = exact_weights(128, 40, dtype=BF16, seed=1)
    x, bias, residual = small(2, 3, 128, dtype=BF16), small(40), small(2, 3, 40)
    scale_a, scale_b = small(3, 1), small(40)
    out = kind.put(residual)
    hetero.matmul(
        kind.put(x), up.transfer(kind.put), out, gate=gate.transfer(kind.put),
        activation="relu", bias=kind.put(bias), residual=out,
        scale_a=kind.put(scale_a), scale_b=kind.put(scale_b),
    )  # fmt: skip
    scaled = x.astype(float) * scale_a
    want = np.maximum(scaled @ g, 0) * (scaled @ w * scale_b + bias) + residual
    np.testing.assert_allclose(kind.get(out), want, rtol=1e-6)


def test_dense_and_quantised_factors_mix(small):
    q, w = exact_weights(64, 8)
    x, dense, blocks = small(5, 64), small(64, 8), small(2, 8)
    assert_same(hetero.matmul(x, dense, gate=q), (x @ w) * (x @ dense))
    assert_same(hetero.matmul(x, q, scale_b=blocks), x @ (w * blocks.repeat(32, 0)))
    assert_same(hetero.matmul(x[0], q), x[0] @ w)
    assert hetero.matmul(x[:0], q).shape == (0, 8)
    one, column = exact_weights(64, 1)
    stacked = np.broadcast_to(x, (3, 5, 64))
    assert_same(hetero.matmul(stacked, one), stacked @ column)


def test_weights_follow_activations_of_16_bits():
    q, rows = hetero.quantize(normal(32, 8), "int8", group=32), np.eye(32)
    assert_same(hetero.matmul(rows.astype(BF16), q), q.dequantize().astype(BF16))
    assert hetero.matmul(rows.astype(BF16), q).dtype == BF16
    assert_same(hetero.matmul(rows, q), q.dequantize())
    assert hetero.matmul(rows, q).dtype == np.float64


def test_weights_are_small_and_can_be_saved():
    q, matrix = exact_weights(256, 16, group=128, dtype=np.float16)
    assert q.nbytes == 256 * 16 // 2 + 2 * 16 * 3
    for same in (pickle.loads(pickle.dumps(q)), copy.deepcopy(q)):
        assert_same(same.dequantize(), matrix)


def gptq_with(**changes):
    arrays = layer("gptq4")
    del arrays["matrix"]
    return Quantized.from_gptq(**arrays | changes)


CODES, SCALES = np.zeros((64, 8), np.uint8), np.ones((2, 8), np.float32)
REFUSALS = {
    "group size 48 does not divide the 64 rows": (
        lambda: hetero.quantize(normal(64, 8), "int4", group=48)
    ),
    "group is 0": lambda: hetero.quantize(normal(64, 8), "int4", group=0),
    "format is 'int3'": lambda: hetero.quantize(normal(128, 8), "int3"),
    r"must have 2 axes, but has the shape \[128\]": (
        lambda: hetero.quantize(normal(128), "int4")
    ),
    "is u8; it must be f16": lambda: hetero.quantize(CODES, "int4", group=32),
    "64 rows of weights make no 3 groups": (
        lambda: Quantized.from_codes(CODES, np.ones((3, 8), np.float32))
    ),
    r"need scales of f32\[2, 8\], but have f32\[2, 7\]": (
        lambda: Quantized.from_codes(CODES, SCALES[:, :7])
    ),
    r"need zero points of i8\[2, 8\]": (
        lambda: Quantized.from_codes(CODES, SCALES, CODES[:1])
    ),
    "codes has values from 16 to 16": lambda: Quantized.from_codes(CODES + 16, SCALES),
    "fp4 has no zero points": (
        lambda: Quantized.from_codes(CODES, SCALES, CODES[:2], format="fp4")
    ),
    r"scales has shape \(2, 8\) and dtype float32, but int4 weights": lambda: Quantized(
        "int4", (64, 8), 64, "float32", np.zeros((8, 8), np.int32), SCALES
    ),
    r"scales has the shape \[2, 8\], but qzeros": lambda: gptq_with(scales=SCALES),
    "there must be 2, 4 or 8": lambda: gptq_with(qzeros=np.zeros((3, 3), np.int32)),
    "equally many rows": lambda: gptq_with(g_idx=np.arange(96) % 5 % 3),
    r"equally many rows \(16\)": lambda: gptq_with(g_idx=np.arange(96) // 32, group=16),
    "g_idx has 64 entries": lambda: gptq_with(g_idx=np.arange(64) // 32),
    "checkpoint_format is 'marlin'": lambda: gptq_with(checkpoint_format="marlin"),
    "no whole number of blocks of 18": lambda: Quantized.from_gguf(CODES, "Q4_0"),
    "format is 'Q4_K'": lambda: Quantized.from_gguf(CODES, "Q4_K"),
    r"blocks has the shape \[64, 8\]": lambda: Quantized.from_mxfp4(CODES, CODES),
    "the inner sizes 32 and 64 differ": (
        lambda: hetero.matmul(normal(2, 32), Quantized.from_codes(CODES, SCALES))
    ),
}


@pytest.mark.parametrize("words", REFUSALS)
def test_what_does_not_fit_is_refused(words):
    with pytest.raises(hetero.ArgumentError, match=words):
        REFUSALS[words]()


def test_a_format_is_a_string():
    with pytest.raises(TypeError, match="format must be a string, not int"):
        hetero.quantize(normal(128, 8), 4)


def test_only_right_factors_may_be_quantised():
    with pytest.raises(TypeError, match="a is quantised, which only b and gate"):
        hetero.matmul(Quantized.from_codes(CODES, SCALES), normal(8, 2))
