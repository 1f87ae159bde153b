// The blocks of a matrix, of which two are a concatenation themselves.
!x = tensor<?x32xf16>
!w = tensor<32x24xf16>
!part = tensor<?x24xf16>
!whole = tensor<?x48xf16>
func.func @parts(%x: !x, %y: !x, %v: !w, %w: !w, %last: tensor<48x16xf16>) -> (!whole, tensor<?x16xf32>) {
  %c0 = arith.constant 0 : index
  %top = tensor.dim %x, %c0 : !x
  %bottom = tensor.dim %y, %c0 : !x
  %rows = arith.addi %top, %bottom : index
  %xv = hetero.gemm %x, %v : !x, !w -> !part
  %xw = hetero.gemm %x, %w : !x, !w -> !part
  %yv = hetero.gemm %y, %v : !x, !w -> !part
  %yw = hetero.gemm %y, %w : !x, !w -> !part
  %below = tensor.concat dim(1) %yv, %yw : (!part, !part) -> !whole
  %empty = tensor.empty(%rows) : !whole
  %one = tensor.insert_slice %xv into %empty[0, 0] [%top, 24] [1, 1] : !part into !whole
  %two = tensor.insert_slice %xw into %one[0, 24] [%top, 24] [1, 1] : !part into !whole
  %all = tensor.insert_slice %below into %two[%top, 0] [%bottom, 48] [1, 1] : !whole into !whole
  %more = hetero.gemm %all, %last : !whole, tensor<48x16xf16> -> tensor<?x16xf32>
  return %all, %more : !whole, tensor<?x16xf32>
}
