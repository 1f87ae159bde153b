// DEFINE: %{plan} = hetero-opt %s --hetero-import-linalg --hetero-fuse --hetero-infer-signature
// RUN: %{plan} --hetero-select-schedule=target=sm_90a --hetero-pack | FileCheck %s --check-prefixes=CHECK,TMA
// RUN: %{plan} --hetero-select-schedule=target=host --hetero-pack | FileCheck %s

// A convolution's windows stay inside its kernel, whatever else is copied.

!image = tensor<32x58x58x128xbf16>
!sums = tensor<32x56x56x128xf32>
!wide = tensor<32x56x56x256xf32>

// CHECK-LABEL: @channels_last
// CHECK-NOT: hetero.map
// CHECK: hetero.fused
// TMA-SAME: instruction = wgmma{{.*}}copy = tma
// CHECK-NEXT: hetero.map (%arg0[gather
func.func @channels_last(%x: !image, %w: tensor<128x3x3x128xbf16>, %y: !sums) -> !sums {
  %sum = linalg.conv_2d_nhwc_fhwc ins(%x, %w : !image, tensor<128x3x3x128xbf16>) outs(%y : !sums) -> !sums
  return %sum : !sums
}

// CHECK-LABEL: @channels_first
// TMA: %[[IMAGE:.*]] = hetero.map (%arg0) {hetero.view = #hetero.view<unit = 1, aligned = true>
// TMA: %[[WEIGHTS:.*]] = hetero.map
// CHECK: hetero.fused
// TMA-SAME: copy = tma
// CHECK-NEXT: hetero.map (
// TMA-SAME: %[[IMAGE]][gather
// TMA: hetero.gemm %[[WEIGHTS]]
func.func @channels_first(%x: tensor<32x128x58x58xbf16>, %w: tensor<128x128x3x3xbf16>, %y: tensor<32x128x56x56xf32>)
    -> tensor<32x128x56x56xf32> {
  %sum = linalg.conv_2d_nchw_fchw ins(%x, %w : tensor<32x128x58x58xbf16>, tensor<128x128x3x3xbf16>)
      outs(%y : tensor<32x128x56x56xf32>) -> tensor<32x128x56x56xf32>
  return %sum : tensor<32x128x56x56xf32>
}

// CHECK-LABEL: @any_size
// CHECK-NOT: hetero.extract
// CHECK: hetero.fused
// CHECK-NEXT: hetero.map ({{.*}}%arg0[gather
func.func @any_size(%x: tensor<8x?x?x128xbf16>, %w: tensor<512x3x3x128xbf16>, %y: tensor<8x?x?x512xf32>) -> tensor<8x?x?x512xf32> {
  %sum = linalg.conv_2d_nhwc_fhwc ins(%x, %w : tensor<8x?x?x128xbf16>, tensor<512x3x3x128xbf16>)
      outs(%y : tensor<8x?x?x512xf32>) -> tensor<8x?x?x512xf32>
  return %sum : tensor<8x?x?x512xf32>
}

// Products that cannot share a kernel each gather the windows.
// CHECK-LABEL: @two_readers
// CHECK-NOT: hetero.map
// CHECK: hetero.fused
// CHECK-NEXT: hetero.map (%arg0[gather
// CHECK: hetero.fused
// CHECK-NEXT: hetero.map (%arg0[gather
func.func @two_readers(%x: !image, %v: tensor<128x3x3x128xbf16>, %w: tensor<256x3x3x128xbf16>, %y: !sums, %z: !wide) -> (!sums, !wide) {
  %first = linalg.conv_2d_nhwc_fhwc ins(%x, %v : !image, tensor<128x3x3x128xbf16>) outs(%y : !sums) -> !sums
  %second = linalg.conv_2d_nhwc_fhwc ins(%x, %w : !image, tensor<256x3x3x128xbf16>) outs(%z : !wide) -> !wide
  return %first, %second : !sums, !wide
}
