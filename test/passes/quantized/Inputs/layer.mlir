// A layer of int4 weights in Hetero's own packing, with a scale and a zero point for every 128.

!x = tensor<16x4096xbf16>
!y = tensor<16x28672xbf16>
!words = tensor<28672x512xi32>
!scales = tensor<32x28672xbf16>
!zeros = tensor<32x28672xi8>
!w = tensor<4096x28672xbf16>

func.func @layer(%x: !x, %words: !words, %scales: !scales, %zeros: !zeros) -> !y {
  %w = hetero.map (%words[gather, gather], %scales[gather, gather], %zeros[gather, gather])
      : !words, !scales, !zeros -> !w {
  ^bb0(%allWords: tensor<?x?xi32>, %allScales: tensor<?x?xbf16>, %allZeros: tensor<?x?xi8>):
    %c2 = arith.constant 2 : index
    %c4 = arith.constant 4 : index
    %c8 = arith.constant 8 : index
    %c32 = arith.constant 32 : index
    %c128 = arith.constant 128 : index
    %mask = arith.constant 15 : i32
    %k = hetero.index 0
    %n = hetero.index 1

    // The word is k / 32 * 4 + k / 2 % 4.
    %block = arith.divui %k, %c32 : index
    %first = arith.muli %block, %c4 : index
    %pair = arith.divui %k, %c2 : index
    %lane = arith.remui %pair, %c4 : index
    %place = arith.addi %first, %lane : index
    %word = hetero.extract %allWords[%n, %place] : tensor<?x?xi32>

    // Its field is k % 2 * 4 + k / 8 % 4.
    %odd = arith.remui %k, %c2 : index
    %half = arith.muli %odd, %c4 : index
    %eighth = arith.divui %k, %c8 : index
    %within = arith.remui %eighth, %c4 : index
    %field = arith.addi %half, %within : index
    %bit = arith.muli %field, %c4 : index
    %shift = arith.index_cast %bit : index to i32
    %shifted = arith.shrui %word, %shift : i32
    %code = arith.andi %shifted, %mask : i32

    %group = arith.divui %k, %c128 : index
    %zero = hetero.extract %allZeros[%group, %n] : tensor<?x?xi8>
    %scale = hetero.extract %allScales[%group, %n] : tensor<?x?xbf16>
    %wide = arith.extsi %zero : i8 to i32
    %level = arith.subi %code, %wide : i32
    %real = arith.sitofp %level : i32 to bf16
    %weight = arith.mulf %real, %scale : bf16
    hetero.yield %weight : bf16
  }
  %y = hetero.gemm %x, %w : !x, !w -> !y
  return %y : !y
}
