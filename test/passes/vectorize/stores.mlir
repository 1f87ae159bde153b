// RUN: hetero-opt %s --hetero-select-schedule=target=sm_90a --hetero-tile --hetero-order-tiles \
// RUN:   --hetero-promote --hetero-pipeline --hetero-vectorize --canonicalize \
// RUN:   | FileCheck %s

// Results leave straight from registers, or through a warp's staging buffers.

#direct = #hetero.schedule<tile = [8, 16, 1], workers = [4, 4], vector = 4>
#staged = #hetero.schedule<tile = [64, 192, 16], instruction = wgmma, workers = [1, 1],
                           vector = 8, promote = true, staging = 2, stages = 2, copy = tma>
!single = tensor<192x192xf32>
!half = tensor<192x192xf16>

// The result may be C, so all of a batch's loads come before its stores.
// CHECK-LABEL: @whole_vectors
// CHECK: scf.yield
// CHECK-NOT: scf.if
// CHECK-COUNT-2: vector.load
// CHECK-NOT: scf.if
// CHECK-COUNT-2: vector.store {{.*}} {alignment = 16 : i64} : memref<?xf32, 1>, vector<4xf32>
func.func @whole_vectors(%a: !single, %c: !single) -> !single {
  %d = hetero.gemm %a, %a c %c {schedule = #direct} : !single, !single, !single -> !single
  return %d : !single
}

// CHECK-LABEL: @clipped
// CHECK: tile.dim
// CHECK-COUNT-8: scf.if %{{.*}} {{[{][[:space:]]+}}memref.store
// CHECK-NOT: .store
func.func @clipped(%a: tensor<?x8xf32>) -> tensor<?x?xf32> {
  %c = hetero.gemm %a, %a transposed {schedule = #direct}
      : tensor<?x8xf32>, tensor<?x8xf32> -> tensor<?x?xf32>
  return %c : tensor<?x?xf32>
}

// Every column of the tile holds the same values, and only the first is written.
// CHECK-LABEL: @vector_result
// CHECK: scf.yield
// CHECK: %[[COUNT:.*]] = arith.subi %c1_i32,
// CHECK: %[[IS_FIRST:.*]] = arith.cmpi sgt, %[[COUNT]], %c0_i32
// CHECK: scf.if %[[IS_FIRST]]
// CHECK-NEXT: memref.store
func.func @vector_result(%a: !single, %x: tensor<192xf32>) -> tensor<192xf32> {
  %y = hetero.gemm %a, %x {schedule = #hetero.schedule<vector = 1>}
      : !single, tensor<192xf32> -> tensor<192xf32>
  return %y : tensor<192xf32>
}

// Three batches share two buffers, so the first reuses the buffer of the previous tile's last batch.
// CHECK-LABEL: @by_tma
// CHECK: nvvm.cp.async.bulk.wait_group 0 {read}
// CHECK-NEXT: nvvm.bar.warp.sync
// CHECK-COUNT-4: tile.stmatrix
// CHECK-NEXT: nvvm.fence.proxy
// CHECK-NEXT: nvvm.bar.warp.sync
// CHECK: tile.make_tensor_map {{.*}} <axes = [1, 0], sizes = [64, 16], swizzle = 128>
// CHECK: tile.tma_store
// CHECK: nvvm.cp.async.bulk.wait_group 2 {read}
// CHECK: tile.tma_store
// CHECK: nvvm.cp.async.bulk.wait_group 1 {read}
// CHECK: tile.tma_store
// CHECK: nvvm.cp.async.bulk.wait_group 0 {read}
// CHECK-NEXT: }
// CHECK-NEXT: return
func.func @by_tma(%a: !half) -> !half {
  %c = hetero.gemm %a, %a {schedule = #staged} : !half, !half -> !half
  return %c : !half
}

// TMA would write past the end of these rows.
// CHECK-LABEL: @by_lanes
// CHECK: nvvm.bar.warp.sync
// CHECK: vector.store {{.*}}workgroup{{.*}} vector<2xf32>
// CHECK: nvvm.bar.warp.sync
// CHECK: memref.load {{.*}}workgroup
// CHECK: memref.store {{.*}} : memref<?xf32, 1>
// CHECK-NOT: bulk
func.func @by_lanes(%a: !half, %b: tensor<99x192xf16>) -> tensor<192x99xf32> {
  %c = hetero.gemm %a, %b transposed {schedule = #staged}
      : !half, tensor<99x192xf16> -> tensor<192x99xf32>
  return %c : tensor<192x99xf32>
}

// A transposing map reads vectors along one axis and writes them along the other.
// CHECK-LABEL: @transposed
// CHECK-COUNT-4: vector.load {{.*}} vector<4xf32>
// CHECK-COUNT-4: vector.store {{.*}} vector<4xf32>
func.func @transposed(%a: !single) -> !single {
  %c = hetero.map (%a[1, 0]) {schedule = #hetero.schedule<tile = [64, 64, 1], vector = 4>}
      : !single -> !single {
  ^bb0(%x: f32):
    hetero.yield %x : f32
  }
  return %c : !single
}
