// RUN: hetero-opt %s --hetero-to-gpu=target=sm_90a --canonicalize > %t
// RUN: FileCheck %s --input-file=%t --implicit-check-not=tile.kernel --implicit-check-not=!tile.ring
// RUN: FileCheck %s --input-file=%t --check-prefix=HOST

// Kernels get flat parameters, ids and real synchronisation; a tile.launch says how to call each.

!single = tensor<?x256xf32>
!half = tensor<?x256xf16>
!result = tensor<?x?xf32>

// With a block for each tile, only the K loop is left.
// CHECK-LABEL: gpu.func @hetero_odd_name_0(
// CHECK-SAME: kernel attributes {known_block_size = array<i32: 32, 1, 1>, tile.shared_bytes = 0 : i64}
// CHECK: gpu.block_id x
// CHECK: scf.for %{{.*}} step %c1_i32
// CHECK-NOT: scf.for
// HOST-LABEL: func.func @odd.name
// HOST: tile.launch @kernels::@hetero_odd_name_0(%arg0, %arg1)
// HOST-DAG: #tile.argument<scalar, operand = 1>
// HOST-DAG: #tile.argument<pointer, operand = 0>
// HOST-DAG: #tile.argument<stride, operand = 2>
// HOST-DAG: #tile.argument<size, operand = 2, axis = 1>
// HOST: grid = [#tile.grid_axis<tile = 4, operand = 2>, #tile.grid_axis<tile = 8, operand = 2, axis = 1>]
// HOST-SAME: threads = 32
func.func @odd.name(%a: !single, %alpha: f32) -> !result {
  %c = hetero.gemm %a, %a transposed alpha %alpha
      {schedule = #hetero.schedule<tile = [4, 8, 1], workers = [4, 8]>} : !single, !single -> !result
  return %c : !result
}

// Four stages of two buffers of 16 lines of 48 bytes. Two cp.async groups may still be in flight.
// CHECK-LABEL: gpu.func @hetero_groups_1(
// CHECK-SAME: tile.resident = 2 : i64, tile.shared_bytes = 6144 : i64
// CHECK: gpu.grid_dim x
// CHECK: scf.for
// CHECK-COUNT-3: nvvm.cp.async.commit.group
// CHECK:   scf.for
// CHECK-NEXT: nvvm.cp.async.wait.group 2
// CHECK-NEXT: gpu.barrier
// CHECK:     nvvm.cp.async.commit.group
// CHECK:   nvvm.cp.async.wait.group 0
// CHECK-NEXT: gpu.barrier
// HOST-LABEL: func.func @groups
// HOST: resident = 2 : i64, shared_bytes = 6144
func.func @groups(%a: !single) -> !result {
  %c = hetero.gemm %a, %a transposed {schedule = #hetero.schedule<tile = [16, 16, 8], resident = 2,
      promote = true, stages = 4, copy = cp_async>} : !single, !single -> !result
  return %c : !result
}

// A stage is full after one arrival and 40 KiB, of which those past the edges are omitted.
// It is empty after the arrivals of 4 warps in 2 blocks.
// The producer stays until its three stages are empty, since the other block still signals them.
// CHECK-LABEL: gpu.func @hetero_roles_2(
// CHECK-SAME: known_block_size = array<i32: 384, 1, 1>, tile.cluster = 2 : i64
// CHECK-COUNT-3: tile.prefetch_tensor_map
// CHECK-COUNT-3: tile.mbarrier_init %{{.*}}, %c1_i32
// CHECK-COUNT-3: tile.mbarrier_init %{{.*}}, %c8_i32
// CHECK: nvvm.fence.mbarrier.init
// CHECK: nvvm.cluster.arrive.relaxed
// CHECK-NEXT: nvvm.cluster.wait
// CHECK: nvvm.griddepcontrol wait
// CHECK: %[[CONSUMES:.*]] = arith.cmpi ult, %{{.*}}, %c8_i32
// CHECK: scf.if %[[CONSUMES]]
// CHECK-NEXT: nvvm.setmaxregister increase 232
// CHECK:   nvvm.barrier id = %{{.*}} number_of_threads = %c256_i32
// CHECK:   tile.pin
// CHECK:   tile.mbarrier_wait
// CHECK:   tile.wgmma
// CHECK:   tile.mbarrier_arrive %{{.*}} rank
// CHECK:   nvvm.barrier.arrive id = %{{.*}} number_of_threads = %c256_i32
// CHECK: } else {
// CHECK-NEXT: nvvm.setmaxregister decrease 40
// CHECK:   nvvm.elect.sync
// CHECK:   tile.mbarrier_wait
// CHECK:   tile.mbarrier_expect %{{.*}}, %c40960_i32
// CHECK:   tile.tma_load
// CHECK:   tile.tma_omit
// CHECK:   tile.tma_load
// CHECK:   tile.tma_omit
// CHECK:   scf.yield
// CHECK:   scf.yield
// CHECK-COUNT-3: tile.mbarrier_wait
// CHECK: gpu.return
// HOST-LABEL: func.func @roles
// HOST: #tile.argument<tensor_map, operand = 0, box = <axes = [1, 0], sizes = [64, 64], swizzle = 128, clipped = true>>
// HOST-SAME: cluster = 2 : i64, grid = [#tile.grid_axis<tile = 128,
// HOST-SAME: programmatic_launch, resident = 1 : i64, shared_bytes = 122928 : i64, threads = 384
func.func @roles(%a: !half) -> !result {
  %c = hetero.gemm %a, %a transposed {schedule = #hetero.schedule<tile = [64, 256, 64],
      instruction = wgmma, workers = [1, 1], resident = 1, cluster = [2, 1], promote = true,
      stages = 3, copy = tma, specialize = true, teams = 2, overlap = true>} : !half, !half -> !result
  return %c : !result
}

// Without the fence, a warp's arrival and the next copy could overtake its reads.
// CHECK-LABEL: gpu.func @hetero_ordinary_reads_3(
// CHECK: tile.mma_sync
// CHECK: nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>
// CHECK-NEXT: nvvm.bar.warp.sync
// CHECK: tile.mbarrier_arrive
func.func @ordinary_reads(%a: !half) -> !result {
  %c = hetero.gemm %a, %a transposed {schedule = #hetero.schedule<tile = [16, 16, 16],
      instruction = mma_sync, workers = [1, 1], promote = true, stages = 2, copy = tma>}
      : !half, !half -> !result
  return %c : !result
}
