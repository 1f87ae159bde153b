// RUN: hetero-opt %s --split-input-file --verify-diagnostics --hetero-select-schedule

// A schedule suits the types and layouts of its op.

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xf32>, %b: tensor<256x256xf32>) -> tensor<256x256xf32> {
    // expected-error @+1 {{split_precision needs integers, or precision = f32x}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<split_precision = true>}
        : tensor<256x256xf32>, tensor<256x256xf32> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xi32>, %b: tensor<256x256xi32>) -> tensor<256x256xi32>
      attributes {hetero.no_workspace} {
    // expected-error @+1 {{pack, split_k and split_precision need a workspace, and there is none}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<pack = true>}
        : tensor<256x256xi32>, tensor<256x256xi32> -> tensor<256x256xi32>
    return %c : tensor<256x256xi32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xi32>, %b: tensor<256x256xi32>) -> tensor<256x256xi32>
      attributes {hetero.no_workspace} {
    // expected-error @+1 {{pack, split_k and split_precision need a workspace, and there is none}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<split_k = 2>}
        : tensor<256x256xi32>, tensor<256x256xi32> -> tensor<256x256xi32>
    return %c : tensor<256x256xi32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xi32>, %b: tensor<256x256xi32>) -> tensor<256x256xi32>
      attributes {hetero.no_workspace} {
    // expected-error @+1 {{pack, split_k and split_precision need a workspace, and there is none}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<split_precision = true>}
        : tensor<256x256xi32>, tensor<256x256xi32> -> tensor<256x256xi32>
    return %c : tensor<256x256xi32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xf32>, %b: tensor<256x256xf32>) -> tensor<256x256xf32> {
    // expected-error @+1 {{instruction = wgmma cannot multiply f32 by f32 on sm_90a at this precision}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<tile = [64, 64, 32], workers = [1, 1],
        instruction = wgmma, promote = true>}
        : tensor<256x256xf32>, tensor<256x256xf32> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xi32>, %b: tensor<256x256xi32>) -> tensor<256x256xi32> {
    // expected-error @+1 {{instruction = wgmma cannot multiply i32 by i32}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<tile = [64, 64, 32], workers = [1, 1],
        instruction = wgmma, promote = true>}
        : tensor<256x256xi32>, tensor<256x256xi32> -> tensor<256x256xi32>
    return %c : tensor<256x256xi32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xf16>, %b: tensor<256x256xbf16>) -> tensor<256x256xf32> {
    // expected-error @+1 {{instruction = wgmma cannot multiply f16 by bf16}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<tile = [64, 64, 32], workers = [1, 1],
        instruction = wgmma, promote = true>}
        : tensor<256x256xf16>, tensor<256x256xbf16> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xf64>, %b: tensor<256x256xf64>) -> tensor<256x256xf64> {
    // expected-error @+1 {{instruction = wgmma cannot multiply f64 by f64}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<tile = [64, 64, 32], workers = [1, 1],
        instruction = wgmma, promote = true>}
        : tensor<256x256xf64>, tensor<256x256xf64> -> tensor<256x256xf64>
    return %c : tensor<256x256xf64>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_80">} {
  func.func @f(%a: tensor<256x256xf64>, %b: tensor<256x256xf64>) -> tensor<256x256xf64> {
    // expected-error @+1 {{instruction = mma_sync cannot multiply f64 by f64 on sm_80}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<tile = [32, 32, 32], workers = [1, 1],
        instruction = mma_sync, promote = true>}
        : tensor<256x256xf64>, tensor<256x256xf64> -> tensor<256x256xf64>
    return %c : tensor<256x256xf64>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xbf16>, %b: tensor<256x256xbf16>) -> tensor<256x256xf32> {
    // expected-error @+1 {{tile gives each worker 32x32x32; wgmma needs a multiple of 64x8x16}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<tile = [32, 32, 32], workers = [1, 1],
        instruction = wgmma, promote = true>}
        : tensor<256x256xbf16>, tensor<256x256xbf16> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xi8>, %b: tensor<256x256xi8>) -> tensor<256x256xi32> {
    // expected-error @+1 {{tile gives each worker 64x40x32; wgmma needs a multiple of 64x16x32}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<tile = [64, 40, 32], workers = [1, 1],
        instruction = wgmma, promote = true>}
        : tensor<256x256xi8>, tensor<256x256xi8> -> tensor<256x256xi32>
    return %c : tensor<256x256xi32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xf16>, %b: tensor<256x256xf16>) -> tensor<256x256xf32> {
    // expected-error @+1 {{tile gives each worker 16x16x8; mma_sync needs a multiple of 16x16x16}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<tile = [16, 16, 8], workers = [1, 1],
        instruction = mma_sync, promote = true>}
        : tensor<256x256xf16>, tensor<256x256xf16> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xbf16>, %b: tensor<256x256xbf16>) -> tensor<256x256xf32> {
    // expected-error @+1 {{tile gives each worker 272 columns; wgmma has at most 256}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<tile = [64, 272, 16], workers = [1, 1],
        instruction = wgmma, promote = true>}
        : tensor<256x256xbf16>, tensor<256x256xbf16> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xbf16>, %b: tensor<256x256xbf16>) -> tensor<256x256xf32> {
    // expected-error @+1 {{tile 256x256 needs 154 registers in each thread; with these workers, teams and resident there are 128}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<tile = [256, 256, 16],
        workers = [4, 1], instruction = wgmma, promote = true>}
        : tensor<256x256xbf16>, tensor<256x256xbf16> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xbf16>, %b: tensor<256x256xbf16>) -> tensor<256x256xf32> {
    // expected-error @+1 {{tile gives each worker 208 columns; with these workers, teams and resident, one wgmma can have 204}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<tile = [192, 208, 64],
        workers = [3, 1], instruction = wgmma, specialize = true, promote = true, stages = 2,
        copy = tma>}
        : tensor<256x256xbf16>, tensor<256x256xbf16> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xbf16>, %b: tensor<256x256xbf16>) -> tensor<256x256xf32> {
    // expected-error @+1 {{tile gives each worker 256 columns; with these workers, teams and resident, one wgmma can have 204}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<tile = [64, 256, 16], workers = [1, 1],
        resident = 2, instruction = wgmma, specialize = true, promote = true, stages = 2,
        copy = tma>}
        : tensor<256x256xbf16>, tensor<256x256xbf16> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xf32>, %b: tensor<256x256xf32>) -> tensor<256x256xf32> {
    // expected-error @+1 {{tile gives A 16 lines of 16 bytes; a swizzled buffer needs multiples of 8 lines and, for each worker, 32 bytes}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<tile = [16, 16, 4], promote = true,
        stages = 2, copy = tma>}
        : tensor<256x256xf32>, tensor<256x256xf32> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xf32>, %b: tensor<256x256xf32>) -> tensor<256x256xf32> {
    // expected-error @+1 {{tile has each thread copy 2048 elements of A; the limit is 256}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<tile = [2, 2, 1024], workers = [1, 1],
        promote = true>}
        : tensor<256x256xf32>, tensor<256x256xf32> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xf32>, %b: tensor<256xf32>) -> tensor<256xf32> {
    // expected-error @+1 {{copy = cp_async needs matrices; B is a vector}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<tile = [16, 16, 8], promote = true,
        stages = 2, copy = cp_async>}
        : tensor<256x256xf32>, tensor<256xf32> -> tensor<256xf32>
    return %c : tensor<256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x99xf32>, %b: tensor<99x256xf32>) -> tensor<256x256xf32> {
    // expected-error @+1 {{copy = tma cannot read A in its type, order and alignment; it needs pack}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<tile = [16, 16, 8], promote = true,
        stages = 2, copy = tma>}
        : tensor<256x99xf32>, tensor<99x256xf32> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xi8>, %b: tensor<256x256xi8>) -> tensor<256x256xi32> {
    // expected-error @+1 {{copy = tma cannot read B in its type, order and alignment; it needs pack}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<tile = [64, 64, 32], workers = [1, 1],
        swap = true, instruction = wgmma, promote = true, stages = 2, copy = tma>}
        : tensor<256x256xi8>, tensor<256x256xi8> -> tensor<256x256xi32>
    return %c : tensor<256x256xi32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xf32>, %b: tensor<256x256xf32>) -> tensor<256x256xf32> {
    // expected-error @+1 {{tile gives A lines of 8 bytes; copy = cp_async needs a multiple of 16}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<tile = [16, 16, 2], promote = true,
        stages = 2, copy = cp_async>}
        : tensor<256x256xf32>, tensor<256x256xf32> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xf32>, %b: tensor<256x256xf32>) -> tensor<256x256xf32> {
    // expected-error @+1 {{cluster divides the 8 lines of B among 2 blocks; each needs a multiple of 8}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<tile = [16, 16, 8], cluster = [2, 1],
        promote = true, stages = 2, copy = tma>}
        : tensor<256x256xf32>, tensor<256x256xf32> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xbf16>, %b: tensor<256x256xbf16>) -> tensor<256x256xf32> {
    // expected-error @+1 {{staging needs a result that is contiguous along the tile's N}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<tile = [64, 64, 32], workers = [1, 1],
        instruction = wgmma, promote = true, swap = true, staging = 1>}
        : tensor<256x256xbf16>, tensor<256x256xbf16> -> tensor<256x256xf32>
    return %c : tensor<256x256xf32>
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  func.func @f(%a: tensor<256x256xbf16>, %b: tensor<256x256xbf16>) -> tensor<256x256xbf16> {
    // expected-error @+1 {{staging needs a multiple of 32 bytes in a worker's row; tile gives 48}}
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<tile = [64, 24, 16], workers = [1, 1],
        staging = 1, instruction = wgmma, promote = true>}
        : tensor<256x256xbf16>, tensor<256x256xbf16> -> tensor<256x256xbf16>
    return %c : tensor<256x256xbf16>
  }
}
