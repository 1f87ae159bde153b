// What the verifier and the parser refuse in a gemm.
// RUN: hetero-opt %s --split-input-file --verify-diagnostics

func.func @f(%a: tensor<4x5xf32>, %b: tensor<6x4xf32>) {
  // expected-error @+1 {{K is 5 in A, but 6 in B}}
  %0 = hetero.gemm %a, %b : tensor<4x5xf32>, tensor<6x4xf32> -> tensor<4x4xf32>
  return
}

// -----

func.func @f(%a: tensor<4x5xf32>, %b: tensor<5x4xf32>) {
  // expected-error @+1 {{K is 5 in A, but 4 in B}}
  %0 = hetero.gemm %a, %b transposed : tensor<4x5xf32>, tensor<5x4xf32> -> tensor<4x4xf32>
  return
}

// -----

func.func @f(%a: tensor<2x4x4xf32>, %b: tensor<3x4x4xf32>) {
  // expected-error @+1 {{the batch is 2 in A, but 3 in B}}
  %0 = hetero.gemm %a, %b : tensor<2x4x4xf32>, tensor<3x4x4xf32> -> tensor<?x4x4xf32>
  return
}

// -----

func.func @f(%a: tensor<4x4xf32>, %b: tensor<4x4xf32>) {
  // expected-error @+1 {{N is 4 in B, but 7 in the result}}
  %0 = hetero.gemm %a, %b : tensor<4x4xf32>, tensor<4x4xf32> -> tensor<4x7xf32>
  return
}

// -----

func.func @f(%a: tensor<4x4xf32>, %b: tensor<4xf32>) {
  // expected-error @+1 {{the result has rank 2, but A and B make it 1}}
  %0 = hetero.gemm %a, %b : tensor<4x4xf32>, tensor<4xf32> -> tensor<4x4xf32>
  return
}

// -----

func.func @f(%a: tensor<1x1x4x4xf32>, %b: tensor<4x4xf32>) {
  // expected-error @+1 {{A has rank 4; it must be 1, 2 or 3}}
  %0 = hetero.gemm %a, %b : tensor<1x1x4x4xf32>, tensor<4x4xf32> -> tensor<4x4xf32>
  return
}

// -----

func.func @f(%a: tensor<4x4xf32>, %b: tensor<4xf32>) {
  // expected-error @+1 {{B is a vector, and cannot be transposed}}
  %0 = hetero.gemm %a, %b transposed : tensor<4x4xf32>, tensor<4xf32> -> tensor<4xf32>
  return
}

// -----

func.func @f(%a: tensor<4x4xi64>, %b: tensor<4x4xi8>, %s: i32) {
  // expected-error @+1 {{needs alpha and beta of the accumulator type 'i64'}}
  %0 = "hetero.gemm"(%a, %b, %s) <{operandSegmentSizes = array<i32: 1, 1, 1, 0, 0, 0>}> ({})
      : (tensor<4x4xi64>, tensor<4x4xi8>, i32) -> tensor<4x4xi64>
  return
}

// -----

func.func @f(%a: tensor<4x4xf32>, %b: tensor<4x4xi16>) {
  // expected-error @+1 {{only 8-bit integers can be multiplied with floats}}
  %0 = hetero.gemm %a, %b : tensor<4x4xf32>, tensor<4x4xi16> -> tensor<4x4xf32>
  return
}

// -----

func.func @f(%a: tensor<4x4xui8>, %b: tensor<4x4xi8>) {
  // expected-error @+1 {{cannot take elements of 'ui8'}}
  %0 = hetero.gemm %a, %b : tensor<4x4xui8>, tensor<4x4xi8> -> tensor<4x4xi32>
  return
}

// -----

func.func @f(%a: tensor<4x4xf32>, %b: tensor<4x4xf32>) {
  // expected-error @+1 {{only integers can be unsigned}}
  %0 = hetero.gemm %a unsigned, %b : tensor<4x4xf32>, tensor<4x4xf32> -> tensor<4x4xf32>
  return
}

