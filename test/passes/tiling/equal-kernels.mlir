// RUN: hetero-opt %s --hetero-to-gpu=target=host | FileCheck %s --implicit-check-not=gpu.func

// Equal kernels become one function, and each launch keeps its own operands.
// The last product differs in its schedule.

// CHECK: gpu.func @hetero_f_0(
// CHECK: gpu.func @hetero_f_1(
// CHECK: %[[X:.*]] = tile.launch @kernels::@hetero_f_0(%arg0, %arg1)
// CHECK: %[[Y:.*]] = tile.launch @kernels::@hetero_f_0(%arg1, %arg0)
// CHECK: %[[Z:.*]] = tile.launch @kernels::@hetero_f_1(%arg0)
// CHECK: return %[[X]], %[[Y]], %[[Z]]

!t = tensor<8x8xf32>
#narrow = #hetero.schedule<tile = [2, 2, 1], workers = [1, 1]>
#wide = #hetero.schedule<tile = [2, 4, 1], workers = [1, 1]>
func.func @f(%a: !t, %b: !t) -> (!t, !t, !t) {
  %x = hetero.gemm %a, %b {schedule = #narrow} : !t, !t -> !t
  %y = hetero.gemm %b, %a {schedule = #narrow} : !t, !t -> !t
  %z = hetero.gemm %a, %a {schedule = #wide} : !t, !t -> !t
  return %x, %y, %z : !t, !t, !t
}
