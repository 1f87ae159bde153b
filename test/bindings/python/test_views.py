"""Reshapes, slices and computed sizes, at any strides, against NumPy."""

import random

import hetero
import numpy as np
import pytest
from numpy.testing import assert_array_equal

LINEAR = """
!x = tensor<?x?x24xf32>
!y = tensor<?x?x40xf32>
func.func @linear(%x: !x, %w: tensor<24x40xf32>, %skip: !y) -> !y {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %batch = tensor.dim %x, %c0 : !x
  %tokens = tensor.dim %x, %c1 : !x
  %rows = tensor.collapse_shape %x [[0, 1], [2]] : !x into tensor<?x24xf32>
  %h = hetero.gemm %rows, %w : tensor<?x24xf32>, tensor<24x40xf32> -> tensor<?x40xf32>
  %split = tensor.expand_shape %h [[0, 1], [2]] output_shape [%batch, %tokens, 40]
      : tensor<?x40xf32> into !y
  %y = arith.addf %split, %skip : !y
  return %y : !y
}
"""


def test_a_collapse_is_right_whatever_the_strides(device, small):
    kernel = hetero.jit(LINEAR, device=device)
    w, skip = small(24, 40), small(3, 5, 40)
    for x in small(3, 5, 24), small(5, 3, 24).swapaxes(0, 1), small(3, 9, 24)[:, :5]:
        assert_array_equal(kernel(x, w, skip), x @ w + skip)
    out = np.zeros((3, 7, 40), np.float32)
    kernel(x, w, skip, out=out[:, :5])
    assert_array_equal(out[:, :5], x @ w + skip)
    assert not out[:, 5:].any()


@pytest.mark.parametrize("batch, tokens", [(1, 1), (4, 1), (1, 4), (0, 3)])
def test_sizes_of_one_and_zero(small, batch, tokens):
    x, w, skip = small(batch, tokens, 24), small(24, 40), small(batch, tokens, 40)
    assert_array_equal(hetero.jit(LINEAR)(x, w, skip), x @ w + skip)


def test_a_reshaped_result_may_update_its_input(small):
    x, w, skip = small(3, 5, 24), small(24, 40), small(3, 5, 40)
    expected = x @ w + skip
    hetero.jit(LINEAR)(x, w, skip, out=skip)
    assert_array_equal(skip, expected)


def test_equal_products_of_sizes_are_not_enough(small):
    with pytest.raises(hetero.ArgumentError):
        hetero.jit(LINEAR)(small(3, 5, 24), small(24, 40), small(5, 3, 40))


FLATTEN = """
func.func @flatten(%x: tensor<?x?xf32>) -> tensor<?xf32> {
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  return %flat : tensor<?xf32>
}
"""


def test_an_axis_of_size_one_hides_no_gaps(small):
    kernel, x = hetero.jit(FLATTEN), small(5, 7)
    for view in x, x.T, x[:, :1], x[:1], x[:1, ::2], x[::-1, ::-1], x[:, 2:3].T:
        assert_array_equal(kernel(view), view.reshape(-1))


QUARTERS = """
func.func @quarters(%x: tensor<?xf32>, %start: index)
    -> (tensor<?x4xf32>, tensor<3xf32>) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %limit = arith.constant 100 : index
  %size = tensor.dim %x, %c0 : tensor<?xf32>
  %short = arith.cmpi ule, %size, %limit : index
  cf.assert %short, "at most 100 elements, please"
  %rows = arith.divui %size, %c4 : index
  %y = tensor.expand_shape %x [[0, 1]] output_shape [%rows, 4]
      : tensor<?xf32> into tensor<?x4xf32>
  %z = tensor.extract_slice %x[%start] [3] [2] : tensor<?xf32> to tensor<3xf32>
  return %y, %z : tensor<?x4xf32>, tensor<3xf32>
}
"""


def test_an_integer_argument_may_be_an_offset(device, small):
    kernel, x = hetero.jit(QUARTERS, device=device), small(20)
    for start in 0, 15, 3:
        rows, part = kernel(x, start)
        assert_array_equal(rows, x.reshape(5, 4))
        assert_array_equal(part, x[start : start + 5 : 2])


@pytest.mark.parametrize(
    "size, start, message",
    [
        (104, 0, "at most 100 elements, please"),
        (22, 0, "two sizes to be equal"),
        (20, 16, "a slice reaches outside its tensor"),
        (20, -1, "a slice reaches outside its tensor"),
    ],
)
def test_launches_check_sizes(small, size, start, message):
    with pytest.raises(hetero.ArgumentError, match=message):
        hetero.jit(QUARTERS)(small(size), start)


