// RUN: hetero-opt %s | hetero-opt | FileCheck %s
// RUN: hetero-opt %s --mlir-print-op-generic | hetero-opt | FileCheck %s
// RUN: hetero-opt %s --emit-bytecode | hetero-opt | FileCheck %s

// Every type and block op prints what it parsed.

!view = !tile.view<tensor<?x64xf16>, <unit = 1, aligned = true>>
!buffer = !tile.buffer<vector<16x16xf16>, minor = 1, swizzle = 32>
!ring = !tile.ring<3, !buffer, !buffer>
!sums = vector<16x16xf32>

// CHECK-LABEL: @types
// CHECK-SAME: !tile.view<tensor<f64>, <unit = -1>>
// CHECK-SAME: !tile.view<tensor<?x64xf16>, <unit = 1, aligned = true>>
// CHECK-SAME: !tile.buffer<vector<8x4xf32>, minor = 0, padding = 4>
// CHECK-SAME: !tile.buffer<vector<8x32xf32>, minor = 1, panel = 16>
// CHECK-SAME: !tile.ring<3, <vector<16x16xf16>, minor = 1, swizzle = 32>, <vector<16x16xf16>, minor = 1, swizzle = 32>>
// CHECK-SAME: !tile.tensor_map, !tile.fragment<32, i32>
func.func private @types(!tile.view<tensor<f64>, <unit = -1>>, !view,
    !tile.buffer<vector<8x4xf32>, minor = 0, padding = 4>,
    !tile.buffer<vector<8x32xf32>, minor = 1, panel = 16>,
    !ring, !tile.tensor_map, !tile.fragment<32, i32>)

