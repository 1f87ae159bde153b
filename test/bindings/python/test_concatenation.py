"""Kernels that write their results straight into a concatenation, against NumPy."""

import hetero
import numpy as np
import pytest
from numpy.testing import assert_array_equal

# Two linear layers on a batch of sequences, and a third part that is an argument.
LAYERS = """
!x = tensor<?x?x16xf32>
!rows = tensor<?x16xf32>
!w = tensor<16x?xf32>
!flat = tensor<?x?xf32>
!y = tensor<?x?x?xf32>
func.func @f(%x: !x, %v: !w, %w: !w, %given: !y, %last: !flat) -> RESULT {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %batch = tensor.dim %x, %c0 : !x
  %tokens = tensor.dim %x, %c1 : !x
  %m = tensor.dim %v, %c1 : !w
  %n = tensor.dim %w, %c1 : !w
  %rows = tensor.collapse_shape %x [[0, 1], [2]] : !x into !rows
  %p = hetero.gemm %rows, %v : !rows, !w -> !flat
  %q = hetero.gemm %rows, %w : !rows, !w -> !flat
  %left = tensor.expand_shape %p [[0, 1], [2]] output_shape [%batch, %tokens, %m]
      : !flat into !y
  %right = tensor.expand_shape %q [[0, 1], [2]] output_shape [%batch, %tokens, %n]
      : !flat into !y
  %all = tensor.concat dim(2) %left, %given, %right : (!y, !y, !y) -> !y
  %joined = tensor.collapse_shape %all [[0, 1], [2]] : !y into !flat
  %more = hetero.gemm %joined, %last : !flat, !flat -> !flat
  return RETURNED : RESULT
}"""


def layers(small, widths):
    x, given = small(3, 5, 16), small(3, 5, widths[1])
    v, w, last = small(16, widths[0]), small(16, widths[2]), small(sum(widths), 9)
    return (x, v, w, given, last), np.concatenate([x @ v, given, x @ w], 2)


WIDTHS = [(32, 16, 64), (7, 3, 21), (0, 2, 5), (4, 0, 0)]


def test_parts_of_a_result(device, small):
    source = LAYERS.replace("RESULT", "!y").replace("RETURNED", "%all")
    kernel = hetero.jit(source, device=device)
    for widths in WIDTHS:
        inputs, expected = layers(small, widths)
        assert_array_equal(kernel(*inputs), expected)


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 0, 2), (2, 0, 1)])
def test_result_with_gaps(order, small):
    source = LAYERS.replace("RESULT", "!y").replace("RETURNED", "%all")
    inputs, expected = layers(small, WIDTHS[1])
    memory = np.full([expected.shape[axis] + 2 for axis in order], 9, np.float32)
    wanted = memory.copy()
    inside = (slice(1, -1),) * 3
    wanted[inside] = expected.transpose(order)
    hetero.jit(source)(*inputs, out=memory[inside].transpose(np.argsort(order)))
    assert_array_equal(memory, wanted)


def test_parts_of_a_temporary(device, small):
    source = LAYERS.replace("RESULT", "!flat").replace("RETURNED", "%more")
    kernel = hetero.jit(source, device=device)
    for widths in WIDTHS:
        inputs, expected = layers(small, widths)
        assert_array_equal(kernel(*inputs), expected.reshape(15, -1) @ inputs[-1])


def test_steps_read_each_other_in_place(device, small):
    source = """!h = tensor<?x8xi32>
    !w = tensor<8x8xi32>
    func.func @f(%x: !h, %w: !w) -> (!h, !h) {
      %a = hetero.gemm %x, %w : !h, !w -> !h
      %b = hetero.gemm %a, %w : !h, !w -> !h
      %other = hetero.gemm %b, %w : !h, !w -> !h
      %c = hetero.gemm %other, %w : !h, !w -> !h
      %all = tensor.concat dim(0) %a, %b, %c, %a : (!h, !h, !h, !h) -> !h
      %y = hetero.gemm %all, %w : !h, !w -> !h
      %z = hetero.gemm %b, %w transposed : !h, !w -> !h
      return %y, %z : !h, !h
    }"""
    x, w = small(5, 8, dtype=np.int32), small(8, 8, dtype=np.int32)
    a, b = x @ w, x @ w @ w
    y, z = hetero.jit(source, device=device)(x, w)
    assert_array_equal(y, np.concatenate([a, b, b @ w @ w, a]) @ w)
    assert_array_equal(z, b @ w.T)


def test_result_may_overwrite_an_argument_that_a_later_part_reads(small):
    source = """!part = tensor<4x8xf32>
    !whole = tensor<8x8xf32>
    func.func @f(%a: !part, %b: !part, %w: !whole, %old: !whole) -> !whole {
      %top = tensor.extract_slice %old[0, 0] [4, 8] [1, 1] : !whole to !part
      %p = hetero.gemm %a, %w : !part, !whole -> !part
      %sum = arith.addf %p, %b : !part
      %q = hetero.gemm %sum, %w c %top : !part, !whole, !part -> !part
      %all = tensor.concat dim(0) %sum, %q : (!part, !part) -> !whole
      return %all : !whole
    }"""
    a, b, w, old = small(4, 8), small(4, 8), small(8, 8), small(8, 8)
    expected = np.concatenate([a @ w + b, (a @ w + b) @ w + old[:4]])
    hetero.jit(source)(a, b, w, old, out=old)
    assert_array_equal(old, expected)
