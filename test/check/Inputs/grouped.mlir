// x w[g]' for the rows of each group g, times the router's weight of each row.
!x = tensor<?x?xbf16>
!w = tensor<?x?x?xbf16>
func.func @grouped(%x: !x, %w: !w, %ends: tensor<?xi32>, %weights: tensor<?xf32>) -> !x {
  %y = hetero.gemm %x, %w transposed ends %ends : !x, !w, tensor<?xi32> -> !x
      epilogue (%weights[0]) : tensor<?xf32> {
  ^bb0(%sum: f32, %weight: f32):
    %out = arith.mulf %sum, %weight : f32
    %narrow = arith.truncf %out : f32 to bf16
    hetero.yield %narrow : bf16
  }
  return %y : !x
}
