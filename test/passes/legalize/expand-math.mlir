// RUN: hetero-opt %s --split-input-file --hetero-expand-math | FileCheck %s

// exp is one straight line of fma, whose constants are created once.
// CHECK-LABEL: func @portable
// CHECK:         arith.constant 1.44269502 : f32
// CHECK-NOT:     arith.constant 1.44269502 : f32
// CHECK-NOT:     math.exp
// CHECK:         math.fma
// CHECK-NOT:     {{math.exp|scf\.}}
// CHECK:         return
module attributes {hetero.target = #hetero.target<"spirv-gpu">} {
  func.func @portable(%x: f32) -> f32 {
    %once = math.exp %x : f32
    %twice = math.exp %once : f32
    return %twice : f32
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_90a">} {
  // SiLU needs no division on NVIDIA's GPUs.
  // CHECK-LABEL: func @silu
  // CHECK:         "llvm.nvvm.ex2.approx.ftz"
  // CHECK-NOT:     ex2
  // CHECK:         "llvm.nvvm.rcp.approx.ftz.f"
  // CHECK-NEXT:    arith.mulf
  // CHECK-NEXT:    return
  func.func @silu(%x: f32) -> f32 {
    %one = arith.constant 1.0 : f32
    %minus = arith.negf %x : f32
    %exp = math.exp %minus : f32
    %sum = arith.addf %one, %exp : f32
    %y = arith.divf %x, %sum : f32
    return %y : f32
  }

  // GELU takes eight instructions, and nothing of its formula is left.
  // CHECK-LABEL: func @gelu
  // CHECK-NOT:     {{arith.mulf|math\.}}
  // CHECK:         arith.mulf
  // CHECK-NEXT:    math.fma
  // CHECK-NEXT:    arith.mulf
  // CHECK-NEXT:    arith.maxnumf
  // CHECK-NEXT:    ex2.approx.ftz
  // CHECK-NEXT:    arith.addf
  // CHECK-NEXT:    rcp.approx.ftz
  // CHECK-NEXT:    arith.mulf
  // CHECK-NEXT:    return
  func.func @gelu(%x: f32) -> f32 {
    %half = arith.constant 0.5 : f32
    %one = arith.constant 1.0 : f32
    %cubic = arith.constant 0.035677408136300125 : f32
    %linear = arith.constant 0.7978845608028654 : f32
    %halved = arith.mulf %half, %x : f32
    %square = arith.mulf %x, %x : f32
    %factor = math.fma %square, %cubic, %linear : f32
    %u = arith.mulf %x, %factor : f32
    %tanh = math.tanh %u : f32
    %gate = arith.addf %one, %tanh : f32
    %y = arith.mulf %halved, %gate : f32
    return %y : f32
  }

  // Another spelling's 1 + tanh needs no polynomial either.
  // CHECK-LABEL: func @gate
  // CHECK:         arith.mulf
  // CHECK-NEXT:    ex2.approx.ftz
  // CHECK-NEXT:    math.fma
  // CHECK-NEXT:    rcp.approx.ftz
  // CHECK-NEXT:    return
  func.func @gate(%x: f32) -> f32 {
    %one = arith.constant 1.0 : f32
    %tanh = math.tanh %x : f32
    %y = arith.addf %tanh, %one : f32
    return %y : f32
  }

  // Any other division stays IEEE.
  // CHECK-LABEL: func @quotient
  // CHECK-NEXT:    arith.divf
  func.func @quotient(%x: f32, %y: f32) -> f32 {
    %q = arith.divf %x, %y : f32
    return %q : f32
  }

  // A narrow float is widened round the function.
  // CHECK-LABEL: func @narrow
  // CHECK:         arith.extf %{{.*}} : bf16 to f32
  // CHECK:         ex2.approx
  // CHECK:         arith.truncf %{{.*}} : f32 to bf16
  func.func @narrow(%x: bf16) -> bf16 {
    %y = math.exp %x : bf16
    return %y : bf16
  }

  // Only a divisor that might be zero is guarded.
  // CHECK-LABEL: func @divisions
  // CHECK-SAME:    (%[[A:.*]]: i32, %[[B:.*]]: i32)
  // CHECK:         arith.divui %[[A]], %c7
  // CHECK:         %[[SAFE:.*]] = arith.select %{{.*}}, %c1_i32, %[[B]]
  // CHECK:         arith.remsi %[[A]], %[[SAFE]]
  func.func @divisions(%a: i32, %b: i32) -> (i32, i32) {
    %seven = arith.constant 7 : i32
    %q = arith.divui %a, %seven : i32
    %r = arith.remsi %a, %b : i32
    return %q, %r : i32, i32
  }
}
