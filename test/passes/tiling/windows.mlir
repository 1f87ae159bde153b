// RUN: hetero-opt %s --hetero-import-linalg --hetero-fuse --hetero-infer-signature \
// RUN:   --hetero-select-schedule=target=host --hetero-tile | FileCheck %s --implicit-check-not=tile.kernel

// The windows stay in the kernel, so the result may not overwrite their image.
// Vectors run along the image's rows, and the result needs no transposing.
// CHECK-NOT: in_place
// CHECK: tile.kernel {{.*}}
// CHECK: tile.store {{.*}} axes [-1, -1, -1, 1]
!t = tensor<2x4x20x20xf32>
func.func @pool(%x: !t, %w: tensor<4x3x3xf32>) -> !t {
  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %x low[0, 0, 1, 1] high[0, 0, 1, 1] {
  ^bb0(%n: index, %c: index, %i: index, %j: index):
    tensor.yield %zero : f32
  } : !t to tensor<2x4x22x22xf32>
  %zeros = arith.constant dense<0.0> : !t
  %y = linalg.depthwise_conv_2d_nchw_chw ins(%padded, %w : tensor<2x4x22x22xf32>, tensor<4x3x3xf32>)
      outs(%zeros : !t) -> !t
  return %y : !t
}
