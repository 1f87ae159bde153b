// RUN: hetero-opt %s --split-input-file --verify-diagnostics --hetero-convert-to-host \
// RUN:   | FileCheck %s

// Arguments arrive through an array of pointers, and barriers vanish.
// CHECK:      llvm.func @fill(%[[ARGUMENTS:.*]]: !llvm.ptr, %[[BLOCK:.*]]: i32, %{{.*}}: i32, %{{.*}}: !llvm.ptr {llvm.noalias}, %{{.*}}: !llvm.ptr {llvm.noalias})
// CHECK:        %[[SLOT:.*]] = llvm.getelementptr %[[ARGUMENTS]][1]
// CHECK-NEXT:   %[[ADDRESS:.*]] = llvm.load %[[SLOT]]
// CHECK-NEXT:   %[[X:.*]] = llvm.load %[[ADDRESS]] {alignment = 1 : i64} : !llvm.ptr -> f32
// CHECK-NEXT:   %[[I:.*]] = llvm.zext %[[BLOCK]]
// CHECK-NEXT:   llvm.getelementptr inbounds %{{.*}}[%[[I]]]
// CHECK-NEXT:   llvm.store %[[X]], %{{.*}} {alignment = 1 : i64} : f32, !llvm.ptr{{$}}
module attributes {hetero.target = #hetero.target<"host">} {
  gpu.module @kernels {
    gpu.func @fill(%out: memref<?xf32, 1>, %x: f32) kernel {
      %i = gpu.block_id x
      gpu.barrier
      memref.store %x, %out[%i] : memref<?xf32, 1>
      gpu.return
    }
  }
}

// -----

module attributes {hetero.target = #hetero.target<"host">} {
  gpu.module @kernels {
    // expected-error @+1 {{kernel 'wide' has 64 threads to a block; the host has 1}}
    gpu.func @wide() kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
      gpu.return
    }
  }
}

// -----

// An f16 travels as an integer, and is a float only where it is extended.
// CHECK:      llvm.func @extend
// CHECK:        %[[HALF:.*]] = llvm.bitcast %{{.*}} : i16 to f16
// CHECK-NEXT:   llvm.fpext %[[HALF]] : f16 to f32
module attributes {hetero.target = #hetero.target<"host">} {
  gpu.module @kernels {
    gpu.func @extend(%out: memref<?xf32, 1>, %x: f16) kernel {
      %i = gpu.block_id x
      %wide = arith.extf %x : f16 to f32
      memref.store %wide, %out[%i] : memref<?xf32, 1>
      gpu.return
    }
  }
}
