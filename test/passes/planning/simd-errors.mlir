// RUN: hetero-opt %s --split-input-file --verify-diagnostics --hetero-select-schedule

module attributes {hetero.target = #hetero.target<"sm_80">} {
  func.func @f(%a: tensor<64x64xf32>) -> tensor<64x64xf32> {
    // expected-error @+1 {{instruction = simd needs spirv-cpu or host; the target is sm_80}}
    %c = hetero.gemm %a, %a {schedule = #hetero.schedule<instruction = simd,
        vector = 1>}
        : tensor<64x64xf32>, tensor<64x64xf32> -> tensor<64x64xf32>
    return %c : tensor<64x64xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"host">} {
  func.func @f(%a: tensor<64x64xf32>) -> tensor<64x64xf32> {
    // expected-error @+1 {{instruction = simd goes only with tile, workers, vector}}
    %c = hetero.gemm %a, %a {schedule = #hetero.schedule<instruction = simd,
        promote = true, stages = 2>}
        : tensor<64x64xf32>, tensor<64x64xf32> -> tensor<64x64xf32>
    return %c : tensor<64x64xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"host">} {
  func.func @f(%a: tensor<64x64xf32>) -> tensor<64x64xf32> {
    // expected-error @+1 {{register tile of 12 columns; vector = 8 does not divide that}}
    %c = hetero.gemm %a, %a {schedule = #hetero.schedule<instruction = simd,
        tile = [16, 48, 1], workers = [4, 4], vector = 8>}
        : tensor<64x64xf32>, tensor<64x64xf32> -> tensor<64x64xf32>
    return %c : tensor<64x64xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"host">} {
  func.func @f(%a: tensor<64x64xf32>) -> tensor<64x64xf32> {
    // expected-error @+1 {{register tile of 16x16, which is 64 vectors; the limit is 32}}
    %c = hetero.gemm %a, %a {schedule = #hetero.schedule<instruction = simd,
        workers = [1, 1], vector = 4>}
        : tensor<64x64xf32>, tensor<64x64xf32> -> tensor<64x64xf32>
    return %c : tensor<64x64xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"spirv-cpu">} {
  func.func @f(%a: tensor<64x64xf32>) -> tensor<64x64xf32> {
    // expected-error @+1 {{tile 96x128x64 needs 86 KiB of shared memory; spirv-cpu has 32}}
    %c = hetero.gemm %a, %a {schedule = #hetero.schedule<instruction = simd,
        tile = [96, 128, 64], workers = [16, 8], vector = 8, promote = true>}
        : tensor<64x64xf32>, tensor<64x64xf32> -> tensor<64x64xf32>
    return %c : tensor<64x64xf32>
  }
}
