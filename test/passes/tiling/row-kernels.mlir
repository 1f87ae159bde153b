// A row's reductions and the maps around them make one kernel.
// RUN: hetero-opt %s --hetero-import-linalg --hetero-fuse --hetero-infer-signature \
// RUN:     --hetero-select-schedule=target=sm_90a --hetero-split-k --hetero-tile | FileCheck %s

// A row that fits is loaded once, and each exponential is computed once.
// CHECK-LABEL: @softmax
// CHECK: tile.kernel
// CHECK-NOT: scf.if
// CHECK: tile.load
// CHECK-NOT: tile.load
// CHECK: tile.reduce {{.*}} axis 1 {{.*}} count
// CHECK: math.exp
// CHECK-NOT: {{tile.load|math.exp|tile.kernel}}
// CHECK: return
func.func @softmax(%x: tensor<512x1000xf32>) -> tensor<512x1000xf32> {
  %y = linalg.softmax dimension(1) ins(%x : tensor<512x1000xf32>) outs(%x : tensor<512x1000xf32>) -> tensor<512x1000xf32>
  return %y : tensor<512x1000xf32>
}

// Only the launch knows whether this row fits, so there are also two loops: online softmax, and the store.
// CHECK-LABEL: @any_length
// CHECK: scf.if
// CHECK-NOT: scf.for
// CHECK: } else {
// CHECK-COUNT-2: scf.for
// CHECK-NOT: {{scf.for|tile.kernel}}
// CHECK: return
func.func @any_length(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %y = linalg.softmax dimension(1) ins(%x : tensor<?x?xf32>) outs(%x : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}

// The sum before a norm is needed again, and so is a second result.
// CHECK-LABEL: @residual_and_norm
// CHECK: %{{.*}}:2 = tile.kernel
// CHECK-NOT: tile.kernel
// CHECK: return
!t = tensor<64x256xf32>
func.func @residual_and_norm(%x: !t, %r: !t) -> (!t, !t) {
  %sum = arith.addf %x, %r : !t
  %squares = arith.mulf %sum, %sum : !t
  %zeros = arith.constant dense<0.0> : tensor<64xf32>
  %total = linalg.reduce {arith.addf} ins(%squares : !t) outs(%zeros : tensor<64xf32>) dimensions = [1]
  %kept = tensor.expand_shape %total [[0, 1]] output_shape [64, 1] : tensor<64xf32> into tensor<64x1xf32>
  %scale = math.rsqrt %kept : tensor<64x1xf32>
  %y = hetero.map (%sum, %scale) : !t, tensor<64x1xf32> -> !t {
  ^bb0(%a: f32, %s: f32):
    %p = arith.mulf %a, %s : f32
    hetero.yield %p : f32
  }
  return %sum, %y : !t, !t
}

// Blocks share the long columns. The squares never reach memory.
// CHECK-LABEL: @column_norms
// CHECK: %[[PARTS:.*]] = tile.kernel (%arg0)
// CHECK: -> tensor<{{[0-9]+}}x64xf32>
// CHECK: arith.mulf
// CHECK: tile.reduce {{.*}} axis 0
// CHECK: tile.kernel (%[[PARTS]])
// CHECK: math.sqrt
// CHECK-NOT: tile.kernel
// CHECK: return
func.func @column_norms(%x: tensor<100000x64xf32>) -> tensor<64xf32> {
  %squares = arith.mulf %x, %x : tensor<100000x64xf32>
  %zeros = arith.constant dense<0.0> : tensor<64xf32>
  %total = linalg.reduce {arith.addf} ins(%squares : tensor<100000x64xf32>) outs(%zeros : tensor<64xf32>) dimensions = [0]
  %norms = math.sqrt %total : tensor<64xf32>
  return %norms : tensor<64xf32>
}
