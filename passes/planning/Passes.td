#ifndef HETERO_PLANNING_PASSES_TD
#define HETERO_PLANNING_PASSES_TD

include "mlir/Pass/PassBase.td"

def SelectSchedulePass : Pass<"hetero-select-schedule", "::mlir::ModuleOp"> {
  let summary = "Chooses a schedule for each op that has none";
  let description = [{
    The pass chooses among legal schedules by a cost model of the target. It
    first gathers the products, reductions and maps that should share a kernel
    into `hetero.fused` ops. It then schedules each kernel that exists now; a
    later pass that makes a new map asks the same heuristic. Where sizes are
    dynamic, it gives the schedules that a launch would pick at the sizes that
    the views `expect`. A schedule that an op already has is checked and kept.

    ```mlir
    %c = hetero.gemm %a, %b : ...
    // becomes
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<tile = [128, 256, 64], ...>} : ...
    ```
  }];
  let options = [
    Option<"target", "target", "std::string", /*default=*/"",
           "Sets the module's hetero.target, such as sm_90a or spirv-gpu">];
  let dependentDialects = ["::hetero::ir::HeteroDialect"];
}

class RewritePass<string name> : Pass<name, "::mlir::func::FuncOp"> {
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::tensor::TensorDialect"];
}

def SplitPrecisionPass : RewritePass<"hetero-split-precision"> {
  let summary = "Splits wide operands into planes that tensor cores can take";
  let description = [{
    With `split_precision`, a map writes each operand as several narrow
    matrices, its *planes*, whose weighted sum is the operand. The GEMM then
    adds up the products of plane `i` of A and plane `j` of B, leaving out the
    pairs whose weight lies beyond the result's precision.

    - An i32 is four bytes. Modulo 2^32 only planes `i + j <= 3` matter, so ten
      u8 products give the exact result.
    - An f32 is three bf16. The six products with `i + j <= 2` leave an error
      about as small as that of f32's own rounding.

    ```mlir
    %c = hetero.gemm %a, %b : tensor<64x96xi32>, tensor<96x32xi32> -> ...
    // becomes
    %pa = hetero.map (%a[1, 2]) : tensor<64x96xi32> -> tensor<4x64x96xi8> {...}
    %pb = hetero.map (%b[1, 2]) : tensor<96x32xi32> -> tensor<4x96x32xi8> {...}
    %c = hetero.gemm %pa unsigned, %pb unsigned planes : ...
    ```
  }];
}

def PackPass : RewritePass<"hetero-pack"> {
  let summary = "Copies operands into a form that the fast kernel can read";
  let description = [{
    With `pack`, each operand that is unaligned, of a type that the instruction
    does not take, or in an order that it cannot transpose, goes through a
    temporary. An operand that the kernel can read as it is stays in place.

    ```mlir
    %c = hetero.gemm %a, %b : tensor<64x99xbf16>, ...
    // becomes
    %p = hetero.map (%a) {hetero.view = #hetero.view<unit = 1, aligned = true>} ...
    %c = hetero.gemm %p, %b : tensor<64x99xbf16>, ...
    ```
  }];
}

def SplitKPass : RewritePass<"hetero-split-k"> {
  let summary = "Split-K: divides a long K among several blocks";
  let description = [{
    With `split_k`, the GEMM writes one partial result for each slice of K. A
    map then adds them in order and runs the epilogue, so that no block waits
    for another and every run gives the same bits. The kernel of a reduction is
    split likewise, and a second reduction combines its slices.

    ```mlir
    %c = hetero.gemm %a, %b : ... -> tensor<64x64xbf16>
    // becomes
    %p = hetero.gemm %a, %b slices : ... -> tensor<8x64x64xf32>
    %c = hetero.map (%p[sum, 0, 1]) : tensor<8x64x64xf32> -> tensor<64x64xbf16> {...}
    ```
  }];
}

#endif // HETERO_PLANNING_PASSES_TD
