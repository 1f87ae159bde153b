// A GEMM as hetero-tile leaves it. Tests put their edits in place of the capitals.
!tensor = tensor<192x192xf16>
!result = tensor<192x192xf32>
!in = !tile.view<!tensor, <unit = 1, aligned = true, whole = true>>
!out = !tile.view<!result, <unit = 1, aligned = true, whole = true>>
!operand = vector<64x64xf16>
!acc = vector<64x64xf32>
module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%x: !tensor) -> !result {
    %y = tile.kernel (%x) {schedule = #hetero.schedule<tile = [64, 64, 64], SCHEDULE>}
        : (!tensor) -> !result {
    ^bb0(%in: !in, %out: !out):
      %c0 = arith.constant 0 : i32
      %c64 = arith.constant 64 : i32
      %size = arith.constant 192 : i32
      %zeros = arith.constant dense<0.0> : !acc
      %first, %count, %step = tile.grid (%size, %size) by [64, 64]
      scf.for %t = %first to %count step %step : i32 {
        %i, %j = tile.origin %t of (%size, %size) by [64, 64] : i32, i32
        %sum = scf.for %k = %c0 to %size step %c64 iter_args(%acc = %zeros) -> !acc : i32 {
          %later = arith.cmpi ne, %k, %c0 : i32
          // BEFORE_LOADS
          %a = tile.load %in[%i, %k] axes [0, 1] in_bounds [true, true] : !in -> !operand
          %b = tile.load %in[%j, %k] axes [1, 0] in_bounds [true, true] : !in -> !operand
          %next = tile.mma %a, %b, %acc : !operand, !operand, !acc
          // AFTER_MMA
          scf.yield %next : !acc
        }
        // BEFORE_STORE
        tile.store %sum to %out[%i, %j] axes [0, 1] in_bounds [true, true] : !acc, !out
        // AFTER_STORE
      }
      // AFTER_TILES
    }
    return %y : !result
  }
}
