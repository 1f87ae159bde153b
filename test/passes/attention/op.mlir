// The op survives being printed and parsed, and its verifier names what is wrong.
// RUN: hetero-opt %s --split-input-file --verify-diagnostics | hetero-opt --split-input-file | FileCheck %s

// CHECK: hetero.attention (%arg0[1, 0, 2], %arg1, %arg1) sizes(%arg2) {query_axis = 0 : i64, weights = f16}
func.func @f(%q: tensor<?x4x8xf16>, %k: tensor<5x8xf16>, %n: index) -> tensor<?x4x8xf16> {
  %o = hetero.attention (%q[1, 0, 2], %k, %k) sizes(%n) {query_axis = 0, weights = f16}
      : tensor<?x4x8xf16>, tensor<5x8xf16>, tensor<5x8xf16> -> tensor<?x4x8xf16> {
  ^bb0(%product: f32):
    hetero.yield %product : f32
  }
  return %o : tensor<?x4x8xf16>
}

// -----

func.func @f(%q: tensor<3x8xf16>, %k: tensor<5x8xf16>, %v: tensor<6x8xf16>) {
  // expected-error @+1 {{input 2 has size 6 where the result has 5, along axis 0}}
  %o = hetero.attention (%q, %k, %v) {weights = f16} : tensor<3x8xf16>, tensor<5x8xf16>, tensor<6x8xf16> -> tensor<3x8xf16> {
  ^bb0(%product: f32):
    hetero.yield %product : f32
  }
  return
}

// -----

func.func @f(%x: tensor<3x?xf16>) {
  // expected-error @+1 {{needs head sizes that are static, and not 0}}
  %o = hetero.attention (%x, %x, %x) {weights = f16} : tensor<3x?xf16>, tensor<3x?xf16>, tensor<3x?xf16> -> tensor<3x8xf16> {
  ^bb0(%product: f32):
    hetero.yield %product : f32
  }
  return
}
