// RUN: hetero-opt %s --hetero-select-schedule=target=sm_90a --hetero-tile --hetero-order-tiles \
// RUN:   --hetero-promote --hetero-pipeline --hetero-vectorize --canonicalize \
// RUN:   | FileCheck %s

// Threads share a tile's copy in the widest runs that its view allows.

#threads = #hetero.schedule<tile = [8, 8, 8], workers = [4, 4], vector = 4, promote = true>
#cp_async = #hetero.schedule<tile = [8, 8, 8], workers = [4, 4], promote = true, stages = 2,
                             copy = cp_async>
!single = tensor<256x256xf32>
!half = tensor<256x256xf16>

// A is transposed on its way, so its run is written singly.
// CHECK-LABEL: @aligned
// CHECK-NOT: scf.if
// CHECK-COUNT-2: vector.load {{.*}} {alignment = 16 : i64} : memref<?xf32, 1>, vector<4xf32>
// CHECK-COUNT-4: memref.store {{.*}}workgroup
// CHECK: vector.store {{.*}}workgroup
// CHECK-NEXT: gpu.barrier
func.func @aligned(%a: !single) -> !single {
  %c = hetero.gemm %a, %a {schedule = #threads} : !single, !single -> !single
  return %c : !single
}

// CHECK-LABEL: @ragged
// CHECK-NOT: vector.load
// CHECK: scf.if %{{.*}} -> (f32) {
// CHECK-NEXT: %[[X:.*]] = memref.load {{.*}} : memref<?xf32, 1>
// CHECK-NEXT: scf.yield %[[X]]
// CHECK-NEXT: } else {
// CHECK-NEXT: scf.yield %cst
// CHECK-NOT: vector.load
// CHECK: gpu.barrier
func.func @ragged(%a: tensor<99x99xf32>) -> tensor<99x99xf32> {
  %c = hetero.gemm %a, %a {schedule = #threads}
      : tensor<99x99xf32>, tensor<99x99xf32> -> tensor<99x99xf32>
  return %c : tensor<99x99xf32>
}

// What threads wrote must be made visible to the tensor cores.
// CHECK-LABEL: @for_wgmma
// CHECK: vector.store {{.*}}workgroup{{.*}} vector<8xf16>
// CHECK: nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>
// CHECK: vector.store {{.*}}workgroup{{.*}} vector<8xf16>
// CHECK: nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>
// CHECK-NEXT: gpu.barrier
func.func @for_wgmma(%a: !half) -> !single {
  %c = hetero.gemm %a, %a {schedule = #hetero.schedule<tile = [64, 64, 16], instruction = wgmma,
      workers = [1, 1], vector = 8, promote = true>} : !half, !half -> !single
  return %c : !single
}

// A temporary's line that may end within 16 bytes is copied up to its end, and the rest is zero.
// CHECK-LABEL: @cp_async
// CHECK: %[[ELEMENTS:.*]] = arith.minui %{{.*}}, %c4_i32
// CHECK: %[[PRESENT:.*]] = arith.muli %[[ELEMENTS]], %c4_i32
// CHECK: %[[BYTES:.*]] = arith.select %{{.*}}, %[[PRESENT]], %c0_i32
// CHECK: tile.cp_async {{.*}} bytes %[[BYTES]]
// CHECK: tile.cp_async
// CHECK-NEXT: tile.commit
func.func @cp_async(%a: tensor<256x?xf32> {hetero.view = #hetero.view<unit = 1, aligned = true>})
    -> !single {
  %padded = hetero.map (%a) {schedule = #hetero.schedule<>} : tensor<256x?xf32> -> tensor<256x?xf32> {
  ^bb0(%x: f32):
    hetero.yield %x : f32
  }
  %c = hetero.gemm %padded, %padded transposed {schedule = #cp_async}
      : tensor<256x?xf32>, tensor<256x?xf32> -> !single
  return %c : !single
}

// One thread asks for a box for each panel. Of the shared B, each block fetches half the lines.
// CHECK-LABEL: @tma
// CHECK: tile.acquire
// CHECK: scf.if
// CHECK:   %[[A:.*]] = tile.make_tensor_map {{.*}} <axes = [1, 0], sizes = [32, 64], swizzle = 64>
// CHECK:   tile.tma_load %[[A]]{{.*}}, %{{[0-9]+}} :
// CHECK:   %[[B:.*]] = tile.make_tensor_map {{.*}} <axes = [1, 0], sizes = [64, 16], swizzle = 128>
// CHECK:   tile.tma_load %[[B]]{{.*}} mask
// CHECK:   tile.tma_load {{.*}} mask
// CHECK-NOT: tile.tma_load
// CHECK: tile.commit
func.func @tma(%a: !half) -> !single {
  %c = hetero.gemm %a, %a {schedule = #hetero.schedule<tile = [64, 128, 32], instruction = wgmma,
      workers = [1, 1], cluster = [2, 1], promote = true, stages = 2, copy = tma>}
      : !half, !half -> !single
  return %c : !single
}

// Rows past M reach no result, so the last box is clipped. B's lines run along K, and need their zeros.
// CHECK-LABEL: @few_lines
// CHECK-DAG: %[[WHOLE:.*]] = tile.make_tensor_map {{.*}} sizes = [64, 64], swizzle = 128> {{.*}}<?x40xf16>
// CHECK-DAG: %[[LAST:.*]] = tile.make_tensor_map {{.*}} sizes = [64, 64], swizzle = 128, clipped = true>
// CHECK: %[[MAP:.*]] = arith.select %{{.*}}, %[[LAST]], %[[WHOLE]]
// CHECK: tile.tma_load %[[MAP]]
// CHECK: tile.tma_omit
// CHECK: tile.make_tensor_map {{.*}} sizes = [64, 64], swizzle = 128>
// CHECK-NOT: tile.tma_omit
func.func @few_lines(%a: tensor<?x40xf16>, %b: tensor<40x64xf16>) -> tensor<?x64xf32> {
  %c = hetero.gemm %a, %b {schedule = #hetero.schedule<tile = [64, 64, 64], instruction = wgmma,
      workers = [1, 1], vector = 8, promote = true, stages = 2, copy = tma>}
      : tensor<?x40xf16>, tensor<40x64xf16> -> tensor<?x64xf32>
  return %c : tensor<?x64xf32>
}
