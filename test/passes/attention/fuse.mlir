// What the rewrite takes as attention, and what it leaves apart.
// DEFINE: %{plan} = hetero-opt --hetero-import-linalg --hetero-fuse --hetero-infer-signature --hetero-select-schedule=target=sm_90a
// DEFINE: %{layers} = %S/../../bindings/python/layers

// RUN: %{plan} %s | FileCheck %s --implicit-check-not=hetero.gemm --implicit-check-not=hetero.reduce
// CHECK:      hetero.attention (%arg0, %arg1, %arg2, %arg3) {schedule = {{.*}}wgmma{{.*}}, weights = f16}
// CHECK-NEXT: ^bb0(%[[PRODUCT:.*]]: f32, %[[BIAS:.*]]: f32):
// CHECK-NEXT:   arith.addf %[[PRODUCT]], %[[BIAS]]

// An epilogue of the second product runs in a map of its own.
// RUN: sed 's|// SECOND$|epilogue () { ^bb0(%%x: f32): %%y = math.tanh %%x : f32 hetero.yield %%y : f32 }|' %s \
// RUN:   | %{plan} | FileCheck %s --check-prefix=EPILOGUE
// EPILOGUE: hetero.attention
// EPILOGUE: hetero.map
// EPILOGUE: math.tanh

// Zeros for a masked row are kept only if the program asks for them.
// RUN: sed 's|truncf %%share|truncf %%safe|' %s | %{plan} | FileCheck %s --check-prefix=ZEROS
// ZEROS: hetero.attention {{.*}} zero_if_masked

// None of these is a softmax along the keys: the sum is of other terms or starts from another number, the maximum is of
// another axis, or the test of a masked row is the wrong way round.
// RUN: sed 's|reduce (%%e)|reduce (%%s)|' %s | %{plan} | FileCheck %s --check-prefix=APART
// RUN: sed 's|constant 0.0 : f32 // START|constant 1.0 : f32|' %s | %{plan} | FileCheck %s --check-prefix=APART
// RUN: sed 's|(%%s) over \[2\]|(%%s) over [1]|' %s | %{plan} | FileCheck %s --check-prefix=APART
// RUN: sed 's|truncf %%share|truncf %%safe|; s|cmpf oeq|cmpf une|' %s | %{plan} | FileCheck %s --check-prefix=APART
// The weights are a result too, and the head size is too large or unknown.
// RUN: sed 's|-> !result {|-> (!result, !weights) {|; s|return %%o : !result|return %%o, %%p : !result, !weights|' %s \
// RUN:   | %{plan} | FileCheck %s --check-prefix=APART
// RUN: sed 's|x64x|x320x|' %s | %{plan} | FileCheck %s --check-prefix=APART
// RUN: sed 's|x64x|x?x|' %s | %{plan} | FileCheck %s --check-prefix=APART
// APART-NOT: hetero.attention
// APART:     hetero.gemm
// APART:     hetero.gemm

// Exported layers need no kernel beside it, not even to repeat their key heads.
// DEFINE: %{alone} = FileCheck %s --implicit-check-not=hetero.map --implicit-check-not=hetero.gemm
// RUN: %{plan} %{layers}/attention.mlir | %{alone} --check-prefix=PLAIN
// PLAIN: hetero.attention (%arg0, %arg1, %arg2)
// RUN: %{plan} %{layers}/attention_grouped_query_f16.mlir | %{alone} --check-prefix=GROUPED
// GROUPED: hetero.attention (%{{.*}}, %arg1[0, 1, 3, 4], %arg2[0, 1, 3, 4])

// With run-time sizes, an exporter's broadcasts are gathers, and one of them stands between the softmax and the product.
// RUN: %{plan} %{layers}/attention_causal_dynamic.mlir | FileCheck %s --check-prefix=GATHERS
// RUN: %{plan} %{layers}/attention_kv_cache_dynamic.mlir | FileCheck %s --check-prefix=GATHERS
// GATHERS: hetero.attention

// The result of a block is stored with its tokens before its heads.
// RUN: %{plan} %{layers}/decoder_block.mlir | FileCheck %s --check-prefix=BLOCK
// BLOCK: hetero.attention {{.*}} {query_axis = 1

!operand = tensor<16x2048x64xf16>
!scores = tensor<16x2048x2048xf32>
!weights = tensor<16x2048x2048xf16>
!rows = tensor<16x2048xf32>
!result = tensor<16x2048x64xf32>
func.func @attention(%q: !operand, %k: !operand, %v: !operand, %bias: tensor<2048xf32>) -> !result {
  %none = arith.constant 0xFF800000 : f32
  %start = arith.constant 0.0 : f32 // START
  %s = hetero.gemm %q, %k transposed : !operand, !operand -> !scores epilogue (%bias) : tensor<2048xf32> {
  ^bb0(%product: f32, %b: f32):
    %score = arith.addf %product, %b : f32
    hetero.yield %score : f32
  }
  %top = hetero.reduce (%s) over [2] init (%none) : (!scores, f32) -> !rows {
  ^bb0(%a: f32, %b: f32):
    %greater = arith.maximumf %a, %b : f32
    hetero.yield %greater : f32
  }
  %e = hetero.map (%s, %top[0, 1]) : !scores, !rows -> !scores {
  ^bb0(%score: f32, %greatest: f32):
    %below = arith.subf %score, %greatest : f32
    %power = math.exp %below : f32
    hetero.yield %power : f32
  }
  %total = hetero.reduce (%e) over [2] init (%start) : (!scores, f32) -> !rows {
  ^bb0(%a: f32, %b: f32):
    %sum = arith.addf %a, %b : f32
    hetero.yield %sum : f32
  }
  %p = hetero.map (%e, %total[0, 1], %top[0, 1]) : !scores, !rows, !rows -> !weights {
  ^bb0(%power: f32, %sum: f32, %greatest: f32):
    %share = arith.divf %power, %sum : f32
    %hidden = arith.constant 0xFF800000 : f32
    %zero = arith.constant 0.0 : f32
    %masked = arith.cmpf oeq, %greatest, %hidden : f32
    %safe = arith.select %masked, %zero, %share : f32
    %weight = arith.truncf %share : f32 to f16
    hetero.yield %weight : f16
  }
  %o = hetero.gemm %p, %v : !weights, !operand -> !result // SECOND
  return %o : !result
}
