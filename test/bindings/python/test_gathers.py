"""Reads at computed indices, and the ops that are made of them, against NumPy."""

import ctypes
import mmap

import hetero
import numpy as np
import pytest
from numpy.testing import assert_array_equal

LOOK_UP = """
#rows = affine_map<(i, j) -> (i)>
#all = affine_map<(i, j) -> (i, j)>
!t = tensor<?x?xf32>
func.func @look_up(%ids: tensor<?xi64>, %table: !t) -> !t {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %count = tensor.dim %ids, %c0 : tensor<?xi64>
  %width = tensor.dim %table, %c1 : !t
  %empty = tensor.empty(%count, %width) : !t
  %rows = linalg.generic
      {indexing_maps = [#rows, #all], iterator_types = ["parallel", "parallel"]}
      ins(%ids : tensor<?xi64>) outs(%empty : !t) {
  ^bb0(%id: i64, %unused: f32):
    %i = arith.index_cast %id : i64 to index
    %j = linalg.index 1 : index
    // CHECKS
    %value = tensor.extract %table[%i, %j] : !t
    linalg.yield %value : f32
  } -> !t
  return %rows : !t
}
"""


def test_look_up_follows_any_strides(device, small):
    kernel = hetero.jit(LOOK_UP, device=device)
    ids = np.array([4, 0, 9, 9, 2])
    for table in small(10, 37), small(37, 10).T, small(20, 40)[::-2, 3:]:
        assert_array_equal(kernel(ids, table), table[ids])


@pytest.mark.parametrize("rows", [0, 3])
def test_index_out_of_range_reads_nothing(rows, device):
    # The table lies among NaNs, which a stray read would bring into the result.
    memory = np.full((9, 40), np.nan, np.float32)
    table = memory[3 : 3 + rows]
    table[:] = 1
    ids = np.array([-1, 1, 3, 2**32 + 1, -(2**63), 2**63 - 1])
    expected = np.zeros((6, 40), np.float32)
    expected[1] = rows > 0
    assert_array_equal(hetero.jit(LOOK_UP, device=device)(ids, table), expected)


def test_gathered_input_is_never_overwritten(small):
    table = small(4, 4)
    with pytest.raises(ValueError, match="overlap"):
        hetero.jit(LOOK_UP)(np.arange(4), table, out=table)


def test_diagonal_and_reversed_operands(device, small):
    source = """
    func.func @f(%a: tensor<19x19xf32>, %b: tensor<19xf32>) -> tensor<19xf32> {
      %r = linalg.generic {iterator_types = ["parallel"], indexing_maps = [
          affine_map<(i) -> (i, i)>, affine_map<(i) -> (18 - i)>,
          affine_map<(i) -> (i floordiv 4, i mod 4)>, affine_map<(i) -> (i)>]}
          ins(%a, %b, %a : tensor<19x19xf32>, tensor<19xf32>, tensor<19x19xf32>)
          outs(%b : tensor<19xf32>) {
      ^bb0(%x: f32, %y: f32, %z: f32, %unused: f32):
        %value = math.fma %x, %y, %z : f32
        linalg.yield %value : f32
      } -> tensor<19xf32>
      return %r : tensor<19xf32>
    }"""
    a, b = small(19, 19), small(19)
    expected = a.diagonal() * b[::-1] + a[:, :4].ravel()[:19]
    assert_array_equal(hetero.jit(source, device=device)(a, b), expected)


@pytest.mark.parametrize("value", ["0.0", "-0.0", "7.0"])
@pytest.mark.parametrize("rows", ["5", "?"])
def test_pad(value, rows, device, small):
    result = f"tensor<{8 if rows == '5' else '?'}x21xf32>"
    source = f"""func.func @f(%a: tensor<{rows}x18xf32>) -> {result} {{
      %value = arith.constant {value} : f32
      %r = tensor.pad %a low[1, 3] high[2, 0] {{
      ^bb0(%i: index, %j: index):
        tensor.yield %value : f32
      }} : tensor<{rows}x18xf32> to {result}
      return %r : {result}
    }}"""
    a = small(5, 18)
    expected = np.pad(a, [(1, 2), (3, 0)], constant_values=float(value))
    assert hetero.jit(source, device=device)(a).tobytes() == expected.tobytes()


@pytest.mark.parametrize("axis", [0, 1])
def test_concat(axis, device, small):
    source = f"""!t = tensor<?x?xi8>
    func.func @f(%a: !t, %b: !t, %c: !t) -> !t {{
      %r = tensor.concat dim({axis}) %a, %b, %c, %a : (!t, !t, !t, !t) -> !t
      return %r : !t
    }}"""
    kernel = hetero.jit(source, device=device)
    a, b, c = (small(size, 40, dtype=np.int8).swapaxes(0, axis) for size in (35, 0, 2))
    assert_array_equal(kernel(a, b, c), np.concatenate([a, b, c, a], axis))
    with pytest.raises(ValueError, match="40"):
        kernel(a, b, c[:1, :1])


