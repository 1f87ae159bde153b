// Upstream lowers this layer to loops in several ways, and each is raised to the
// same result again, with a GEMM.

// DEFINE: %{check} = hetero run %t --device host --check --reference %s | FileCheck %s --check-prefix=RIGHT && hetero-opt %t --hetero-raise-loops --hetero-import-linalg | FileCheck %s
// RUN: hetero-opt %s --convert-linalg-to-loops -o %t && %{check}
// RUN: hetero-opt %s --convert-linalg-to-parallel-loops --scf-parallel-loop-tiling=parallel-loop-tile-sizes=4,8 -o %t && %{check}
// RUN: hetero-opt %s --convert-linalg-to-affine-loops --affine-loop-tile=tile-size=8 -o %t && %{check}
// RUN: hetero-opt %s --convert-linalg-to-affine-loops --affine-loop-fusion --affine-parallelize -o %t && %{check}
// RUN: hetero-opt %s --pass-pipeline='builtin.module(func.func(convert-linalg-to-affine-loops,affine-loop-unroll{unroll-factor=4}))' -o %t && %{check}

// RIGHT: check passed
// CHECK-NOT: scf.
// CHECK: hetero.gemm

func.func private @product(%a: memref<19x22xi32>, %b: memref<22x13xi32>, %c: memref<19x13xi32>) {
  %zero = arith.constant 0 : i32
  linalg.fill ins(%zero : i32) outs(%c : memref<19x13xi32>)
  linalg.matmul ins(%a, %b : memref<19x22xi32>, memref<22x13xi32>) outs(%c : memref<19x13xi32>)
  return
}

func.func @layer(%a: memref<19x22xi32>, %b: memref<22x13xi32>, %floor: memref<19x13xi32>, %c: memref<19x13xi32>) {
  call @product(%a, %b, %c) : (memref<19x22xi32>, memref<22x13xi32>, memref<19x13xi32>) -> ()
  linalg.max ins(%c, %floor : memref<19x13xi32>, memref<19x13xi32>) outs(%c : memref<19x13xi32>)
  return
}
