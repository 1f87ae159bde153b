// Three products of one x, each with a result of its own.
!x = tensor<?x?xf16>
!w = tensor<?x136xf16>
func.func @qkv(%x: !x, %wq: !w, %wk: !w, %wv: !w) -> (!w, !w, !w) {
  %q = hetero.gemm %x, %wq : !x, !w -> !w
  %k = hetero.gemm %x, %wk : !x, !w -> !w
  %v = hetero.gemm %x, %wv : !x, !w -> !w
  return %q, %k, %v : !w, !w, !w
}
