"""Arrays work wherever they lie, and a call keeps no large memory."""

import os
import tempfile
import tracemalloc
from pathlib import Path

import hetero
import numpy as np
import pytest
from ml_dtypes import bfloat16
from numpy.testing import assert_array_equal
from test_jit import ACCUMULATE, SCALED


def misaligned(array, kind=None):
    """A copy that starts one byte into an allocation."""
    raw = np.zeros(array.nbytes + 1, np.uint8)
    raw[1:] = array.reshape(-1).view(np.uint8)
    if kind is None or kind.library == "numpy":
        return raw[1:].view(array.dtype).reshape(array.shape)
    if kind.device == "cpu":
        dtype = getattr(kind.module, array.dtype.name)
        return kind.module.frombuffer(raw, dtype=dtype, offset=1).view(array.shape)
    cupy = pytest.importorskip("cupy")
    moved = cupy.ndarray(array.shape, array.dtype, cupy.array(raw).data + 1)
    return moved if kind.library == "cupy" else kind.module.from_dlpack(moved)


def values(array, kind):
    """Reads a dense array by a plain copy, which needs no alignment."""
    if kind.device == "cpu":
        return kind.get(array)
    return pytest.importorskip("cupy").from_dlpack(array).get()


def test_every_operand_may_be_misaligned(kind, small):
    hosts = [small(2, 1, 7, 5), small(3, 5, 6), small(6), small(2, 3, 7, 6)]
    a, b, bias, out = (misaligned(host, kind) for host in hosts)
    assert hetero.matmul(a, b, bias=bias, residual=out, out=out) is out
    assert_array_equal(values(out, kind), hosts[0] @ hosts[1] + hosts[2] + hosts[3])


def test_a_misaligned_out_keeps_its_gaps(kind, small):
    a, host = small(4, 4), small(8, 8)
    whole = misaligned(host, kind)
    hetero.matmul(kind.put(a), kind.put(a), out=whole[::2, 2:6].T)
    host[::2, 2:6] = (a @ a).T
    assert_array_equal(values(whole, kind), host)


@pytest.mark.parametrize("dtype", [np.float64, bfloat16])
def test_misaligned_views(small, dtype):
    host = small(8, 8, dtype=dtype)
    for view in (lambda x: x[::-2, 1::2], lambda x: np.broadcast_to(x[0, :4], (4, 4))):
        a, expected = view(misaligned(host)), view(host).astype(float)
        assert_array_equal(hetero.matmul(a, a).astype(float), expected @ expected)


def test_a_misaligned_weight_needs_no_array_for_a_copy(small):
    x, host = small(1, 300), small(300, 500)
    weight, out = misaligned(host), misaligned(small(1, 500))
    for device in (each for each in hetero.devices() if not each.problem):
        out[:] = 0
        hetero.matmul(x, weight, out=out, device=device)
        assert_array_equal(out, x @ host)
    tracemalloc.start()
    hetero.matmul(x, weight, out=out)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < weight.nbytes / 100


def test_the_fields_of_packed_records(small):
    records = np.zeros((4, 4), [("x", "f4"), ("tag", "u1"), ("y", "f4")])
    records["x"], records["tag"] = (a := small(4, 4)), 9
    hetero.matmul(records["x"], records["x"].T, out=records["y"])
    assert_array_equal(records["y"], a @ a.T)
    assert_array_equal(records["x"], a)
    assert (records["tag"] == 9).all()


def test_a_kernel_writes_misaligned_results_and_memrefs(small):
    a, b, c = small(7, 5), small(5, 6), small(7, 6)
    updated, out = misaligned(c), misaligned(c)
    hetero.jit(ACCUMULATE)(misaligned(a), b, updated)
    assert_array_equal(updated, c + a @ b)
    hetero.jit(SCALED)(a, misaligned(b), 1, out=(out, None))
    assert_array_equal(out, a @ b)


@pytest.mark.parametrize("dtype", [np.float32, bfloat16])
@pytest.mark.parametrize("offset", [0, 1])
def test_a_file_that_is_mapped_read_only(tmp_path, small, dtype, offset):
    host = small(4, 4, dtype=dtype)
    (tmp_path / "weights").write_bytes(bytes(offset) + host.tobytes())
    a = np.memmap(tmp_path / "weights", dtype, "r", offset, host.shape)
    expected = host.astype(float) @ host.astype(float).T
    assert_array_equal(hetero.matmul(a, a.T).astype(float), expected)
    with pytest.raises(hetero.ArgumentError, match="out is read-only"):
        hetero.matmul(host, host, out=a)


TWO_LAYERS = """
!x = tensor<?x8xf32>
!h = tensor<?x256xf32>
func.func @f(%x: !x, %w: tensor<8x256xf32>, %v: tensor<256x8xf32>) -> !x {
  %h = hetero.gemm %x, %w : !x, tensor<8x256xf32> -> !h
  %y = hetero.gemm %h, %v : !h, tensor<256x8xf32> -> !x
  return %y : !x
}
"""


def resident_mib():
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGESIZE") >> 20


@pytest.mark.parametrize("device", ["host", "opencl"])
def test_a_large_workspace_is_freed(device):
    usable = [each for each in hetero.devices() if not each.problem]
    cpus = [each for each in usable if device in each.name and each.kind == "cpu"]
    if not cpus:
        pytest.skip("needs an OpenCL device in host memory")
    kernel = hetero.jit(TWO_LAYERS, device=cpus[0])
    x, w = np.ones((2**19, 8), np.float32), np.ones((8, 256), np.float32)
    kernel(x[:8], w, w.T)
    before = resident_mib()
    assert (kernel(x, w, w.T) == 8 * 256).all()  # Its temporary has 512 MiB.
    assert resident_mib() - before < 256


def test_the_source_is_not_kept_in_memory(kind):
    def double(kernel):
        return kind.get(kernel(kind.put(np.ones(4, np.float32))))

    source = """func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
      %y = arith.addf %x, %x : tensor<4xf32>
      return %y : tensor<4xf32>
    } // """
    double(hetero.jit(source))
    before = resident_mib()
    kernel = hetero.jit(source + "x" * 2**26)
    # On a GPU this call reads the source again.
    assert (double(kernel) == 2).all()
    assert resident_mib() - before < 32


def test_a_large_source_needs_no_disk(kind, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    kernel = hetero.jit(TWO_LAYERS + "// " + "x" * 2**21)
    x, w = np.ones((2, 8), np.float32), np.ones((8, 256), np.float32)
    assert (kind.get(kernel(*map(kind.put, [x, w, w.T.copy()]))) == 8 * 256).all()
