"""Bad arguments get an error that names them, and nothing is written."""

import hetero
import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


def read_only(array):
    array.flags.writeable = False
    return array


class CudaArray:
    @property
    def __cuda_array_interface__(self):
        return {"shape": (4, 4), "typestr": "<f4", "data": (4096, False), "version": 3}


SQUARE, BATCH = ones(4, 4), ones(2, 3, 4, 4)
LOOP = {"a": ones(2, 1, 4, 4), "b": ones(3, 4, 4)}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"b": ones(5, 4)}, r"\(4, 4\) and \(5, 4\): the inner sizes 4 and 5 differ"),
        ({"a": ones()}, "at least one axis"),
        ({"a": ones(2, 4, 4), "b": ones(3, 4, 4)}, "batch sizes 2 and 3 differ"),
        ({"a": ones(*[1] * 8, 4)}, "a has 9 axes; the limit is 8"),
        ({"bias": ones(5)}, r"bias has shape \(5,\).* the result's \(4, 4\)"),
        ({"residual": ones(1, 4, 4)}, "residual has shape"),
        ({"out": ones(4, 5)}, r"out has shape \(4, 5\), but the result has \(4, 4\)"),
        ({"out": ones(4, 4), "dtype": "float64"}, "float32, but dtype is float64"),
        ({"out": read_only(ones(4, 4))}, "out is read-only"),
        ({"out": SQUARE}, "overlaps"),
        ({"out": as_strided(ones(4), (4, 4), (0, 4))}, "overlaps itself"),
        ({**LOOP, "residual": BATCH[::-1], "out": BATCH}, "may overlap residual"),
        ({**LOOP, "out": as_strided(BATCH, strides=(64, 64, 16, 4))}, "overlap itself"),
        ({"gate": ones(4, 5)}, r"gate has shape \(4, 5\), but b has \(4, 4\)"),
        ({"scale_a": ones(4, 3)}, r"scale_a has shape \(4, 3\), which does not fit a"),
        ({"scale_b": ones(2, 1, 4)}, "scale_b has shape .* it has more axes"),
        ({"a": BATCH, "scale_a": ones(2, 1, 1)}, "the batch sizes 2 and 3 differ"),
        ({"activation": "swish"}, "'swish'; it must be one of 'relu', "),
        ({"precision": "fast"}, "'fast'; it must be one of 'exact', "),
    ],
)
def test_wrong_values(arguments, message):
    with pytest.raises(hetero.ArgumentError, match=message) as raised:
        hetero.matmul(**{"a": SQUARE, "b": SQUARE, **arguments})
    assert isinstance(raised.value, ValueError)
    assert (arguments.get("out", SQUARE) == 1).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"a": {1.0}}, "a must be a plain array that supports DLPack, not set"),
        ({"a": CudaArray()}, "a must be a plain array that supports DLPack"),
        ({"b": None}, "b must be .* not NoneType"),
        ({"bias": np.ma.ones(4)}, "bias must be .*MaskedArray"),
        ({"a": SQUARE * 1j, "dtype": "float32"}, "would drop the imaginary parts"),
        ({"a": SQUARE * 1j, "activation": "relu"}, "takes no complex numbers"),
        ({"dtype": object}, "the result has dtype object; Hetero knows"),
    ],
)
def test_wrong_types(arguments, message):
    with pytest.raises(TypeError, match=message):
        hetero.matmul(**{"a": SQUARE, "b": SQUARE, **arguments})


def test_memory_that_dlpack_cannot_describe():
    with pytest.raises(TypeError, match="takes no array of object"):
        hetero.matmul(ones(4, 4, dtype=object), SQUARE)


def test_a_missing_device():
    with pytest.raises(hetero.DeviceError, match=r"(?s)'cuda:99'.*host"):
        hetero.matmul(SQUARE, SQUARE, device="cuda:99")
