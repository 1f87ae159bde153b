// RUN: hetero-opt %s --hetero-select-schedule=target=sm_90a --hetero-tile --hetero-order-tiles \
// RUN:   --hetero-promote --hetero-pipeline --canonicalize \
// RUN:   | FileCheck %s --implicit-check-not=tile.alloc --implicit-check-not=gpu.barrier \
// RUN:     --implicit-check-not=tile.acquire --implicit-check-not=tile.commit \
// RUN:     --implicit-check-not=tile.release --implicit-check-not=tile.drain

// Buffers and barriers become a ring, which is filled as far ahead as each kind of copy allows.

!single = tensor<?x256xf32>
!half = tensor<?x256xf16>

// The next step is loaded before the multiplying, and stored after it.
// CHECK-LABEL: @threads
// CHECK: %[[RING:.*]] = tile.ring barriers : !tile.ring<2,
// CHECK: tile.acquire %[[RING]][%c0_i32]
// CHECK: tile.commit %[[RING]][%c0_i32]
// CHECK: scf.for %[[K:.*]] = %c0_i32 {{.*}}, %[[NOW:.*]] = %c0_i32)
// CHECK:   %[[AHEAD:.*]] = arith.addi %[[K]], %c8_i32
// CHECK:   %[[MORE:.*]] = arith.cmpi ult, %[[AHEAD]], %c256_i32
// CHECK:   %[[X:.*]] = tile.load {{.*}}, %[[AHEAD]]] {{.*}} if %[[MORE]]
// CHECK:   %[[AB:.*]]:2 = tile.wait %[[RING]][%[[NOW]]]
// CHECK:   tile.mma %[[AB]]#0, %[[AB]]#1
// CHECK:   tile.release %[[RING]][%[[NOW]]]
// CHECK:   %[[NEXT:.*]] = tile.advance %[[RING]][%[[NOW]]] by %c1_i32
// CHECK:   tile.acquire %[[RING]][%[[NEXT]]]
// CHECK:   tile.local_store %[[X]]
// CHECK:   tile.commit %[[RING]][%[[NEXT]]]
// CHECK: tile.drain %[[RING]]
func.func @threads(%a: !single) -> tensor<?x?xf32> {
  %c = hetero.gemm %a, %a transposed {schedule = #hetero.schedule<tile = [16, 16, 8],
      promote = true, stages = 2>} : !single, !single -> tensor<?x?xf32>
  return %c : tensor<?x?xf32>
}

// A stage is refilled only after the wait that follows its reading, and every step commits.
// CHECK-LABEL: @cp_async
// CHECK: %[[RING:.*]] = tile.ring groups : !tile.ring<3,
// CHECK: tile.acquire
// CHECK: tile.commit
// CHECK: tile.acquire
// CHECK: tile.commit
// CHECK: scf.for %[[K:.*]] = %c0_i32 {{.*}}, %[[NOW:.*]] = %c0_i32)
// CHECK:   tile.wait %[[RING]][%[[NOW]]]
// CHECK:   %[[AHEAD:.*]] = arith.addi %[[K]], %c16_i32
// CHECK:   %[[LAST:.*]] = tile.advance %[[RING]][%[[NOW]]] by %c2_i32
// CHECK:   %[[MORE:.*]] = arith.cmpi ult, %[[AHEAD]], %c256_i32
// CHECK-NEXT: tile.acquire %[[RING]][%[[LAST]]]
// CHECK-COUNT-2: tile.copy {{.*}}, %[[AHEAD]]] {{.*}} if %[[MORE]]
// CHECK:   tile.mma
// CHECK:   tile.release %[[RING]][%[[NOW]]]
// CHECK:   tile.commit %[[RING]][%[[LAST]]]
// CHECK: tile.drain %[[RING]]
func.func @cp_async(%a: !single) -> tensor<?x?xf32> {
  %c = hetero.gemm %a, %a transposed {schedule = #hetero.schedule<tile = [16, 16, 8],
      promote = true, stages = 3, copy = cp_async>} : !single, !single -> tensor<?x?xf32>
  return %c : tensor<?x?xf32>
}

// A wgmma keeps its stage for one more step: 5 positions on is 1 back. The ring carries on into
// the next tile, and the blocks along M share B.
// CHECK-LABEL: @tma
// CHECK: %[[RING:.*]] = tile.ring mbarriers : !tile.ring<3,
// CHECK: scf.for %{{.*}} = %first {{.*}} iter_args(%[[START:.*]] = %c0_i32)
// CHECK:   tile.acquire %[[RING]][%[[START]]]
// CHECK:   tile.copy {{.*}} to %{{.*}}#0 :
// CHECK:   tile.copy {{.*}} to %{{.*}}#1 {multicast = 0 : i64}
// CHECK:   tile.commit %[[RING]][%[[START]]]
// CHECK:   %[[END:.*]]:2 = scf.for %[[K:.*]] = %c0_i32 {{.*}}, %[[NOW:.*]] = %[[START]])
// CHECK:     scf.if
// CHECK:       tile.acquire
// CHECK:       tile.commit
// CHECK:     tile.wait %[[RING]][%[[NOW]]]
// CHECK:     %[[SUM:.*]] = tile.mma {{.*}} {async}
// CHECK:     tile.mma_wait %[[SUM]] pending 1
// CHECK:     %[[LATER:.*]] = arith.cmpi ne, %[[K]], %c0_i32
// CHECK:     scf.if %[[LATER]]
// CHECK:       %[[PREVIOUS:.*]] = tile.advance %[[RING]][%[[NOW]]] by %c5_i32
// CHECK:       tile.release %[[RING]][%[[PREVIOUS]]]
// CHECK:   %[[DONE:.*]] = tile.mma_wait %[[END]]#0 pending 0
// CHECK:   tile.release
// CHECK:   tile.store %[[DONE]]
// CHECK:   scf.yield %[[END]]#1
func.func @tma(%a: !half) -> tensor<?x?xf32> {
  %c = hetero.gemm %a, %a transposed {schedule = #hetero.schedule<tile = [64, 64, 64],
      instruction = wgmma, workers = [1, 1], cluster = [2, 1], promote = true, stages = 3,
      copy = tma>} : !half, !half -> tensor<?x?xf32>
  return %c : tensor<?x?xf32>
}

// For a producer warp the loop is not skewed, and a promoted accumulator frees its stage at once.
// CHECK-LABEL: @unskewed
// CHECK: scf.for %{{.*}} = %first
// CHECK:   scf.for %{{.*}}, %[[NOW:.*]] = %{{.*}})
// CHECK:     tile.acquire %{{.*}}[%[[NOW]]]
// CHECK:     tile.commit %{{.*}}[%[[NOW]]]
// CHECK-NEXT: tile.wait %{{.*}}[%[[NOW]]]
// CHECK-NEXT: tile.mma {{.*}} {promote_acc}
// CHECK-NEXT: tile.release %{{.*}}[%[[NOW]]]
func.func @unskewed(%a: !half) -> tensor<?x?xf32> {
  %c = hetero.gemm %a, %a transposed {schedule = #hetero.schedule<tile = [64, 64, 64],
      instruction = wgmma, workers = [1, 1], flush = true, promote = true, stages = 3,
      copy = tma, specialize = true>} : !half, !half -> tensor<?x?xf32>
  return %c : tensor<?x?xf32>
}
