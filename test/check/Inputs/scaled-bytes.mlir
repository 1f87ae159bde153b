// Unsigned bytes with a scale for each row, times signed ones with a scale for every 64 elements of a column.
!i8 = tensor<?x?xi8>
!f32 = tensor<?x?xf32>
!gathered = tensor<?x?xf32>
func.func @scaled(%a: !i8, %b: !i8, %sa: tensor<?xf32>, %sb: !f32) -> !f32 {
  %wideA = hetero.map (%a, %sa[0]) : !i8, tensor<?xf32> -> !f32 {
  ^bb0(%x: i8, %scale: f32):
    %wide = arith.uitofp %x : i8 to f32
    %out = arith.mulf %wide, %scale : f32
    hetero.yield %out : f32
  }
  %wideB = hetero.map (%b, %sb[gather, gather]) : !i8, !f32 -> !f32 {
  ^bb0(%x: i8, %scales: !gathered):
    %depth = arith.constant 64 : index
    %j = hetero.index 0
    %k = hetero.index 1
    %step = arith.divui %k, %depth : index
    %scale = hetero.extract %scales[%j, %step] : !gathered
    %wide = arith.sitofp %x : i8 to f32
    %out = arith.mulf %wide, %scale : f32
    hetero.yield %out : f32
  }
  %y = hetero.gemm %wideA, %wideB transposed : !f32, !f32 -> !f32
  return %y : !f32
}
