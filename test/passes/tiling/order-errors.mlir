// DEFINE: %{tiled} = not hetero-opt %s --hetero-pack --hetero-tile
// DEFINE: %{says} = 2>&1 | FileCheck %s -DMESSAGE=

// A pass that runs too early or too late names the pass that must come first.

// CHECK: error: {{.*}}[[MESSAGE]]

// RUN: not hetero-opt %s --hetero-promote %{says}"is not tiled; run hetero-tile first"
// RUN: not hetero-opt %s --hetero-tile %{says}"it needs pack, and hetero-pack to run first"
// RUN: sed 's/{schedule = #wgmma}//' %s | not hetero-opt --hetero-tile \
// RUN:   %{says}"has no schedule; run hetero-select-schedule first"
// RUN: %{tiled} --hetero-vectorize %{says}"run hetero-promote before hetero-vectorize"
// RUN: %{tiled} --hetero-map-to-gpu %{says}"hetero-vectorize must run before hetero-map-to-gpu"
// RUN: %{tiled} --hetero-promote --hetero-pipeline --hetero-order-tiles \
// RUN:   %{says}"hetero-order-tiles must run before hetero-pipeline"
// RUN: %{tiled} --hetero-promote --hetero-vectorize --hetero-promote \
// RUN:   %{says}"hetero-promote must run before hetero-vectorize"
// RUN: %{tiled} --hetero-promote --hetero-vectorize --hetero-pipeline \
// RUN:   %{says}"hetero-pipeline must run before hetero-vectorize"
// RUN: %{tiled} --hetero-promote --hetero-pipeline --hetero-vectorize --hetero-specialize \
// RUN:   %{says}"hetero-specialize must run before hetero-vectorize"

#wgmma = #hetero.schedule<tile = [64, 16, 16], instruction = wgmma, workers = [1, 1], pack = true,
                          group = 2, promote = true, stages = 2, copy = tma, specialize = true>

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<64x99xf16>) -> tensor<64x64xf32> {
    %c = hetero.gemm %a, %a transposed {schedule = #wgmma}
        : tensor<64x99xf16>, tensor<64x99xf16> -> tensor<64x64xf32>
    return %c : tensor<64x64xf32>
  }
}
