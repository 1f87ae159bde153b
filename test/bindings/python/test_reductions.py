"""Reductions in the forms that exporters write, against NumPy."""

import hetero
import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

ROWS = """
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
#rows = {indexing_maps = [#all, #row, #row], iterator_types = ["parallel", "reduction"]}
func.func @f(%x: tensor<6x?xf32>) -> (tensor<6xf32>, tensor<6xi64>) {
  %low = arith.constant dense<START> : tensor<6xf32>
  %zero = arith.constant dense<0> : tensor<6xi64>
  %r:2 = linalg.generic #rows ins(%x : tensor<6x?xf32>)
      outs(%low, %zero : tensor<6xf32>, tensor<6xi64>) {
  ^bb0(%in: f32, %best: f32, %at: i64):
    %j = linalg.index 1 : index
    %i = arith.index_cast %j : index to i64
    BODY
    %index = arith.select %wins, %i, %at : i64
    linalg.yield %value, %index : f32, i64
  } -> (tensor<6xf32>, tensor<6xi64>)
  return %r#0, %r#1 : tensor<6xf32>, tensor<6xi64>
}
"""
LOWEST, HIGHEST = "0xFF800000", "0x7F800000"
SELECT = "%value = arith.select %wins, %in, %best : f32"


def last_max(x, axis):
    return x.shape[1] - 1 - np.nanargmax(x[:, ::-1], axis)


SELECTIONS = {
    "pytorch": (
        LOWEST,
        """%value = arith.maximumf %in, %best : f32
        %wins = arith.cmpf ogt, %in, %best : f32""",
        np.argmax,
    ),
    "jax": (
        HIGHEST,
        """%less = arith.cmpf olt, %best, %in : f32
        %nan = arith.cmpf une, %best, %best : f32
        %keeps = arith.ori %less, %nan : i1
        %equal = arith.cmpf oeq, %best, %in : f32
        %earlier = arith.cmpi slt, %at, %i : i64
        %tie = arith.andi %equal, %earlier : i1
        %stays = arith.ori %keeps, %tie : i1
        %true = arith.constant true
        %wins = arith.xori %stays, %true : i1
        %value = arith.select %keeps, %best, %in : f32""",
        np.argmin,
    ),
    "skips_nan": (
        HIGHEST,
        "%wins = arith.cmpf ogt, %best, %in : f32\n" + SELECT,
        np.nanargmin,
    ),
    "last": (LOWEST, "%wins = arith.cmpf oge, %in, %best : f32\n" + SELECT, last_max),
}


@pytest.mark.parametrize("spelling", SELECTIONS)
def test_arg_max_keeps_its_ties_and_nans(spelling, device, small):
    start, body, find = SELECTIONS[spelling]
    source = ROWS.replace("START", start).replace("BODY", body)
    x = small(6, 1003)
    x[1, [77, 130, 1002]] = np.nan
    x[2, 0] = np.nan
    x[3] = 2
    values, indices = hetero.jit(source, device=device)(x)
    assert_array_equal(indices, find(x, 1))
    assert_array_equal(values, x[np.arange(6), find(x, 1)])


def test_selection_by_another_rule_keeps_its_order(device, small):
    # The last element that is at least 2 above the one chosen before it.
    body = f"""%two = arith.constant 2.0 : f32
        %bar = arith.addf %best, %two : f32
        %wins = arith.cmpf oge, %in, %bar : f32
        {SELECT}"""
    x = small(6, 100)
    best, at = np.full(6, -np.inf, np.float32), np.zeros(6, np.int64)
    for j, column in enumerate(x.T):
        wins = column >= best + 2
        best[wins], at[wins] = column[wins], j
    source = ROWS.replace("START", LOWEST).replace("BODY", body)
    assert_array_equal(hetero.jit(source, device=device)(x), (best, at))


@pytest.mark.parametrize(
    ("op", "ufunc"),
    [
        ("addi", np.add),
        ("muli", np.multiply),
        ("xori", np.bitwise_xor),
        ("andi", np.bitwise_and),
        ("minsi", np.minimum),
    ],
)
def test_initial_values_count_once(op, ufunc, small):
    source = f"""
    func.func @f(%x: tensor<?x?x?xi32>, %init: tensor<?xi32>) -> tensor<?xi32> {{
      %r = linalg.reduce {{arith.{op}}} ins(%x : tensor<?x?x?xi32>)
          outs(%init : tensor<?xi32>) dimensions = [0, 2]
      return %r : tensor<?xi32>
    }}"""
    x, init = small(3, 5, 70, dtype=np.int32) | 1, np.arange(5, dtype=np.int32) - 4
    expected = ufunc(init, ufunc.reduce(x, (0, 2), np.int32))
    assert_array_equal(hetero.jit(source)(x, init), expected)


