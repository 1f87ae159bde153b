// RUN: hetero-opt %s --split-input-file --verify-diagnostics \
// RUN:   --hetero-expand-math --hetero-expand-narrow-floats

module attributes {hetero.target = #hetero.target<"sm_80">} {
  func.func @f(%x: f64) -> f64 {
    // expected-error @+1 {{kernels cannot compute 'math.sin' in 'f64'}}
    %y = math.sin %x : f64
    return %y : f64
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
  func.func @f(%x: f32) -> f16 {
    // expected-error @+1 {{a cast to 'f16' rounds to nearest even, not 'upward'}}
    %y = arith.truncf %x upward : f32 to f16
    return %y : f16
  }
}
