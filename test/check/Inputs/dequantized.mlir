// Weights of bytes, with a zero point and a scale for each of their rows. What
// they stand for is not zero past their edge.
!x = tensor<?x?xbf16>
!row = tensor<?xbf16>
func.func @dequantized(%x: !x, %q: tensor<?x?xi8>, %zero: !row, %scale: !row) -> !x {
  %w = hetero.map (%q, %zero[0], %scale[0]) : tensor<?x?xi8>, !row, !row -> !x {
  ^bb0(%byte: i8, %z: bf16, %s: bf16):
    %real = arith.sitofp %byte : i8 to bf16
    %centred = arith.subf %real, %z : bf16
    %out = arith.mulf %centred, %s : bf16
    hetero.yield %out : bf16
  }
  %y = hetero.gemm %x, %w transposed : !x, !x -> !x
  return %y : !x
}
