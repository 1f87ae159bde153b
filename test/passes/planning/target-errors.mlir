// RUN: hetero-opt %s --split-input-file --verify-diagnostics --hetero-select-schedule

// A schedule asks only for what its target has.

module attributes {hetero.target = #hetero.target<"sm_90">} {
  func.func @f(%a: tensor<256x256xf32>, %b: tensor<256x256xf32>) -> tensor<256x256xf32> {
    // expected-error @+1 {{impossible schedule: instruction = wgmma needs sm_90a; the target is sm_90}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<instruction = wgmma, promote = true>}
        : tensor<256x256xf32>, tensor<256x256xf32> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

// Later chips have TMA, but not the `setmaxnreg` that an accumulator of 128 registers needs.
module attributes {hetero.target = #hetero.target<"sm_100">} {
  func.func @f(%a: tensor<256x256xf64>, %b: tensor<256x256xf64>) -> tensor<256x256xf64> {
    // expected-error @+1 {{tile 128x128 with specialize needs the producer's registers, and so sm_90a; the target is sm_100}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<tile = [128, 128, 16], vector = 2,
        specialize = true, promote = true, stages = 2, copy = tma>}
        : tensor<256x256xf64>, tensor<256x256xf64> -> tensor<256x256xf64>
    return %c : tensor<256x256xf64>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_75">} {
  func.func @f(%a: tensor<256x256xf32>, %b: tensor<256x256xf32>) -> tensor<256x256xf32> {
    // expected-error @+1 {{instruction = mma_sync needs sm_80 or later; the target is sm_75}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<instruction = mma_sync,
        promote = true>}
        : tensor<256x256xf32>, tensor<256x256xf32> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_80", opencl = true>} {
  func.func @f(%a: tensor<256x256xf32>, %b: tensor<256x256xf32>) -> tensor<256x256xf32> {
    // expected-error @+1 {{instruction = mma_sync needs sm_80 or later; the target is sm_80 in OpenCL}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<instruction = mma_sync,
        promote = true>}
        : tensor<256x256xf32>, tensor<256x256xf32> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_89">} {
  func.func @f(%a: tensor<256x256xf32>, %b: tensor<256x256xf32>) -> tensor<256x256xf32> {
    // expected-error @+1 {{copy = tma needs sm_90 or later; the target is sm_89}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<promote = true, stages = 2,
        copy = tma>}
        : tensor<256x256xf32>, tensor<256x256xf32> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"spirv-gpu">} {
  func.func @f(%a: tensor<256x256xf32>, %b: tensor<256x256xf32>) -> tensor<256x256xf32> {
    // expected-error @+1 {{copy = cp_async needs sm_80 or later; the target is spirv-gpu}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<copy = cp_async>}
        : tensor<256x256xf32>, tensor<256x256xf32> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_80">} {
  func.func @f(%a: tensor<256x256xf32>, %b: tensor<256x256xf32>) -> tensor<256x256xf32> {
    // expected-error @+1 {{overlap needs sm_90 or later; the target is sm_80}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<overlap = true>}
        : tensor<256x256xf32>, tensor<256x256xf32> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"spirv-gpu">} {
  func.func @f(%a: tensor<256x256xf32>, %b: tensor<256x256xf32>) -> tensor<256x256xf32> {
    // expected-error @+1 {{workers 32x16 make a block of 512 threads; spirv-gpu allows 256}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<tile = [32, 16, 1],
        workers = [32, 16]>}
        : tensor<256x256xf32>, tensor<256x256xf32> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xf32>, %b: tensor<256x256xf32>) -> tensor<256x256xf32> {
    // expected-error @+1 {{workers 32x32 make a block of 1056 threads; sm_90a allows 1024}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<tile = [32, 32, 8], workers = [32, 32],
        specialize = true, promote = true, stages = 2, copy = tma>}
        : tensor<256x256xf32>, tensor<256x256xf32> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xbf16>, %b: tensor<256x256xbf16>) -> tensor<256x256xf32> {
    // expected-error @+1 {{tile 128x256x64 with 5 stages needs 241 KiB of shared memory; sm_90a has 227}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<tile = [128, 256, 64],
        workers = [2, 1], stages = 5, copy = tma, instruction = wgmma, promote = true>}
        : tensor<256x256xbf16>, tensor<256x256xbf16> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_75">} {
  func.func @f(%a: tensor<64xf32>) -> tensor<64xf32> {
    // expected-error @+1 {{overlap needs sm_90 or later; the target is sm_75}}
    %c = hetero.map (%a) {schedule = #hetero.schedule<overlap = true>}
        : tensor<64xf32> -> tensor<64xf32> {
    ^bb0(%x: f32):
      hetero.yield %x : f32
    }
    return %c : tensor<64xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"host">} {
  func.func @f(%a: tensor<64xf32>) -> tensor<64xf32> {
    // expected-error @+1 {{workers 16x16 make a block of 256 threads; host allows 1}}
    %c = hetero.map (%a) {schedule = #hetero.schedule<vector = 2>}
        : tensor<64xf32> -> tensor<64xf32> {
    ^bb0(%x: f32):
      hetero.yield %x : f32
    }
    return %c : tensor<64xf32>
  }
}

// -----

// expected-error @+1 {{the module has no 'hetero.target'}}
module {}
