// Forms that only exporters write.
// RUN: hetero-opt %s --hetero-import-linalg --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @cumsum
// CHECK: arith.cmpi ule
// CHECK: hetero.reduce
func.func @cumsum(%x: tensor<?x?xi64>, %last: tensor<?xi64>) -> tensor<?x?xi64> {
  %0:2 = tm_tensor.scan dimension(1) inclusive(true) ins(%x : tensor<?x?xi64>) outs(%x, %last : tensor<?x?xi64>, tensor<?xi64>) {
  ^bb0(%a: i64, %b: i64):
    %sum = arith.addi %a, %b : i64
    tm_tensor.yield %sum : i64
  } -> tensor<?x?xi64>, tensor<?xi64>
  return %0#0 : tensor<?x?xi64>
}

// -----

func.func @f(%x: tensor<4xf32>, %last: tensor<f32>) -> tensor<4xf32> {
  // expected-error @+1 {{a scan must be inclusive, combine by one op such as a sum}}
  %0:2 = tm_tensor.scan dimension(0) inclusive(true) ins(%x : tensor<4xf32>) outs(%x, %last : tensor<4xf32>, tensor<f32>) {
  ^bb0(%a: f32, %b: f32):
    %rest = arith.subf %a, %b : f32
    tm_tensor.yield %rest : f32
  } -> tensor<4xf32>, tensor<f32>
  return %0#0 : tensor<4xf32>
}

// -----

func.func @f(%x: tensor<4xf32>, %last: tensor<f32>) {
  // expected-error @+1 {{one of its axes as 'dimension'}}
  %0:2 = tm_tensor.scan dimension(1) inclusive(true) ins(%x : tensor<4xf32>) outs(%x, %last : tensor<4xf32>, tensor<f32>) {
  ^bb0(%a: f32, %b: f32):
    tm_tensor.yield %a : f32
  } -> tensor<4xf32>, tensor<f32>
  return
}

// -----

// CHECK: @unsigned(%arg0: tensor<4xi32> {hetero.declared = ui32}) -> (tensor<4xi32> {hetero.declared = ui32})
// CHECK-NOT: unrealized_conversion_cast
func.func @unsigned(%x: tensor<4xui32>) -> tensor<4xui32> {
  %bits = builtin.unrealized_conversion_cast %x : tensor<4xui32> to tensor<4xi32>
  %twice = arith.addi %bits, %bits : tensor<4xi32>
  %y = builtin.unrealized_conversion_cast %twice : tensor<4xi32> to tensor<4xui32>
  return %y : tensor<4xui32>
}
