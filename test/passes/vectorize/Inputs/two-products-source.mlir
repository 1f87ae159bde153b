// What two-products.mlir computes.
!x = tensor<70x96xf32>
!w = tensor<96x80xf32>
!y = tensor<70x80xf32>
func.func @f(%x: !x, %w1: !w, %w2: !w) -> !y {
  %p = hetero.gemm %x, %w1 : !x, !w -> !y
  %q = hetero.gemm %x, %w2 : !x, !w -> !y
  %y = hetero.map (%p, %q) : !y, !y -> !y {
  ^bb0(%a: f32, %b: f32):
    %product = arith.mulf %a, %b : f32
    hetero.yield %product : f32
  }
  return %y : !y
}
