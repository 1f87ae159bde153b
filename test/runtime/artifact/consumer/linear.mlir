// x w + bias, for any sizes.
func.func @linear(%x: tensor<?x?xf32>, %w: tensor<?x?xf32>, %bias: tensor<?xf32>) -> tensor<?x?xf32> {
  %product = hetero.gemm %x, %w : tensor<?x?xf32>, tensor<?x?xf32> -> tensor<?x?xf32>
  %y = hetero.map (%product, %bias) : tensor<?x?xf32>, tensor<?xf32> -> tensor<?x?xf32> {
  ^bb0(%p: f32, %b: f32):
    %sum = arith.addf %p, %b : f32
    hetero.yield %sum : f32
  }
  return %y : tensor<?x?xf32>
}
