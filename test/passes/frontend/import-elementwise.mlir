// Elementwise ops, constants, casts and calls all become maps on tensors.
// RUN: hetero-opt %s --hetero-import-linalg | FileCheck %s
// RUN: hetero-opt %s --hetero-import-linalg --hetero-import-linalg | FileCheck %s

// A captured scalar becomes an input, and a loop becomes the axis that it runs along.
// CHECK-LABEL: @generic
// CHECK: hetero.map (%arg0[broadcast, 0], %arg1) : tensor<1x?xi32>, i32 -> tensor<?x5xi32>
// CHECK: hetero.index 1
func.func @generic(%a: tensor<1x?xi32>, %s: i32, %shape: tensor<?x5xi32>) -> tensor<?x5xi32> {
  %y = linalg.generic {iterator_types = ["parallel", "parallel"],
      indexing_maps = [affine_map<(i, j) -> (0, j)>, affine_map<(i, j) -> (j, i)>]}
      ins(%a : tensor<1x?xi32>) outs(%shape : tensor<?x5xi32>) {
  ^bb0(%x: i32, %unused: i32):
    %i = linalg.index 0 : index
    %n = arith.index_cast %i : index to i32
    %p = arith.muli %x, %n : i32
    %sum = arith.addi %p, %s : i32
    linalg.yield %sum : i32
  } -> tensor<?x5xi32>
  return %y : tensor<?x5xi32>
}

// CHECK-LABEL: @named
// CHECK: math.exp
// CHECK: arith.subf
// CHECK: arith.mulf
func.func @named(%a: tensor<4xf32>) -> tensor<4xf32> {
  %0 = linalg.exp ins(%a : tensor<4xf32>) outs(%a : tensor<4xf32>) -> tensor<4xf32>
  %1 = linalg.elementwise kind = #linalg.elementwise_kind<sub>
      ins(%0, %a : tensor<4xf32>, tensor<4xf32>) outs(%a : tensor<4xf32>) -> tensor<4xf32>
  %2 = linalg.map { arith.mulf } ins(%1, %a : tensor<4xf32>, tensor<4xf32>) outs(%a : tensor<4xf32>)
  return %2 : tensor<4xf32>
}

// Booleans travel between maps as bytes.
// CHECK-LABEL: @whole_tensors
// CHECK: %[[MASK:.*]] = hetero.map (%arg0, %arg1) : {{.*}} -> tensor<?xi8>
// CHECK: arith.extui %{{.*}} : i1 to i8
// CHECK: hetero.map (%[[MASK]], %arg0, %arg1)
// CHECK: arith.trunci %{{.*}} : i8 to i1
func.func @whole_tensors(%a: tensor<?xf32>, %b: tensor<?xf32>) -> tensor<?xf32> {
  %mask = arith.cmpf olt, %a, %b : tensor<?xf32>
  %y = arith.select %mask, %a, %b : tensor<?xi1>, tensor<?xf32>
  return %y : tensor<?xf32>
}

// The size of an intermediate tensor is traced back to an argument.
// CHECK-LABEL: @sizes
// CHECK-NOT: hetero.map
// CHECK: %[[N:.*]] = tensor.dim %arg0
// CHECK-NEXT: hetero.map (%arg1) sizes(%[[N]]) : f32 -> tensor<?xf32>
func.func @sizes(%a: tensor<?xf32>, %s: f32) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %t = math.exp %a : tensor<?xf32>
  %n = tensor.dim %t, %c0 : tensor<?xf32>
  %y = tensor.splat %s[%n] : tensor<?xf32>
  return %y : tensor<?xf32>
}

// A cast to a static size is a demand on the argument.
// CHECK-LABEL: @cast(%arg0: tensor<4xf32>) -> tensor<1x4xf32>
// CHECK: hetero.map (%{{.*}}) : tensor<4xf32> -> tensor<1x4xf32>
func.func @cast(%a: tensor<?xf32>) -> tensor<1x4xf32> {
  %t = math.exp %a : tensor<?xf32>
  %four = tensor.cast %t : tensor<?xf32> to tensor<4xf32>
  %y = tensor.expand_shape %four [[0, 1]] output_shape [1, 4] : tensor<4xf32> into tensor<1x4xf32>
  return %y : tensor<1x4xf32>
}

// Each result gets an op of its own.
// CHECK-LABEL: @results
// CHECK: %[[DENSE:.*]] = arith.constant dense<[1.000000e+00, 2.000000e+00]>
// CHECK: %[[SPLAT:.*]] = hetero.map () -> tensor<2xf32>
// CHECK: %[[R0:.*]] = hetero.map (%arg0)
// CHECK: %[[R1:.*]] = hetero.map (%[[DENSE]])
// CHECK: %[[R3:.*]] = hetero.map (%[[SPLAT]])
// CHECK: return %[[R0]], %[[R1]], %[[SPLAT]], %[[R3]]
func.func @results(%a: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) {
  %dense = arith.constant dense_resource<pair> : tensor<2xf32>
  %splat = arith.constant dense<3.0> : tensor<2xf32>
  return %a, %dense, %splat, %splat : tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>
}

// CHECK-NOT: @square
func.func private @square(%a: tensor<?xf32>) -> tensor<?xf32> {
  %y = arith.mulf %a, %a : tensor<?xf32>
  return %y : tensor<?xf32>
}

// CHECK-LABEL: @calls
// CHECK: %[[ONCE:.*]] = hetero.map (%arg0)
// CHECK: hetero.map (%[[ONCE]])
func.func @calls(%a: tensor<?xf32>) -> tensor<?xf32> {
  %once = call @square(%a) : (tensor<?xf32>) -> tensor<?xf32>
  %twice = call @square(%once) : (tensor<?xf32>) -> tensor<?xf32>
  return %twice : tensor<?xf32>
}

{-# dialect_resources: {builtin: {pair: "0x040000000000803F00000040"}} #-}
