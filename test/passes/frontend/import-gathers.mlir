// RUN: hetero-opt %s --hetero-import-linalg | FileCheck %s

// A convolution gathers straight from the unpadded image, and shares its weights over the batch.
// CHECK-LABEL: @convolution
// CHECK-NOT: tensor<2x4x10x10xf32>
// CHECK: %[[WINDOWS:.*]] = hetero.map (%arg0[gather, gather, gather, gather]) {{.*}} -> tensor<2x36x64xf32>
// CHECK: hetero.extract
// CHECK: hetero.gemm %{{.*}}, %[[WINDOWS]] : tensor<16x36xf32>, tensor<2x36x64xf32> -> tensor<2x16x64xf32>
func.func @convolution(%x: tensor<2x4x8x8xf32>, %w: tensor<16x4x3x3xf32>) -> tensor<2x16x8x8xf32> {
  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %x low[0, 0, 1, 1] high[0, 0, 1, 1] {
  ^bb0(%n: index, %c: index, %i: index, %j: index):
    tensor.yield %zero : f32
  } : tensor<2x4x8x8xf32> to tensor<2x4x10x10xf32>
  %zeros = tensor.splat %zero : tensor<2x16x8x8xf32>
  %y = linalg.conv_2d_nchw_fchw ins(%padded, %w : tensor<2x4x10x10xf32>, tensor<16x4x3x3xf32>)
      outs(%zeros : tensor<2x16x8x8xf32>) -> tensor<2x16x8x8xf32>
  return %y : tensor<2x16x8x8xf32>
}

// An extract that only broadcasts is an ordinary read.
// CHECK-LABEL: @broadcast
// CHECK: hetero.map (%arg0[1, broadcast])
// CHECK-NOT: hetero.extract
func.func @broadcast(%x: tensor<8x1xf32>) -> tensor<3x8xf32> {
  %c0 = arith.constant 0 : index
  %empty = tensor.empty() : tensor<3x8xf32>
  %y = linalg.map outs(%empty : tensor<3x8xf32>) (%unused: f32) {
    %j = linalg.index 1 : index
    %value = tensor.extract %x[%j, %c0] : tensor<8x1xf32>
    linalg.yield %value : f32
  }
  return %y : tensor<3x8xf32>
}

// The windows keep their narrow type, which tensor cores need.
// CHECK-LABEL: @narrow
// CHECK: hetero.gemm {{.*}} : tensor<36x72xbf16>, tensor<16x72xbf16> -> tensor<36x16xf32>
func.func @narrow(%x: tensor<1x8x8x8xbf16>, %w: tensor<16x3x3x8xbf16>) -> tensor<1x6x6x16xf32> {
  %zeros = arith.constant dense<0.0> : tensor<1x6x6x16xf32>
  %y = linalg.conv_2d_nhwc_fhwc ins(%x, %w : tensor<1x8x8x8xbf16>, tensor<16x3x3x8xbf16>)
      outs(%zeros : tensor<1x6x6x16xf32>) -> tensor<1x6x6x16xf32>
  return %y : tensor<1x6x6x16xf32>
}
