#ifndef HETERO_FRONTEND_PASSES_TD
#define HETERO_FRONTEND_PASSES_TD

include "mlir/Pass/PassBase.td"

def ImportLinalg : Pass<"hetero-import-linalg", "::mlir::ModuleOp"> {
  let summary = "Turns linalg, on tensors or memrefs, into gemms and maps";
  let description = [{
    Rewrites each public function, with its calls inlined, and drops the rest.

    ```mlir
    %wt = linalg.transpose ins(%w : ...) outs(%e0 : ...) permutation = [1, 0]
    %z = linalg.fill ins(%zero : f32) outs(%e1 : ...) -> ...
    %y = linalg.matmul ins(%x, %wt : ...) outs(%z : ...) -> ...
    ```

    becomes

    ```mlir
    %y = hetero.gemm %x, %w transposed : ...
    ```

    Afterwards a function has only tensor and scalar arguments, `hetero` ops,
    dense constants that are not splats, scalar ops, and `tensor.dim` of its
    arguments. Each of its results comes from a gemm or a map of its own.

    A memref argument becomes a tensor. If the function writes it, its last
    value becomes a result with the attribute `hetero.updates`. Where writing
    that result over the argument would destroy what is still to be read, it is
    computed aside and copied at the end.

    An op that cannot be imported is named, at its location. Sizes that only a
    dropped operand ties together, such as an `outs` of zeros, are recorded in
    `hetero.size_checks`, which each launch checks.
  }];
  let dependentDialects = ["::hetero::ir::HeteroDialect"];
}

def Fuse : Pass<"hetero-fuse", "::mlir::ModuleOp"> {
  let summary = "Moves maps into epilogues and into each other";
  let description = [{
    ```mlir
    %h = hetero.gemm %x, %w : ... -> tensor<?x8xf16>
    %y = hetero.map (%h, %bias) : ... {
    ^bb0(%v: f16, %b: f16):
      %r = arith.addf %v, %b : f16
      hetero.yield %r : f16
    }
    ```

    becomes

    ```mlir
    %y = hetero.gemm %x, %w : ... epilogue (%bias) : ... {
    ^bb0(%sum: f32, %b: f16):
      %v = arith.truncf %sum : f32 to f16
      %r = arith.addf %v, %b : f16
      hetero.yield %r : f16
    }
    ```

    Every rounding step stays, so the values do not change. A gemm is never
    computed twice, and a map only if it is a few cheap ops. A map with a
    `schedule` remains a kernel of its own. A map or epilogue with more than 32
    inputs is split into several.
  }];
  let dependentDialects = ["::hetero::ir::HeteroDialect"];
}

def InferSignature : Pass<"hetero-infer-signature", "::mlir::ModuleOp"> {
  let summary = "Records what a caller must know about each function";
  let description = [{
    Finds which sizes must be equal, which bytes are unsigned, and which inputs
    a result may overwrite. A size that is static anywhere becomes static
    everywhere.

    ```mlir
    func.func @f(%a: tensor<?x?xf32>, %b: tensor<8x?xf32>) -> tensor<?x?xf32> {
      %c = hetero.gemm %a, %b : ...
    ```

    becomes

    ```mlir
    func.func @f(%a: tensor<?x8xf32>, %b: tensor<8x?xf32>) -> tensor<?x?xf32>
        attributes {hetero.signature = {
          inputs = [ {sizes = [[0, 0], 8], type = f32},
                     {sizes = [8, [1, 1]], type = f32} ],
          outputs = [ {sizes = [[0, 0], [1, 1]], type = f32} ]}} {
    ```

    where `[1, 1]` is the size of input 1 along axis 1. Sizes that contradict
    each other, or that no argument gives, are errors.
  }];
  let dependentDialects = ["::hetero::ir::HeteroDialect"];
}

#endif // HETERO_FRONTEND_PASSES_TD
