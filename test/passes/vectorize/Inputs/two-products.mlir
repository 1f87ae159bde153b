// (x w1) * (x w2), with two accumulators in one K loop. Tests put a target and a schedule in place of the capitals.
!x = tensor<70x96xf32>
!w = tensor<96x80xf32>
!y = tensor<70x80xf32>
!viewX = !tile.view<!x, <unit = 1, aligned = true, whole = true>>
!viewW = !tile.view<!w, <unit = 1, aligned = true, whole = true>>
!viewY = !tile.view<!y, <unit = 1, aligned = true, whole = true>>
!a = vector<64x32xf32>
!b = vector<32x32xf32>
!acc = vector<64x32xf32>
#signature = {inputs = [{sizes = [70, 96], type = f32}, {sizes = [96, 80], type = f32}, {sizes = [96, 80], type = f32}],
              outputs = [{sizes = [70, 80], type = f32}]}
module attributes {hetero.target = #hetero.target<"TARGET">} {
  func.func @f(%x: !x, %w1: !w, %w2: !w) -> !y attributes {hetero.signature = #signature} {
    %y = tile.kernel (%x, %w1, %w2) {schedule = #hetero.schedule<tile = [64, 32, 32], SCHEDULE>}
        : (!x, !w, !w) -> !y {
    ^bb0(%X: !viewX, %W1: !viewW, %W2: !viewW, %Y: !viewY):
      %c0 = arith.constant 0 : i32
      %c32 = arith.constant 32 : i32
      %m = arith.constant 70 : i32
      %n = arith.constant 80 : i32
      %depth = arith.constant 96 : i32
      %zeros = arith.constant dense<0.0> : !acc
      %first, %count, %step = tile.grid (%m, %n) by [64, 32]
      scf.for %t = %first to %count step %step : i32 {
        %i, %j = tile.origin %t of (%m, %n) by [64, 32] : i32, i32
        %sums:2 = scf.for %k = %c0 to %depth step %c32 iter_args(%p = %zeros, %q = %zeros) -> (!acc, !acc) : i32 {
          %a = tile.load %X[%i, %k] axes [0, 1] in_bounds [false, true] : !viewX -> !a
          %b1 = tile.load %W1[%k, %j] axes [0, 1] in_bounds [true, false] : !viewW -> !b
          %b2 = tile.load %W2[%k, %j] axes [0, 1] in_bounds [true, false] : !viewW -> !b
          %p2 = tile.mma %a, %b1, %p : !a, !b, !acc
          // The second sum is added up by a map, as one with block scales is.
          %part = tile.mma %a, %b2, %zeros : !a, !b, !acc
          %q2 = tile.map (%q, %part) : (!acc, !acc) -> !acc {
          ^bb0(%row: i32, %column: i32, %old: f32, %new: f32):
            %sum = arith.addf %old, %new : f32
            tile.yield %sum : f32
          }
          scf.yield %p2, %q2 : !acc, !acc
        }
        %out = tile.map (%sums#0, %sums#1) : (!acc, !acc) -> !acc {
        ^bb0(%row: i32, %column: i32, %p: f32, %q: f32):
          %product = arith.mulf %p, %q : f32
          tile.yield %product : f32
        }
        tile.store %out to %Y[%i, %j] axes [0, 1] in_bounds [false, false] : !acc, !viewY
      }
    }
    return %y : !y
  }
}
