// RUN: hetero-opt %s --hetero-select-schedule=target=sm_90a --hetero-tile --hetero-order-tiles \
// RUN:   --hetero-promote --hetero-pipeline --hetero-vectorize --canonicalize \
// RUN:   | FileCheck %s --implicit-check-not=.fma --implicit-check-not=tile.mma_sync \
// RUN:     --implicit-check-not=tile.wgmma --implicit-check-not=tile.ldmatrix

// A tile.mma becomes exactly the instructions that a thread's part of the tile needs.

!single = tensor<256x256xf32>
!half = tensor<256x256xf16>
!bytes = tensor<256x256xi8>
!words = tensor<256x256xi32>

// CHECK-LABEL: @naive
// CHECK: scf.for {{.*}} -> (f32)
// CHECK-COUNT-2: memref.load
// CHECK: math.fma
func.func @naive(%a: !single) -> !single {
  %c = hetero.gemm %a, %a {schedule = #hetero.schedule<vector = 1>} : !single, !single -> !single
  return %c : !single
}

// Two rows of four accumulators, for three values of K.
// CHECK-LABEL: @fma
// CHECK: scf.for {{.*}} -> (vector<4xf32>, vector<4xf32>)
// CHECK-COUNT-24: math.fma {{.*}} : f32
func.func @fma(%a: !single) -> !single {
  %c = hetero.gemm %a, %a {schedule = #hetero.schedule<tile = [32, 64, 3], vector = 4,
      promote = true>} : !single, !single -> !single
  return %c : !single
}

// A step of 64 times 32 FMAs is a loop of two trips. The second row goes backwards, and so
// starts with the column that the first ended with. The finished sums are copied.
// CHECK-LABEL: @long_fma_step
// CHECK: scf.for
// CHECK: scf.for %{{.*}} = %c0_i32 to %c32_i32 step %c16_i32
// CHECK-COUNT-7: math.fma
// CHECK: math.fma %{{[^,]*}}, %[[LAST:[^,]*]],
// CHECK: math.fma %{{[^,]*}}, %[[LAST]],
// CHECK-COUNT-1015: math.fma
// CHECK: loop_annotation
// CHECK-COUNT-16: arith.addf {{.*}} : vector<4xf32>
func.func @long_fma_step(%a: !single) -> !single {
  %c = hetero.gemm %a, %a {schedule = #hetero.schedule<tile = [128, 128, 32], vector = 4,
      promote = true>} : !single, !single -> !single
  return %c : !single
}

// CHECK-LABEL: @mma_sync
// CHECK: scf.for {{.*}} -> (vector<4xf32>, vector<4xf32>)
// CHECK: %[[B0:.*]], %[[B1:.*]], %[[B2:.*]], %[[B3:.*]] = tile.ldmatrix {{.*}} {transposed}
// CHECK: %[[A0:[^,]*]], {{.*}} = tile.ldmatrix %{{.*}}] :
// CHECK: tile.mma_sync[%[[A0]], {{.*}}], [%[[B0]], %[[B1]]], %{{.*}} {element = f16}
// CHECK: tile.mma_sync[%[[A0]], {{.*}}], [%[[B2]], %[[B3]]], %{{.*}} {element = f16}
func.func @mma_sync(%a: !half) -> !single {
  %c = hetero.gemm %a, %a {schedule = #hetero.schedule<tile = [32, 16, 16], instruction = mma_sync,
      workers = [2, 1], promote = true>} : !half, !half -> !single
  return %c : !single
}

// Wide elements are read singly, and a step with accumulator promotion starts from zero.
// CHECK-LABEL: @mma_sync_tf32_flushed
// CHECK: %[[ZERO:.*]] = arith.constant dense<0.000000e+00> : vector<4xf32>
// CHECK: gpu.barrier
// CHECK-COUNT-8: memref.load {{.*}}workgroup
// CHECK-COUNT-2: tile.mma_sync{{.*}}, %[[ZERO]] {element = f32}
// CHECK-COUNT-2: arith.addf {{.*}} : vector<4xf32>
func.func @mma_sync_tf32_flushed(%a: !single) -> !single {
  %c = hetero.gemm %a, %a precision = tf32 {schedule = #hetero.schedule<tile = [16, 16, 8],
      instruction = mma_sync, workers = [1, 1], flush = true, promote = true>}
      : !single, !single -> !single
  return %c : !single
}

// Two slabs of 64 rows, two instructions deep, in one group that stays in flight.
// CHECK-LABEL: @wgmma
// CHECK: scf.for {{.*}} -> (!tile.fragment<8, f32>, !tile.fragment<8, f32>, i32)
// CHECK: tile.matrix_descriptor {{.*}} swizzle = 64
// CHECK: tile.matrix_descriptor {{.*}} swizzle = 32
// CHECK: nvvm.wgmma.fence.aligned
// CHECK-COUNT-4: tile.wgmma {{.*}} {element_a = f16, element_b = f16, transposed_b}
// CHECK-NEXT: nvvm.wgmma.commit.group.sync.aligned
// CHECK-NEXT: nvvm.wgmma.wait.group.sync.aligned 1
// CHECK-NOT: tile.from_fragment
// CHECK: nvvm.wgmma.wait.group.sync.aligned 0
// CHECK-COUNT-2: tile.from_fragment
func.func @wgmma(%a: !half) -> !single {
  %c = hetero.gemm %a, %a {schedule = #hetero.schedule<tile = [128, 16, 32], instruction = wgmma,
      workers = [1, 1], promote = true, stages = 2, copy = tma>} : !half, !half -> !single
  return %c : !single
}

// With swap, the signs change sides too.
// CHECK-LABEL: @wgmma_flushed
// CHECK: %[[FIRST:.*]] = tile.wgmma {{.*}} {element_a = i8, element_b = i8, from_zero, unsigned_b}
// CHECK: %[[PART:.*]] = tile.wgmma {{.*}}, %[[FIRST]] {element_a = i8, element_b = i8, unsigned_b}
// CHECK: nvvm.wgmma.wait.group.sync.aligned 0
// CHECK: tile.from_fragment %[[PART]]
// CHECK-COUNT-4: arith.addi
// CHECK-NEXT: tile.to_fragment
func.func @wgmma_flushed(%a: !bytes) -> !words {
  %c = hetero.gemm %a unsigned, %a {schedule = #hetero.schedule<tile = [64, 8, 64],
      instruction = wgmma, workers = [1, 1], swap = true, flush = true, promote = true>}
      : !bytes, !bytes -> !words
  return %c : !words
}

// CHECK-LABEL: @mma_sync_integers_flushed
// CHECK-COUNT-2: tile.ldmatrix
// CHECK-COUNT-2: tile.mma_sync{{.*}} {element = i8}
// CHECK-COUNT-2: arith.addi {{.*}} : vector<4xi32>
func.func @mma_sync_integers_flushed(%a: !bytes) -> !words {
  %c = hetero.gemm %a, %a {schedule = #hetero.schedule<tile = [16, 16, 32],
      instruction = mma_sync, workers = [1, 1], flush = true, promote = true>}
      : !bytes, !bytes -> !words
  return %c : !words
}
