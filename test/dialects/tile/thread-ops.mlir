// RUN: hetero-opt %s | hetero-opt | FileCheck %s
// RUN: hetero-opt %s --mlir-print-op-generic | hetero-opt | FileCheck %s

// Every thread op prints what it parsed.

!view = !tile.view<tensor<?x64xf16>, <unit = 1, aligned = true>>
!buffer = !tile.buffer<vector<16x16xf16>, minor = 1, swizzle = 32>
!ring = !tile.ring<3, !buffer, !buffer>
!global = memref<?xf16, 1>
!shared = memref<256xf16, #gpu.address_space<workgroup>>
!barrier = memref<1xi64, #gpu.address_space<workgroup>>

// CHECK-LABEL: @places
// CHECK: tile.data %arg0 : !tile.view<{{.*}}> -> memref<?xf16, 1>
// CHECK: tile.data %arg1 : !tile.buffer<{{.*}}> -> memref<256xf16, #gpu.address_space<workgroup>>
// CHECK: tile.stride %arg0, 0 :
// CHECK: tile.stride %arg0, -1 :
// CHECK: tile.make_tensor_map %arg0, <axes = [1, 0], sizes = [16, 16], swizzle = 32> :
// CHECK: tile.full_barrier %arg2[%arg3] : !tile.ring<{{.*}}> -> memref<1xi64,
// CHECK: tile.warp_id
func.func @places(%v: !view, %buffer: !buffer, %ring: !ring, %i: i32) {
  %global = tile.data %v : !view -> !global
  %shared = tile.data %buffer : !buffer -> !shared
  %stride = tile.stride %v, 0 : !view
  %offset = tile.stride %v, -1 : !view
  %map = tile.make_tensor_map %v, <axes = [1, 0], sizes = [16, 16], swizzle = 32> : !view
  %full = tile.full_barrier %ring[%i] : !ring -> !barrier
  %warp = tile.warp_id
  return
}

// CHECK-LABEL: @copies
// CHECK: tile.cp_async %arg0[%arg4] to %arg1[%arg4] :
// CHECK: tile.cp_async %arg0[%arg4] to %arg1[%arg4] bytes %arg5 :
// CHECK: tile.prefetch_tensor_map %arg2
// CHECK: tile.tma_load %arg2[%arg5, %arg5] to %arg1[%arg4], %arg3 :
// CHECK: tile.tma_load %arg2[%arg5, %arg5] to %arg1[%arg4], %arg3 mask %arg6 :
// CHECK: tile.tma_store %arg1[%arg4] to %arg2[%arg5, %arg5] :
// CHECK: tile.mbarrier_init %arg3, %arg5 :
// CHECK: tile.mbarrier_expect %arg3, %arg5 :
// CHECK: tile.mbarrier_wait %arg3, %arg5 :
// CHECK: tile.mbarrier_arrive %arg3 :
// CHECK: tile.mbarrier_arrive %arg3 rank %arg5 :
func.func @copies(%global: !global, %shared: !shared, %map: !tile.tensor_map,
                  %barrier: !barrier, %at: index, %i: i32, %mask: i16) {
  tile.cp_async %global[%at] to %shared[%at] : !global, !shared
  tile.cp_async %global[%at] to %shared[%at] bytes %i : !global, !shared
  tile.prefetch_tensor_map %map
  tile.tma_load %map[%i, %i] to %shared[%at], %barrier : !shared, !barrier
  tile.tma_load %map[%i, %i] to %shared[%at], %barrier mask %mask : !shared, !barrier
  tile.tma_store %shared[%at] to %map[%i, %i] : !shared
  tile.mbarrier_init %barrier, %i : !barrier
  tile.mbarrier_expect %barrier, %i : !barrier
  tile.mbarrier_wait %barrier, %i : !barrier
  tile.mbarrier_arrive %barrier : !barrier
  tile.mbarrier_arrive %barrier rank %i : !barrier
  return
}

// CHECK-LABEL: @tensor_cores
// CHECK: %m0, %m1, %m2, %m3 = tile.ldmatrix %arg0[%arg1] {transposed} :
// CHECK: tile.stmatrix %arg2, %arg2, %arg2, %arg2 to %arg0[%arg1] :
// CHECK: tile.mma_sync[%m0, %m1, %m2, %m3], [%m0, %m1], %arg3 {element = i8, unsigned_b} : [i32, i32, i32, i32], [i32, i32], vector<4xi32>
// CHECK: %[[A:.*]] = tile.matrix_descriptor %arg0[%arg1] {panel_bytes = 512 : i64, swizzle = 32 : i64} :
// CHECK: %[[IN:.*]] = tile.to_fragment %arg4, %arg4, %arg4, %arg4 : !tile.fragment<4, f32>
// CHECK: %[[OUT:.*]] = tile.wgmma %[[A]], %[[A]], %[[IN]] {element_a = f16, element_b = f16, from_zero, transposed_b} : !tile.fragment<4, f32>
// CHECK: %{{.*}}:4 = tile.from_fragment %[[OUT]] : !tile.fragment<4, f32>
func.func @tensor_cores(%shared: !shared, %at: index, %pair: vector<2xf16>,
                        %sum: vector<4xi32>, %x: f32) {
  %m:4 = tile.ldmatrix %shared[%at] {transposed} : !shared
  tile.stmatrix %pair, %pair, %pair, %pair to %shared[%at]
      : vector<2xf16>, vector<2xf16>, vector<2xf16>, vector<2xf16> to !shared
  %next = tile.mma_sync [%m#0, %m#1, %m#2, %m#3], [%m#0, %m#1], %sum {element = i8, unsigned_b}
      : [i32, i32, i32, i32], [i32, i32], vector<4xi32>
  %a = tile.matrix_descriptor %shared[%at] {swizzle = 32, panel_bytes = 512} : !shared
  %in = tile.to_fragment %x, %x, %x, %x : !tile.fragment<4, f32>
  %out = tile.wgmma %a, %a, %in {element_a = f16, element_b = f16, transposed_b, from_zero}
      : !tile.fragment<4, f32>
  %elements:4 = tile.from_fragment %out : !tile.fragment<4, f32>
  return
}
