// RUN: hetero-opt %s --hetero-select-schedule=target=sm_80 --hetero-tile | FileCheck %s

// An op becomes a loop over tiles, whose windows say what needs a guard.

#plain = #hetero.schedule<tile = [32, 16, 8], workers = [4, 4]>
#swapped = #hetero.schedule<tile = [32, 16, 8], workers = [4, 4], swap = true>
!square = tensor<64x64xf32>

// CHECK-LABEL: @ragged
// CHECK: tile.kernel (%arg0, %arg1) sizes(%dim)
// CHECK: ^bb0(%[[A:.*]]: !tile.view<{{.*}}>, %[[B:.*]]: !tile.view<{{.*}}>, %[[C:.*]]: !tile.view
// CHECK: %[[M:.*]] = tile.dim %[[C]], 0
// CHECK: tile.grid (%[[M]], %c48_i32) by [32, 16]
// CHECK: scf.for %[[TILE:.*]] = %first to %count step %step
// CHECK:   %[[AT:.*]]:2 = tile.origin %[[TILE]]
// CHECK:   %[[SUM:.*]] = scf.for %[[K:.*]] = %c0{{.*}} to %c20_i32 step %c8_i32 iter_args(%[[OLD:.*]] = %cst)
// CHECK:     %[[X:.*]] = tile.load %[[A]][%[[AT]]#0, %[[K]]] axes [0, 1] in_bounds [false, false] {{.*}} vector<32x8xf32>
// CHECK:     %[[Y:.*]] = tile.load %[[B]][%[[AT]]#1, %[[K]]] axes [1, 0] in_bounds [true, false] {{.*}} vector<8x16xf32>
// CHECK:     tile.mma %[[X]], %[[Y]], %[[OLD]]
// CHECK:   tile.store %[[SUM]] to %[[C]][%[[AT]]#0, %[[AT]]#1] axes [0, 1] in_bounds [false, true]
func.func @ragged(%a: tensor<?x20xf32>, %b: tensor<48x20xf32>) -> tensor<?x48xf32> {
  %c = hetero.gemm %a, %b transposed {schedule = #plain}
      : tensor<?x20xf32>, tensor<48x20xf32> -> tensor<?x48xf32>
  return %c : tensor<?x48xf32>
}

// CHECK-LABEL: @swapped_batch
// CHECK: tile.grid (%c5_i32, %c64_i32, %c16_i32) by [1, 32, 16]
// CHECK: %[[AT:.*]]:3 = tile.origin
// CHECK: %[[B:.*]] = tile.load %{{.*}}[%[[K:.*]], %[[AT]]#1] axes [1, 0]
// CHECK: %[[A:.*]] = tile.load %{{.*}}[%[[AT]]#0, %[[AT]]#2, %[[K]]] axes [-1, 1, 0]
// CHECK: tile.mma %[[B]], %[[A]]
// CHECK: tile.store %{{.*}}[%[[AT]]#0, %[[AT]]#2, %[[AT]]#1] axes [-1, 1, 0]
func.func @swapped_batch(%a: tensor<5x16x64xf32>, %b: !square) -> tensor<5x16x64xf32> {
  %c = hetero.gemm %a, %b {schedule = #swapped} : tensor<5x16x64xf32>, !square -> tensor<5x16x64xf32>
  return %c : tensor<5x16x64xf32>
}

// CHECK-LABEL: @zero_scalars_skip_their_reads
// CHECK: %[[MULTIPLIES:.*]] = arith.cmpf une
// CHECK: %[[DEPTH:.*]] = arith.select %[[MULTIPLIES]], %c64_i32, %c0_i32
// CHECK: scf.for %{{.*}} to %[[DEPTH]] step %c8_i32
// CHECK: %[[ADDS:.*]] = arith.cmpf une
// CHECK: tile.load {{.*}} if %[[ADDS]] {{.*}} vector<32x16xf32>
func.func @zero_scalars_skip_their_reads(%a: !square, %c: !square, %alpha: f32, %beta: f32) -> !square {
  %d = hetero.gemm %a, %a alpha %alpha beta %beta c %c {schedule = #plain}
      : !square, !square, !square -> !square
  return %d : !square
}

// CHECK-LABEL: @widened_operands_and_epilogue
// CHECK: %[[AT:.*]]:2 = tile.origin
// CHECK: tile.map {{.*}} -> vector<32x8xf32>
// CHECK:   arith.extf
// CHECK: tile.mma
// CHECK: %[[BIAS:.*]] = tile.load %{{.*}}[%[[AT]]#0] axes [0] {{.*}} vector<32x16xf32>
// CHECK: %[[OUT:.*]] = tile.map (%{{.*}}, %[[BIAS]])
// CHECK:   arith.subf
// CHECK: tile.store %[[OUT]]
func.func @widened_operands_and_epilogue(%a: tensor<64x64xf16>, %b: !square, %bias: tensor<64xf32>)
    -> !square {
  %c = hetero.gemm %a, %b {schedule = #plain} : tensor<64x64xf16>, !square -> !square
      epilogue (%bias[0]) : tensor<64xf32> {
  ^bb0(%sum: f32, %shift: f32):
    %out = arith.subf %sum, %shift : f32
    hetero.yield %out : f32
  }
  return %c : !square
}

// CHECK-LABEL: @dot_product
// CHECK: tile.grid (%c1_i32, %c1_i32)
// CHECK: tile.load {{.*}} axes [1]
// CHECK: tile.load {{.*}} axes [0]
// CHECK: tile.store %{{.*}}[] axes []
func.func @dot_product(%x: tensor<?xf32>) -> tensor<f32> {
  %c = hetero.gemm %x, %x {schedule = #plain} : tensor<?xf32>, tensor<?xf32> -> tensor<f32>
  return %c : tensor<f32>
}

// CHECK-LABEL: @broadcast_and_index
// CHECK: %[[AT:.*]]:2 = tile.origin
// CHECK-NOT: scf.for
// CHECK: tile.load %{{.*}}[%c0_i32{{.*}}, %[[AT]]#1] axes [-1, 1]
// CHECK: ^bb0(%{{.*}}: i32, %[[COLUMN:.*]]: i32, %{{.*}}: i32):
// CHECK:   arith.addi %[[AT]]#1, %[[COLUMN]]
func.func @broadcast_and_index(%a: tensor<1x64xi32>) -> tensor<64xi32> {
  %c = hetero.map (%a[broadcast, 0]) {schedule = #plain} : tensor<1x64xi32> -> tensor<64xi32> {
  ^bb0(%x: i32):
    %index = hetero.index 0
    %i = arith.index_cast %index : index to i32
    %out = arith.xori %x, %i : i32
    hetero.yield %out : i32
  }
  return %c : tensor<64xi32>
}
