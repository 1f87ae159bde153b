// A nest that carries a tensor gives what the same product gives in linalg.

// RUN: split-file %s %t
// RUN: hetero run %t/loops.mlir --device host --check --reference %t/linalg.mlir | FileCheck %s
// CHECK: check passed

// A loop that reads an earlier value of its tensor is left to the importer.
// RUN: not hetero run %t/earlier.mlir 2>&1 | FileCheck %s --check-prefix=EARLIER
// EARLIER: cannot import 'scf.for'

//--- loops.mlir
func.func @f(%a: tensor<9x7xi32>, %b: tensor<7x5xi32>, %c: tensor<9x5xi32>) -> tensor<9x5xi32> {
  %zero = arith.constant 0 : i32
  %d = affine.for %k = 0 to 7 iter_args(%t0 = %c) -> tensor<9x5xi32> {
    %t3 = affine.for %i = 0 to 9 iter_args(%t1 = %t0) -> tensor<9x5xi32> {
      %x = tensor.extract %a[%i, %k] : tensor<9x7xi32>
      %counts = arith.cmpi ne, %x, %zero : i32
      %t4 = scf.if %counts -> tensor<9x5xi32> {
        %t5 = affine.for %j = 0 to 5 iter_args(%t2 = %t1) -> tensor<9x5xi32> {
          %y = tensor.extract %b[%k, %j] : tensor<7x5xi32>
          %old = tensor.extract %t2[%i, %j] : tensor<9x5xi32>
          %term = arith.muli %x, %y : i32
          %new = arith.addi %old, %term : i32
          %next = tensor.insert %new into %t2[%i, %j] : tensor<9x5xi32>
          affine.yield %next : tensor<9x5xi32>
        }
        scf.yield %t5 : tensor<9x5xi32>
      } else {
        scf.yield %t1 : tensor<9x5xi32>
      }
      affine.yield %t4 : tensor<9x5xi32>
    }
    affine.yield %t3 : tensor<9x5xi32>
  }
  return %d : tensor<9x5xi32>
}

//--- linalg.mlir
func.func @f(%a: tensor<9x7xi32>, %b: tensor<7x5xi32>, %c: tensor<9x5xi32>) -> tensor<9x5xi32> {
  %d = linalg.matmul ins(%a, %b : tensor<9x7xi32>, tensor<7x5xi32>) outs(%c : tensor<9x5xi32>) -> tensor<9x5xi32>
  return %d : tensor<9x5xi32>
}

//--- earlier.mlir
func.func @f(%a: tensor<8x2xi32>, %x: i32) -> tensor<8x2xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %b = affine.for %i = 0 to 8 iter_args(%t = %a) -> tensor<8x2xi32> {
    %u = tensor.insert %x into %t[%i, %c0] : tensor<8x2xi32>
    %old = tensor.extract %t[%i, %c0] : tensor<8x2xi32>
    %v = tensor.insert %old into %u[%i, %c1] : tensor<8x2xi32>
    affine.yield %v : tensor<8x2xi32>
  }
  return %b : tensor<8x2xi32>
}