MEMREFS = """
!rows = memref<6x4xf32>
!corner = memref<2x2xf32, strided<[8, 1], offset: 5>>
func.func @update(%a: memref<2x3x4xf32>, %w: memref<4x4xf32>, %c: memref<2x3x4xf32>,
                  %corner: memref<2x2xf32>) {
  %x = memref.collapse_shape %a [[0, 1], [2]] : memref<2x3x4xf32> into !rows
  %y = memref.collapse_shape %c [[0, 1], [2]] : memref<2x3x4xf32> into !rows
  %part = memref.subview %y[1, 1] [2, 2] [2, 1] : !rows to !corner
  linalg.matmul ins(%x, %w : !rows, memref<4x4xf32>) outs(%y : !rows)
  memref.copy %part, %corner : !corner to memref<2x2xf32>
  return
}
"""


def test_a_view_of_a_memref_sees_later_writes(small):
    a, w, c, corner = small(2, 3, 4), small(4, 4), small(2, 3, 4), small(2, 2)
    expected = c + a @ w
    hetero.jit(MEMREFS)(a, w, c, corner)
    assert_array_equal(c, expected)
    assert_array_equal(corner, expected.reshape(6, 4)[1:4:2, 1:3])


BLOCKS = """
!whole = memref<?x?xf32>
!block = memref<2x3xf32, strided<[?, 2], offset: ?>>
!turned = memref<3x2xf32, strided<[2, ?], offset: ?>>
func.func @blocks(%a: memref<3x4xf32>, %b: memref<4x2xf32>, %c: !whole, %row: index) {
  %block = memref.subview %c[%row, 1] [2, 3] [1, 2] : !whole to !block
  %turned = memref.transpose %block (i, j) -> (j, i) : !block to !turned
  linalg.matmul ins(%a, %b : memref<3x4xf32>, memref<4x2xf32>) outs(%turned : !turned)
  return
}
"""


def test_a_write_to_a_subview_leaves_the_rest(device, small):
    a, b, c = small(3, 4), small(4, 2), small(5, 9)
    expected = c.copy()
    expected[2:4, 1:7:2] += (a @ b).T
    hetero.jit(BLOCKS, device=device)(a, b, c, 2)
    assert_array_equal(c, expected)


FILLS = """
!part = memref<2xf32, strided<[1], offset: 1>>
func.func @fills(%some: memref<4xf32>, %all: memref<?xf32>, %x: f32) {
  %part = memref.subview %some[1] [2] [1] : memref<4xf32> to !part
  linalg.fill ins(%x : f32) outs(%part : !part)
  linalg.fill ins(%x : f32) outs(%all : memref<?xf32>)
  return
}
"""


def test_only_what_is_overwritten_loses_its_old_values(device):
    # Views with gaps are copied to any device but the host.
    memory = np.arange(8, dtype=np.float32).reshape(4, 2)
    hetero.jit(FILLS, device=device)(memory[:, 0], memory[:, 1], -1.0)
    assert_array_equal(memory.T, [[0, -1, -1, 6], [-1, -1, -1, -1]])


SHIFT = """
ml_program.global private @scale(dense<[2.0, 3.0]> : tensor<2xf32>) : tensor<2xf32>
func.func private @following(%at: tensor<i32>) -> index {
  %one = arith.constant 1 : i32
  %value = tensor.extract %at[] : tensor<i32>
  %next = arith.addi %value, %one : i32
  %index = arith.index_cast %next : i32 to index
  return %index : index
}
func.func @shift(%x: tensor<8xf32>, %at: tensor<i32>) -> tensor<8xf32> {
  %value = tensor.extract %at[] : tensor<i32>
  %from = arith.index_cast %value : i32 to index
  %to = call @following(%at) : (tensor<i32>) -> index
  %pair = tensor.extract_slice %x[%from] [2] [1] : tensor<8xf32> to tensor<2xf32>
  %scale = ml_program.global_load_const @scale : tensor<2xf32>
  %scaled = arith.mulf %pair, %scale : tensor<2xf32>
  %y = tensor.insert_slice %scaled into %x[%to] [2] [1]
      : tensor<2xf32> into tensor<8xf32>
  return %y : tensor<8xf32>
}
"""


def test_an_offset_may_come_from_a_tensor(device):
    x = np.arange(8, dtype=np.float32)
    result = hetero.jit(SHIFT, device=device)(x, np.array(3, np.int32))
    assert_array_equal(result, [0, 1, 2, 3, 6, 12, 6, 7])


