// Operands of different signedness need a later PTX version than the rest of
// wgmma does.
// REQUIRES: ptxas

// RUN: %ptx %s --target sm_90a | %assemble | FileCheck %s

// CHECK: wgmma.mma_async{{.*}}.s32.u8.s8
func.func @mixed(%a: tensor<4096x4096xi8>, %b: tensor<4096x4096xi8>)
    -> tensor<4096x4096xi32> {
  %c = hetero.gemm %a unsigned, %b transposed
      : tensor<4096x4096xi8>, tensor<4096x4096xi8> -> tensor<4096x4096xi32>
  return %c : tensor<4096x4096xi32>
}
