// RUN: hetero-opt %s --verify-diagnostics --hetero-tile

// A size that 32-bit coordinates cannot reach is refused, and not cut down to 8.

module attributes {hetero.target = #hetero.target<"sm_80">} {
  func.func @f(%x: tensor<4294967304xf32>) -> tensor<f32> {
    // expected-error @+1 {{has a size of 4294967304; the limit is 2147479552}}
    %c = hetero.gemm %x, %x {schedule = #hetero.schedule<vector = 1>}
        : tensor<4294967304xf32>, tensor<4294967304xf32> -> tensor<f32>
    return %c : tensor<f32>
  }
}
