// RUN: hetero-opt %s --hetero-select-schedule=target=sm_90a --hetero-tile --hetero-promote \
// RUN:   | FileCheck %s

// Operands pass through buffers, between two barriers, laid out for the instruction.

!single = tensor<256x256xf32>
!half = tensor<256x256xf16>

// CHECK-LABEL: @not_asked_for
// CHECK-NOT: {{tile.alloc|gpu.barrier}}
func.func @not_asked_for(%a: !single) -> !single {
  %c = hetero.gemm %a, %a {schedule = #hetero.schedule<vector = 1>} : !single, !single -> !single
  return %c : !single
}

// CHECK-LABEL: @padded_along_m_and_n
// CHECK: %[[A:.*]] = tile.alloc : !tile.buffer<vector<64x8xf32>, minor = 0, padding = 4>
// CHECK: %[[B:.*]] = tile.alloc : !tile.buffer<vector<8x32xf32>, minor = 1, padding = 4>
// CHECK: tile.grid
// CHECK: %[[X:.*]] = tile.load
// CHECK: %[[Y:.*]] = tile.load
// CHECK-NEXT: tile.local_store %[[X]] to %[[A]]
// CHECK-NEXT: tile.local_store %[[Y]] to %[[B]]
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: tile.mma %[[A]], %[[B]]
// CHECK-NEXT: gpu.barrier
func.func @padded_along_m_and_n(%a: !single) -> !single {
  %c = hetero.gemm %a, %a {schedule = #hetero.schedule<tile = [64, 32, 8], promote = true>}
      : !single, !single -> !single
  return %c : !single
}

// Each of the four warps has two staging buffers of 16 rows.
// CHECK-LABEL: @swizzled_with_staging
// CHECK: tile.alloc : !tile.buffer<vector<64x32xf16>, minor = 1, swizzle = 64>
// CHECK: tile.alloc : !tile.buffer<vector<32x128xf16>, minor = 1, swizzle = 128>
// CHECK: %[[STAGING:.*]] = tile.alloc : !tile.buffer<vector<128x64xf16>, minor = 1, swizzle = 128>
// CHECK: tile.store {{.*}} through %[[STAGING]]
func.func @swizzled_with_staging(%a: !half) -> !half {
  %c = hetero.gemm %a, %a {schedule = #hetero.schedule<tile = [64, 128, 32], instruction = wgmma,
      workers = [1, 1], promote = true, staging = 2>} : !half, !half -> !half
  return %c : !half
}

// CHECK-LABEL: @threads_turn_bytes_along_k
// CHECK: tile.alloc : !tile.buffer<vector<64x32xi8>, minor = 1, swizzle = 32>
// CHECK: tile.alloc : !tile.buffer<vector<32x64xi8>, minor = 0, swizzle = 32>
func.func @threads_turn_bytes_along_k(%a: tensor<64x64xi8>) -> tensor<64x64xi32> {
  %c = hetero.gemm %a, %a {schedule = #hetero.schedule<tile = [64, 64, 32], instruction = wgmma,
      workers = [1, 1], promote = true>} : tensor<64x64xi8>, tensor<64x64xi8> -> tensor<64x64xi32>
  return %c : tensor<64x64xi32>
}
