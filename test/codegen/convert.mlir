// RUN: sed 's/TARGET/"sm_90a"/' %s | hetero-opt --hetero-convert-to-nvvm \
// RUN:   | FileCheck %s --check-prefixes=CHECK,NVVM,CUDA
// RUN: sed 's/TARGET/"sm_90", opencl = true/' %s | hetero-opt --hetero-convert-to-nvvm \
// RUN:   | FileCheck %s --check-prefixes=CHECK,NVVM,OPENCL,STATIC
// RUN: sed 's/TARGET/"spirv-gpu"/' %s | hetero-opt --hetero-convert-to-spirv \
// RUN:   | FileCheck %s --check-prefixes=CHECK,SPIRV,STATIC

// A memref is one pointer and a bf16 parameter an integer. CUDA sizes shared
// memory at the launch, and OpenCL in the kernel.

// CUDA:   llvm.mlir.global external @hetero_shared_memory() {addr_space = 3 : i32, alignment = 1024 : i64} : !llvm.array<0 x i8>
// STATIC: llvm.mlir.global internal @copy.shared() {addr_space = 3 : i32, {{.*}} : !llvm.array<512 x i8>
// CHECK:       @copy(%{{.*}}: !llvm.ptr<1>, %[[X:.*]]: i16)
// CUDA-SAME:     nvvm.maxntid = array<i32: 64, 1, 1>, nvvm.minctasm = 2
// OPENCL-SAME:   nvvm.reqntid = array<i32: 64, 1, 1>
// SPIRV-SAME:    reqd_work_group_size = array<i32: 64, 1, 1>
// NVVM:        llvm.bitcast %[[X]] : i16 to bf16
// NVVM:        nvvm.read.ptx.sreg.tid.x range <i32, 0, 64>
// SPIRV:       llvm.call spir_funccc @_Z12get_local_idj
// NVVM:        llvm.store %{{.*}} {alignment = 2 : i64} : bf16, !llvm.ptr<3>
// SPIRV:       llvm.store %[[X]], %{{.*}} {alignment = 2 : i64} : i16, !llvm.ptr<3>
// NVVM:        nvvm.barrier0
// SPIRV:       llvm.call spir_funccc @_Z7barrierj
// NVVM:        llvm.load %{{.*}} {alignment = 8 : i64} : !llvm.ptr<3> -> vector<4xbf16>
// SPIRV:       llvm.load %{{.*}} {alignment = 8 : i64} : !llvm.ptr<3> -> vector<4xi16>
// CHECK:       llvm.store %{{.*}} {alignment = 2 : i64} : vector<4x{{.*}}16>, !llvm.ptr<1>
!bytes = memref<?xi8, #gpu.address_space<workgroup>>
!shared = memref<256xbf16, #gpu.address_space<workgroup>>
module attributes {hetero.target = #hetero.target<TARGET>} {
  gpu.module @kernels {
    gpu.func @copy(%out: memref<?xbf16, 1>, %x: bf16) kernel attributes {
        known_block_size = array<i32: 64, 1, 1>, tile.resident = 2,
        tile.shared_bytes = 512} {
      %c0 = arith.constant 0 : index
      %i = gpu.thread_id x
      %bytes = gpu.dynamic_shared_memory : !bytes
      %shared = memref.view %bytes[%c0][] : !bytes to !shared
      memref.store %x, %shared[%i] : !shared
      gpu.barrier
      %v = vector.load %shared[%c0] {alignment = 8} : !shared, vector<4xbf16>
      vector.store %v, %out[%i] : memref<?xbf16, 1>, vector<4xbf16>
      gpu.return
    }
  }
}
