"""`hetero.jit` runs MLIR functions on arrays and numbers."""

from pathlib import Path

import hetero
import numpy as np
import pytest
from numpy.testing import assert_array_equal

SCALED = """
func.func @scaled(%a: tensor<?x?xf32>, %b: tensor<?x6xf32>, %scale: f32)
    -> (tensor<?x6xf32>, tensor<?x6xi32>) {
  %c = hetero.gemm %a, %b : tensor<?x?xf32>, tensor<?x6xf32> -> tensor<?x6xf32>
  %d = hetero.map (%c, %scale) : tensor<?x6xf32>, f32 -> tensor<?x6xi32> {
  ^bb0(%x: f32, %s: f32):
    %product = arith.mulf %x, %s : f32
    %whole = arith.fptosi %product : f32 to i32
    hetero.yield %whole : i32
  }
  return %c, %d : tensor<?x6xf32>, tensor<?x6xi32>
}
"""

ACCUMULATE = """
!m = memref<?x?xf32>
func.func @accumulate(%a: !m, %b: !m, %c: !m) {
  linalg.matmul ins(%a, %b : !m, !m) outs(%c : !m)
  return
}
"""

FILL = """
func.func @fill(%value: i64) -> tensor<3xi64> {
  %empty = tensor.empty() : tensor<3xi64>
  %full = linalg.fill ins(%value : i64) outs(%empty : tensor<3xi64>) -> tensor<3xi64>
  return %full : tensor<3xi64>
}
"""


@pytest.fixture(scope="module")
def scaled():
    return hetero.jit(SCALED)


def test_results_take_their_sizes_from_the_inputs(kind, small, scaled):
    for rows, scale in [(7, 2), (3, np.float32(-3)), (0, 1.0)]:
        a, b = small(rows, 5), small(5, 6)
        c, d = map(kind.get, scaled(kind.put(a), kind.put(b), scale))
        assert_array_equal(c, a @ b, strict=True)
        assert_array_equal(d, (a @ b * scale).astype(np.int32), strict=True)


def test_out_takes_some_of_the_results(kind, small, scaled):
    a, b, out = small(7, 5), small(5, 6), kind.put(small(7, 6, dtype=np.int32))
    c, d = scaled(kind.put(a), kind.put(b), 2, out=(None, out))
    assert d is out
    assert_array_equal(kind.get(c), a @ b)
    assert_array_equal(kind.get(d), a @ b * 2)


def test_a_function_on_memrefs_updates_its_argument(kind, small):
    a, b, c = small(7, 5), small(5, 6), small(7, 6)
    updated = kind.put(c)
    assert hetero.jit(ACCUMULATE)(kind.put(a), kind.put(b), updated) is None
    assert_array_equal(kind.get(updated), c + a @ b)


def test_a_read_only_array_is_not_updated(small):
    c = np.broadcast_to(small(4, 4), (4, 4))
    with pytest.raises(hetero.ArgumentError, match="input 2 is read-only"):
        hetero.jit(ACCUMULATE)(small(4, 4), small(4, 4), c)


def test_integers_keep_all_their_bits():
    fill = hetero.jit(SCALED + FILL, entry="fill")
    assert fill(2**62 + 1).tolist() == [2**62 + 1] * 3
    for wrong in (0.5, 2**63):
        with pytest.raises(hetero.ArgumentError, match="must be a scalar i64"):
            fill(wrong)


def test_host_arrays_run_on_a_chosen_device(small):
    a, b = small(7, 5), small(5, 6)
    device = next(device for device in hetero.devices() if not device.problem)
    assert_array_equal(hetero.jit(SCALED.encode(), device=device)(a, b, 1)[0], a @ b)


def test_bad_programs():
    with pytest.raises(hetero.ProgramError, match=r"<source>:1:\d+"):
        hetero.jit("func.func @broken(")
    with pytest.raises(hetero.ProgramError):
        hetero.jit(b"\xff\xfe")
    with pytest.raises(hetero.Error, match="colour"):
        hetero.jit(ACCUMULATE, schedule="colour = 3")


def test_bad_calls(small, scaled):
    a, b = small(7, 5), small(5, 6)
    with pytest.raises(TypeError, match="takes 3 inputs, but was given 2"):
        scaled(a, b)
    with pytest.raises(TypeError, match="input 2 must be a number, not str"):
        scaled(a, b, "2")
    with pytest.raises(TypeError, match="input 0 must be a plain array"):
        scaled(1.0, b, 2)
    with pytest.raises(TypeError, match="has 2 results, but out has 1"):
        scaled(a, b, 2, out=a)
    with pytest.raises(hetero.ArgumentError, match="rank 2, but has rank 1"):
        scaled(a[0], b, 2)
    with pytest.raises(hetero.ArgumentError, match=r"input 1 of scaled must be.*6xf32"):
        scaled(a, small(5, 7), 2)


def test_an_artifact_runs_from_its_path_or_its_bytes(small):
    path = Path(__file__).parents[2] / "runtime/artifact/golden/layers-v1.hetero"
    x, w, v = small(5, 4), small(4, 4), small(4, 4)
    for artifact in path, str(path), path.read_bytes():
        result = hetero.load(artifact)(x, w, v, 2)
        assert_array_equal(result, 2 * x @ w @ v + [1, 2, 3, 4])
    with pytest.raises(hetero.ProgramError, match="not a Hetero artifact"):
        hetero.load(b"func.func @f()")