// -----

func.func @f(%a: tensor<4x4xf32>, %b: tensor<4x4xf16>) {
  // expected-error @+1 {{precision tf32 is for f32 operands, but B has 'f16'}}
  %0 = hetero.gemm %a, %b precision = tf32 : tensor<4x4xf32>, tensor<4x4xf16> -> tensor<4x4xf32>
  return
}

// -----

func.func @f(%a: tensor<4x4xf32>, %b: tensor<4x4xf32>) {
  // expected-error @+1 {{unknown precision 'fast'}}
  %0 = hetero.gemm %a, %b precision = fast : tensor<4x4xf32>, tensor<4x4xf32> -> tensor<4x4xf32>
  return
}

// -----

func.func @f(%a: tensor<4x4xf32>, %b: tensor<4x4xf32>, %s: f32) {
  // expected-error @+1 {{has a beta but no c}}
  %0 = hetero.gemm %a, %b beta %s : tensor<4x4xf32>, tensor<4x4xf32> -> tensor<4x4xf32>
  return
}

// -----

func.func @f(%a: tensor<4x4xf32>, %b: tensor<4x4xf32>, %c: tensor<5x4xf32>) {
  // expected-error @+1 {{M is 4 in the result, but 5 in C}}
  %0 = hetero.gemm %a, %b c %c : tensor<4x4xf32>, tensor<4x4xf32>, tensor<5x4xf32> -> tensor<4x4xf32>
  return
}

// -----

func.func @f(%a: tensor<4x4xf32>, %b: tensor<4x4xf32>, %c: tensor<4x4xi32>) {
  // expected-error @+1 {{cannot add a C of 'i32' to sums of 'f32'}}
  %0 = hetero.gemm %a, %b c %c : tensor<4x4xf32>, tensor<4x4xf32>, tensor<4x4xi32> -> tensor<4x4xf32>
  return
}

// -----

func.func @f(%a: tensor<4x4xf32>, %b: tensor<4x4xf32>) {
  // expected-error @+1 {{the number of slices must be static}}
  %0 = hetero.gemm %a, %b slices : tensor<4x4xf32>, tensor<4x4xf32> -> tensor<?x4x4xf32>
  return
}

// -----

func.func @f(%a: tensor<4x4xf32>, %b: tensor<4x4xf32>, %c: tensor<2x4x4xf32>) {
  // expected-error @+1 {{gives partial sums, and can have no c or epilogue}}
  %0 = hetero.gemm %a, %b c %c slices : tensor<4x4xf32>, tensor<4x4xf32>, tensor<2x4x4xf32> -> tensor<2x4x4xf32>
  return
}

// -----

func.func @f(%a: tensor<4x4xf32>, %b: tensor<4x4xf32>) {
  // expected-error @+1 {{attribute 'schedule' failed to satisfy constraint}}
  %0 = hetero.gemm %a, %b {schedule = 3} : tensor<4x4xf32>, tensor<4x4xf32> -> tensor<4x4xf32>
  return
}

// -----

func.func @f(%a: tensor<4x4xf16>, %b: tensor<4x4xf16>) {
  // expected-error @+1 {{needs a region with arguments ('f32'), but got ('f16')}}
  %0 = hetero.gemm %a, %b : tensor<4x4xf16>, tensor<4x4xf16> -> tensor<4x4xf16> epilogue () {
  ^bb0(%sum: f16):
    hetero.yield %sum : f16
  }
  return
}

// -----

func.func @f(%a: tensor<4x4xf32>, %b: tensor<4x4xf32>) {
  // expected-error @+1 {{needs a region that ends in a hetero.yield of 'f16'}}
  %0 = hetero.gemm %a, %b : tensor<4x4xf32>, tensor<4x4xf32> -> tensor<4x4xf16> epilogue () {
  ^bb0(%sum: f32):
    hetero.yield %sum : f32
  }
  return
}
