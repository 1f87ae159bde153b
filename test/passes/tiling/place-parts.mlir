// RUN: hetero-opt %s --split-input-file --hetero-import-linalg --hetero-fuse --hetero-infer-signature \
// RUN:   --hetero-select-schedule=target=sm_90a --hetero-tile \
// RUN:   | FileCheck %s --implicit-check-not=tile.kernel

// Each convolution writes its own channels, and the third reads them all.
// CHECK-LABEL: @branches
// CHECK: %[[P:.*]] = tile.kernel
// CHECK: %[[LEFT:.*]] = tensor.expand_shape %[[P]]
// CHECK: %[[Q:.*]] = tile.kernel
// CHECK: %[[RIGHT:.*]] = tensor.expand_shape %[[Q]]
// CHECK: %[[EMPTY:.*]] = tensor.empty
// CHECK: %[[HALF:.*]] = tensor.insert_slice %[[LEFT]] into %[[EMPTY]][0, 0, 0, 0]
// CHECK: %[[ALL:.*]] = tensor.insert_slice %[[RIGHT]] into %[[HALF]][0, 8, 0, 0]
// CHECK: tile.kernel ({{.*}}%[[ALL]]
!x = tensor<2x3x10x10xf32>
!w = tensor<8x3x3x3xf32>
!y = tensor<2x8x8x8xf32>
!z = tensor<2x5x6x6xf32>
func.func @branches(%x: !x, %other: !x, %w: !w, %v: !w, %last: tensor<5x16x3x3xf32>) -> !z {
  %zeros = arith.constant dense<0.0> : !y
  %p = linalg.conv_2d_nchw_fchw ins(%x, %w : !x, !w) outs(%zeros : !y) -> !y
  %q = linalg.conv_2d_nchw_fchw ins(%other, %v : !x, !w) outs(%zeros : !y) -> !y
  %all = tensor.concat dim(1) %p, %q : (!y, !y) -> tensor<2x16x8x8xf32>
  %start = arith.constant dense<0.0> : !z
  %z = linalg.conv_2d_nchw_fchw ins(%all, %last : tensor<2x16x8x8xf32>, tensor<5x16x3x3xf32>)
      outs(%start : !z) -> !z
  return %z : !z
}

// -----

// Only the part that is an argument is copied.
// CHECK-LABEL: @append
// CHECK: %[[NEW:.*]] = tile.kernel (%arg1, %arg2)
// CHECK: %[[OLD:.*]] = tile.kernel (%arg0)
// CHECK: tensor.insert_slice %[[OLD]]
// CHECK: %[[ALL:.*]] = tensor.insert_slice %[[NEW]]
// CHECK: return %[[ALL]]
!t = tensor<?x64xf16>
func.func @append(%past: !t, %x: tensor<256x64xf16>, %w: tensor<64x64xf16>) -> !t {
  %new = hetero.gemm %x, %w : tensor<256x64xf16>, tensor<64x64xf16> -> tensor<256x64xf16>
  %all = tensor.concat dim(0) %past, %new : (!t, tensor<256x64xf16>) -> !t
  return %all : !t
}

// -----

// One map is better than a copy of each of two arguments.
// CHECK-LABEL: @two_arguments
// CHECK-COUNT-2: tile.kernel
// CHECK-NOT: tensor.insert_slice
!t = tensor<64x64xf16>
func.func @two_arguments(%a: !t, %b: !t) -> tensor<192x64xf16> {
  %p = hetero.gemm %a, %b : !t, !t -> !t
  %all = tensor.concat dim(0) %a, %p, %b : (!t, !t, !t) -> tensor<192x64xf16>
  return %all : tensor<192x64xf16>
}

// -----

// Parts that overlap, or leave a gap, are no concatenation.
// CHECK-LABEL: @overlap
// CHECK-COUNT-3: tile.kernel
// CHECK-NOT: tensor.insert_slice
!t = tensor<64x64xf16>
!whole = tensor<128x64xf16>
func.func @overlap(%a: !t, %b: !t, %c: !t, %d: !t) -> !whole {
  %p = hetero.gemm %a, %b : !t, !t -> !t
  %q = hetero.gemm %c, %d : !t, !t -> !t
  %zeros = arith.constant dense<0.0> : !whole
  %one = tensor.insert_slice %p into %zeros[0, 0] [64, 64] [1, 1] : !t into !whole
  %two = tensor.insert_slice %q into %one[63, 0] [64, 64] [1, 1] : !t into !whole
  return %two : !whole
}

// -----

// TMA cannot load a part whose rows would start three elements on.
// CHECK-LABEL: @unaligned
// CHECK-COUNT-3: tile.kernel
// CHECK-NOT: tensor.insert_slice
!t = tensor<256x256xf16>
!whole = tensor<256x259xf16>
func.func @unaligned(%first: tensor<256x3xf16>, %a: !t, %b: !t) -> (!whole, !t) {
  %p = hetero.gemm %a, %a : !t, !t -> !t
  %q = hetero.gemm %p, %b {schedule = #hetero.schedule<tile = [128, 128, 64], instruction = wgmma,
      workers = [2, 1], vector = 8, promote = true, stages = 3, copy = tma, specialize = true>}
      : !t, !t -> !t
  %all = tensor.concat dim(1) %first, %p : (tensor<256x3xf16>, !t) -> !whole
  return %all, %q : !whole, !t
}
