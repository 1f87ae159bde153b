// Exporters of GPTQ layers unpack the words by broadcasting them against a table of shifts, in a map of another shape
// than the one that scales the codes. Both still run in the product's kernel.
// RUN: hetero-opt %s --hetero-import-linalg --hetero-fuse --hetero-infer-signature --hetero-select-schedule=target=sm_90a \
// RUN:   --hetero-pack --hetero-tile | FileCheck %s --implicit-check-not=tile.kernel --implicit-check-not=tile.extract
// CHECK: tile.kernel
// CHECK: tile.unpack {{.*}} order [] : vector<{{.*}}xi32>
// RUN: sed 's/4096/24/g' %s > %t.mlir
// RUN: hetero run %t.mlir --device host --check
// RUN: hetero run %t.mlir --check-each-pass --target sm_90a

// The table gives the order, as for a format that has the even weights in the low half.
// RUN: sed 's/0, 4, 8, 12, 16, 20, 24, 28/0, 16, 4, 20, 8, 24, 12, 28/' %t.mlir | hetero run - --device host --check

#all = affine_map<(a, b, n) -> (a, b, n)>
#outer = affine_map<(a, b, n) -> (a, n)>
#inner = affine_map<(a, b, n) -> (b)>
func.func @layer(%x: tensor<3x256xf16>, %words: tensor<32x4096xi32>, %scales: tensor<4x4096xf16>) -> tensor<3x4096xf32> {
  %shifts = arith.constant dense<[0, 4, 8, 12, 16, 20, 24, 28]> : tensor<8xi32>
  %none = tensor.empty() : tensor<32x8x4096xi32>
  %fields = linalg.generic {indexing_maps = [#outer, #inner, #all], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%words, %shifts : tensor<32x4096xi32>, tensor<8xi32>) outs(%none : tensor<32x8x4096xi32>) {
  ^bb0(%word: i32, %shift: i32, %old: i32):
    %mask = arith.constant 15 : i32
    %shifted = arith.shrsi %word, %shift : i32
    %field = arith.andi %shifted, %mask : i32
    linalg.yield %field : i32
  } -> tensor<32x8x4096xi32>
  %rows = tensor.collapse_shape %fields [[0, 1], [2]] : tensor<32x8x4096xi32> into tensor<256x4096xi32>
  %codes = tensor.expand_shape %rows [[0, 1], [2]] output_shape [4, 64, 4096] : tensor<256x4096xi32> into tensor<4x64x4096xi32>
  %empty = tensor.empty() : tensor<4x64x4096xf16>
  %groups = linalg.generic {indexing_maps = [#all, #outer, #all], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%codes, %scales : tensor<4x64x4096xi32>, tensor<4x4096xf16>) outs(%empty : tensor<4x64x4096xf16>) {
  ^bb0(%code: i32, %scale: f16, %old: f16):
    %level = arith.sitofp %code : i32 to f16
    %weight = arith.mulf %level, %scale : f16
    linalg.yield %weight : f16
  } -> tensor<4x64x4096xf16>
  %w = tensor.collapse_shape %groups [[0, 1], [2]] : tensor<4x64x4096xf16> into tensor<256x4096xf16>
  %y = hetero.gemm %x, %w : tensor<3x256xf16>, tensor<256x4096xf16> -> tensor<3x4096xf32>
  return %y : tensor<3x4096xf32>
}
