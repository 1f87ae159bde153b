// RUN: hetero-opt %s --split-input-file --hetero-expand-narrow-floats | FileCheck %s

// Without instructions for them, narrow floats are only ever bitcast.
// CHECK-LABEL: func @portable
// CHECK-NOT:     arith.extf
// CHECK:         arith.bitcast %{{.*}} : bf16 to i16
// CHECK:         arith.addf %{{.*}} : f32
// CHECK-NOT:     arith.truncf
// CHECK:         arith.bitcast %{{.*}} : i16 to bf16
module attributes {hetero.target = #hetero.target<"spirv-gpu">} {
  func.func @portable(%x: bf16) -> bf16 {
    %y = arith.addf %x, %x : bf16
    return %y : bf16
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  // NVIDIA's GPUs cast 16-bit floats and e4m3 themselves.
  // CHECK-LABEL: func @native
  // CHECK-NEXT:    arith.truncf %{{.*}} : f32 to bf16
  // CHECK-NEXT:    "llvm.nvvm.ff.to.e4m3x2.rn"
  func.func @native(%x: f32) -> (bf16, f8E4M3FN) {
    %a = arith.truncf %x : f32 to bf16
    %b = arith.truncf %x : f32 to f8E4M3FN
    return %a, %b : bf16, f8E4M3FN
  }

  // From f64, the f32 on the way is made odd, so that only one rounding counts.
  // CHECK-LABEL: func @from_double
  // CHECK:         arith.truncf %{{.*}} : f64 to f32
  // CHECK:         arith.ori %{{.*}}, %c1_i32
  // CHECK:         arith.truncf %{{.*}} : f32 to f16
  func.func @from_double(%x: f64) -> f16 {
    %y = arith.truncf %x : f64 to f16
    return %y : f16
  }
}
