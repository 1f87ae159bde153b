// Channels last, with unequal padding, strides and dilations, and a batch of any size.
func.func @last(%x: tensor<?x7x8x64xf16>, %w: tensor<24x3x3x64xf16>, %y: tensor<?x3x7x24xf32>) -> tensor<?x3x7x24xf32> {
  %zero = arith.constant 0.0 : f16
  %padded = tensor.pad %x low[0, 1, 2, 0] high[0, 0, 1, 0] {
  ^bb0(%n: index, %i: index, %j: index, %c: index):
    tensor.yield %zero : f16
  } : tensor<?x7x8x64xf16> to tensor<?x8x11x64xf16>
  %sum = linalg.conv_2d_nhwc_fhwc {strides = dense<[2, 1]> : vector<2xi64>, dilations = dense<[1, 2]> : vector<2xi64>}
      ins(%padded, %w : tensor<?x8x11x64xf16>, tensor<24x3x3x64xf16>) outs(%y : tensor<?x3x7x24xf32>) -> tensor<?x3x7x24xf32>
  return %sum : tensor<?x3x7x24xf32>
}

// Channels first, with weights that are rounded on the way in.
func.func @first(%x: tensor<2x32x6x7xf16>, %w: tensor<16x32x2x3xf32>, %y: tensor<2x16x5x5xf32>) -> tensor<2x16x5x5xf32> {
  %narrow = arith.truncf %w : tensor<16x32x2x3xf32> to tensor<16x32x2x3xf16>
  %sum = linalg.conv_2d_nchw_fchw ins(%x, %narrow : tensor<2x32x6x7xf16>, tensor<16x32x2x3xf16>)
      outs(%y : tensor<2x16x5x5xf32>) -> tensor<2x16x5x5xf32>
  return %sum : tensor<2x16x5x5xf32>
}

// One dimension, and bytes that must be widened to meet the weights.
func.func @widened(%x: tensor<3x20x16xi8>, %w: tensor<4x16x16xf16>, %y: tensor<3x9x16xf32>) -> tensor<3x9x16xf32> {
  %sum = linalg.conv_1d_nwc_wcf {strides = dense<2> : vector<1xi64>, dilations = dense<1> : vector<1xi64>}
      ins(%x, %w : tensor<3x20x16xi8>, tensor<4x16x16xf16>) outs(%y : tensor<3x9x16xf32>) -> tensor<3x9x16xf32>
  return %sum : tensor<3x9x16xf32>
}

// Three channels fill no vector.
func.func @few(%x: tensor<2x9x9x3xf16>, %w: tensor<3x3x3x16xf16>, %y: tensor<2x7x7x16xf32>) -> tensor<2x7x7x16xf32> {
  %sum = linalg.conv_2d_nhwc_hwcf ins(%x, %w : tensor<2x9x9x3xf16>, tensor<3x3x3x16xf16>)
      outs(%y : tensor<2x7x7x16xf32>) -> tensor<2x7x7x16xf32>
  return %sum : tensor<2x7x7x16xf32>
}

// Three dimensions.
func.func @volume(%x: tensor<2x4x5x6x16xf16>, %w: tensor<2x3x2x16x16xf16>, %y: tensor<2x3x3x5x16xf32>) -> tensor<2x3x3x5x16xf32> {
  %sum = linalg.conv_3d_ndhwc_dhwcf ins(%x, %w : tensor<2x4x5x6x16xf16>, tensor<2x3x2x16x16xf16>)
      outs(%y : tensor<2x3x3x5x16xf32>) -> tensor<2x3x3x5x16xf32>
  return %sum : tensor<2x3x3x5x16xf32>
}
