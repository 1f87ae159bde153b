// silu(x g') * (x u').
!x = tensor<?x?xbf16>
!sums = tensor<?x?xf32>
func.func @gated(%x: !x, %g: !x, %u: !x) -> !x {
  %gate = hetero.gemm %x, %g transposed : !x, !x -> !sums
  %up = hetero.gemm %x, %u transposed : !x, !x -> !sums
  %y = hetero.map (%gate, %up) : !sums, !sums -> !x {
  ^bb0(%a: f32, %b: f32):
    %one = arith.constant 1.0 : f32
    %minus = arith.negf %a : f32
    %exp = math.exp %minus : f32
    %sum = arith.addf %one, %exp : f32
    %silu = arith.divf %a, %sum : f32
    %out = arith.mulf %silu, %b : f32
    %narrow = arith.truncf %out : f32 to bf16
    hetero.yield %narrow : bf16
  }
  return %y : !x
}
