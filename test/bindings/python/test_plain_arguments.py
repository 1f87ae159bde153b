"""Numbers and codes where arrays and dtypes go, and messages in the user's terms."""

import hetero
import numpy as np
import pytest


@pytest.mark.parametrize("code", ["f4", "<f8", "e", "i8", "double", float])
def test_a_dtype_may_be_any_that_numpy_knows(small, code):
    a = small(3, 4, dtype=np.int8)
    result = hetero.matmul(a, a.T, dtype=code)
    assert result.dtype == np.dtype(code)
    np.testing.assert_array_equal(result, a.astype(int) @ a.T)


@pytest.mark.parametrize(
    ("factors", "number", "result"),
    [
        (np.float32, 2, np.float32),
        (np.float16, -0.5, np.float16),
        (np.float64, 0.1, np.float64),
        (np.int8, 1000, np.int32),
        (np.int8, 0.5, np.float32),
        (np.int64, 2**53 + 1, np.int64),
    ],
)
@pytest.mark.parametrize("has_gate", [False, True])
def test_a_number_may_be_added(kind, small, factors, number, result, has_gate):
    a, b = small(5, 7, dtype=factors), small(7, 3, dtype=factors)
    product = a.astype(result) @ b.astype(result)
    gate = {"gate": kind.put(b)} if has_gate else {}
    got = hetero.matmul(kind.put(a), kind.put(b), bias=number, residual=1, **gate)
    want = (product + number) * (product if has_gate else 1) + 1
    assert kind.get(got).dtype == result
    np.testing.assert_allclose(kind.get(got) - want, 0, atol=1e-13)


A = np.ones((4, 4), np.float32)
WRONG_CALLS = {
    "activation must be a string": lambda: hetero.matmul(A, A, activation=np.tanh),
    "precision must be a string": lambda: hetero.matmul(A, A, precision=None),
    "mlir must be a string, bytes or a path": lambda: hetero.jit(5),
    "entry must be a string": lambda: hetero.jit("", entry=1),
    "schedule must be a string": lambda: hetero.jit("", schedule={}),
    "artifact must be a string, bytes or a path": lambda: hetero.load(None),
    "has dtype f3": lambda: hetero.matmul(A, A, dtype="f3"),
}


@pytest.mark.parametrize("message", WRONG_CALLS)
def test_a_wrong_kind_of_argument_is_named(message):
    with pytest.raises(TypeError, match=message) as caught:
        WRONG_CALLS[message]()
    assert caught.value.__context__ is None or caught.value.__suppress_context__
