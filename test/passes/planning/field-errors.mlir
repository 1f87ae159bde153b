// RUN: hetero-opt %s --split-input-file --verify-diagnostics --hetero-select-schedule

// A schedule's fields agree with each other, whatever the problem.

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xf32>, %b: tensor<256x256xf32>) -> tensor<256x256xf32> {
    // expected-error @+1 {{instruction = wgmma reads shared memory, and needs promote}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<instruction = wgmma>}
        : tensor<256x256xf32>, tensor<256x256xf32> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xf32>, %b: tensor<256x256xf32>) -> tensor<256x256xf32> {
    // expected-error @+1 {{instruction = mma_sync reads shared memory, and needs promote}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<instruction = mma_sync>}
        : tensor<256x256xf32>, tensor<256x256xf32> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xf32>, %b: tensor<256x256xf32>) -> tensor<256x256xf32> {
    // expected-error @+1 {{stages needs promote}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<stages = 2>}
        : tensor<256x256xf32>, tensor<256x256xf32> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xf32>, %b: tensor<256x256xf32>) -> tensor<256x256xf32> {
    // expected-error @+1 {{staging needs promote}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<staging = 1>}
        : tensor<256x256xf32>, tensor<256x256xf32> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xf32>, %b: tensor<256x256xf32>) -> tensor<256x256xf32> {
    // expected-error @+1 {{copy = tma needs at least 2 stages}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<promote = true, copy = tma>}
        : tensor<256x256xf32>, tensor<256x256xf32> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xf32>, %b: tensor<256x256xf32>) -> tensor<256x256xf32> {
    // expected-error @+1 {{stages is 3; copy = threads fills at most 2}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<promote = true, stages = 3>}
        : tensor<256x256xf32>, tensor<256x256xf32> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xf32>, %b: tensor<256x256xf32>) -> tensor<256x256xf32> {
    // expected-error @+1 {{instruction = wgmma needs copy = tma or threads}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<instruction = wgmma, promote = true,
        stages = 2, copy = cp_async>}
        : tensor<256x256xf32>, tensor<256x256xf32> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xf32>, %b: tensor<256x256xf32>) -> tensor<256x256xf32> {
    // expected-error @+1 {{specialize needs copy = tma}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<specialize = true>}
        : tensor<256x256xf32>, tensor<256x256xf32> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xf32>, %b: tensor<256x256xf32>) -> tensor<256x256xf32> {
    // expected-error @+1 {{cluster needs copy = tma}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<cluster = [2, 1]>}
        : tensor<256x256xf32>, tensor<256x256xf32> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xf32>, %b: tensor<256x256xf32>) -> tensor<256x256xf32> {
    // expected-error @+1 {{cluster has 9 blocks; the limit is 8}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<promote = true, stages = 2, copy = tma,
        cluster = [3, 3]>}
        : tensor<256x256xf32>, tensor<256x256xf32> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xf32>, %b: tensor<256x256xf32>) -> tensor<256x256xf32> {
    // expected-error @+1 {{teams needs specialize}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<teams = 2>}
        : tensor<256x256xf32>, tensor<256x256xf32> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xf32>, %b: tensor<256x256xf32>) -> tensor<256x256xf32> {
    // expected-error @+1 {{flush needs instruction = mma_sync or wgmma}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<flush = true>}
        : tensor<256x256xf32>, tensor<256x256xf32> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xf32>, %b: tensor<256x256xf32>) -> tensor<256x256xf32> {
    // expected-error @+1 {{staging needs instruction = mma_sync or wgmma}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<promote = true, staging = 1>}
        : tensor<256x256xf32>, tensor<256x256xf32> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xf32>, %b: tensor<256x256xf32>) -> tensor<256x256xf32> {
    // expected-error @+1 {{workers 16x16 do not divide tile 24x32}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<tile = [24, 32, 1]>}
        : tensor<256x256xf32>, tensor<256x256xf32> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xf32>, %b: tensor<256x256xf32>) -> tensor<256x256xf32> {
    // expected-error @+1 {{specialize needs a multiple of 128 threads; workers has 64}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<promote = true, stages = 2, copy = tma,
        specialize = true, workers = [8, 8]>}
        : tensor<256x256xf32>, tensor<256x256xf32> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xf32>, %b: tensor<256x256xf32>) -> tensor<256x256xf32> {
    // expected-error @+1 {{copy = tma needs a multiple of 32 threads; workers has 48}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<tile = [16, 24, 8], workers = [8, 6],
        promote = true, stages = 2, copy = tma>}
        : tensor<256x256xf32>, tensor<256x256xf32> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xf32>, %b: tensor<256x256xf32>) -> tensor<256x256xf32> {
    // expected-error @+1 {{tile has each thread read 512 elements of an operand in a K step; without promote the limit is 256}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<tile = [16, 16, 512]>}
        : tensor<256x256xf32>, tensor<256x256xf32> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xf32>, %b: tensor<256x256xf32>) -> tensor<256x256xf32> {
    // expected-error @+1 {{tile 272x256 gives each thread 272 elements; the limit is 256}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<tile = [272, 256, 1]>}
        : tensor<256x256xf32>, tensor<256x256xf32> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xf32>, %b: tensor<256x256xf32>) -> tensor<256x256xf32> {
    // expected-error @+1 {{tile gives each thread 16384 products in a K step; the limit is 8192}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<tile = [256, 256, 64]>}
        : tensor<256x256xf32>, tensor<256x256xf32> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xf32>, %b: tensor<256x256xf32>) -> tensor<256x256xf32> {
    // expected-error @+1 {{teams cannot go with split_k or split_precision}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<promote = true, stages = 2, copy = tma,
        specialize = true, teams = 2, split_k = 2>}
        : tensor<256x256xf32>, tensor<256x256xf32> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xi32>, %b: tensor<256x256xi32>) -> tensor<256x256xi32> {
    // expected-error @+1 {{teams cannot go with split_k or split_precision}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<promote = true, stages = 2, copy = tma,
        specialize = true, teams = 2, split_precision = true>}
        : tensor<256x256xi32>, tensor<256x256xi32> -> tensor<256x256xi32>
    return %c : tensor<256x256xi32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<64xf32>) -> tensor<64xf32> {
    // expected-error @+1 {{a map's schedule has only tile, workers, vector, resident and overlap}}
    %c = hetero.map (%a) {schedule = #hetero.schedule<promote = true>}
        : tensor<64xf32> -> tensor<64xf32> {
    ^bb0(%x: f32):
      hetero.yield %x : f32
    }
    return %c : tensor<64xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<64xf32>) -> tensor<64xf32> {
    // expected-error @+1 {{workers 16x16 do not divide tile 1x64}}
    %c = hetero.map (%a) {schedule = #hetero.schedule<tile = [1, 64, 1]>}
        : tensor<64xf32> -> tensor<64xf32> {
    ^bb0(%x: f32):
      hetero.yield %x : f32
    }
    return %c : tensor<64xf32>
  }
}
