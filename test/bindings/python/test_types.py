"""`matmul` takes the types and the arguments that `numpy.matmul` takes."""

import hetero
import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal


def random_array(shape, dtype):
    """Integers have all their bits, and other numbers are small and whole."""
    random, dtype = np.random.default_rng(sum(shape)), np.dtype(dtype)
    if dtype.kind in "iu":
        return random.integers(-(2**63), 2**63, shape).astype(dtype)
    if dtype.kind == "b":
        return random.random(shape) < 0.3
    real, imaginary = random.integers(-3, 4, (2, *shape))
    return (real + 1j * imaginary if dtype.kind == "c" else real).astype(dtype)


@pytest.mark.parametrize(
    ("of_a", "of_b"),
    [
        *[(name, name) for name in ("?", "u2", "u4", "i8", "u8", "c8", "c16")],
        *[("?", "i1"), ("u2", "i1"), ("u4", "i4"), ("u1", "u8"), ("?", "f2")],
        *[("f8", "c8"), ("c8", "f4"), ("g", "f4"), ("G", "G"), (">f4", ">f4")],
    ],
)
def test_types_and_values_are_numpys(of_a, of_b):
    a, b = random_array((2, 5, 7), of_a), random_array((7, 3), of_b)
    assert_array_equal(hetero.matmul(a, b), a @ b, strict=True)


@pytest.mark.parametrize(("of_a", "of_b"), [("i2", "f2"), ("i4", "f4"), ("u8", "i8")])
def test_wide_integers_become_floats(of_a, of_b):
    a, b = np.array([2049, 3], of_a), np.array([-1, 2], of_b)
    assert_array_equal(hetero.matmul(a, b), a @ b, strict=True)


def test_int4_has_one_element_to_a_byte():
    a = np.array([[-8, 7, -1]]).astype(ml_dtypes.int4)
    assert_array_equal(hetero.matmul(a, a.T), np.int32([[114]]), strict=True)


def test_complex_numbers_take_any_strides_and_addends():
    a, b = random_array((8, 6), "c8")[::2].T, random_array((4, 10), "c8")[::-1, ::2]
    bias, out = random_array((5,), "f4"), random_array((5, 6), "c8").T
    expected = a @ b + bias + out
    assert hetero.matmul(a, b, out, bias=bias, residual=out) is out
    assert_array_equal(out, expected)
    assert_array_equal(hetero.matmul(a[0], b), a[0] @ b)
    assert_array_equal(hetero.matmul(a, b[:, 0], scale_a=2), 2 * a @ b[:, 0])
    assert_array_equal(hetero.matmul(a.real, b.real, out), a.real @ b.real)


def test_torch_conjugates_lazily():
    torch = pytest.importorskip("torch")
    a = torch.from_numpy(random_array((4, 3), "c8"))
    assert torch.equal(hetero.matmul(a.mH, a), a.mH @ a)
    with pytest.raises(hetero.ArgumentError, match="out is a conjugated view"):
        hetero.matmul(a, a.T, out=torch.zeros(4, 4, dtype=a.dtype).conj())


def test_lists_are_arrays():
    assert_array_equal(hetero.matmul([[1, 2]], (3, 4)), np.array([11]), strict=True)


def test_an_out_that_kernels_cannot_write_is_copied_to():
    out = np.zeros(2, ">f8")
    assert hetero.matmul(np.eye(2), np.array([1.0, 2]), out=out) is out
    assert out.tolist() == [1, 2]
