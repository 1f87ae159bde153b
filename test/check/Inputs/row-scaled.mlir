// fp8 with a scale for each row of A, and for each column of the result.
!fp8 = tensor<?x?xf8E4M3FN>
!f32 = tensor<?x?xf32>
!scales = tensor<?xf32>
func.func @scaled(%a: !fp8, %b: !fp8, %sa: !scales, %sb: !scales) -> tensor<?x?xbf16> {
  %wideA = hetero.map (%a, %sa[0]) : !fp8, !scales -> !f32 {
  ^bb0(%x: f8E4M3FN, %scale: f32):
    %wide = arith.extf %x : f8E4M3FN to f32
    %out = arith.mulf %wide, %scale : f32
    hetero.yield %out : f32
  }
  %wideB = hetero.map (%b[1, 0], %sb) : !fp8, !scales -> !f32 {
  ^bb0(%x: f8E4M3FN, %scale: f32):
    %wide = arith.extf %x : f8E4M3FN to f32
    %out = arith.mulf %scale, %wide : f32
    hetero.yield %out : f32
  }
  %y = hetero.gemm %wideA, %wideB : !f32, !f32 -> tensor<?x?xbf16>
  return %y : tensor<?x?xbf16>
}
