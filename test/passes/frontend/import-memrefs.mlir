// A function on memrefs returns what it writes, and never overwrites what it
// still has to read, before or after fusion.
// RUN: hetero-opt %s --hetero-import-linalg | FileCheck %s
// RUN: hetero-opt %s --hetero-import-linalg --hetero-fuse | FileCheck %s

!m = memref<4x4xf32>

// CHECK-LABEL: @accumulate
// CHECK-SAME: %arg2: tensor<4x4xf32>) -> (tensor<4x4xf32> {hetero.updates = 2 : i64})
// CHECK-NEXT: %[[Y:.*]] = hetero.gemm %arg0, %arg1 c %arg2
// CHECK-NEXT: return %[[Y]]
func.func @accumulate(%a: !m, %b: !m, %c: memref<4x4xf32, strided<[?, 1], offset: ?>>) {
  linalg.matmul ins(%a, %b : !m, !m) outs(%c : memref<4x4xf32, strided<[?, 1], offset: ?>>)
  return
}

// x = x w must go through a temporary.
// CHECK-LABEL: @overwrites_operand
// CHECK-NEXT: %[[T:.*]] = hetero.gemm %arg0, %arg1 :
// CHECK-NEXT: %[[COPY:.*]] = hetero.map (%[[T]])
// CHECK: return %[[COPY]]
func.func @overwrites_operand(%x: !m, %w: !m) {
  %zero = arith.constant 0.0 : f32
  %t = memref.alloc() : !m
  linalg.fill ins(%zero : f32) outs(%t : !m)
  linalg.matmul ins(%x, %w : !m, !m) outs(%t : !m)
  memref.copy %t, %x : !m to !m
  memref.dealloc %t : !m
  return
}

// One of the two is put aside while it is overwritten.
// CHECK-LABEL: @swap
// CHECK: %[[SAVED:.*]] = hetero.map (%arg{{[01]}})
// CHECK: hetero.map (%arg{{[01]}})
// CHECK: hetero.map (%[[SAVED]])
// CHECK-NOT: hetero.map
func.func @swap(%a: !m, %b: !m) {
  %t = memref.alloca() : !m
  linalg.copy ins(%a : !m) outs(%t : !m)
  linalg.copy ins(%b : !m) outs(%a : !m)
  linalg.copy ins(%t : !m) outs(%b : !m)
  return
}

memref.global "private" constant @steps : memref<2xf32> = dense<[1.0, 2.0]>

func.func private @add(%from: memref<?xf32>, %to: memref<?xf32>) {
  linalg.add ins(%from, %to : memref<?xf32>, memref<?xf32>) outs(%to : memref<?xf32>)
  return
}

// A write through a cast, inside a call, still reaches the argument.
// CHECK-LABEL: @aliases
// CHECK-SAME: {hetero.updates = 0 : i64}
// CHECK: %[[STEPS:.*]] = arith.constant dense<[1.0
// CHECK: hetero.map (%[[STEPS]], %arg0)
func.func @aliases(%a: memref<2xf32>) {
  %steps = memref.get_global @steps : memref<2xf32>
  %from = memref.cast %steps : memref<2xf32> to memref<?xf32>
  %to = memref.cast %a : memref<2xf32> to memref<?xf32>
  call @add(%from, %to) : (memref<?xf32>, memref<?xf32>) -> ()
  return
}
