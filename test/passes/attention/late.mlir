// Attention that divides by the sum of its weights only after the second product, and has every size at run time.
// DEFINE: %{plan} = hetero-opt --hetero-import-linalg --hetero-fuse --hetero-infer-signature --hetero-select-schedule=target=sm_90a
// DEFINE: %{fixed} = sed 's|?x?x?xf16|?x?x32xf16|; s|!sums = .*|!sums = tensor<?x?x32xf32>|' %s
// DEFINE: %{lengths} = --dim 0:0=2 --dim 0:1=37 --dim 1:1=45

// The division is in a map that transposes, and the kernel does both.
// RUN: %{fixed} | %{plan} | FileCheck %s --implicit-check-not=hetero.gemm --implicit-check-not=hetero.map
// CHECK: hetero.attention {{.*}} {query_axis = 0

// The code after the division stays in a map, which no longer reads the sums. That holds in an epilogue too.
// RUN: %{fixed} | sed 's|^ *%%y = .*|%%t = math.tanh %%mean : f32 %%y = arith.truncf %%t : f32 to f16|' > %t.rest.mlir
// RUN: sed 's|%%o\[1, 0, 2\], %%total\[1, 0\]|%%o, %%total[0, 1]|' %t.rest.mlir > %t.epilogue.mlir
// RUN: %{plan} %t.rest.mlir | FileCheck %s --check-prefix=REST
// RUN: %{plan} %t.epilogue.mlir | FileCheck %s --check-prefix=REST
// REST:      %[[MEANS:.*]] = hetero.attention
// REST:      hetero.map (%[[MEANS]])
// REST-NEXT: ^bb0(%[[MEAN:.*]]: f32):
// REST-NEXT:   math.tanh %[[MEAN]]

// The sums of products are needed beside the mean, or are changed before the division.
// RUN: %{fixed} | sed 's|^ *%%y = .*|%%t = arith.addf %%mean, %%x : f32 %%y = arith.truncf %%t : f32 to f16|' \
// RUN:   | %{plan} | FileCheck %s --check-prefix=APART
// RUN: %{fixed} | sed 's|%%mean = arith.divf %%x|%%t = math.exp %%x : f32 %%mean = arith.divf %%t|' \
// RUN:   | %{plan} | FileCheck %s --check-prefix=APART
// APART-NOT: hetero.attention
// APART:     hetero.gemm
// APART:     hetero.gemm

// Head sizes up to 256 get a program of their own, with one kernel.
// RUN: hetero compile %s %{lengths} --dim 0:2=1 --dim 2:2=256 --target sm_90a --print-schedule | count 1
// RUN: hetero compile %s %{lengths} --dim 0:2=257 --dim 2:2=8 --target sm_90a --print-schedule | count 4
// RUN: hetero run %s %{lengths} --dim 0:2=16 --dim 2:2=24 --check-each-pass --target sm_80 | FileCheck %s --check-prefix=RIGHT
// RUN: hetero run %t.epilogue.mlir %{lengths} --device host --check
// RIGHT: no pass changes the result

// Heads may have size 1.
// RUN: sed 's|?x?x?xf16|2x?x1xf16|; s|!sums = .*|!sums = tensor<2x?x1xf32>|' %s | sed 's|%%o\[1, 0, 2\], %%total\[1, 0\]|%%o, %%total[0, 1]|' \
// RUN:   | %{plan} | FileCheck %s --check-prefix=NARROW
// NARROW: hetero.attention

// The maximum need not be subtracted.
// RUN: sed 's|math.exp %%below|math.exp %%scaled|' %s > %t.plain.mlir
// RUN: hetero run %t.plain.mlir %{lengths} --dim 0:2=8 --dim 2:2=5 --device host --check --print-schedule | grep tile | count 1

// An artifact serves every head size.
// RUN: hetero compile %s --dim 0:2=8 --dim 2:2=8 --target host --emit artifact -o %t.hetero
// RUN: hetero run %t.hetero %{lengths} --dim 0:2=5 --dim 2:2=3 --device host --check --reference %s

!operand = tensor<?x?x?xf16>
!scores = tensor<?x?x?xf32>
!sums = tensor<?x?x?xf32>
!rows = tensor<?x?xf32>
!weights = tensor<?x?x? x f16>
func.func @attention(%q: !operand, %k: !operand, %v: !operand) -> !operand {
  %none = arith.constant 0xFF800000 : f32
  %zero = arith.constant 0.0 : f32
  %s = hetero.gemm %q, %k transposed : !operand, !operand -> !scores
  %top = hetero.reduce (%s) over [2] init (%none) : (!scores, f32) -> !rows {
  ^bb0(%a: f32, %b: f32):
    %greater = arith.maximumf %a, %b : f32
    hetero.yield %greater : f32
  }
  %e = hetero.map (%s, %top[0, 1]) : !scores, !rows -> !scores {
  ^bb0(%score: f32, %greatest: f32):
    %quarter = arith.constant 0.25 : f32
    %scaled = arith.mulf %score, %quarter : f32
    %below = arith.subf %score, %greatest : f32
    %power = math.exp %below : f32
    hetero.yield %power : f32
  }
  %total = hetero.reduce (%e) over [2] init (%zero) : (!scores, f32) -> !rows {
  ^bb0(%a: f32, %b: f32):
    %sum = arith.addf %a, %b : f32
    hetero.yield %sum : f32
  }
  %p = hetero.map (%e) : !scores -> !weights {
  ^bb0(%power: f32):
    %weight = arith.truncf %power : f32 to f16
    hetero.yield %weight : f16
  }
  %o = hetero.gemm %p, %v : !weights, !operand -> !sums
  %means = hetero.map (%o[1, 0, 2], %total[1, 0]) : !sums, !rows -> !operand {
  ^bb0(%x: f32, %sum: f32):
    %mean = arith.divf %x, %sum : f32
    %y = arith.truncf %mean : f32 to f16
    hetero.yield %y : f16
  }
  return %means : !operand
}
