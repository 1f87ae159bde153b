// Maps fuse across reshapes and slices, which end up at the edges of the function.
// RUN: hetero-opt %s --hetero-import-linalg --hetero-fuse --hetero-infer-signature --split-input-file \
// RUN:   | FileCheck %s --implicit-check-not=hetero.map

// A bias and a residual of rank 3 become the epilogue of a product of rank 2.
// CHECK-LABEL: @residual
// CHECK-DAG: %[[ROWS:.*]] = tensor.collapse_shape %arg0
// CHECK-DAG: %[[SKIP:.*]] = tensor.collapse_shape %arg3
// CHECK: %[[Y:.*]] = hetero.gemm %[[ROWS]], %arg1 {{.*}} epilogue (%arg2, %[[SKIP]])
// CHECK: %[[RESULT:.*]] = tensor.expand_shape %[[Y]]
// CHECK: return %[[RESULT]]
!y = tensor<?x?x40xf32>
func.func @residual(%x: tensor<?x?x48xf32>, %w: tensor<48x40xf32>, %bias: tensor<40xf32>, %skip: !y) -> !y {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %batch = tensor.dim %x, %c0 : tensor<?x?x48xf32>
  %tokens = tensor.dim %x, %c1 : tensor<?x?x48xf32>
  %rows = tensor.collapse_shape %x [[0, 1], [2]] : tensor<?x?x48xf32> into tensor<?x48xf32>
  %h = hetero.gemm %rows, %w : tensor<?x48xf32>, tensor<48x40xf32> -> tensor<?x40xf32>
  %split = tensor.expand_shape %h [[0, 1], [2]] output_shape [%batch, %tokens, 40] : tensor<?x40xf32> into !y
  %y = hetero.map (%split, %bias, %skip) : !y, tensor<40xf32>, !y -> !y {
  ^bb0(%v: f32, %b: f32, %s: f32):
    %sum = math.fma %v, %b, %s : f32
    hetero.yield %sum : f32
  }
  return %y : !y
}

// -----

// A batch of 1 costs no copy on either side of a product.
// CHECK-LABEL: @one_sequence
// CHECK: tensor.collapse_shape %arg0
// CHECK: hetero.gemm
// CHECK: math.tanh
// CHECK: tensor.expand_shape
func.func @one_sequence(%x: tensor<1x12x48xf32>, %w: tensor<48x40xf32>) -> tensor<1x12x40xf32> {
  %rows = tensor.collapse_shape %x [[0, 1], [2]] : tensor<1x12x48xf32> into tensor<12x48xf32>
  %h = hetero.gemm %rows, %w : tensor<12x48xf32>, tensor<48x40xf32> -> tensor<12x40xf32>
  %split = tensor.expand_shape %h [[0, 1], [2]] output_shape [1, 12, 40] : tensor<12x40xf32> into tensor<1x12x40xf32>
  %y = math.tanh %split : tensor<1x12x40xf32>
  return %y : tensor<1x12x40xf32>
}

// -----

// A product reads transposed keys in place, though their heads were joined afterwards.
// CHECK-LABEL: @keys
// CHECK: %[[K:.*]] = tensor.collapse_shape %arg1
// CHECK: hetero.gemm %arg0, %[[K]] transposed
func.func @keys(%q: tensor<8x12x16xf32>, %k: tensor<2x4x20x16xf32>) -> tensor<8x12x20xf32> {
  %empty = tensor.empty() : tensor<2x4x16x20xf32>
  %t = linalg.transpose ins(%k : tensor<2x4x20x16xf32>) outs(%empty : tensor<2x4x16x20xf32>) permutation = [0, 1, 3, 2]
  %heads = tensor.collapse_shape %t [[0, 1], [2], [3]] : tensor<2x4x16x20xf32> into tensor<8x16x20xf32>
  %s = hetero.gemm %q, %heads : tensor<8x12x16xf32>, tensor<8x16x20xf32> -> tensor<8x12x20xf32>
  return %s : tensor<8x12x20xf32>
}

// -----

