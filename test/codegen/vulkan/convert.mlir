// RUN: hetero-opt %s --split-input-file --verify-diagnostics \
// RUN:   --pass-pipeline='builtin.module(gpu.module(hetero-convert-to-vulkan))' | FileCheck %s

// A guarded copy of narrow elements moves whole words, and never takes them apart.
// CHECK-LABEL: spirv.func @copy
// CHECK-NOT:     i16
// CHECK:         spirv.mlir.selection
// CHECK:           spirv.Load "PhysicalStorageBuffer" %{{.*}} ["Aligned", 16] : vector<4xi32>
// CHECK-NOT:     i16
// CHECK:         spirv.Store "Workgroup" %{{.*}} ["NonPrivatePointer"] : vector<4xi32>
// CHECK:       spirv.ExecutionMode @copy "LocalSize", 64, 1, 1
module attributes {hetero.target = #hetero.target<"vulkan">} {
  gpu.module @kernels {
    gpu.func @copy(%in: memref<?xbf16, 1>, %size: index) kernel
        attributes {known_block_size = array<i32: 64, 1, 1>, tile.shared_bytes = 1024} {
      %c0 = arith.constant 0 : index
      %zeros = arith.constant dense<0.0> : vector<8xbf16>
      %i = gpu.thread_id x
      %inside = arith.cmpi ult, %i, %size : index
      %run = scf.if %inside -> vector<8xbf16> {
        %x = vector.load %in[%i] {alignment = 16} : memref<?xbf16, 1>, vector<8xbf16>
        scf.yield %x : vector<8xbf16>
      } else {
        scf.yield %zeros : vector<8xbf16>
      }
      %bytes = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
      %shared = memref.view %bytes[%c0][]
          : memref<?xi8, #gpu.address_space<workgroup>> to memref<512xbf16, #gpu.address_space<workgroup>>
      vector.store %run, %shared[%i] {alignment = 16} : memref<512xbf16, #gpu.address_space<workgroup>>, vector<8xbf16>
      gpu.return
    }
  }
}

// -----

// Arithmetic on a narrow float would see the integer that carries it.
module attributes {hetero.target = #hetero.target<"vulkan">} {
  gpu.module @kernels {
    gpu.func @narrow(%x: f16) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
      // expected-error @below {{vulkan does not support this 'arith.addf'}}
      %y = arith.addf %x, %x : f16
      gpu.return
    }
  }
}

// -----

module attributes {hetero.target = #hetero.target<"vulkan", f64 = false>} {
  // expected-error @below {{this vulkan device has no f64}}
  gpu.module @kernels {
    gpu.func @wide(%out: memref<?xf64, 1>, %x: f64) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
      %i = gpu.thread_id x
      %y = arith.addf %x, %x : f64
      memref.store %y, %out[%i] : memref<?xf64, 1>
      gpu.return
    }
  }
}
