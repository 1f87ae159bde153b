"""`hetero.grouped_matmul`."""

import hetero
import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal


def of_rows(matrices, ends, rows):
    """For each row, what `matrices` has for its group, or zeros."""
    is_before = np.arange(rows)[:, None] < np.append(ends, rows)
    padded = np.concatenate([matrices, np.zeros((1, *matrices.shape[1:]))])
    return padded[is_before.argmax(1)]


def expected(x, w, ends):
    return np.einsum("ik,ikj->ij", x, of_rows(w, ends, len(x)))


@pytest.mark.parametrize(
    "ends", [[3, 3, 40, 41], [30, 5, 20, 35], [-1, 2**31 - 1, 0, 7], [0, 0, 0, 0]]
)
def test_each_row_meets_the_first_group_that_ends_after_it(kind, small, ends):
    x, w, ends = small(41, 24), small(4, 24, 16), np.int32(ends)
    y = hetero.grouped_matmul(kind.put(x), kind.put(w), kind.put(ends))
    assert_array_equal(kind.get(y), expected(x, w, ends).astype("f4"), strict=True)


@pytest.mark.parametrize("dtype", ["uint8", "int64", "uint64"])
def test_ends_may_be_any_integers(small, dtype):
    x, w = small(9, 4), small(3, 4, 5)
    ends = np.array([2, 0, 6, 0, np.iinfo(dtype).max], dtype)[::2]
    assert_array_equal(hetero.grouped_matmul(x, w, ends), expected(x, w, [2, 6, 9]))
    assert_array_equal(
        hetero.grouped_matmul(x, w, [2, 6, 9]), expected(x, w, [2, 6, 9])
    )


def test_a_gated_layer_of_experts(kind, small):
    x, both, ends = small(70, 32), small(3, 48, 32), np.int32([1, 66, 70])
    tokens, weights = (kind.put(each.astype(ml_dtypes.bfloat16)) for each in (x, both))
    weights = weights.swapaxes(1, 2)
    options = {"gate": weights[..., :24], "activation": "silu", "dtype": "float32"}
    y = hetero.grouped_matmul(tokens, weights[..., 24:], kind.put(ends), **options)
    gate, up = np.split(expected(x, both.swapaxes(1, 2), ends), 2, 1)
    assert_allclose(kind.get(y), gate / (1 + np.exp(-gate)) * up, 1e-5, 1e-20)


def test_all_options_at_once(device, small):
    x, w, ends = small(20, 8), small(3, 8, 6), np.int32([7, 7, 18])
    bias, out, of_x, of_w = small(3, 6), small(20, 6), small(20), small(3, 1, 6)
    sums = expected(x * of_x[:, None], w * of_w, ends)
    wanted = np.maximum(sums + of_rows(bias, ends, 20), 0) + out
    options = {"scale_a": of_x, "scale_b": of_w, "activation": "relu", "device": device}
    assert (
        hetero.grouped_matmul(x, w, ends, out, bias=bias, residual=out, **options)
        is out
    )
    assert_array_equal(out, wanted)


def test_a_bias_for_all_rows_reaches_those_of_no_group(small):
    x, w, bias = small(5, 3), small(1, 3, 4), small(4)
    y = hetero.grouped_matmul(x, w, np.int32([2]), bias=bias)
    assert_array_equal(y, expected(x, w, [2]) + bias)


def test_fp8_in_blocks(kind, small):
    if kind.library == "cupy":
        pytest.skip("CuPy has no 8-bit floats")
    x, w, ends = small(150, 256), small(2, 128, 256), np.int32([13, 145])
    of_x, of_w = 2 ** small(2, 2), 2 ** small(2, 2, 1)
    a, b = (kind.put(each.astype(ml_dtypes.float8_e4m3fn)) for each in (x, w))
    scales = {"scale_a": kind.put(of_x), "scale_b": kind.put(of_w)}
    y = hetero.grouped_matmul(
        a, b.swapaxes(1, 2), kind.put(ends), dtype="float32", **scales
    )
    x = x * of_x.repeat(128, 0)[:150].repeat(128, 1)
    w = w.swapaxes(1, 2) * of_w.repeat(128, 1)
    assert_array_equal(kind.get(y), expected(x, w, ends))


def test_what_other_groups_hold_does_not_spread(kind, small):
    x, w, ends = small(12, 24), small(4, 24, 16), np.int32([5, 5, 9, 9])
    wanted = expected(x, w, ends)
    x[9:] = w[1] = w[3] = np.nan
    y = hetero.grouped_matmul(kind.put(x), kind.put(w), kind.put(ends))
    assert_array_equal(kind.get(y), wanted)


def test_complex_numbers(small):
    x, w = small(6, 3) + 1j * small(6, 3), small(2, 3, 4) + 1j * small(2, 3, 4)
    ends = np.int32([1, 5])
    assert_array_equal(hetero.grouped_matmul(x, w, ends), expected(x, w, ends))


@pytest.mark.parametrize(("rows", "groups", "depth"), [(0, 2, 3), (4, 0, 3), (4, 2, 0)])
def test_empty_arrays(small, rows, groups, depth):
    x, w, ends = small(rows, depth), small(groups, depth, 5), np.ones(groups, np.int32)
    assert_array_equal(hetero.grouped_matmul(x, w, ends), np.zeros((rows, 5)))


def test_a_captured_call_follows_new_ends(gpu, small):
    torch = pytest.importorskip("torch")
    x, w = small(300, 64), small(5, 64, 72)
    a, b = (torch.from_numpy(each).cuda().bfloat16() for each in (x, w))
    ends = torch.zeros(5, dtype=torch.int32, device="cuda")
    hetero.grouped_matmul(a, b, ends, dtype="float32")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = hetero.grouped_matmul(a, b, ends, dtype="float32")
    for values in ([60, 120, 180, 240, 300], [0, 299, 299, 1, 299]):
        ends.copy_(torch.tensor(values))
        graph.replay()
        assert_array_equal(y.cpu().numpy(), expected(x, w, values))


@pytest.mark.parametrize(
    ("changes", "error", "text"),
    [
        ({"x": np.ones((6, 5))}, ValueError, r"shapes \(6, 5\) and \(2, 3, 4\) in"),
        ({"w": np.ones((3, 4))}, ValueError, r"\(rows, K\) and \(groups, K, N\)"),
        ({"ends": np.int32([6])}, ValueError, r"shape \(1,\), but w has 2 groups"),
        ({"ends": np.ones(2)}, TypeError, "float64; it must hold integers"),
        ({"ends": None}, TypeError, "ends must be an array"),
        ({"activation": max}, TypeError, "activation must be"),
        ({"bias": np.ones((6, 4))}, ValueError, r"a row for each group makes \(2, 4\)"),
        ({"gate": np.ones((3, 4))}, ValueError, r"but w has \(2, 3, 4\)"),
    ],
)
def test_refusals(changes, error, text):
    good = {"x": np.ones((6, 3)), "w": np.ones((2, 3, 4)), "ends": np.int32([2, 6])}
    with pytest.raises(error, match=text):
        hetero.grouped_matmul(**good | changes)
