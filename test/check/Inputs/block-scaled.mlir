// fp8 with a scale for each 1x128 block of A, and for each 128x128 block of B.
!fp8 = tensor<?x?xf8E4M3FN>
!f32 = tensor<?x?xf32>
!gathered = tensor<?x?xf32>
func.func @scaled(%a: !fp8, %b: !fp8, %sa: !f32, %sb: !f32) -> tensor<?x?xbf16> {
  %wideA = hetero.map (%a, %sa[gather, gather]) : !fp8, !f32 -> !f32 {
  ^bb0(%x: f8E4M3FN, %scales: !gathered):
    %depth = arith.constant 128 : index
    %i = hetero.index 0
    %k = hetero.index 1
    %step = arith.divui %k, %depth : index
    %scale = hetero.extract %scales[%i, %step] : !gathered
    %wide = arith.extf %x : f8E4M3FN to f32
    %out = arith.mulf %wide, %scale : f32
    hetero.yield %out : f32
  }
  %wideB = hetero.map (%b, %sb[gather, gather]) : !fp8, !f32 -> !f32 {
  ^bb0(%x: f8E4M3FN, %scales: !gathered):
    %side = arith.constant 128 : index
    %j = hetero.index 0
    %k = hetero.index 1
    %block = arith.divui %j, %side : index
    %step = arith.divui %k, %side : index
    %scale = hetero.extract %scales[%block, %step] : !gathered
    %wide = arith.extf %x : f8E4M3FN to f32
    %out = arith.mulf %wide, %scale : f32
    hetero.yield %out : f32
  }
  %y = hetero.gemm %wideA, %wideB transposed : !f32, !f32 -> tensor<?x?xbf16>
  return %y : tensor<?x?xbf16>
}
