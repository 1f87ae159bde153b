// The work on each element is parted from the combining, which may then run in any order.
// RUN: hetero-opt %s --hetero-import-linalg --hetero-fuse | FileCheck %s

#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>

// CHECK-LABEL: @narrow_sum
// CHECK: %[[TERMS:.*]] = hetero.map (%arg0) {{.*}} -> tensor<4x?xf32>
// CHECK:   math.absf
// CHECK: %[[SUMS:.*]] = hetero.reduce (%[[TERMS]]) over [1] init (%{{.*}}) unordered {{.*}} -> tensor<4xf32>
// CHECK: hetero.map (%[[SUMS]], %arg1)
// CHECK:   arith.addf {{.*}} : f32
// CHECK:   arith.truncf
func.func @narrow_sum(%x: tensor<4x?xf16>, %init: tensor<4xf16>) -> tensor<4xf16> {
  %r = linalg.reduce ins(%x : tensor<4x?xf16>) outs(%init : tensor<4xf16>) dimensions = [1] (%in: f16, %acc: f16) {
    %size = math.absf %in : f16
    %next = arith.addf %acc, %size : f16
    linalg.yield %next : f16
  }
  return %r : tensor<4xf16>
}

// CHECK-LABEL: @unused_index
// CHECK-NOT: i64
// CHECK: hetero.reduce (%arg0) over [1] init (%{{.*}}) unordered
// CHECK-NOT: i64
// CHECK: return
func.func @unused_index(%x: tensor<4x9xf32>) -> tensor<4xf32> {
  %low = arith.constant dense<0xFF800000> : tensor<4xf32>
  %zero = arith.constant dense<0> : tensor<4xi64>
  %r:2 = linalg.generic {indexing_maps = [#all, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<4x9xf32>) outs(%low, %zero : tensor<4xf32>, tensor<4xi64>) {
  ^bb0(%in: f32, %best: f32, %at: i64):
    %j = linalg.index 1 : index
    %i = arith.index_cast %j : index to i64
    %max = arith.maximumf %in, %best : f32
    %wins = arith.cmpf ogt, %in, %best : f32
    %index = arith.select %wins, %i, %at : i64
    linalg.yield %max, %index : f32, i64
  } -> (tensor<4xf32>, tensor<4xi64>)
  return %r#0 : tensor<4xf32>
}

// JAX's arg-max breaks ties by the indices that it is given.
// CHECK-LABEL: @given_indices
// CHECK: hetero.reduce (%arg0, %arg1) over [1] init (%{{.*}}) unordered
func.func @given_indices(%x: tensor<4x9xf32>, %indices: tensor<4x9xi32>) -> tensor<4xi32> {
  %low = arith.constant dense<0xFF800000> : tensor<4xf32>
  %zero = arith.constant dense<0> : tensor<4xi32>
  %r:2 = linalg.reduce ins(%x, %indices : tensor<4x9xf32>, tensor<4x9xi32>) outs(%low, %zero : tensor<4xf32>, tensor<4xi32>)
      dimensions = [1] (%in: f32, %i: i32, %best: f32, %at: i32) {
    %greater = arith.cmpf ogt, %in, %best : f32
    %nan = arith.cmpf une, %in, %in : f32
    %takes = arith.ori %greater, %nan : i1
    %equal = arith.cmpf oeq, %in, %best : f32
    %earlier = arith.cmpi slt, %i, %at : i32
    %tie = arith.andi %equal, %earlier : i1
    %wins = arith.ori %takes, %tie : i1
    %max = arith.select %takes, %in, %best : f32
    %index = arith.select %wins, %i, %at : i32
    linalg.yield %max, %index : f32, i32
  }
  return %r#1 : tensor<4xi32>
}

// CHECK-LABEL: @order_counts
// CHECK: hetero.reduce (%arg0) over [0, 1] init (%arg1) : (
// CHECK:   arith.subf
func.func @order_counts(%x: tensor<4x9xf32>, %init: tensor<f32>) -> tensor<f32> {
  %r = linalg.reduce ins(%x : tensor<4x9xf32>) outs(%init : tensor<f32>) dimensions = [0, 1] (%in: f32, %acc: f32) {
    %next = arith.subf %in, %acc : f32
    linalg.yield %next : f32
  }
  return %r : tensor<f32>
}
