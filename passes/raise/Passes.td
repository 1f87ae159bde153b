#ifndef HETERO_RAISE_PASSES_TD
#define HETERO_RAISE_PASSES_TD

include "mlir/Pass/PassBase.td"

def RaiseLoops : Pass<"hetero-raise-loops", "::mlir::ModuleOp"> {
  let summary = "Turns scf and affine loop nests into linalg on whole arrays";
  let description = [{
    ```mlir
    affine.for %k = 0 to 44 {
      affine.for %i = 0 to 30 {
        %x = affine.load %a[%i, %k] : memref<30x44xf32>
        %y = affine.load %v[%k] : memref<44xf32>
        %old = affine.load %c[%i] : memref<30xf32>
        %term = arith.mulf %x, %y : f32
        %new = arith.addf %old, %term : f32
        affine.store %new, %c[%i] : memref<30xf32>
      }
    }
    ```

    becomes

    ```mlir
    %0 = bufferization.to_tensor %c ...
    ...
    %3 = linalg.generic {iterator_types = ["parallel", "reduction"], ...}
        ins(%1, %2 : ...) outs(%0 : ...) { ... }
    bufferization.materialize_in_destination %3 in writable %c ...
    ```

    Each store becomes a few ops, for all its iterations at once. The affine
    dialect's dependence analysis proves that this keeps the result, apart from
    the order of sums. A nest for which it cannot is an error, with the reason
    at its location. What depends on run-time sizes, such as a subscript's range,
    becomes a `cf.assert`.

    Calls in a function with loops are inlined. Its memref arguments are taken
    not to overlap, which each launch checks.
  }];
  let dependentDialects = [
    "::mlir::affine::AffineDialect", "::mlir::arith::ArithDialect",
    "::mlir::bufferization::BufferizationDialect",
    "::mlir::cf::ControlFlowDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::math::MathDialect", "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect"];
}

#endif // HETERO_RAISE_PASSES_TD
