// What is fused, and what must stay apart.
// RUN: hetero-opt %s --hetero-import-linalg --hetero-fuse | FileCheck %s --implicit-check-not=hetero.map --implicit-check-not=hetero.gemm

!t = tensor<4x4xf32>

// The gemm's own rounding stays, ahead of the map's code.
// CHECK-LABEL: @rounding
// CHECK: hetero.gemm {{.*}} -> tensor<4x4xf32> epilogue () {
// CHECK: %[[NARROW:.*]] = arith.truncf %{{.*}} : f32 to bf16
// CHECK: arith.extf %[[NARROW]]
func.func @rounding(%a: !t) -> !t {
  %h = hetero.gemm %a, %a : !t, !t -> tensor<4x4xbf16>
  %y = arith.extf %h : tensor<4x4xbf16> to !t
  return %y : !t
}

// h * tanh(h) reads the gemm twice, and still ends in its epilogue.
// CHECK-LABEL: @diamond
// CHECK: hetero.gemm {{.*}} epilogue () {
// CHECK-NEXT: ^bb0(%[[H:.*]]: f32)
// CHECK-NEXT: %[[T:.*]] = math.tanh %[[H]]
// CHECK-NEXT: arith.mulf %[[H]], %[[T]]
func.func @diamond(%a: !t) -> !t {
  %h = hetero.gemm %a, %a : !t, !t -> !t
  %t = math.tanh %h : !t
  %y = arith.mulf %h, %t : !t
  return %y : !t
}

// A bias that was broadcast into `outs` is read as a vector.
// CHECK-LABEL: @bias_as_c
// CHECK: hetero.gemm %arg0, %arg0 : {{.*}} epilogue (%arg1[0]) : tensor<4xf32>
// CHECK: arith.addf
func.func @bias_as_c(%a: !t, %bias: tensor<4xf32>) -> !t {
  %c = linalg.broadcast ins(%bias : tensor<4xf32>) outs(%a : !t) dimensions = [1]
  %y = linalg.matmul ins(%a, %a : !t, !t) outs(%c : !t) -> !t
  return %y : !t
}

// With a beta, C must stay unread where beta is 0.
// CHECK-LABEL: @scaled_c
// CHECK: %[[C:.*]] = hetero.map
// CHECK: hetero.gemm %arg0, %arg0 beta %arg1 c %[[C]]
func.func @scaled_c(%a: !t, %beta: f32) -> !t {
  %c = arith.negf %a : !t
  %y = hetero.gemm %a, %a beta %beta c %c : !t, !t, !t -> !t
  return %y : !t
}

// The later of two gemms takes the sum.
// CHECK-LABEL: @two_gemms
// CHECK: %[[FIRST:.*]] = hetero.gemm %arg0, %arg0
// CHECK: hetero.gemm %arg1, %arg1 {{.*}} epilogue (%[[FIRST]])
func.func @two_gemms(%a: !t, %b: !t) -> !t {
  %0 = hetero.gemm %a, %a : !t, !t -> !t
  %1 = hetero.gemm %b, %b : !t, !t -> !t
  %y = arith.addf %0, %1 : !t
  return %y : !t
}

// A gemm that is also returned, or read transposed, is not computed twice.
// CHECK-LABEL: @kept_gemms
// CHECK: %[[H:.*]] = hetero.gemm
// CHECK: hetero.map (%[[H]])
// CHECK: %[[G:.*]] = hetero.gemm
// CHECK: hetero.map (%[[G]][1, 0])
func.func @kept_gemms(%a: !t, %b: !t) -> (!t, !t, !t) {
  %h = hetero.gemm %a, %a : !t, !t -> !t
  %y = arith.negf %h : !t
  %g = hetero.gemm %b, %b : !t, !t -> !t
  %z = linalg.transpose ins(%g : !t) outs(%a : !t) permutation = [1, 0]
  return %h, %y, %z : !t, !t, !t
}

// Axes and indices are renumbered on the way into the reader.
// CHECK-LABEL: @indices
// CHECK: hetero.map (%arg0[0]) : tensor<3xi32> -> tensor<3x2xi32>
// CHECK: hetero.index 1
func.func @indices(%v: tensor<3xi32>) -> tensor<3x2xi32> {
  %t = hetero.map (%v) : tensor<3xi32> -> tensor<2x3xi32> {
  ^bb0(%x: i32):
    %i = hetero.index 0
    %n = arith.index_cast %i : index to i32
    %sum = arith.addi %x, %n : i32
    hetero.yield %sum : i32
  }
  %e = tensor.empty() : tensor<3x2xi32>
  %y = linalg.transpose ins(%t : tensor<2x3xi32>) outs(%e : tensor<3x2xi32>) permutation = [1, 0]
  return %y : tensor<3x2xi32>
}

// A slow function of a vector is computed once, not once for each row.
// CHECK-LABEL: @slow_and_repeated
// CHECK: %[[EXP:.*]] = hetero.map (%arg1)
// CHECK: hetero.map (%[[EXP]])
func.func @slow_and_repeated(%a: !t, %v: tensor<4xf32>) -> !t {
  %exp = math.exp %v : tensor<4xf32>
  %y = linalg.broadcast ins(%exp : tensor<4xf32>) outs(%a : !t) dimensions = [0]
  return %y : !t
}

// CHECK-LABEL: @scheduled
// CHECK: hetero.gemm
// CHECK: hetero.map {{.*}} #hetero.schedule<vector = 2>
func.func @scheduled(%a: !t) -> !t {
  %h = hetero.gemm %a, %a : !t, !t -> !t
  %y = hetero.map (%h) {schedule = #hetero.schedule<vector = 2>} : !t -> !t {
  ^bb0(%x: f32):
    hetero.yield %x : f32
  }
  return %y : !t
}
