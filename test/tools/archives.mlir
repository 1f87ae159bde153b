// `hetero run` takes all its arguments from an .npz file, and runs artifacts.

// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %python %S/Inputs/npy.py write a.npy '<f4' C 2x2 10 20 30 40
// RUN: %python %S/Inputs/npy.py write b.npy '<f4' C 4 1 2 3 4

// Numbered arrays go by their numbers, and others in the order in which they were saved.
// RUN: %python %S/Inputs/npz.py numbered.npz stored out0=b.npy in1=b.npy in0=a.npy
// RUN: %python %S/Inputs/npz.py named.npz deflated z=a.npy a=b.npy
// RUN: hetero run %s --device host --input numbered.npz | FileCheck %s
// RUN: hetero run %s --device host --input named.npz | FileCheck %s
// CHECK: result 0: f32 [4] = 9 18 27 36

// RUN: %python %S/Inputs/npz.py short.npz stored arr_0=a.npy
// RUN: not hetero run %s --device host --input short.npz 2>&1 | FileCheck %s --check-prefix SHORT
// SHORT: short.npz: it has 1 argument, but the program has 2
// RUN: head -c 100 named.npz > cut.npz
// RUN: not hetero run %s --device host --input cut.npz 2>&1 | FileCheck %s --check-prefix CUT
// CUT: cut.npz: this is no .npz file, or it is cut short
// RUN: not hetero run %s --device host --input named.npz --output named.npz

// RUN: hetero compile %s --target host --views n --emit artifact -o f.hetero
// RUN: hetero run f.hetero --device host --input named.npz --check --reference %s | FileCheck %s
// RUN: not hetero run f.hetero --device host --check 2>&1 | FileCheck %s --check-prefix UNCHECKED
// UNCHECKED: f.hetero is a compiled artifact; to check it, give its source as --reference

func.func @f(%a: tensor<?x?xf32>, %b: tensor<?xf32>) -> tensor<?xf32> {
  %flat = tensor.collapse_shape %a [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  %difference = arith.subf %flat, %b : tensor<?xf32>
  return %difference : tensor<?xf32>
}
