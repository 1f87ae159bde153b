// floor((scale x w) v + bias): a scalar, a constant, a temporary, two launches, and on x86-64 a call to floorf.
func.func @layers(%x: tensor<?x4xf32>, %w: tensor<4x4xf32>, %v: tensor<4x4xf32>, %scale: f32) -> tensor<?x4xf32> {
  %bias = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %hidden = hetero.gemm %x, %w alpha %scale : tensor<?x4xf32>, tensor<4x4xf32> -> tensor<?x4xf32>
  %product = hetero.gemm %hidden, %v : tensor<?x4xf32>, tensor<4x4xf32> -> tensor<?x4xf32>
  %y = hetero.map (%product, %bias) : tensor<?x4xf32>, tensor<4xf32> -> tensor<?x4xf32> {
  ^bb0(%p: f32, %b: f32):
    %sum = arith.addf %p, %b : f32
    %whole = math.floor %sum : f32
    hetero.yield %whole : f32
  }
  return %y : tensor<?x4xf32>
}
