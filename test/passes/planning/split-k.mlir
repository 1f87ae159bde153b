// RUN: hetero-opt %s --hetero-select-schedule=target=sm_80 --hetero-split-k \
// RUN:   | FileCheck %s --implicit-check-not="split_k ="

// The GEMM keeps alpha and writes partial sums; a map adds them and does the rest.

#split = #hetero.schedule<split_k = 3>
!matrix = tensor<?x64xbf16>
!weights = tensor<64x64xbf16>

// CHECK-LABEL: @rounds_once
// CHECK: %[[P:.*]] = hetero.gemm %arg0, %arg1 slices {{.*}} -> tensor<3x?x64xf32>
// CHECK: hetero.map (%[[P]][sum, 0, 1]) {schedule =
// CHECK: ^bb0(%[[SUM:.*]]: f32):
// CHECK:   arith.truncf %[[SUM]] : f32 to bf16
func.func @rounds_once(%a: !matrix, %b: !weights) -> !matrix {
  %c = hetero.gemm %a, %b {schedule = #split} : !matrix, !weights -> !matrix
  return %c : !matrix
}

// CHECK-LABEL: @beta_and_epilogue
// CHECK: %[[P:.*]] = hetero.gemm %arg0, %arg1 alpha %arg2 slices
// CHECK: hetero.map (%[[P]][sum, 0, 1], %arg5[0], %arg4, %arg3)
// CHECK: ^bb0(%[[SUM:.*]]: f32, %[[BIAS:.*]]: f32, %[[C:.*]]: f32, %[[BETA:.*]]: f32):
// CHECK:   %[[COUNTS:.*]] = arith.cmpf une, %[[BETA]],
// CHECK:   %[[OLD:.*]] = arith.select %[[COUNTS]], %[[C]],
// CHECK:   %[[TERM:.*]] = arith.mulf %[[BETA]], %[[OLD]]
// CHECK:   %[[ALL:.*]] = arith.addf %[[SUM]], %[[TERM]]
// CHECK:   arith.subf %[[ALL]], %[[BIAS]]
func.func @beta_and_epilogue(%a: !matrix, %b: !weights, %alpha: f32, %beta: f32,
                             %c: tensor<?x64xf32>, %bias: tensor<?xf32>) -> tensor<?x64xf32> {
  %d = hetero.gemm %a, %b alpha %alpha beta %beta c %c {schedule = #split}
      : !matrix, !weights, tensor<?x64xf32> -> tensor<?x64xf32>
      epilogue (%bias[0]) : tensor<?xf32> {
  ^bb0(%sum: f32, %shift: f32):
    %out = arith.subf %sum, %shift : f32
    hetero.yield %out : f32
  }
  return %d : tensor<?x64xf32>
}

// CHECK-LABEL: @dot_product
// CHECK: %[[P:.*]] = hetero.gemm %arg0, %arg0 slices {{.*}} -> tensor<3xi32>
// CHECK: hetero.map (%[[P]][sum]) {{.*}} -> tensor<i32>
func.func @dot_product(%x: tensor<?xi8>) -> tensor<i32> {
  %c = hetero.gemm %x, %x {schedule = #split} : tensor<?xi8>, tensor<?xi8> -> tensor<i32>
  return %c : tensor<i32>
}
