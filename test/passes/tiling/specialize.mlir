// RUN: hetero-opt %s --hetero-select-schedule=target=sm_90a --hetero-tile --hetero-order-tiles \
// RUN:   --hetero-promote --hetero-pipeline --hetero-specialize \
// RUN:   | FileCheck %s --implicit-check-not=tile.copy --implicit-check-not=tile.mma \
// RUN:     --implicit-check-not=tile.store --implicit-check-not=ping_pong

// The producer gets the copies and the consumers the rest, each in loops of their own.

!operand = tensor<?x256xf16>
!result = tensor<?x?xf32>

// CHECK-LABEL: @one_consumer_group
// CHECK: tile.warp_specialize producer {
// CHECK:   scf.for %{{.*}} = %first to %count step %step
// CHECK:     scf.for {{.*}} -> (i32)
// CHECK:       tile.acquire
// CHECK-COUNT-2: tile.copy
// CHECK:       tile.commit
// CHECK: } consumers 1 {
// CHECK:   scf.for %{{.*}} = %first to %count step %step
// CHECK:     scf.for {{.*}} -> (vector<64x64xf32>, i32)
// CHECK:       tile.wait
// CHECK:       tile.mma
// CHECK:       tile.mma_wait {{.*}} pending 1
// CHECK:       tile.release
// CHECK:     tile.mma_wait {{.*}} pending 0
// CHECK:     tile.release
// CHECK:     tile.store
func.func @one_consumer_group(%a: !operand) -> !result {
  %c = hetero.gemm %a, %a transposed {schedule = #hetero.schedule<tile = [64, 64, 64],
      instruction = wgmma, workers = [1, 1], resident = 1, promote = true, stages = 3,
      copy = tma, specialize = true>} : !operand, !operand -> !result
  return %c : !result
}

// A consumer group takes every other tile, and steps over the other group's four stages.
// CHECK-LABEL: @two_consumer_groups
// CHECK:   scf.for %{{.*}} = %first to %count step %step
// CHECK-COUNT-2: tile.copy
// CHECK: } consumers 2 {
// CHECK: ^bb0(%[[TEAM:.*]]: i32):
// CHECK:   %[[SHIFT:.*]] = arith.muli %step, %[[TEAM]]
// CHECK:   %[[OWN:.*]] = arith.addi %first, %[[SHIFT]]
// CHECK:   %[[STEP:.*]] = arith.muli %step, %c2_i32
// CHECK:   %[[SLOTS:.*]] = arith.muli %[[TEAM]], %c4_i32
// CHECK:   %[[START:.*]] = tile.advance {{.*}} by %[[SLOTS]]
// CHECK:   scf.for %[[TILE:.*]] = %[[OWN]] to %count step %[[STEP]] iter_args(%{{.*}} = %[[START]])
// CHECK:     %[[FOLLOWS:.*]] = arith.cmpi ne, %[[TILE]], %first
// CHECK:     scf.if %[[FOLLOWS]]
// CHECK:       tile.ping_pong_wait %[[TEAM]]
// CHECK:     %[[END:.*]]:2 = scf.for
// CHECK-COUNT-2: tile.mma
// CHECK:     %[[OTHER:.*]] = arith.addi %[[TILE]], %step
// CHECK:     %[[IS_FOLLOWED:.*]] = arith.cmpi ult, %[[OTHER]], %count
// CHECK:     scf.if %[[IS_FOLLOWED]]
// CHECK:       tile.ping_pong_arrive %[[TEAM]]
// CHECK:     tile.mma_wait
// CHECK:     tile.store
// CHECK:     tile.advance %{{.*}}[%[[END]]#1] by %c4_i32
func.func @two_consumer_groups(%a: !operand) -> !result {
  %c = hetero.gemm %a, %a transposed {schedule = #hetero.schedule<tile = [64, 64, 64],
      instruction = wgmma, workers = [1, 1], resident = 1, promote = true, stages = 3,
      copy = tma, specialize = true, teams = 2>} : !operand, !operand -> !result
  return %c : !result
}
