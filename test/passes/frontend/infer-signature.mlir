// The signature holds every equality of sizes, the signs and the legal overlaps.
// RUN: hetero-opt %s --hetero-import-linalg --hetero-infer-signature | FileCheck %s

!any = tensor<?x?xf32>

// A size refers to its first place, and a static one spreads to the types.
// CHECK-LABEL: @sizes(%arg0: tensor<?x8xf32>, %arg1: tensor<8x?xf32>, %arg2: f32, %arg3: tensor<?x?xf32>)
// CHECK-SAME{LITERAL}: inputs = [{sizes = [[0, 0], 8], type = f32}, {sizes = [8, [1, 1]], type = f32}, {type = f32}, {sizes = [[0, 0], [1, 1]], type = f32}]
// CHECK-SAME{LITERAL}: outputs = [{in_place = [3], sizes = [[0, 0], [1, 1]], type = f32}]
func.func @sizes(%a: !any, %b: tensor<8x?xf32>, %beta: f32, %c: !any) -> !any {
  %y = hetero.gemm %a, %b beta %beta c %c : !any, tensor<8x?xf32>, !any -> !any
  return %y : !any
}

// An argument that is only written must still have the result's sizes.
// CHECK-LABEL: @updates
// CHECK-SAME{LITERAL}: {sizes = [[0, 1], [0, 0]], type = f32}], outputs = [{in_place = [1], sizes = [[0, 1], [0, 0]], type = f32, updates = 1 : i64}]
func.func @updates(%a: memref<?x?xf32>, %b: memref<?x?xf32>) {
  linalg.transpose ins(%a : memref<?x?xf32>) outs(%b : memref<?x?xf32>) permutation = [1, 0]
  return
}

// The first result may replace only %c: it reads %a transposed, and %b is read
// after it.
// CHECK-LABEL: @in_place
// CHECK-SAME: outputs = [{in_place = [2], {{.*}}}, {in_place = [0, 1, 2],
func.func @in_place(%a: !any, %b: !any, %c: !any) -> (!any, !any) {
  %first = hetero.map (%a[1, 0], %b, %c) : !any, !any, !any -> !any {
  ^bb0(%x: f32, %y: f32, %z: f32):
    %sum = math.fma %x, %y, %z : f32
    hetero.yield %sum : f32
  }
  %second = arith.negf %b : !any
  return %first, %second : !any, !any
}

// CHECK-LABEL: @signs
// CHECK-SAME: inputs = [{sizes = [4, 4], type = ui8}, {sizes = [4, 4], type = i8}, {sizes = [4], type = ui8}]
// CHECK-SAME: outputs = [{sizes = [4, 4], type = ui8}]
func.func @signs(%a: tensor<4x4xi8>, %b: tensor<4x4xi8>, %v: tensor<4xi8>) -> tensor<4x4xi8> {
  %y = hetero.gemm %a unsigned, %b : tensor<4x4xi8>, tensor<4x4xi8> -> tensor<4x4xi8>
      epilogue (%v) : tensor<4xi8> {
  ^bb0(%sum: i32, %byte: i8):
    %x = arith.sitofp %sum : i32 to f32
    %divisor = arith.uitofp %byte : i8 to f32
    %quotient = arith.divf %x, %divisor : f32
    %out = arith.fptoui %quotient : f32 to i8
    hetero.yield %out : i8
  }
  return %y : tensor<4x4xi8>
}
