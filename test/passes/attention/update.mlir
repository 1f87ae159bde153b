// The result replaces Q, which the kernel reads while it writes. So it goes through a temporary.
// RUN: hetero-opt %s --hetero-import-linalg --hetero-fuse --hetero-infer-signature --hetero-select-schedule=target=sm_90a \
// RUN:   | FileCheck %s --implicit-check-not=hetero.gemm
// CHECK: %[[MEANS:.*]] = hetero.attention
// CHECK: hetero.map (%[[MEANS]])
// RUN: hetero run %s --device host --check

func.func @update(%q: memref<37x16xf32>, %k: memref<16x45xf32>, %v: memref<45x16xf32>) {
  %zero = arith.constant 0.0 : f32
  %s = memref.alloc() : memref<37x45xf32>
  %p = memref.alloc() : memref<37x45xf32>
  linalg.fill ins(%zero : f32) outs(%s : memref<37x45xf32>)
  linalg.matmul ins(%q, %k : memref<37x16xf32>, memref<16x45xf32>) outs(%s : memref<37x45xf32>)
  linalg.softmax dimension(1) ins(%s : memref<37x45xf32>) outs(%p : memref<37x45xf32>)
  linalg.fill ins(%zero : f32) outs(%q : memref<37x16xf32>)
  linalg.matmul ins(%p, %v : memref<37x45xf32>, memref<45x16xf32>) outs(%q : memref<37x16xf32>)
  return
}
