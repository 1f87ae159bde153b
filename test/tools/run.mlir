// Files and numbers go in, and files come out.
// REQUIRES: opencl
// DEFINE: %{npy} = %python %S/Inputs/npy.py
// DEFINE: %{run} = hetero run --device opencl

// RUN: %{npy} write %t.a.npy '<f4' C 2x3 1 2 3 4 5 6
// RUN: %{npy} write %t.b.npy '>f4' F 3x2 1 0 1 0 1 1
// RUN: %{run} %s --entry scaled --input %t.a.npy --input %t.b.npy --input 0.5 \
// RUN:   --output %t.c.npy --output %t.d.npy --check > %t
// CHECK: check passed: 8 elements within bounds
// RUN: %{npy} print %t.c.npy >> %t
// CHECK: <f4 (2, 2) 2.0 2.5 5.0 5.5
// RUN: %{npy} print %t.d.npy >> %t
// CHECK: <u2 (2, 2) 16384 16416 16544 16560
func.func @scaled(%a: tensor<?x?xf32>, %b: tensor<?x2xf32>, %s: f32)
    -> (tensor<?x2xf32>, tensor<?x2xbf16>) {
  %c = hetero.gemm %a, %b alpha %s : tensor<?x?xf32>, tensor<?x2xf32> -> tensor<?x2xf32>
  %d = hetero.map (%c) : tensor<?x2xf32> -> tensor<?x2xbf16> {
  ^bb0(%x: f32):
    %y = arith.truncf %x : f32 to bf16
    hetero.yield %y : bf16
  }
  return %c, %d : tensor<?x2xf32>, tensor<?x2xbf16>
}

// A function on memrefs gives the argument that it writes.
// RUN: %{run} %examples/accumulate_memref.mlir --input %t.a.npy --input %t.b.npy \
// RUN:   --input %t.c.npy --output %t.e.npy
// RUN: %{npy} print %t.e.npy >> %t
// CHECK: <f4 (2, 2) 6.0 7.5 15.0 16.5

// With --gemm, a file has the shape that is stored.
// RUN: %{run} --gemm 2x2x3 --layout nt --input %t.a.npy --input %t.a.npy --check >> %t
// CHECK: result 0: f32 [2, 2] = 14 32 32 77

// RUN: %{run} %s --entry quantised --dim 0:0=37 --dim 1:0=5 --check >> %t
// CHECK: result 0: i8 [37, 40]
// CHECK: check passed
func.func @quantised(%a: tensor<?x?xf16>, %b: tensor<?x40xf16>) -> tensor<?x40xi8> {
  %c = hetero.gemm %a, %b : tensor<?x?xf16>, tensor<?x40xf16> -> tensor<?x40xf32>
  %d = hetero.map (%c) : tensor<?x40xf32> -> tensor<?x40xi8> {
  ^bb0(%x: f32):
    %scale = arith.constant 100.0 : f32
    %soft = math.tanh %x : f32
    %wide = arith.mulf %soft, %scale : f32
    %whole = math.roundeven %wide : f32
    %y = arith.fptosi %whole : f32 to i8
    hetero.yield %y : i8
  }
  return %d : tensor<?x40xi8>
}

// RUN: %{run} --gemm 3x4x0 --check >> %t
// CHECK: result 0: f32 [3, 4] = 0 0 0 0 0 0 ...
// RUN: %{run} --gemm 0x4x5 --check >> %t
// CHECK: check passed: 0 elements

// RUN: not %{run} %s --entry scaled --input %t.d.npy 2>> %t
// CHECK: hetero: argument 0 ({{.*}}): the file holds uint16 [2, 2], but the program takes float32 [?, ?]
// RUN: not %{run} %s --entry scaled --input %t.a.npy --input %t.c.npy --output %t.e.npy 2>> %t
// CHECK: hetero: argument 1 ({{.*}}): the file holds float32 [2, 2], but the program takes float32 [3, 2]
// RUN: not %{run} %s --entry scaled --input %t.a.npy --input %t.b.npy --input half 2>> %t
// CHECK: hetero: argument 2 (half): this is no value of the argument's type, f32

// Partial sums that overflow f32 make a result that the check must refuse. The
// output then stays as it was.
// RUN: %{npy} write %t.f.npy '<f4' C 1x3 3e38 3e38 -3e38
// RUN: %{npy} write %t.g.npy '<f4' C 3x1 1 1 1
// RUN: not %{run} --gemm 1x1x3 --schedule '#hetero.schedule<>' --check \
// RUN:   --input %t.f.npy --input %t.g.npy --output %t.e.npy 2>> %t
// CHECK: hetero: the check failed: 1 of 1 elements are wrong; the first, at [0, 0], is inf and should be between
// RUN: %{npy} print %t.e.npy >> %t
// CHECK: <f4 (2, 2) 6.0 7.5 15.0 16.5

// RUN: FileCheck %s < %t