// Maps on both sides of a slice and of a reshape are one kernel, which computes only the slice.
// CHECK-LABEL: @chain
// CHECK: tensor.extract_slice %arg0[1, 0] [2, 6] [2, 1]
// CHECK: hetero.map
// CHECK: math.exp
// CHECK-NEXT: math.tanh
func.func @chain(%x: tensor<4x6xf32>) -> tensor<3x4xf32> {
  %shape = arith.constant dense<[3, 4]> : tensor<2xi64>
  %e = math.exp %x : tensor<4x6xf32>
  %odd = tensor.extract_slice %e[1, 0] [2, 6] [2, 1] : tensor<4x6xf32> to tensor<2x6xf32>
  %t = math.tanh %odd : tensor<2x6xf32>
  %y = tensor.reshape %t(%shape) : (tensor<2x6xf32>, tensor<2xi64>) -> tensor<3x4xf32>
  return %y : tensor<3x4xf32>
}

// -----

// An exporter's arithmetic for a size of -1 comes down to a product, and its assertion to nothing.
// CHECK-LABEL: @inferred
// CHECK-NOT: hetero.assertions
// CHECK-SAME{LITERAL}: outputs = [{sizes = [["*", [0, 0], [0, 1]], 16]
// CHECK-NOT: arith.divsi
// CHECK: hetero.map
func.func @inferred(%x: tensor<?x?x16xf32>) -> tensor<?x16xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %batch = tensor.dim %x, %c0 : tensor<?x?x16xf32>
  %tokens = tensor.dim %x, %c1 : tensor<?x?x16xf32>
  %valid = arith.cmpi sge, %batch, %c0 : index
  cf.assert %valid, "a negative size"
  %rows = arith.muli %batch, %tokens : index
  %all = arith.muli %c16, %rows : index
  %inferred = arith.divsi %all, %c16 : index
  %size = arith.select %valid, %inferred, %c1 : index
  %shape = tensor.from_elements %size, %c16 : tensor<2xindex>
  %y = tensor.reshape %x(%shape) : (tensor<?x?x16xf32>, tensor<2xindex>) -> tensor<?x16xf32>
  return %y : tensor<?x16xf32>
}

// -----

// The halves that a rotary embedding swaps are never written out.
// CHECK-LABEL: @rotate
// CHECK: hetero.map
// CHECK: arith.negf
func.func @rotate(%x: tensor<?x16xf32>) -> tensor<?x16xf32> {
  %c0 = arith.constant 0 : index
  %rows = tensor.dim %x, %c0 : tensor<?x16xf32>
  %low = tensor.extract_slice %x[0, 0] [%rows, 8] [1, 1] : tensor<?x16xf32> to tensor<?x8xf32>
  %high = tensor.extract_slice %x[0, 8] [%rows, 8] [1, 1] : tensor<?x16xf32> to tensor<?x8xf32>
  %negated = arith.negf %high : tensor<?x8xf32>
  %y = tensor.concat dim(1) %negated, %low : (tensor<?x8xf32>, tensor<?x8xf32>) -> tensor<?x16xf32>
  return %y : tensor<?x16xf32>
}

// -----

// The maps after a reduction keep its shape, so that they can join its kernel.
// CHECK-LABEL: @norm
// CHECK: hetero.reduce
// CHECK: hetero.map {{.*}} -> tensor<2x12xf32>
// CHECK: %[[Y:.*]] = hetero.map {{.*}} -> tensor<2x12x48xf32>
// CHECK: tensor.collapse_shape %[[Y]]
!x = tensor<2x12x48xf32>
func.func @norm(%x: !x, %w: tensor<48x40xf32>) -> tensor<24x40xf32> {
  %zeros = arith.constant dense<0.0> : tensor<2x12xf32>
  %sums = linalg.reduce {arith.addf} ins(%x : !x) outs(%zeros : tensor<2x12xf32>) dimensions = [2]
  %scales = math.rsqrt %sums : tensor<2x12xf32>
  %spread = linalg.broadcast ins(%scales : tensor<2x12xf32>) outs(%x : !x) dimensions = [2]
  %y = arith.mulf %x, %spread : !x
  %rows = tensor.collapse_shape %y [[0, 1], [2]] : !x into tensor<24x48xf32>
  %h = hetero.gemm %rows, %w : tensor<24x48xf32>, tensor<48x40xf32> -> tensor<24x40xf32>
  return %h : tensor<24x40xf32>
}
