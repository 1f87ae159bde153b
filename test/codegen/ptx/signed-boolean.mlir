// A true i1 that is signed becomes -1, which is 0xBF80 in bf16.
// RUN: %ptx %s --target sm_90a | FileCheck %s
// CHECK: {{0xBF80|-16512|0fBF800000}}

func.func @f(%x: tensor<64xf32>, %y: tensor<64xf32>) -> tensor<64xbf16> {
  %less = arith.cmpf olt, %x, %y : tensor<64xf32>
  %wide = arith.extsi %less : tensor<64xi1> to tensor<64xi32>
  %real = arith.sitofp %wide : tensor<64xi32> to tensor<64xbf16>
  return %real : tensor<64xbf16>
}
