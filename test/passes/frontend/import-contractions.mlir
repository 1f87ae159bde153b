// Each kind of contraction becomes one gemm that reads the arguments in place.
// RUN: hetero-opt %s --hetero-import-linalg | FileCheck %s

// CHECK-LABEL: @zero_fill
// CHECK-NEXT: %[[Y:.*]] = hetero.gemm %arg0, %arg1 : tensor<?x8xf16>, tensor<8x4xf16> -> tensor<?x4xf32>
// CHECK-NEXT: return %[[Y]]
func.func @zero_fill(%a: tensor<?x8xf16>, %b: tensor<8x4xf16>) -> tensor<?x4xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %m = tensor.dim %a, %c0 : tensor<?x8xf16>
  %e = tensor.empty(%m) : tensor<?x4xf32>
  %z = linalg.fill ins(%zero : f32) outs(%e : tensor<?x4xf32>) -> tensor<?x4xf32>
  %y = linalg.matmul ins(%a, %b : tensor<?x8xf16>, tensor<8x4xf16>) outs(%z : tensor<?x4xf32>) -> tensor<?x4xf32>
  return %y : tensor<?x4xf32>
}

// CHECK-LABEL: @indexing_maps
// CHECK-NEXT: hetero.gemm %arg0 transposed, %arg1 transposed c %arg2 :
func.func @indexing_maps(%a: tensor<8x2xf32>, %b: tensor<4x8xf32>, %c: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = linalg.matmul
      indexing_maps = [affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
      ins(%a, %b : tensor<8x2xf32>, tensor<4x8xf32>) outs(%c : tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// A transposed result is the product of the operands the other way round.
// CHECK-LABEL: @transposed_result
// CHECK-NEXT: hetero.gemm %arg1 transposed, %arg0 transposed c %arg2 :
func.func @transposed_result(%a: tensor<2x8xf32>, %b: tensor<8x4xf32>, %c: tensor<4x2xf32>) -> tensor<4x2xf32> {
  %y = linalg.contract
      indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (n, m)>]
      ins(%a, %b : tensor<2x8xf32>, tensor<8x4xf32>) outs(%c : tensor<4x2xf32>) -> tensor<4x2xf32>
  return %y : tensor<4x2xf32>
}

// CHECK-LABEL: @unsigned
// CHECK-NEXT: hetero.gemm %arg0 unsigned, %arg0 unsigned c %arg1 : tensor<4x4xi8>, tensor<4x4xi8>,
func.func @unsigned(%a: tensor<4x4xi8>, %c: tensor<4x4xi32>) -> tensor<4x4xi32> {
  %y = linalg.matmul {cast = #linalg.type_fn<cast_unsigned>}
      ins(%a, %a : tensor<4x4xi8>, tensor<4x4xi8>) outs(%c : tensor<4x4xi32>) -> tensor<4x4xi32>
  return %y : tensor<4x4xi32>
}

// CHECK-LABEL: @byte_weights
// CHECK-NEXT: hetero.gemm %arg0, %arg1 c %arg2 : tensor<4x4xbf16>, tensor<4x4xi8>,
func.func @byte_weights(%a: tensor<4x4xbf16>, %b: tensor<4x4xi8>, %c: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %y = linalg.matmul ins(%a, %b : tensor<4x4xbf16>, tensor<4x4xi8>) outs(%c : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %y : tensor<4x4xf32>
}

// One cast must stay, or the accumulator would no longer be f64.
// CHECK-LABEL: @wider_sums
// CHECK: arith.extf
// CHECK: hetero.gemm {{.*}} : tensor<4x4xf64>, tensor<4x4xf32>,
func.func @wider_sums(%a: tensor<4x4xf32>, %c: tensor<4x4xf64>) -> tensor<4x4xf64> {
  %y = linalg.matmul ins(%a, %a : tensor<4x4xf32>, tensor<4x4xf32>) outs(%c : tensor<4x4xf64>) -> tensor<4x4xf64>
  return %y : tensor<4x4xf64>
}

// Bytes that were sign-extended and then read as unsigned are neither.
// CHECK-LABEL: @mixed_extensions
// CHECK: %[[WIDE:.*]] = hetero.map
// CHECK: hetero.gemm %[[WIDE]] unsigned, %[[WIDE]] unsigned
func.func @mixed_extensions(%a: tensor<4x4xi8>, %c: tensor<4x4xi32>) -> tensor<4x4xi32> {
  %wide = arith.extsi %a : tensor<4x4xi8> to tensor<4x4xi16>
  %y = linalg.matmul {cast = #linalg.type_fn<cast_unsigned>}
      ins(%wide, %wide : tensor<4x4xi16>, tensor<4x4xi16>) outs(%c : tensor<4x4xi32>) -> tensor<4x4xi32>
  return %y : tensor<4x4xi32>
}

// CHECK-LABEL: @vectors
// CHECK-NEXT: %[[MV:.*]] = hetero.gemm %arg0, %arg1 c %arg1 : tensor<4x4xf32>, tensor<4xf32>,
// CHECK-NEXT: %[[VM:.*]] = hetero.gemm %[[MV]], %arg0 c %arg1 : tensor<4xf32>, tensor<4x4xf32>,
// CHECK-NEXT: hetero.gemm %[[VM]], %arg1 c %arg2 : {{.*}} -> tensor<f32>
func.func @vectors(%m: tensor<4x4xf32>, %v: tensor<4xf32>, %s: tensor<f32>) -> tensor<f32> {
  %mv = linalg.matvec ins(%m, %v : tensor<4x4xf32>, tensor<4xf32>) outs(%v : tensor<4xf32>) -> tensor<4xf32>
  %vm = linalg.vecmat ins(%mv, %m : tensor<4xf32>, tensor<4x4xf32>) outs(%v : tensor<4xf32>) -> tensor<4xf32>
  %dot = linalg.dot ins(%vm, %v : tensor<4xf32>, tensor<4xf32>) outs(%s : tensor<f32>) -> tensor<f32>
  return %dot : tensor<f32>
}

// Weights that were transposed and broadcast are shared by the batch.
// CHECK-LABEL: @shared_weights
// CHECK-NEXT: hetero.gemm %arg0, %arg1 transposed : tensor<3x2x8xf32>, tensor<4x8xf32> ->
func.func @shared_weights(%x: tensor<3x2x8xf32>, %w: tensor<4x8xf32>) -> tensor<3x2x4xf32> {
  %e0 = tensor.empty() : tensor<8x4xf32>
  %wt = linalg.transpose ins(%w : tensor<4x8xf32>) outs(%e0 : tensor<8x4xf32>) permutation = [1, 0]
  %e1 = tensor.empty() : tensor<3x8x4xf32>
  %all = linalg.broadcast ins(%wt : tensor<8x4xf32>) outs(%e1 : tensor<3x8x4xf32>) dimensions = [0]
  %z = arith.constant dense<0.0> : tensor<3x2x4xf32>
  %y = linalg.batch_matmul ins(%x, %all : tensor<3x2x8xf32>, tensor<3x8x4xf32>) outs(%z : tensor<3x2x4xf32>) -> tensor<3x2x4xf32>
  return %y : tensor<3x2x4xf32>
}

// A batch that is not the first axis needs maps around the gemm.
// CHECK-LABEL: @inner_batch
// CHECK: %[[A:.*]] = hetero.map (%arg0[1, 0, 2]) : tensor<2x3x8xf32> -> tensor<3x2x8xf32>
// CHECK: %[[Y:.*]] = hetero.gemm %[[A]], %arg1 :
// CHECK: hetero.map (%[[Y]][1, 0, 2]) : tensor<3x2x4xf32> -> tensor<2x3x4xf32>
func.func @inner_batch(%a: tensor<2x3x8xf32>, %b: tensor<3x8x4xf32>) -> tensor<2x3x4xf32> {
  %z = arith.constant dense<0.0> : tensor<2x3x4xf32>
  %y = linalg.generic {iterator_types = ["reduction", "parallel", "parallel", "parallel"],
      indexing_maps = [affine_map<(k, b, m, n) -> (m, b, k)>, affine_map<(k, b, m, n) -> (b, k, n)>,
                       affine_map<(k, b, m, n) -> (m, b, n)>]}
      ins(%a, %b : tensor<2x3x8xf32>, tensor<3x8x4xf32>) outs(%z : tensor<2x3x4xf32>) {
  ^bb0(%x: f32, %w: f32, %out: f32):
    %sum = math.fma %x, %w, %out : f32
    linalg.yield %sum : f32
  } -> tensor<2x3x4xf32>
  return %y : tensor<2x3x4xf32>
}

// A window of one element gathers nothing, and a padding of nothing is dropped.
// CHECK-LABEL: @pointwise
// CHECK-NOT: hetero.extract
// CHECK: hetero.gemm {{.*}} -> tensor<2x5x42xf32>
func.func @pointwise(%x: tensor<2x3x6x7xf32>, %w: tensor<5x3x1x1xf32>) -> tensor<2x5x6x7xf32> {
  %zero = arith.constant 0.0 : f32
  %same = tensor.pad %x low[0, 0, 0, 0] high[0, 0, 0, 0] {
  ^bb0(%n: index, %c: index, %i: index, %j: index):
    tensor.yield %zero : f32
  } : tensor<2x3x6x7xf32> to tensor<2x3x6x7xf32>
  %z = arith.constant dense<0.0> : tensor<2x5x6x7xf32>
  %y = linalg.conv_2d_nchw_fchw ins(%same, %w : tensor<2x3x6x7xf32>, tensor<5x3x1x1xf32>)
      outs(%z : tensor<2x5x6x7xf32>) -> tensor<2x5x6x7xf32>
  return %y : tensor<2x5x6x7xf32>
}
