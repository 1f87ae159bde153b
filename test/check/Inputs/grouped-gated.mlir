// Two grouped products that share x. Their weights are bytes, with a scale for
// each group and column.
!x = tensor<?x?xbf16>
!bytes = tensor<?x?x?xi8>
!w = tensor<?x?x?xf32>
!ends = tensor<?xi64>
!sums = tensor<?x?xf32>
func.func @gated(%x: !x, %g: !bytes, %u: !bytes, %scales: !sums, %ends: !ends) -> !sums {
  %wideG = hetero.map (%g, %scales[0, 1]) : !bytes, !sums -> !w {
  ^bb0(%byte: i8, %scale: f32):
    %wide = arith.sitofp %byte : i8 to f32
    %out = arith.mulf %wide, %scale : f32
    hetero.yield %out : f32
  }
  %wideU = hetero.map (%u, %scales[0, 1]) : !bytes, !sums -> !w {
  ^bb0(%byte: i8, %scale: f32):
    %wide = arith.sitofp %byte : i8 to f32
    %out = arith.mulf %wide, %scale : f32
    hetero.yield %out : f32
  }
  %gate = hetero.gemm %x, %wideG transposed ends %ends : !x, !w, !ends -> !sums
  %up = hetero.gemm %x, %wideU transposed ends %ends : !x, !w, !ends -> !sums
  %y = arith.mulf %gate, %up : !sums
  return %y : !sums
}
