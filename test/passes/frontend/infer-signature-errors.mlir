// Sizes that contradict each other or come from nowhere.
// RUN: hetero-opt %s --hetero-infer-signature --split-input-file --verify-diagnostics

func.func @f(%a: tensor<?x?xf32>, %b: tensor<3x4xf32>, %c: tensor<5x4xf32>) -> tensor<?x4xf32> {
  %first = hetero.gemm %a, %b : tensor<?x?xf32>, tensor<3x4xf32> -> tensor<?x4xf32>
  // expected-error @+1 {{a size must be both 3 and 5}}
  %0 = hetero.gemm %a, %c : tensor<?x?xf32>, tensor<5x4xf32> -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// -----

func.func @f(%x: f32, %count: i32) -> tensor<?xf32> {
  %n = arith.index_cast %count : i32 to index
  // expected-error @+1 {{cannot derive the size along axis 0}}
  %0 = hetero.map (%x) sizes(%n) : f32 -> tensor<?xf32> {
  ^bb0(%y: f32):
    hetero.yield %y : f32
  }
  return %0 : tensor<?xf32>
}

// -----

func.func @f() -> tensor<4x4xf32> {
  // expected-error @+1 {{run hetero-import-linalg first}}
  %0 = tensor.empty() : tensor<4x4xf32>
  return %0 : tensor<4x4xf32>
}

// -----

func.func @f(%0: tensor<4x4xf32>) -> tensor<4x4xf32> {
  // expected-error @+1 {{result 0 needs a copy}}
  return %0 : tensor<4x4xf32>
}
