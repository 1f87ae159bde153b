// RUN: hetero-opt %s --hetero-convert-to-nvvm | FileCheck %s --implicit-check-not=" tile."

// Each thread op becomes its one instruction.

!global = memref<?xf16, 1>
!shared = memref<1024xf16, #gpu.address_space<workgroup>>
!barrier = memref<1xi64, #gpu.address_space<workgroup>>
!bytes = memref<?xi8, #gpu.address_space<workgroup>>

module attributes {hetero.target = #hetero.target<"sm_90a">} {
gpu.module @kernels {

// CHECK-LABEL: @copies(
// CHECK-SAME: %[[MAP:[^:]*]]: !llvm.ptr {llvm.align = 64 : i64, llvm.byval = !llvm.array<128 x i8>, nvvm.grid_constant}
// CHECK: nvvm.shfl.sync idx
// CHECK: nvvm.cp.async.shared.global %{{.*}}, 16, cache = cg :
// CHECK: nvvm.cp.async.shared.global %{{.*}}, 16, cache = cg, %{{.*}} :
// CHECK: nvvm.prefetch tensormap, %[[MAP]]
// CHECK: nvvm.mbarrier.init
// CHECK: nvvm.mbarrier.arrive.expect_tx
// CHECK: nvvm.cp.async.bulk.tensor.shared.cluster.global %{{.*}}, %[[MAP]], {{.*}} multicast_mask
// CHECK: mbarrier.try_wait.parity
// CHECK: nvvm.mbarrier.arrive %{{.*}} : !llvm.ptr<3>
// CHECK: %[[REMOTE:.*]] = nvvm.mapa
// CHECK: nvvm.mbarrier.arrive %[[REMOTE]] : !llvm.ptr<7>
// CHECK: nvvm.cp.async.bulk.tensor.global.shared.cta %[[MAP]]
// CHECK-NEXT: nvvm.cp.async.bulk.commit.group
gpu.func @copies(%map: !tile.tensor_map, %global: !global, %mask: i16) kernel {
  %at = arith.constant 0 : index
  %memory = gpu.dynamic_shared_memory : !bytes
  %shared = memref.view %memory[%at][] : !bytes to !shared
  %barrier = memref.view %memory[%at][] : !bytes to !barrier
  %i = tile.warp_id
  tile.cp_async %global[%at] to %shared[%at] : !global, !shared
  tile.cp_async %global[%at] to %shared[%at] bytes %i : !global, !shared
  tile.prefetch_tensor_map %map
  tile.mbarrier_init %barrier, %i : !barrier
  tile.mbarrier_expect %barrier, %i : !barrier
  tile.tma_load %map[%i, %i] to %shared[%at], %barrier mask %mask : !shared, !barrier
  tile.mbarrier_wait %barrier, %i : !barrier
  tile.mbarrier_arrive %barrier : !barrier
  tile.mbarrier_arrive %barrier rank %i : !barrier
  tile.tma_store %shared[%at] to %map[%i, %i] : !shared
  gpu.return
}

// CHECK-LABEL: @warps(
// CHECK: nvvm.ldmatrix {{.*}} layout = #nvvm.mma_layout<col>, num = 4
// CHECK: nvvm.stmatrix {{.*}} layout = #nvvm.mma_layout<row>
// CHECK: "llvm.nvvm.mma.m16n8k16.row.col.f32.f32"
// CHECK: "llvm.nvvm.mma.m16n8k16.row.col.bf16"
// CHECK-COUNT-6: nvvm.convert.float.to.tf32 {{.*}}<rna>
// CHECK: "llvm.nvvm.mma.m16n8k8.row.col.tf32"
// CHECK: "llvm.nvvm.mma.m16n8k8.row.col.f64"
// CHECK: "llvm.nvvm.mma.m16n8k32.row.col.u8.s8"
// CHECK: "llvm.nvvm.mma.m16n8k32.row.col.s8.u8"
gpu.func @warps(%x: f32, %y: f64) kernel {
  %at = arith.constant 0 : index
  %pair = arith.constant dense<1.0> : vector<2xf16>
  %singles = arith.constant dense<0.0> : vector<4xf32>
  %doubles = arith.constant dense<0.0> : vector<4xf64>
  %words = arith.constant dense<0> : vector<4xi32>
  %memory = gpu.dynamic_shared_memory : !bytes
  %shared = memref.view %memory[%at][] : !bytes to !shared
  %i, %rest:3 = tile.ldmatrix %shared[%at] {transposed} : !shared
  tile.stmatrix %pair, %pair, %pair, %pair to %shared[%at]
      : vector<2xf16>, vector<2xf16>, vector<2xf16>, vector<2xf16> to !shared
  %f16 = tile.mma_sync [%i, %i, %i, %i], [%i, %i], %singles {element = f16}
      : [i32, i32, i32, i32], [i32, i32], vector<4xf32>
  %bf16 = tile.mma_sync [%i, %i, %i, %i], [%i, %i], %singles {element = bf16}
      : [i32, i32, i32, i32], [i32, i32], vector<4xf32>
  %tf32 = tile.mma_sync [%x, %x, %x, %x], [%x, %x], %singles {element = f32}
      : [f32, f32, f32, f32], [f32, f32], vector<4xf32>
  %f64 = tile.mma_sync [%y, %y, %y, %y], [%y, %y], %doubles {element = f64}
      : [f64, f64, f64, f64], [f64, f64], vector<4xf64>
  %u8_s8 = tile.mma_sync [%i, %i, %i, %i], [%i, %i], %words {element = i8, unsigned_a}
      : [i32, i32, i32, i32], [i32, i32], vector<4xi32>
  %s8_u8 = tile.mma_sync [%i, %i, %i, %i], [%i, %i], %words {element = i8, unsigned_b}
      : [i32, i32, i32, i32], [i32, i32], vector<4xi32>
  gpu.return
}

// The constant is 0x4000'0040'0080'0000: a swizzle of 128, then 1024 and 2048 bytes in units of 16.
// CHECK-LABEL: @warpgroups(
// CHECK: llvm.mlir.constant(4611686293313683456 : i64)
// CHECK-COUNT-4: llvm.inline_asm has_side_effects "", "=f,0"
// CHECK: wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16
// CHECK: wgmma.mma_async.sync.aligned.m64n8k32.f32.e4m3.e5m2
// CHECK: wgmma.mma_async.sync.aligned.m64n8k8.f32.tf32.tf32
// CHECK-COUNT-4: llvm.inline_asm has_side_effects "", "=f,0"
// CHECK-COUNT-4: llvm.inline_asm has_side_effects "", "=r,0"
// CHECK: wgmma.mma_async.sync.aligned.m64n8k32.s32.u8.s8 {
gpu.func @warpgroups(%x: f32, %i: i32) kernel {
  %at = arith.constant 0 : index
  %memory = gpu.dynamic_shared_memory : !bytes
  %shared = memref.view %memory[%at][] : !bytes to !shared
  %d = tile.matrix_descriptor %shared[%at] {swizzle = 128, panel_bytes = 2048} : !shared
  %singles = tile.to_fragment %x, %x, %x, %x : !tile.fragment<4, f32>
  %bf16 = tile.wgmma %d, %d, %singles {element_a = bf16, element_b = bf16, transposed_b}
      : !tile.fragment<4, f32>
  %fp8 = tile.wgmma %d, %d, %bf16 {element_a = f8E4M3FN, element_b = f8E5M2}
      : !tile.fragment<4, f32>
  %tf32 = tile.wgmma %d, %d, %fp8 {element_a = f32, element_b = f32} : !tile.fragment<4, f32>
  %sums:4 = tile.from_fragment %tf32 : !tile.fragment<4, f32>
  %words = tile.to_fragment %i, %i, %i, %i : !tile.fragment<4, i32>
  %bytes = tile.wgmma %d, %d, %words {element_a = i8, element_b = i8, unsigned_a}
      : !tile.fragment<4, i32>
  gpu.return
}

}
}
