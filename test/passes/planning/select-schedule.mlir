// RUN: hetero-opt %s --hetero-select-schedule=target=sm_90a | FileCheck %s --check-prefixes=CHECK,HOPPER
// RUN: hetero-opt %s --hetero-select-schedule=target=sm_80 | FileCheck %s --check-prefixes=CHECK,AMPERE
// RUN: hetero-opt %s --hetero-select-schedule=target=spirv-gpu \
// RUN:   | FileCheck %s --implicit-check-not=instruction --implicit-check-not=copy
// RUN: not hetero-opt %s --hetero-select-schedule=target=sm_1 2>&1 | FileCheck %s --check-prefix=UNKNOWN

// Every op gets a schedule. Only what any good cost model must choose is checked.

// UNKNOWN: error: unknown target 'sm_1'; the targets are sm_75 and later
// HOPPER: module attributes {hetero.target = #hetero.target<"sm_90a">}

// CHECK-LABEL: @large_product_uses_tensor_cores
// HOPPER: instruction = wgmma{{.*}} copy = tma
// AMPERE: instruction = mma_sync{{.*}} copy = cp_async
!large = tensor<4096x4096xbf16>
func.func @large_product_uses_tensor_cores(%a: !large, %b: !large) -> !large {
  %c = hetero.gemm %a, %b : !large, !large -> !large
  return %c : !large
}

// CHECK-LABEL: @f32_stays_exact
// CHECK: #hetero.schedule<
// CHECK-NOT: {{instruction|split_precision}}
// CHECK: return
!exact = tensor<4096x4096xf32>
func.func @f32_stays_exact(%a: !exact, %b: !exact) -> !exact {
  %c = hetero.gemm %a, %b : !exact, !exact -> !exact
  return %c : !exact
}

// CHECK-LABEL: @one_tile_with_a_long_k_is_split
// CHECK: split_k =
!wide = tensor<32x65537xbf16>
func.func @one_tile_with_a_long_k_is_split(%a: !wide) -> tensor<32x32xf32> {
  %c = hetero.gemm %a, %a transposed : !wide, !wide -> tensor<32x32xf32>
  return %c : tensor<32x32xf32>
}

// CHECK-LABEL: @no_workspace_means_one_kernel
// CHECK: #hetero.schedule<
// CHECK-NOT: {{pack|split_}}
// CHECK: return
func.func @no_workspace_means_one_kernel(%a: !wide) -> tensor<32x32xf32>
    attributes {hetero.no_workspace} {
  %c = hetero.gemm %a, %a transposed : !wide, !wide -> tensor<32x32xf32>
  return %c : tensor<32x32xf32>
}

// CHECK-LABEL: @written_schedule_is_kept
// CHECK: #hetero.schedule<tile = [3, 10, 7], workers = [3, 5]>
func.func @written_schedule_is_kept(%a: !large) -> !large {
  %c = hetero.gemm %a, %a {schedule = #hetero.schedule<tile = [3, 10, 7], workers = [3, 5]>}
      : !large, !large -> !large
  return %c : !large
}

// CHECK-LABEL: @large_map_moves_vectors
// CHECK: hetero.map {{.*}} #hetero.schedule<{{.*}} vector =
func.func @large_map_moves_vectors(%a: !large) -> !large {
  %c = hetero.map (%a) : !large -> !large {
  ^bb0(%x: bf16):
    hetero.yield %x : bf16
  }
  return %c : !large
}

// Blocks that start early are spread unevenly, which a long kernel cannot afford.
// CHECK-LABEL: @long_kernel_of_small_blocks_waits_its_turn
// CHECK-NOT: overlap
// CHECK: return
!double = tensor<1024x1024xf64>
func.func @long_kernel_of_small_blocks_waits_its_turn(%a: !double) -> !double {
  %c = hetero.gemm %a, %a : !double, !double -> !double
  return %c : !double
}
