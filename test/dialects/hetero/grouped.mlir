// RUN: hetero-opt %s --split-input-file --verify-diagnostics | hetero-opt --split-input-file | FileCheck %s

// CHECK: hetero.gemm %arg0, %arg1 transposed ends %arg2 beta %arg3 c %arg4
// CHECK-SAME: : tensor<?x4xf32>, tensor<3x5x4xf32>, tensor<?xi64>, tensor<?x5xf32> -> tensor<?x5xf32> epilogue (%arg3) : f32
func.func @f(%a: tensor<?x4xf32>, %b: tensor<3x5x4xf32>, %ends: tensor<?xi64>, %s: f32, %c: tensor<?x5xf32>) {
  %0 = hetero.gemm %a, %b transposed ends %ends beta %s c %c
      : tensor<?x4xf32>, tensor<3x5x4xf32>, tensor<?xi64>, tensor<?x5xf32> -> tensor<?x5xf32> epilogue (%s) : f32 {
  ^bb0(%sum: f32, %in: f32):
    hetero.yield %in : f32
  }
  return
}

// -----

// The generic form need not count the ends of a product that has none.
// CHECK: hetero.gemm %arg0, %arg0 : tensor<4x4xf32>
func.func @f(%a: tensor<4x4xf32>) {
  %0 = "hetero.gemm"(%a, %a) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>}> ({})
      : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  return
}

// -----

func.func @f(%a: tensor<6x4xf32>, %b: tensor<3x4x5xf32>, %ends: tensor<2xi32>) {
  // expected-error @+1 {{the batch is 3 in B, but 2 in the ends}}
  %0 = hetero.gemm %a, %b ends %ends : tensor<6x4xf32>, tensor<3x4x5xf32>, tensor<2xi32> -> tensor<6x5xf32>
  return
}

// -----

func.func @f(%a: tensor<6x4xf32>, %b: tensor<3x4x5xf32>, %ends: tensor<3xf32>) {
  // expected-error @+1 {{needs a vector of i32 or i64 as its ends, but got 'tensor<3xf32>'}}
  %0 = hetero.gemm %a, %b ends %ends : tensor<6x4xf32>, tensor<3x4x5xf32>, tensor<3xf32> -> tensor<6x5xf32>
  return
}

// -----

func.func @f(%a: tensor<6x4xf32>, %b: tensor<4x5xf32>, %ends: tensor<3xi32>) {
  // expected-error @+1 {{with ends needs an A of rank 2 and a B of rank 3, but got ranks 2 and 2}}
  %0 = hetero.gemm %a, %b ends %ends : tensor<6x4xf32>, tensor<4x5xf32>, tensor<3xi32> -> tensor<6x5xf32>
  return
}
