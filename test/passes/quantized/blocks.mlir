// Codes in blocks have two axes along K. As in GGUF's Q4_0, byte j of a block holds the weights j and j + 16.
// RUN: hetero-opt %s --hetero-import-linalg --hetero-fuse --hetero-infer-signature --hetero-select-schedule=target=sm_90a \
// RUN:   --hetero-pack --hetero-tile | FileCheck %s --implicit-check-not=tile.kernel --implicit-check-not=tile.extract
// CHECK: tile.kernel
// CHECK: tile.unpack {{.*}} order [1, 2, 3, 4, 0] : vector<{{.*}}xi8>
// RUN: sed 's/4096/24/g' %s > %t.mlir
// RUN: hetero run %t.mlir --device host --check
// RUN: hetero run %t.mlir --check-each-pass --target sm_80

// An index past the end of its block gathers zero, and nothing of the next block.
// RUN: sed 's/8x16xi8/8x12xi8/g' %t.mlir | hetero run - --device host --check

func.func @layer(%x: tensor<3x256xf16>, %blocks: tensor<4096x8x16xi8>, %scales: tensor<4096x8xf16>) -> tensor<3x4096xf32> {
  %w = hetero.map (%blocks[gather, gather, gather], %scales[gather, gather])
      : tensor<4096x8x16xi8>, tensor<4096x8xf16> -> tensor<4096x256xf16> {
  ^bb0(%bytes: tensor<?x?x?xi8>, %factors: tensor<?x?xf16>):
    %c16 = arith.constant 16 : index
    %c32 = arith.constant 32 : index
    %four = arith.constant 4 : i8
    %mask = arith.constant 15 : i8
    %n = hetero.index 0
    %k = hetero.index 1
    %block = arith.divui %k, %c32 : index
    %within = arith.remui %k, %c32 : index
    %j = arith.remui %k, %c16 : index
    %byte = hetero.extract %bytes[%n, %block, %j] : tensor<?x?x?xi8>
    %low = arith.andi %byte, %mask : i8
    %high = arith.shrui %byte, %four : i8
    %early = arith.cmpi ult, %within, %c16 : index
    %code = arith.select %early, %low, %high : i8
    %level = arith.uitofp %code : i8 to f16
    %scale = hetero.extract %factors[%n, %block] : tensor<?x?xf16>
    %weight = arith.mulf %level, %scale : f16
    hetero.yield %weight : f16
  }
  %y = hetero.gemm %x, %w transposed : tensor<3x256xf16>, tensor<4096x256xf16> -> tensor<3x4096xf32>
  return %y : tensor<3x4096xf32>
}
