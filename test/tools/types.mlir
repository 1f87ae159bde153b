// Complex numbers, booleans and 64-bit sums pass through `hetero run`, its files and its checks.
// DEFINE: %{npy} = %python %S/Inputs/npy.py
// DEFINE: %{run} = hetero run %s --device host

// Big-endian and in Fortran's order, this is [[1 + 2i, 3i], [-1, 2 - i]].
// RUN: %{npy} write %t.a.npy '>c8' F 2x2 1 2 -1 0 0 3 2 -1
// RUN: %{run} --entry complex --input %t.a.npy --output %t.out.npy --check
// RUN: %{npy} print %t.out.npy > %t
// CHECK: <c8 (2, 2) -3.0 1.0 -3.0 9.0 -3.0 -1.0 3.0 -7.0

// RUN: %{npy} write %t.real.npy '<f4' C 2x2x2 0 0 0 0 0 0 0 0
// RUN: not %{run} --entry complex --input %t.real.npy 2>> %t
// CHECK: the file holds float32 [2, 2, 2], but the program takes complex64

// RUN: %{npy} write %t.b.npy '<b1' C 2x2 0 1 1 0
// RUN: %{run} --entry booleans --input %t.b.npy --output %t.out.npy --check
// RUN: %{npy} print %t.out.npy >> %t
// CHECK: |b1 (2, 2) True True True True

// (2^32 + 3)^2 wraps to 6 * 2^32 + 9.
// RUN: %{npy} write %t.c.npy '<i8' C 1x1 4294967299
// RUN: %{run} --entry wide --input %t.c.npy --output %t.out.npy --check
// RUN: %{npy} print %t.out.npy >> %t
// CHECK: <i8 (1, 1) 25769803785
// RUN: FileCheck %s < %t

// RUN: hetero run %s --entry wide --dim 0:0=40 --check-each-pass --target sm_90a
// RUN: hetero run %s --entry complex --dim 0:0=20 --check-each-pass --target sm_90a

// The complex product is one real product of matrices, which only B is copied for.
// RUN: hetero-opt %s --hetero-import-linalg --hetero-fuse | FileCheck %s --check-prefix=IR
// IR-LABEL: func.func @complex
// IR-COUNT-1: hetero.map
// IR-NOT: hetero.map
// IR: hetero.gemm {{.*}} : tensor<?x?xf32>, tensor<?x?xf32> -> tensor<?x?xf32>
// IR-NOT: hetero.map
// IR: return

!c = tensor<?x?xcomplex<f32>>
func.func @complex(%a: !c) -> !c {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %a, %c0 : !c
  %zero = complex.constant [0.0 : f32, 0.0 : f32] : complex<f32>
  %empty = tensor.empty(%n, %n) : !c
  %zeros = linalg.fill ins(%zero : complex<f32>) outs(%empty : !c) -> !c
  %y = linalg.matmul ins(%a, %a : !c, !c) outs(%zeros : !c) -> !c
  return %y : !c
}

!b = tensor<?x?xi1>
func.func @booleans(%a: !b) -> !b {
  %y = linalg.matmul ins(%a, %a : !b, !b) outs(%a : !b) -> !b
  return %y : !b
}

!w = tensor<?x?xi64>
func.func @wide(%a: !w) -> !w {
  %y = hetero.gemm %a, %a : !w, !w -> !w
  return %y : !w
}
