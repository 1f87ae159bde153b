// Attributes print their fields in one order, and leave out the defaults.
// RUN: hetero-opt %s --split-input-file | hetero-opt --split-input-file | FileCheck %s

// CHECK: hetero.target = #hetero.target<"sm_90a">
module attributes {hetero.target = #hetero.target<"sm_90a", f64 = true>} {}

// -----

// CHECK: #hetero.target<"spirv-gpu", multiprocessors = 7, shared_bytes = 1024, f64 = false>
module attributes {hetero.target = #hetero.target<"spirv-gpu", f64 = false, shared_bytes = 1024, multiprocessors = 7>} {}

// -----

// CHECK:      all = #hetero.schedule<tile = [128, 256, 64], instruction = wgmma, workers = [2, 1], vector = 8,
// CHECK-SAME: swap = true, flush = true, pack = true, split_k = 3, split_precision = true, group = 8, resident = 1,
// CHECK-SAME: cluster = [2, 1], promote = true, staging = 2, stages = 4, copy = tma, specialize = true,
// CHECK-SAME: teams = 2, overlap = true>
// CHECK-SAME: none = #hetero.schedule<>
func.func private @schedules() attributes {
  all = #hetero.schedule<overlap = true, teams = 2, specialize = true, copy = tma, stages = 4, staging = 2,
                         promote = true, cluster = [2, 1], resident = 1, group = 8, split_precision = true,
                         split_k = 3, pack = true, flush = true, swap = true, vector = 8, workers = [2, 1],
                         instruction = wgmma, tile = [128, 256, 64]>,
  none = #hetero.schedule<stages = 1, instruction = fma>}

// CHECK:      @views(tensor<?x8xf32> {hetero.view = #hetero.view<unit = 1, aligned = true, whole = true, expect = [64, 8]>})
// CHECK-SAME: {hetero.updates = 0 : i64, hetero.view = #hetero.view<unit = -1>}
// CHECK-SAME: attributes {hetero.no_workspace}
func.func private @views(
    tensor<?x8xf32> {hetero.view = #hetero.view<unit = 1, aligned = true, whole = true, expect = [64, 8]>})
    -> (tensor<?x8xf32> {hetero.updates = 0, hetero.view = #hetero.view<unit = -1, aligned = false>})
    attributes {hetero.no_workspace}
