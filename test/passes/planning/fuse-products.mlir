// RUN: hetero-opt %s --hetero-import-linalg --hetero-fuse --hetero-infer-signature \
// RUN:   --hetero-select-schedule=target=sm_90a --hetero-pack | FileCheck %s

// Which products share a kernel, and which operands it computes.

!x = tensor<64x1024xbf16>
!w = tensor<1024x1024xbf16>
!fp8 = tensor<4096x4096xf8E4M3FN>
!wide = tensor<4096x4096xf32>
!large = tensor<4096x4096xbf16>

// CHECK-LABEL: @gate
// CHECK: hetero.fused {{.*}} -> tensor<64x1024xbf16> {
// CHECK-NEXT: %[[G:.*]] = hetero.gemm %arg0, %arg1
// CHECK-NEXT: %[[Y:.*]] = hetero.gemm %arg0, %arg2 {{.*}} epilogue (%[[G]])
// CHECK: hetero.return %[[Y]] :
func.func @gate(%x: !x, %g: !w, %u: !w) -> !x {
  %gate = hetero.gemm %x, %g : !x, !w -> !x
  %up = hetero.gemm %x, %u : !x, !w -> !x
  %empty = tensor.empty() : !x
  %y = linalg.mul ins(%gate, %up : !x, !x) outs(%empty : !x) -> !x
  return %y : !x
}

// CHECK-LABEL: @three_results
// CHECK: %{{.*}}:3 = hetero.fused
func.func @three_results(%x: !x, %wq: !w, %wk: !w, %wv: !w) -> (!x, !x, !x) {
  %q = hetero.gemm %x, %wq : !x, !w -> !x
  %k = hetero.gemm %x, %wk : !x, !w -> !x
  %v = hetero.gemm %x, %wv : !x, !w -> !x
  return %q, %k, %v : !x, !x, !x
}

// The first result is needed before the second product, which moves up.
// CHECK-LABEL: @used_between
// CHECK: %[[BOTH:.*]]:2 = hetero.fused
// CHECK: hetero.gemm %[[BOTH]]#0, %arg3
func.func @used_between(%x: !x, %g: !w, %u: !w, %v: !w) -> (!x, !x) {
  %first = hetero.gemm %x, %g : !x, !w -> !x
  %next = hetero.gemm %first, %v : !x, !w -> !x
  %second = hetero.gemm %x, %u : !x, !w -> !x
  return %next, %second : !x, !x
}

// The second product needs what is made of the first.
// CHECK-LABEL: @dependent
// CHECK-NOT: hetero.fused
func.func @dependent(%x: !w, %g: !w, %v: !w) -> !w {
  %first = hetero.gemm %x, %g : !w, !w -> !w
  %next = hetero.gemm %first, %v : !w, !w -> !w
  %second = hetero.gemm %x, %next : !w, !w -> !w
  return %second : !w
}

// The second result may overwrite %c, which the first reads.
// CHECK-LABEL: @overwritten
// CHECK-NOT: hetero.fused
func.func @overwritten(%x: !x, %g: !w, %u: !w, %c: !x) -> (!x, !x) {
  %first = hetero.gemm %x, %g c %c : !x, !w, !x -> !x
  %second = hetero.gemm %x, %u : !x, !w -> !x
  return %first, %second : !x, !x
}

// CHECK-LABEL: @other_layout
// CHECK-NOT: hetero.fused
func.func @other_layout(%x: !x, %g: !w, %u: !w {hetero.view = #hetero.view<unit = 0, aligned = true, whole = true>}) -> (!x, !x) {
  %first = hetero.gemm %x, %g : !x, !w -> !x
  %second = hetero.gemm %x, %u : !x, !w -> !x
  return %first, %second : !x, !x
}

// A scale of narrow numbers stays in the kernel, which keeps TMA.
// CHECK-LABEL: @scale
// CHECK: hetero.fused {{.*}}instruction = wgmma{{.*}}copy = tma
// CHECK-NEXT: hetero.map
func.func @scale(%a: !fp8, %b: !fp8, %s: f32) -> !large {
  %scaled = hetero.map (%a, %s) : !fp8, f32 -> !wide {
  ^bb0(%x: f8E4M3FN, %scale: f32):
    %real = arith.extf %x : f8E4M3FN to f32
    %out = arith.mulf %real, %scale : f32
    hetero.yield %out : f32
  }
  %y = hetero.gemm %scaled, %b transposed : !wide, !fp8 -> !large
  return %y : !large
}

// A large product would compute this operand many times, and lose TMA. The
// result may not overwrite %a in either case.
// CHECK-LABEL: @too_large
// CHECK-NOT: in_place
// CHECK: hetero.map {{.*}}hetero.view
// CHECK: copy = tma
func.func @too_large(%a: !large, %b: !large) -> !large {
  %squared = hetero.map (%a) : !large -> !large {
  ^bb0(%x: bf16):
    %out = arith.mulf %x, %x : bf16
    hetero.yield %out : bf16
  }
  %y = hetero.gemm %squared, %b : !large, !large -> !large
  return %y : !large
}

// With few rows, each weight is computed once either way.
// CHECK-LABEL: @few_rows
// CHECK: hetero.fused
// CHECK-NEXT: hetero.map
func.func @few_rows(%x: tensor<16x4096xbf16>, %q: tensor<16384x4096xi8>, %s: tensor<16384xbf16>) -> tensor<16x16384xbf16> {
  %w = hetero.map (%q, %s[0]) : tensor<16384x4096xi8>, tensor<16384xbf16> -> tensor<16384x4096xbf16> {
  ^bb0(%byte: i8, %scale: bf16):
    %real = arith.sitofp %byte : i8 to bf16
    %out = arith.mulf %real, %scale : bf16
    hetero.yield %out : bf16
  }
  %y = hetero.gemm %x, %w transposed : tensor<16x4096xbf16>, tensor<16384x4096xbf16> -> tensor<16x16384xbf16>
  return %y : tensor<16x16384xbf16>
}