class Chain:
    """Writes random views, maps and products, and does the same in NumPy."""

    def __init__(self, seed, x):
        self.random = random.Random(seed)
        self.lines, self.name, self.value = [], "%x", x

    @staticmethod
    def type(array):
        return "tensor<" + "".join(f"{size}x" for size in array.shape) + "i32>"

    def define(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def step(self, text, value):
        self.name, self.value = self.define(text), value

    def constant(self, *shape):
        array = np.arange(np.prod(shape), dtype=np.int32).reshape(shape) % 5 - 2
        kind = self.type(array)
        return self.define(f"arith.constant dense<{array.tolist()}> : {kind}"), array

    def reshape(self):
        left, shape = self.value.size, []
        for _ in range(self.random.randint(0, 3)):
            sizes = [n for n in range(1, min(left, 12) + 1) if left % n == 0]
            shape.append(self.random.choice(sizes))
            left //= shape[-1]
        shape.insert(self.random.choice([0, len(shape)]), left)
        listed, value = f"tensor<{len(shape)}xi64>", self.value.reshape(shape)
        sizes = self.define(f"arith.constant dense<{shape}> : {listed}")
        types = f"({self.type(self.value)}, {listed}) -> {self.type(value)}"
        self.step(f"tensor.reshape {self.name}({sizes}) : {types}", value)

    def slice(self):
        axis = self.random.randrange(self.value.ndim)
        starts, steps = [0] * self.value.ndim, [1] * self.value.ndim
        starts[axis] = self.random.randint(0, self.value.shape[axis] // 2)
        steps[axis] = self.random.choice([1, 1, 2])
        value = self.value[tuple(map(slice, starts, self.value.shape, steps))]
        ranges = f"{starts} {list(value.shape)} {steps}"
        types = f"{self.type(self.value)} to {self.type(value)}"
        self.step(f"tensor.extract_slice {self.name}{ranges} : {types}", value)

    def map(self):
        """Transposes, and adds a vector and a position along two of the axes."""
        rank = self.value.ndim
        order = list(range(rank))
        if self.random.random() < 0.4:
            self.random.shuffle(order)
        value = self.value.transpose(order)
        along, counted = self.random.randrange(rank), self.random.randrange(rank)
        vector, array = self.constant(value.shape[along])
        position = np.indices(value.shape, np.int32)
        counts = self.random.random() < 0.4
        value = value + array[position[along]] + position[counted] * counts
        axes = [order.index(axis) for axis in range(rank)]
        self.step(
            f"""hetero.map ({self.name}{axes}, {vector}[{along}])
              : {self.type(self.value)}, {self.type(array)} -> {self.type(value)} {{
            ^bb0(%a: i32, %b: i32):
              %index = hetero.index {counted}
              %position = arith.index_cast %index : index to i32
              %sum = arith.addi %a, %b : i32
              %more = arith.addi %sum, %position : i32
              hetero.yield {"%more" if counts else "%sum"} : i32
            }}""",
            value,
        )

    def pad(self):
        axis = self.random.randrange(self.value.ndim)
        low, high = [0] * self.value.ndim, [0] * self.value.ndim
        low[axis], high[axis] = self.random.randint(0, 2), self.random.randint(1, 2)
        number = self.random.choice([0, 7])
        value = np.pad(self.value, list(zip(low, high)), constant_values=number)
        padding = self.define(f"arith.constant {number} : i32")
        indices = ", ".join(f"%i{axis}: index" for axis in range(value.ndim))
        self.step(
            f"""tensor.pad {self.name} low{low} high{high} {{
            ^bb0({indices}):
              tensor.yield {padding} : i32
            }} : {self.type(self.value)} to {self.type(value)}""",
            value,
        )

    def product(self):
        if self.value.ndim not in (2, 3) or self.value.shape[-1] > 64:
            return
        weights, array = self.constant(self.value.shape[-1], self.random.choice([4, 6]))
        value = self.value @ array
        types = f"{self.type(self.value)}, {self.type(array)} -> {self.type(value)}"
        self.step(f"hetero.gemm {self.name}, {weights} : {types}", value)


@pytest.mark.parametrize("seed", range(12))
def test_random_chains_of_views(small, seed):
    x = small(4, 6, 8, dtype=np.int32)
    chain, results = Chain(seed, x), []
    for _ in range(2):
        for _ in range(5):
            steps = [chain.reshape, chain.map] * 2
            chain.random.choice([*steps, chain.slice, chain.pad, chain.product])()
        results.append((chain.name, chain.value))
    types = ", ".join(chain.type(value) for _, value in results)
    names = ", ".join(name for name, _ in results)
    body = "\n".join([*chain.lines, f"return {names} : {types}"])
    kernel = hetero.jit(f"func.func @f(%x: {chain.type(x)}) -> ({types}) {{{body}}}")
    for view in x, np.asfortranarray(x):
        for actual, (_, expected) in zip(kernel(view), results, strict=True):
            assert_array_equal(actual, expected)