// CHECK-LABEL: @kernel
// CHECK: tile.kernel (%arg0, %arg1) sizes(%arg2) {schedule = #hetero.schedule<vector = 2>}
// CHECK: ^bb0(%{{.*}}: !tile.view<{{.*}}>, %{{.*}}: f32, %[[OUT:.*]]: !tile.view<{{.*}}>):
// CHECK: %[[M:.*]] = tile.dim %[[OUT]], 0
// CHECK: %first, %count, %step = tile.grid (%[[M]], %[[M]]) by [32, 16] {cluster = array<i64: 2, 1>, resident = 1 : i64}
// CHECK: tile.origin %first of (%[[M]], %[[M]]) by [16, 16] : i32, i32
func.func @kernel(%a: tensor<?x64xf16>, %s: f32, %rows: index) -> tensor<?x64xf16> {
  %c = tile.kernel (%a, %s) sizes(%rows) {schedule = #hetero.schedule<vector = 2>}
      : (tensor<?x64xf16>, f32, index) -> tensor<?x64xf16> {
  ^bb0(%in: !view, %scalar: f32, %out: !view):
    %m = tile.dim %out, 0 : !view
    %first, %count, %step = tile.grid (%m, %m) by [32, 16] {cluster = array<i64: 2, 1>, resident = 1}
    %origin:2 = tile.origin %first of (%m, %m) by [16, 16] : i32, i32
  }
  return %c : tensor<?x64xf16>
}

// CHECK-LABEL: @launch
// CHECK: tile.launch @kernels::@k(%arg0, %arg1) sizes(%arg2)
// CHECK-SAME: arguments = [#tile.argument<pointer, operand = 0>, #tile.argument<offset, operand = 0>,
// CHECK-SAME: #tile.argument<size, operand = 2>, #tile.argument<stride, operand = 2, axis = 1>, #tile.argument<scalar, operand = 1>,
// CHECK-SAME: #tile.argument<tensor_map, operand = 0, box = <axes = [1, 0], sizes = [32, 8], swizzle = 128, tf32 = true>>]
// CHECK-SAME: cluster = 2 : i64, grid = [#tile.grid_axis<tile = 16, operand = 2>, #tile.grid_axis<tile = 16, size = 64>]
// CHECK-SAME: programmatic_launch, resident = 1 : i64, shared_bytes = 1024 : i64, threads = 128 : i64, units = array<i64: 1>
func.func @launch(%a: tensor<?x64xf32>, %s: f32, %rows: index) -> tensor<?x64xf32> {
  %c = tile.launch @kernels::@k(%a, %s) sizes(%rows) {
      arguments = [#tile.argument<pointer, operand = 0>, #tile.argument<offset, operand = 0>,
          #tile.argument<size, operand = 2>, #tile.argument<stride, operand = 2, axis = 1>,
          #tile.argument<scalar, operand = 1>,
          #tile.argument<tensor_map, operand = 0,
                         box = <axes = [1, 0], sizes = [32, 8], swizzle = 128, tf32 = true>>],
      grid = [#tile.grid_axis<tile = 16, operand = 2>, #tile.grid_axis<tile = 16, size = 64>],
      threads = 128, shared_bytes = 1024, units = array<i64: 1>, cluster = 2, resident = 1, programmatic_launch}
      : (tensor<?x64xf32>, f32, index) -> tensor<?x64xf32>
  return %c : tensor<?x64xf32>
}

// CHECK-LABEL: @tiles
// CHECK: %[[BUFFER:.*]] = tile.alloc : !tile.buffer
// CHECK: %[[A:.*]] = tile.load %arg0[%arg1, %arg1] axes [0, 1] in_bounds [false, true] :
// CHECK: %[[B:.*]] = tile.load %arg0[%arg1, %arg1] axes [-1, 0] in_bounds [true, true] if %arg2 :
// CHECK: tile.local_store %[[B]] to %[[BUFFER]] :
// CHECK: %[[ONE:.*]] = tile.mma %[[A]], %[[BUFFER]], %arg3 {promote_acc, unsigned_a, unsigned_b} :
// CHECK: %[[TWO:.*]] = tile.mma %[[BUFFER]], %[[BUFFER]], %[[ONE]] {async} :
// CHECK: %[[SUM:.*]] = tile.mma_wait %[[TWO]] pending 0 : vector<16x16xf32>
// CHECK: %[[OUT:.*]] = tile.map (%[[SUM]], %[[A]]) :
// CHECK: ^bb0(%{{.*}}: i32, %{{.*}}: i32, %{{.*}}: f32, %[[Y:.*]]: f16):
// CHECK:   tile.yield %[[Y]] : f16
// CHECK: tile.store %[[OUT]] to %arg0[%arg1, %arg1] axes [1, 0] in_bounds [false, true] :
// CHECK: tile.store %[[OUT]] to %arg0[%arg1, %arg1] axes [0, 1] in_bounds [false, true] through %[[BUFFER]] :
func.func @tiles(%v: !view, %i: i32, %when: i1, %zero: !sums) {
  %buffer = tile.alloc : !buffer
  %a = tile.load %v[%i, %i] axes [0, 1] in_bounds [false, true] : !view -> vector<16x16xf16>
  %b = tile.load %v[%i, %i] axes [-1, 0] in_bounds [true, true] if %when : !view -> vector<16x16xf16>
  tile.local_store %b to %buffer : !buffer
  %one = tile.mma %a, %buffer, %zero {promote_acc, unsigned_a, unsigned_b} : vector<16x16xf16>, !buffer, !sums
  %two = tile.mma %buffer, %buffer, %one {async} : !buffer, !buffer, !sums
  %sum = tile.mma_wait %two pending 0 : !sums
  %out = tile.map (%sum, %a) : (!sums, vector<16x16xf16>) -> vector<16x16xf16> {
  ^bb0(%row: i32, %column: i32, %x: f32, %y: f16):
    tile.yield %y : f16
  }
  tile.store %out to %v[%i, %i] axes [1, 0] in_bounds [false, true] : vector<16x16xf16>, !view
  tile.store %out to %v[%i, %i] axes [0, 1] in_bounds [false, true] through %buffer
      : vector<16x16xf16>, !view, !buffer
  return
}

// CHECK-LABEL: @rings
// CHECK: tile.ring barriers
// CHECK: tile.ring groups
// CHECK: %[[RING:.*]] = tile.ring mbarriers : !tile.ring<3,
// CHECK: tile.warp_specialize producer {
// CHECK:   %[[TO:.*]]:2 = tile.acquire %[[RING]][%arg1] :
// CHECK:   tile.copy %arg0[%arg1, %arg1] axes [0, 1] in_bounds [false, true] if %arg2 to %[[TO]]#0 :
// CHECK:   tile.copy %arg0[%arg1, %arg1] axes [0, 1] in_bounds [false, true] to %[[TO]]#1 {multicast = 1 : i64} :
// CHECK:   tile.commit %[[RING]][%arg1] :
// CHECK: } consumers 2 {
// CHECK: ^bb0(%[[TEAM:.*]]: i32):
// CHECK:   %[[NEXT:.*]] = tile.advance %[[RING]][%arg1] by %[[TEAM]] :
// CHECK:   tile.ping_pong_wait %[[TEAM]]
// CHECK:   %{{.*}}:2 = tile.wait %[[RING]][%[[NEXT]]] :
// CHECK:   tile.release %[[RING]][%[[NEXT]]] :
// CHECK:   tile.ping_pong_arrive %[[TEAM]]
// CHECK: tile.drain %[[RING]] :
func.func @rings(%v: !view, %i: i32, %when: i1) {
  %barriers = tile.ring barriers : !ring
  %groups = tile.ring groups : !ring
  %ring = tile.ring mbarriers : !ring
  tile.warp_specialize producer {
    %a, %b = tile.acquire %ring[%i] : !ring
    tile.copy %v[%i, %i] axes [0, 1] in_bounds [false, true] if %when to %a : !view, !buffer
    tile.copy %v[%i, %i] axes [0, 1] in_bounds [false, true] to %b {multicast = 1} : !view, !buffer
    tile.commit %ring[%i] : !ring
  } consumers 2 {
  ^bb0(%team: i32):
    %next = tile.advance %ring[%i] by %team : !ring
    tile.ping_pong_wait %team
    %a, %b = tile.wait %ring[%next] : !ring
    tile.release %ring[%next] : !ring
    tile.ping_pong_arrive %team
  }
  tile.drain %ring : !ring
  return
}
