// softmax(Q K^T / 8) V for each of two heads, with online softmax, as hetero-tile would leave it.
// A block takes 128 queries, and walks the keys 32 at a time. Neither length is a multiple of its tile.
// Tests put a target and the rest of a schedule in place of the capitals.
!queries = tensor<2x140x64xf16>
!keys = tensor<2x150x64xf16>
!result = tensor<2x140x64xf32>
!viewQ = !tile.view<!queries, <unit = 2, aligned = true, whole = true>>
!viewKV = !tile.view<!keys, <unit = 2, aligned = true, whole = true>>
!viewO = !tile.view<!result, <unit = 2, aligned = true, whole = true>>
!q = vector<128x64xf16>
!k = vector<64x32xf16>
!v = vector<32x64xf16>
!scores = vector<128x32xf32>
!weights = vector<128x32xf16>
!rows = vector<128x1xf32>
!o = vector<128x64xf32>
#signature = {inputs = [{sizes = [2, 140, 64], type = f16}, {sizes = [2, 150, 64], type = f16},
                        {sizes = [2, 150, 64], type = f16}],
              outputs = [{sizes = [2, 140, 64], type = f32}]}
module attributes {hetero.target = #hetero.target<"TARGET">} {
  func.func @attention(%queries: !queries, %keys: !keys, %values: !keys) -> !result
      attributes {hetero.signature = #signature} {
    %result = tile.kernel (%queries, %keys, %values) {schedule = #hetero.schedule<tile = [128, 64, 32], SCHEDULE>}
        : (!queries, !keys, !keys) -> !result {
    ^bb0(%Q: !viewQ, %K: !viewKV, %V: !viewKV, %O: !viewO):
      %c0 = arith.constant 0 : i32
      %c32 = arith.constant 32 : i32
      %heads = arith.constant 2 : i32
      %query_count = arith.constant 140 : i32
      %key_count = arith.constant 150 : i32
      %head_size = arith.constant 64 : i32
      %scale = arith.constant 0.125 : f32
      %zero = arith.constant 0.0 : f32
      %lowest = arith.constant 0xFF800000 : f32
      %no_scores = arith.constant dense<0.0> : !scores
      %no_max = arith.constant dense<0xFF800000> : !rows
      %no_sum = arith.constant dense<0.0> : !rows
      %no_o = arith.constant dense<0.0> : !o
      %first, %count, %step = tile.grid (%heads, %query_count, %head_size) by [1, 128, 64]
      scf.for %tile = %first to %count step %step : i32 {
        %head, %row, %col = tile.origin %tile of (%heads, %query_count, %head_size) by [1, 128, 64] : i32, i32, i32
        %q = tile.load %Q[%head, %row, %c0] axes [-1, 0, 1] in_bounds [true, false, true] : !viewQ -> !q
        %last:3 = scf.for %key = %c0 to %key_count step %c32
            iter_args(%max = %no_max, %sum = %no_sum, %o = %no_o) -> (!rows, !rows, !o) : i32 {
          %k = tile.load %K[%head, %key, %c0] axes [-1, 1, 0] in_bounds [true, false, true] : !viewKV -> !k
          %v = tile.load %V[%head, %key, %col] axes [-1, 0, 1] in_bounds [true, false, true] : !viewKV -> !v
          %products = tile.mma %q, %k, %no_scores : !q, !k, !scores
          %keys_left = arith.subi %key_count, %key : i32
          %scores = tile.map (%products) : (!scores) -> !scores {
          ^bb0(%i: i32, %j: i32, %product: f32):
            %score = arith.mulf %product, %scale : f32
            tile.yield %score : f32
          }
          %next_max = tile.reduce (%scores) axis 1 init (%max) count %keys_left identity (%lowest)
              : (!scores, !rows, i32, f32) -> !rows {
          ^bb0(%x: f32, %y: f32):
            %greater = arith.maxnumf %x, %y : f32
            tile.yield %greater : f32
          }
          %p = tile.map (%scores, %next_max) : (!scores, !rows) -> !scores {
          ^bb0(%i: i32, %j: i32, %score: f32, %top: f32):
            %below = arith.subf %score, %top : f32
            %weight = math.exp %below : f32
            %is_key = arith.cmpi slt, %j, %keys_left : i32
            %masked = arith.select %is_key, %weight, %zero : f32
            tile.yield %masked : f32
          }

          // What has been summed so far is relative to the old maximum.
          %factor = tile.map (%max, %next_max) : (!rows, !rows) -> !rows {
          ^bb0(%i: i32, %j: i32, %old: f32, %new: f32):
            %below = arith.subf %old, %new : f32
            %ratio = math.exp %below : f32
            tile.yield %ratio : f32
          }
          %scaled_sum = tile.map (%sum, %factor) : (!rows, !rows) -> !rows {
          ^bb0(%i: i32, %j: i32, %x: f32, %ratio: f32):
            %scaled = arith.mulf %x, %ratio : f32
            tile.yield %scaled : f32
          }
          %scaled_o = tile.map (%o, %factor) : (!o, !rows) -> !o {
          ^bb0(%i: i32, %j: i32, %x: f32, %ratio: f32):
            %scaled = arith.mulf %x, %ratio : f32
            tile.yield %scaled : f32
          }

          %next_sum = tile.reduce (%p) axis 1 init (%scaled_sum) identity (%zero) : (!scores, !rows, f32) -> !rows {
          ^bb0(%x: f32, %y: f32):
            %total = arith.addf %x, %y : f32
            tile.yield %total : f32
          }
          %weights = tile.map (%p) : (!scores) -> !weights {
          ^bb0(%i: i32, %j: i32, %weight: f32):
            %rounded = arith.truncf %weight : f32 to f16
            tile.yield %rounded : f16
          }
          %next_o = tile.mma %weights, %v, %scaled_o : !weights, !v, !o
          scf.yield %next_max, %next_sum, %next_o : !rows, !rows, !o
        }
        %out = tile.map (%last#2, %last#1) : (!o, !rows) -> !o {
        ^bb0(%i: i32, %j: i32, %x: f32, %total: f32):
          %mean = arith.divf %x, %total : f32
          tile.yield %mean : f32
        }
        tile.store %out to %O[%head, %row, %col] axes [-1, 0, 1] in_bounds [true, false, true] : !o, !viewO
      }
    }
    return %result : !result
  }
}