def test_any_of_booleans(device, small):
    source = """
    func.func @f(%x: tensor<9x?xf32>, %bar: f32) -> tensor<9xi32> {
      %none = arith.constant dense<false> : tensor<9xi1>
      %any = linalg.reduce ins(%x : tensor<9x?xf32>) outs(%none : tensor<9xi1>)
          dimensions = [1] (%in: f32, %acc: i1) {
        %above = arith.cmpf ogt, %in, %bar : f32
        %next = arith.ori %acc, %above : i1
        linalg.yield %next : i1
      }
      %wide = arith.extui %any : tensor<9xi1> to tensor<9xi32>
      return %wide : tensor<9xi32>
    }"""
    x = small(9, 300)
    x[[1, 4], [299, 0]] = 5
    assert_array_equal(hetero.jit(source, device=device)(x, 4.0), (x > 4).any(1))


@pytest.mark.parametrize("axis", [0, 2])
@pytest.mark.parametrize(
    ("name", "dtype", "error"),
    [("f32", np.float32, 1e-5), ("bf16", ml_dtypes.bfloat16, 2**-8)],
)
def test_softmax(axis, name, dtype, error, device):
    t = f"tensor<?x?x?x{name}>"
    source = f"""func.func @f(%x: {t}) -> {t} {{
      %y = linalg.softmax dimension({axis}) ins(%x : {t}) outs(%x : {t}) -> {t}
      return %y : {t} }}"""
    x = (np.random.default_rng(1).normal(size=(21, 3, 197)) * 4 - 500).astype(dtype)
    x[1, 1, 5], x[2, 2, 196] = -np.inf, np.nan
    wide = x.astype(np.float64)
    powers = np.exp(wide - wide.max(axis, keepdims=True))
    actual = hetero.jit(source, device=device)(x).astype(np.float64)
    assert_allclose(actual, powers / powers.sum(axis, keepdims=True), error)


def test_max_pooling(device, small):
    source = """
    func.func @f(%x: tensor<2x9x11x19xf32>) -> tensor<2x4x5x19xf32> {
      %window = tensor.empty() : tensor<3x3xf32>
      %low = arith.constant dense<0xFF800000> : tensor<2x4x5x19xf32>
      %y = linalg.pooling_nhwc_max {strides = dense<2> : vector<2xi64>}
          ins(%x, %window : tensor<2x9x11x19xf32>, tensor<3x3xf32>)
          outs(%low : tensor<2x4x5x19xf32>) -> tensor<2x4x5x19xf32>
      return %y : tensor<2x4x5x19xf32>
    }"""
    x = small(2, 9, 11, 19) * small(2, 9, 11, 19) - 20
    windows = np.lib.stride_tricks.sliding_window_view(x, (3, 3), (1, 2))
    expected = windows[:, ::2, ::2].max((4, 5))
    assert_array_equal(hetero.jit(source, device=device)(x), expected)


def test_result_may_overwrite_a_transposed_input(device, small):
    # Only the first map reads x, so the signature lets the result overwrite it.
    source = """
    !t = tensor<200x200xf32>
    func.func @f(%x: !t) -> !t {
      %powers = hetero.map (%x[1, 0]) : !t -> !t {
      ^bb0(%in: f32):
        %power = math.exp2 %in : f32
        hetero.yield %power : f32
      }
      %zero = arith.constant 0.0 : f32
      %sums = hetero.reduce (%powers) over [1] init (%zero)
          : (!t, f32) -> tensor<200xf32> {
      ^bb0(%acc: f32, %in: f32):
        %next = arith.addf %acc, %in : f32
        hetero.yield %next : f32
      }
      %y = hetero.map (%powers, %sums[0]) : !t, tensor<200xf32> -> !t {
      ^bb0(%power: f32, %sum: f32):
        %share = arith.divf %power, %sum : f32
        hetero.yield %share : f32
      }
      return %y : !t
    }"""
    x = small(200, 200)
    expected = np.exp2(x.T) / np.exp2(x.T).sum(1, keepdims=True)
    hetero.jit(source, device=device)(x, out=x)
    assert_allclose(x, expected, 1e-5)


@pytest.mark.parametrize("shape", [(1 << 22, 2), (70_001, 37), (0, 3)])
def test_sum_down_millions_of_rows_keeps_its_digits(shape):
    source = """!x = tensor<?x?xf32>
    !y = tensor<?xf32>
    func.func @f(%x: !x) -> (!y, !y) {
      %zero = arith.constant 0.0 : f32
      %sum = hetero.reduce (%x) over [0] init (%zero) : (!x, f32) -> !y {
      ^bb0(%acc: f32, %in: f32):
        %next = arith.addf %acc, %in : f32
        hetero.yield %next : f32
      }
      %max = hetero.reduce (%x) over [0] init (%zero) : (!x, f32) -> !y {
      ^bb0(%acc: f32, %in: f32):
        %next = arith.maximumf %acc, %in : f32
        hetero.yield %next : f32
      }
      return %sum, %max : !y, !y
    }"""
    x = 100 + np.random.default_rng(1).random(shape, np.float32)
    total, greatest = hetero.jit(source, device="host")(x)
    assert_allclose(total, x.sum(0, np.float64), 1e-5)
    assert_array_equal(greatest, x.max(0, initial=0))
