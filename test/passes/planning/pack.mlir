// RUN: hetero-opt %s --hetero-select-schedule=target=sm_90a --hetero-pack \
// RUN:   | FileCheck %s --implicit-check-not=hetero.map --implicit-check-not="pack ="

// Exactly the operands that TMA cannot read go through an aligned temporary.

#wgmma = #hetero.schedule<tile = [64, 64, 64], instruction = wgmma, workers = [1, 1],
                          pack = true, promote = true, stages = 2, copy = tma>

// CHECK-LABEL: @fit
// CHECK: hetero.gemm %arg0, %arg0
func.func @fit(%a: tensor<64x64xbf16>) -> tensor<64x64xf32> {
  %c = hetero.gemm %a, %a {schedule = #wgmma}
      : tensor<64x64xbf16>, tensor<64x64xbf16> -> tensor<64x64xf32>
  return %c : tensor<64x64xf32>
}

// CHECK-LABEL: @unaligned_rows
// CHECK: %[[A:.*]] = hetero.map (%arg0) {hetero.view = #hetero.view<unit = 1, aligned = true>, schedule =
// CHECK: hetero.gemm %[[A]], %arg1
func.func @unaligned_rows(%a: tensor<64x99xbf16>, %b: tensor<99x64xbf16>) -> tensor<64x64xf32> {
  %c = hetero.gemm %a, %b {schedule = #wgmma}
      : tensor<64x99xbf16>, tensor<99x64xbf16> -> tensor<64x64xf32>
  return %c : tensor<64x64xf32>
}

// CHECK-LABEL: @no_unit_stride
// CHECK: %[[B:.*]] = hetero.map (%arg1) {hetero.view = #hetero.view<unit = 0, aligned = true>
// CHECK: hetero.gemm %arg0, %[[B]]
func.func @no_unit_stride(%a: tensor<64x64xf16>,
    %b: tensor<64x64xf16> {hetero.view = #hetero.view<unit = -1>}) -> tensor<64x64xf32> {
  %c = hetero.gemm %a, %b {schedule = #wgmma}
      : tensor<64x64xf16>, tensor<64x64xf16> -> tensor<64x64xf32>
  return %c : tensor<64x64xf32>
}

// CHECK-LABEL: @bytes_must_run_along_k
// CHECK: %[[B:.*]] = hetero.map (%arg0) {hetero.view = #hetero.view<unit = 0, aligned = true>
// CHECK: hetero.gemm %arg0, %[[B]] unsigned
func.func @bytes_must_run_along_k(%a: tensor<64x64xi8>) -> tensor<64x64xi32> {
  %c = hetero.gemm %a, %a unsigned {schedule = #wgmma}
      : tensor<64x64xi8>, tensor<64x64xi8> -> tensor<64x64xi32>
  return %c : tensor<64x64xi32>
}

// CHECK-LABEL: @mixed_types
// CHECK: %[[B:.*]] = hetero.map (%arg1) {{.*}} -> tensor<64x64xbf16>
// CHECK:   arith.uitofp
// CHECK: hetero.gemm %arg0, %[[B]] {schedule
func.func @mixed_types(%a: tensor<64x64xbf16>, %b: tensor<64x64xi8>) -> tensor<64x64xf32> {
  %c = hetero.gemm %a, %b unsigned {schedule = #wgmma}
      : tensor<64x64xbf16>, tensor<64x64xi8> -> tensor<64x64xf32>
  return %c : tensor<64x64xf32>
}
