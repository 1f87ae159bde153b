// Four layers, of which the middle two have equal kernels.
!x = tensor<?x16xf32>
!w = tensor<16x16xf32>
func.func @layers(%x: !x, %u: !w, %v: !w, %w: !w, %out: tensor<16x4xf32>) -> tensor<?x4xf32> {
  %0 = hetero.gemm %x, %u : !x, !w -> !x
  %1 = hetero.gemm %0, %v : !x, !w -> !x
  %2 = hetero.gemm %1, %w : !x, !w -> !x
  %3 = hetero.gemm %2, %out : !x, tensor<16x4xf32> -> tensor<?x4xf32>
  return %3 : tensor<?x4xf32>
}
