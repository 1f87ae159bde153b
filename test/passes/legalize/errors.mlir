// RUN: hetero-opt %s --split-input-file --verify-diagnostics \
// RUN:   --hetero-expand-math --hetero-expand-narrow-floats

module attributes {hetero.target = #hetero.target<"sm_80">} {
  func.func @f(%x: i32) -> i32 {
    // expected-error @+1 {{kernels cannot compute 'math.ipowi' in 'i32'}}
    %y = math.ipowi %x, %x : i32
    return %y : i32
  }
}

// -----

module attributes {hetero.target = #hetero.target<"host">} {
  func.func @f(%x: f32) -> f32 {
    // expected-error @+1 {{kernels cannot compute 'arith.remf' in 'f32'}}
    %y = arith.remf %x, %x : f32
    return %y : f32
  }
}

// -----

module attributes {hetero.target = #hetero.target<"spirv-gpu">} {
  func.func @f(%x: f32) -> f8E4M3FNUZ {
    // expected-error @+1 {{kernels cannot compute in 'f8E4M3FNUZ'}}
    %y = arith.truncf %x : f32 to f8E4M3FNUZ
    return %y : f8E4M3FNUZ
  }
}

// -----

module attributes {hetero.target = #hetero.target<"spirv-gpu">} {
  func.func @f(%x: f128) -> f128 {
    // expected-error @+1 {{kernels cannot compute 'math.sin' in 'f128'}}
    %y = math.sin %x : f128
    return %y : f128
  }
}