def test_insert_slice(device, small):
    source = """
    func.func @f(%part: tensor<?x4xf32>, %whole: tensor<?x3x20xf32>, %at: index)
        -> tensor<?x3x20xf32> {
      %c0 = arith.constant 0 : index
      %rows = tensor.dim %part, %c0 : tensor<?x4xf32>
      %r = tensor.insert_slice %part into %whole[%at, 1, 2] [%rows, 1, 4] [1, 1, 5]
          : tensor<?x4xf32> into tensor<?x3x20xf32>
      return %r : tensor<?x3x20xf32>
    }"""
    part, whole = small(2, 4) + 10, small(6, 3, 20)
    expected = whole.copy()
    expected[3:5, 1, 2::5] = part
    assert_array_equal(hetero.jit(source, device=device)(part, whole, 3), expected)


def test_failed_assertion_reaches_the_caller_once(device, small):
    checks = """%zero = arith.constant 0 : i64
    %rows_ = tensor.dim %table, %c0 : !t
    %is_below = arith.cmpi slt, %i, %rows_ : index
    cf.assert %is_below, "too large"
    %is_above = arith.cmpi sge, %id, %zero : i64
    cf.assert %is_above, "negative"
    """
    kernel = hetero.jit(LOOK_UP.replace("// CHECKS", checks), device=device)
    table, good = small(10, 5), np.arange(3000) % 10
    for value, message in [(10, "too large"), (-1, "negative")]:
        bad = good.copy()
        bad[2999] = value
        with pytest.raises(ValueError, match=f"look_up failed: {message}"):
            kernel(bad, table)
        assert_array_equal(kernel(good, table), table[good])
    assert kernel(good[:0], table).shape == (0, 5)


def test_assertion_in_floating_point_runs_on_the_device(device):
    """`torch.var` has one, on the length of its axis."""
    kernel = hetero.jit(
        """func.func @twice(%x: tensor<?xf32>) -> tensor<?xf32> {
          %c0 = arith.constant 0 : index
          %size = tensor.dim %x, %c0 : tensor<?xf32>
          %count = arith.index_cast %size : index to i64
          %real = arith.sitofp %count : i64 to f32
          %least = arith.constant 1.5 : f32
          %enough = arith.cmpf oge, %real, %least : f32
          cf.assert %enough, "too few"
          %y = arith.addf %x, %x : tensor<?xf32>
          return %y : tensor<?xf32>
        }""",
        device=device,
    )
    with pytest.raises(ValueError, match="twice failed: too few"):
        kernel(np.float32([1]))
    assert_array_equal(kernel(np.float32([1, 2])), [2, 4])


def between_guards(array):
    """Gives two copies, which touch a page that cannot be read: before, and after."""
    page = mmap.PAGESIZE
    length = -(-array.nbytes // page) * page
    for offset in page, page + length - array.nbytes:
        memory = mmap.mmap(-1, length + 2 * page)
        start = np.frombuffer(memory, np.uint8).ctypes.data
        for guard in start, start + page + length:
            assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(guard), page, 0) == 0
        copy = np.ndarray(array.shape, array.dtype, memory, offset)
        copy[...] = array
        yield copy


@pytest.mark.parametrize("step", [-1, 0, 1, 2, 3])
@pytest.mark.parametrize("dtype", [np.int8, np.int32])
def test_runs_of_windows_stay_inside_their_image(step, dtype):
    """Vectors cross the ends of rows, and reach past the image on every side."""
    element = f"i{8 * np.dtype(dtype).itemsize}"
    source = f"""!t = tensor<?x?x{element}>
    !y = tensor<9x100x{element}>
    func.func @f(%image: !t, %width: index) -> !y {{
      %y = hetero.map (%image[gather, gather], %width) : !t, index -> !y {{
      ^bb0(%x: !t, %w: index):
        %tap = hetero.index 0
        %window = hetero.index 1
        %c1 = arith.constant 1 : index
        %c3 = arith.constant 3 : index
        %step = arith.constant {step} : index
        %i = arith.divui %tap, %c3 : index
        %j = arith.remui %tap, %c3 : index
        %down = arith.divui %window, %w : index
        %along = arith.remui %window, %w : index
        %right = arith.muli %along, %step : index
        %below = arith.addi %down, %i : index
        %beside = arith.addi %right, %j : index
        %row = arith.subi %below, %c1 : index
        %column = arith.subi %beside, %c1 : index
        %value = hetero.extract %x[%row, %column] : !t
        hetero.yield %value : {element}
      }}
      return %y : !y
    }}"""
    kernel = hetero.jit(source, device="host")
    tap, window = np.ogrid[:9, :100]
    for shape in (5, 20), (12, 7), (2, 40), (1, 3):
        whole = (np.arange(np.prod(shape)) + 1).astype(dtype).reshape(shape)
        for copy in between_guards(whole):
            for image in copy, copy[::-1, 1:], copy[:0]:
                padded = np.pad(image, 400)
                for width in 3, 7, 20, 50:
                    rows = window // width + tap // 3 + 399
                    columns = window % width * step + tap % 3 + 399
                    assert_array_equal(kernel(image, width), padded[rows, columns])
