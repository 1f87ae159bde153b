// A bound that is an argument can be checked, and never leads outside an array.

// DEFINE: %{run} = hetero run %s --input random --input random
// RUN: %{run} --input 5 --device host --check | FileCheck %s
// RUN: %{run} --input=-1 --device host --check | FileCheck %s
// CHECK: check passed
// RUN: %{run} --input 5 --check-each-pass --target sm_90a | FileCheck %s --check-prefix=EACH --implicit-check-not=WRONG
// EACH: hetero-map-to-gpu right

// RUN: not %{run} --input 1000000 --device host --check 2>&1 | FileCheck %s --check-prefix=PAST
// RUN: not %{run} --input 1000000 --check-each-pass --target sm_90a 2>&1 | FileCheck %s --check-prefix=SIMULATED
// PAST: subscript 0 of argument 1 runs past the end of the array
// SIMULATED: reaches the element [999999, 7]

func.func @gram(%x: memref<8x6xi32>, %g: memref<8x8xi32>, %n: index) {
  affine.for %i = 0 to %n {
    affine.for %j = 0 to 8 {
      affine.for %k = 0 to 6 {
        %u = affine.load %x[%i, %k] : memref<8x6xi32>
        %v = affine.load %x[%j, %k] : memref<8x6xi32>
        %old = affine.load %g[%i, %j] : memref<8x8xi32>
        %term = arith.muli %u, %v : i32
        %new = arith.addi %old, %term : i32
        affine.store %new, %g[%i, %j] : memref<8x8xi32>
      }
    }
  }
  return
}
