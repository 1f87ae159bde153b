// A product between reshapes, of a slice with a step, whose result is sliced and reshaped.
func.func @f(%x: tensor<?x?x48xf16>, %w: tensor<32x96xf16>, %bias: tensor<96xf16>)
    -> (tensor<?x?x96xf16>, tensor<?x4x8xf16>, tensor<?xf16>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %batch = tensor.dim %x, %c0 : tensor<?x?x48xf16>
  %tokens = tensor.dim %x, %c1 : tensor<?x?x48xf16>
  %count = arith.muli %batch, %tokens : index
  %rows = tensor.collapse_shape %x [[0, 1], [2]] : tensor<?x?x48xf16> into tensor<?x48xf16>
  %a = tensor.extract_slice %rows[0, 8] [%count, 32] [1, 1] : tensor<?x48xf16> to tensor<?x32xf16>
  %h = hetero.gemm %a, %w : tensor<?x32xf16>, tensor<32x96xf16> -> tensor<?x96xf16>
  %split = tensor.expand_shape %h [[0, 1], [2]] output_shape [%batch, %tokens, 96]
      : tensor<?x96xf16> into tensor<?x?x96xf16>
  %y = hetero.map (%split, %bias) : tensor<?x?x96xf16>, tensor<96xf16> -> tensor<?x?x96xf16> {
  ^bb0(%v: f16, %b: f16):
    %sum = arith.addf %v, %b : f16
    hetero.yield %sum : f16
  }
  %first = tensor.extract_slice %y[0, 0, 1] [%batch, 1, 32] [1, 1, 3] : tensor<?x?x96xf16> to tensor<?x32xf16>
  %heads = tensor.expand_shape %first [[0], [1, 2]] output_shape [%batch, 4, 8]
      : tensor<?x32xf16> into tensor<?x4x8xf16>
  // The slice leaves gaps, so this needs a copy.
  %flat = tensor.collapse_shape %a [[0, 1]] : tensor<?x32xf16> into tensor<?xf16>
  %negated = arith.negf %flat : tensor<?xf16>
  return %y, %heads, %negated : tensor<?x?x96xf16>, tensor<?x4x8xf16>, tensor<?xf16>
}
