// The ops that nests become, and the checks that they leave to a launch.

// RUN: hetero-opt %s --split-input-file --hetero-raise-loops | FileCheck %s

// Sizes that are asserted to be equal need no slice, and tiles of a run-time size join.
// CHECK-LABEL: @tiled
// CHECK:       cf.assert {{.*}}step is not positive
// CHECK-NOT:   extract
// CHECK:       %[[SUM:.*]] = linalg.generic {{.*}}["parallel", "reduction"]
// CHECK-NOT:   insert
// CHECK:       materialize_in_destination %[[SUM]] in writable %arg3
func.func @tiled(%tile: index, %a: memref<?x8xf32>, %x: memref<8xf32>, %y: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = memref.dim %a, %c0 : memref<?x8xf32>
  %length = memref.dim %y, %c0 : memref<?xf32>
  %same = arith.cmpi eq, %length, %m : index
  cf.assert %same, "y must have a row's length"
  scf.for %start = %c0 to %m step %tile {
    %next = arith.addi %start, %tile : index
    %end = arith.minsi %next, %m : index
    affine.for %k = 0 to 8 {
      scf.for %i = %start to %end step %c1 {
        %u = memref.load %a[%i, %k] : memref<?x8xf32>
        %v = memref.load %x[%k] : memref<8xf32>
        %old = memref.load %y[%i] : memref<?xf32>
        %new = math.fma %u, %v, %old : f32
        memref.store %new, %y[%i] : memref<?xf32>
      }
    }
  }
  return
}

// -----

// The rows of a dense flat array are a reshape, and a parallel reduction is a sum.
// CHECK-LABEL: @flat
// CHECK:       cf.assert {{.*}}subscript 0 of argument 1 runs past the end
// CHECK:       tensor.extract_slice
// CHECK:       tensor.expand_shape
// CHECK:       linalg.generic {{.*}}["reduction", "reduction"]
func.func @flat(%n: index, %a: memref<?xi32>, %total: memref<i32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %sum = scf.parallel (%i, %j) = (%c0, %c0) to (%n, %n) step (%c1, %c1) init (%zero) -> i32 {
    %row = arith.muli %i, %n : index
    %place = arith.addi %row, %j : index
    %x = memref.load %a[%place] : memref<?xi32>
    scf.reduce(%x : i32) {
    ^bb0(%left: i32, %right: i32):
      %both = arith.addi %left, %right : i32
      scf.reduce.return %both : i32
    }
  }
  memref.store %sum, %total[] : memref<i32>
  return
}

// -----

// A buffer that each iteration allocates gets an axis for that loop, and linalg
// in a loop, on a subview, counts as loops.
// CHECK-LABEL: @rows
// CHECK:       linalg.fill {{.*}} -> tensor<6x4xf32>
// CHECK:       linalg.generic {{.*}}["parallel", "parallel", "reduction"]
// CHECK-NOT:   memref.alloca
func.func @rows(%a: memref<6x5xf32>, %b: memref<5x4xf32>, %c: memref<6x4xf32>) {
  %zero = arith.constant 0.0 : f32
  affine.for %i = 0 to 6 {
    %line = memref.alloca() : memref<4xf32>
    %row = memref.subview %a[%i, 0] [1, 5] [1, 1] : memref<6x5xf32> to memref<5xf32, strided<[1], offset: ?>>
    linalg.fill ins(%zero : f32) outs(%line : memref<4xf32>)
    linalg.vecmat ins(%row, %b : memref<5xf32, strided<[1], offset: ?>>, memref<5x4xf32>) outs(%line : memref<4xf32>)
    affine.for %j = 0 to 4 {
      %x = affine.load %line[%j] : memref<4xf32>
      affine.store %x, %c[%i, %j] : memref<6x4xf32>
    }
  }
  return
}
