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
// CHECK: %[[IS_WHOLE:.*]] = arith.cmpi ult, %[[TILE]], %c20_i32
// CHECK: arith.divui %[[TILE]], %c5_i32
// CHECK: arith.select %[[IS_WHOLE]]
// CHECK: tile.store {{.*}} in_bounds [true, true]
func.func @grouped(%a: !tall, %b: !square) -> !tall {
  %c = hetero.gemm %a, %b {schedule = #hetero.schedule<group = 5>} : !tall, !square -> !tall
  return %c : !tall
}

// With run-time sizes, only one division has a divisor that is no constant.
// CHECK-LABEL: @any_size
// CHECK: arith.divui %{{[0-9]+}}, %{{[0-9]+}} :
// CHECK-NOT: arith.divui %{{.*}}, %{{[0-9]+}} :
// CHECK: tile.store
func.func @any_size(%a: tensor<?x64xf32>, %b: tensor<64x?xf32>) -> tensor<?x?xf32> {
  %c = hetero.gemm %a, %b {schedule = #hetero.schedule<group = 5>}
      : tensor<?x64xf32>, tensor<64x?xf32> -> tensor<?x?xf32>
  return %c : tensor<?x?xf32>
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
