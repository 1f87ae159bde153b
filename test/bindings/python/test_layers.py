"""Layers as PyTorch exports them, and forms that other compilers' users reported.

Each NAME.mlir in layers/ has a NAME.npz with its arguments, as in0, in1 and so on, and
the results that PyTorch or NumPy gave, as out0 and so on.
"""

from pathlib import Path

import hetero
import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose

LAYERS = sorted(Path(__file__).with_name("layers").glob("*.mlir"))
# As a share of the result's largest magnitude. Integers must be exact.
TOLERANCES = {
    "float64": 1e-10,
    "complex64": 1e-4,
    "float32": 1e-4,
    "float16": 4e-3,
    "bfloat16": 3e-2,
}


def numbered(archive, prefix):
    """NumPy stores bf16 as its bits."""
    count = sum(name.startswith(prefix) for name in archive)
    arrays = [archive[f"{prefix}{number}"] for number in range(count)]
    return [x.view(ml_dtypes.bfloat16) if x.dtype == np.uint16 else x for x in arrays]


@pytest.mark.parametrize("source", LAYERS, ids=lambda path: path.stem)
def test_layer_gives_the_stored_results(source, device):
    with np.load(source.with_suffix(".npz")) as archive:
        inputs, expected = numbered(archive, "in"), numbered(archive, "out")
    results = hetero.jit(source.read_text(), device=device)(*inputs)
    results = results if isinstance(results, tuple) else (results,)
    for got, want in zip(results, expected, strict=True):
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        tolerance = TOLERANCES.get(want.dtype.name)
        if tolerance is None:
            assert (got == want).all()
        else:
            got, want = got.astype(np.complex128), want.astype(np.complex128)
            assert_allclose(got, want, rtol=0, atol=tolerance * np.abs(want).max())
