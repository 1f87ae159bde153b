// RUN: hetero-opt %s --hetero-select-schedule=target=sm_80 --hetero-split-precision \
// RUN:   | FileCheck %s --implicit-check-not="split_precision ="

// Each operand becomes planes of a narrow type, which the GEMM multiplies exactly.

#split = #hetero.schedule<tile = [32, 32, 32], instruction = mma_sync, workers = [1, 1],
                          split_precision = true, promote = true>

// CHECK-LABEL: @four_bytes_along_k
// CHECK: %[[A:.*]] = hetero.map (%arg0) {hetero.view = #hetero.view<unit = 2, {{.*}} -> tensor<4x64x96xi8>
// CHECK:   hetero.index 0
// CHECK:   arith.shrui
// CHECK: %[[B:.*]] = hetero.map (%arg1) {hetero.view = #hetero.view<unit = 1, {{.*}} -> tensor<4x96x32xi8>
// CHECK: hetero.gemm %[[A]] unsigned, %[[B]] unsigned planes
func.func @four_bytes_along_k(%a: tensor<64x96xi32>, %b: tensor<96x32xi32>) -> tensor<64x32xi32> {
  %c = hetero.gemm %a, %b {schedule = #split}
      : tensor<64x96xi32>, tensor<96x32xi32> -> tensor<64x32xi32>
  return %c : tensor<64x32xi32>
}

// CHECK-LABEL: @narrow_integers_keep_their_sign
// CHECK: arith.extsi %{{.*}} : i16 to i32
// CHECK: arith.extui %{{.*}} : i16 to i32
// CHECK: planes
func.func @narrow_integers_keep_their_sign(%a: tensor<64x64xi16>) -> tensor<64x64xi32> {
  %c = hetero.gemm %a, %a unsigned {schedule = #split}
      : tensor<64x64xi16>, tensor<64x64xi16> -> tensor<64x64xi32>
  return %c : tensor<64x64xi32>
}

// CHECK-LABEL: @three_bf16_in_their_own_order
// CHECK: %[[A:.*]] = hetero.map (%arg0) {hetero.view = #hetero.view<unit = 2, {{.*}} -> tensor<3x64x96xbf16>
// CHECK-COUNT-3: arith.truncf
// CHECK: %[[B:.*]] = hetero.map (%arg1) {hetero.view = #hetero.view<unit = 2, {{.*}} -> tensor<3x96x32xbf16>
// CHECK: hetero.gemm %[[A]], %[[B]] planes {schedule
func.func @three_bf16_in_their_own_order(%a: tensor<64x96xf32>, %b: tensor<96x32xf32>)
    -> tensor<64x32xf32> {
  %c = hetero.gemm %a, %b precision = f32x {schedule = #split}
      : tensor<64x96xf32>, tensor<96x32xf32> -> tensor<64x32xf32>
  return %c : tensor<64x32xf32>
}
