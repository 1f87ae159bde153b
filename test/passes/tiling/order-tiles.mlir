// RUN: hetero-opt %s --hetero-select-schedule=target=sm_90a --hetero-tile --hetero-order-tiles \
// RUN:   | FileCheck %s

// Only the grid and the way from a tile's number to its origin change.

!tall = tensor<96x64xf32>
!square = tensor<64x64xf32>

// CHECK-LABEL: @persistent
// CHECK: tile.grid {{.*}} by [16, 16] {resident = 2 : i64}
// CHECK: tile.origin
func.func @persistent(%a: !tall, %b: !square) -> !tall {
  %c = hetero.gemm %a, %b {schedule = #hetero.schedule<resident = 2>} : !tall, !square -> !tall
  return %c : !tall
}

// A band is 5 rows of 4 tiles, and the last has what is left of the 6 rows.
// CHECK-LABEL: @grouped
// CHECK: scf.for %[[TILE:.*]] = %first
// CHECK-NOT: tile.origin
// CHECK: %[[BAND:.*]] = arith.divui %[[TILE]], %c20_i32
// CHECK: %[[WITHIN:.*]] = arith.remui %[[TILE]], %c20_i32
// CHECK: %[[TOP:.*]] = arith.muli %[[BAND]], %c5_i32
// CHECK: %[[LEFT:.*]] = arith.subi %c6_i32{{.*}}, %[[TOP]]
// CHECK: %[[HEIGHT:.*]] = arith.minui %[[LEFT]], %c5_i32
// CHECK: arith.divui %[[WITHIN]], %[[HEIGHT]]
// CHECK: arith.remui %[[WITHIN]], %[[HEIGHT]]
// CHECK: tile.store {{.*}} in_bounds [true, true]
func.func @grouped(%a: !tall, %b: !square) -> !tall {
  %c = hetero.gemm %a, %b {schedule = #hetero.schedule<group = 5>} : !tall, !square -> !tall
  return %c : !tall
}

// The second cluster hangs over the last row, though every tile is whole.
// CHECK-LABEL: @clusters
// CHECK: tile.grid {{.*}} by [64, 64] {cluster = array<i64: 2, 2>}
// CHECK: gpu.block_id
// CHECK: tile.load {{.*}} in_bounds [false, true] {{.*}} vector<32x16xf32>
// CHECK: tile.load {{.*}} in_bounds [true, true] {{.*}} vector<16x32xf32>
// CHECK: tile.store {{.*}} in_bounds [false, true]
func.func @clusters(%a: !tall, %b: !square) -> !tall {
  %c = hetero.gemm %a, %b {schedule = #hetero.schedule<tile = [32, 32, 16], cluster = [2, 2],
      promote = true, stages = 2, copy = tma>} : !tall, !square -> !tall
  return %c : !tall
}
