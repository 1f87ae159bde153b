// With cp.async, a step's wait and first reads stand before the last instructions of the step before it.

// RUN: hetero-opt %s --hetero-select-schedule=target=sm_80 --hetero-tile --hetero-promote --hetero-pipeline \
// RUN:   --hetero-vectorize -o %t
// RUN: hetero-opt %t --hetero-rotate-loops | tee %t.once | FileCheck %s
// RUN: hetero-opt %t.once --hetero-rotate-loops | diff - %t.once
// RUN: sed 's/cp_async>/cp_async, skip_rotation = true>/' %t | hetero-opt --hetero-rotate-loops \
// RUN:   | FileCheck %s --check-prefix=SKIP

// SKIP-NOT: tile.wait
// SKIP:     scf.for {{.*}} iter_args
// SKIP:       tile.wait
// SKIP-NOT: tile.wait

// CHECK:         tile.wait
// CHECK-COUNT-2: tile.ldmatrix
// CHECK:         scf.for
// CHECK-NOT:       tile.wait
// CHECK:           tile.mma_sync
// CHECK:           tile.cp_async
// CHECK-DAG:       tile.release
// CHECK-DAG:       tile.commit
// CHECK:           tile.wait
// CHECK-COUNT-2:   tile.ldmatrix
// CHECK-COUNT-2:   tile.mma_sync
// CHECK:           scf.yield
// CHECK:         tile.drain
func.func @rotated(%a: tensor<32x256xbf16>, %b: tensor<32x256xbf16>) -> tensor<32x32xf32> {
  %c = hetero.gemm %a, %b transposed {schedule = #hetero.schedule<tile = [32, 32, 64], instruction = mma_sync,
      workers = [2, 2], vector = 16, promote = true, stages = 3, copy = cp_async>}
      : tensor<32x256xbf16>, tensor<32x256xbf16> -> tensor<32x32xf32>
  return %c : tensor<32x32xf32>
}

// The shortest step, of two instructions, still commits its copies before it waits.
// RUN: hetero run --gemm 40x48x112 --type bf16 --layout nt --check-each-pass --target sm_80 --schedule \
// RUN:   'tile = [16, 16, 16], instruction = mma_sync, workers = [1, 1], vector = 16, promote = true, stages = 3, copy = cp_async' \
// RUN:   | FileCheck %s --check-prefix=SHORT
// SHORT: no pass changes the result
