// Equalities of sizes that no remaining op implies are recorded, and no others.
// RUN: hetero-opt %s --hetero-import-linalg --hetero-fuse --hetero-infer-signature | FileCheck %s

!any = tensor<?x?xf32>

// CHECK-LABEL: @slip
// CHECK-SAME{LITERAL}: hetero.size_checks = [[[1, 1], [0, 1]]]
func.func @slip(%a: !any, %b: !any) -> !any {
  %zero = arith.constant 0.0 : f32
  %z = linalg.fill ins(%zero : f32) outs(%a : !any) -> !any
  %y = linalg.matmul ins(%a, %b : !any, !any) outs(%z : !any) -> !any
  return %y : !any
}

// CHECK-LABEL: @computed
// CHECK-SAME{LITERAL}: hetero.size_checks = [[[0, 0], ["+", [1], 1]]]
func.func @computed(%a: tensor<?xf32>, %n: index) -> tensor<?xf32> {
  %one = arith.constant 1 : index
  %size = arith.addi %n, %one : index
  %e = tensor.empty(%size) : tensor<?xf32>
  %y = linalg.abs ins(%a : tensor<?xf32>) outs(%e : tensor<?xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// CHECK-LABEL: @implied
// CHECK-NOT: size_checks
func.func @implied(%a: !any, %b: !any) -> !any {
  %y = linalg.add ins(%a, %b : !any, !any) outs(%b : !any) -> !any
  return %y : !any
}
