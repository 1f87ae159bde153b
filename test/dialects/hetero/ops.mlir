// Every form of the ops prints as it was written, also by way of the generic
// form and of bytecode.
// RUN: hetero-opt %s | hetero-opt | FileCheck %s
// RUN: hetero-opt %s --mlir-print-op-generic | hetero-opt | FileCheck %s
// RUN: hetero-opt %s --emit-bytecode | hetero-opt | FileCheck %s

// CHECK-LABEL: @layouts
func.func @layouts(%m: tensor<?x?xf32>, %batch: tensor<4x?x?xf32>, %v: tensor<?xf32>) {
  // CHECK: hetero.gemm %arg0, %arg0 : tensor<?x?xf32>, tensor<?x?xf32> -> tensor<?x?xf16>
  %0 = hetero.gemm %m, %m : tensor<?x?xf32>, tensor<?x?xf32> -> tensor<?x?xf16>
  // CHECK: hetero.gemm %arg1 transposed, %arg0 transposed precision = tf32 :
  %1 = hetero.gemm %batch transposed, %m transposed precision = tf32
      : tensor<4x?x?xf32>, tensor<?x?xf32> -> tensor<4x?x?xf32>
  // CHECK: hetero.gemm %arg2, %arg1 : {{.*}} -> tensor<4x?xf32>
  %2 = hetero.gemm %v, %batch : tensor<?xf32>, tensor<4x?x?xf32> -> tensor<4x?xf32>
  // CHECK: hetero.gemm %arg2, %arg2 : {{.*}} -> tensor<f32>
  %3 = hetero.gemm %v, %v precision = exact : tensor<?xf32>, tensor<?xf32> -> tensor<f32>
  return
}

// CHECK-LABEL: @everything
func.func @everything(%a: tensor<8x8xi8>, %s: i32, %c: tensor<8x8xi16>, %v: tensor<8xf32>) {
  // CHECK:      hetero.gemm %arg0 transposed unsigned, %arg0 unsigned alpha %arg1 beta %arg1 c %arg2
  // CHECK-SAME: {schedule = #hetero.schedule<tile = [8, 8, 4]>}
  // CHECK-SAME: : tensor<8x8xi8>, tensor<8x8xi8>, tensor<8x8xi16> -> tensor<8x8xf32>
  // CHECK-SAME: epilogue (%arg3[0], %arg3, %arg1) : tensor<8xf32>, tensor<8xf32>, i32 {
  // CHECK-NEXT: ^bb0(%{{.*}}: i32, %[[ROW:.*]]: f32, %{{.*}}: f32, %{{.*}}: i32):
  // CHECK-NEXT: hetero.yield %[[ROW]] : f32
  %0 = hetero.gemm %a transposed unsigned, %a unsigned alpha %s beta %s c %c
      {schedule = #hetero.schedule<tile = [8, 8, 4]>}
      : tensor<8x8xi8>, tensor<8x8xi8>, tensor<8x8xi16> -> tensor<8x8xf32>
      epilogue (%v[0], %v[1], %s) : tensor<8xf32>, tensor<8xf32>, i32 {
  ^bb0(%sum: i32, %row: f32, %column: f32, %scalar: i32):
    hetero.yield %row : f32
  }
  // CHECK: -> tensor<8x8xi32> epilogue () {
  %1 = hetero.gemm %a, %a : tensor<8x8xi8>, tensor<8x8xi8> -> tensor<8x8xi32> epilogue () {
  ^bb0(%sum: i32):
    hetero.yield %sum : i32
  }
  return
}

// CHECK-LABEL: @internal
func.func @internal(%a: tensor<3x?x?xbf16>) {
  // CHECK: hetero.gemm %arg0, %arg0 planes slices :
  %0 = hetero.gemm %a, %a planes slices : tensor<3x?x?xbf16>, tensor<3x?x?xbf16> -> tensor<5x?x?xf32>
  // CHECK: hetero.map (%0[sum, 0, 1]) :
  %1 = hetero.map (%0[sum, 0, 1]) : tensor<5x?x?xf32> -> tensor<?x?xf32> {
  ^bb0(%x: f32):
    hetero.yield %x : f32
  }
  return
}

// CHECK-LABEL: @maps
func.func @maps(%t: tensor<8x?xf32>, %row: tensor<1x8xf32>, %s: f32, %n: index) {
  // Only the axes that differ from NumPy's are printed.
  // CHECK: hetero.map (%arg0[1, 0], %arg1, %arg1, %arg2) : {{.*}}, f32 -> tensor<?x8xf32> {
  %0 = hetero.map (%t[1, 0], %row, %row[broadcast, 1], %s)
      : tensor<8x?xf32>, tensor<1x8xf32>, tensor<1x8xf32>, f32 -> tensor<?x8xf32> {
  ^bb0(%a: f32, %b: f32, %c: f32, %d: f32):
    hetero.yield %a : f32
  }
  // CHECK: hetero.map (%arg1[broadcast, 0]) : tensor<1x8xf32> -> tensor<8xf32>
  %1 = hetero.map (%row[broadcast, 0]) : tensor<1x8xf32> -> tensor<8xf32> {
  ^bb0(%a: f32):
    hetero.yield %a : f32
  }
  // CHECK:      hetero.map () sizes(%arg3) {schedule = #hetero.schedule<vector = 4>} -> tensor<2x?xi32> {
  // CHECK-NEXT: hetero.index 1
  %2 = hetero.map () sizes(%n) {schedule = #hetero.schedule<vector = 4>} -> tensor<2x?xi32> {
    %j = hetero.index 1
    %value = arith.index_cast %j : index to i32
    hetero.yield %value : i32
  }
  return
}
