#ifndef HETERO_PASSES_LEGALIZE_PASSES_TD
#define HETERO_PASSES_LEGALIZE_PASSES_TD

include "mlir/Pass/PassBase.td"

def ExpandMath : Pass<"hetero-expand-math"> {
  let summary = "Expand math functions into branch-free arithmetic";
  let description = [{
    Kernels link to no maths library. This pass writes out `exp`, `log`, `sin`
    and their kin, and reports any op of `arith` or `math` that is not listed in
    `dialects/hetero/ScalarOps.h`. It computes the formulas of SiLU and GELU as a
    whole. On NVIDIA's GPUs some f32 functions build on `ex2.approx` and
    `rcp.approx`. `docs/numerics.md` gives the accuracy of each.

    It also gives every input a result, because a lane outside the tensor
    computes on zeros: integer division never traps, a long shift moves every
    bit out, and casts to integers saturate.

    ```mlir
    %r = math.rsqrt %x : f32
    %q = arith.divui %a, %b : i32
    ```

    becomes

    ```mlir
    %s = math.sqrt %x : f32
    %r = arith.divf %one, %s : f32
    %zero = arith.cmpi eq, %b, %c0 : i32
    %safe = arith.select %zero, %c1, %b : i32
    %q = arith.divui %a, %safe : i32
    ```
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::LLVM::LLVMDialect",
                           "::mlir::math::MathDialect",
                           "::mlir::vector::VectorDialect"];
}

def ExpandNarrowFloats : Pass<"hetero-expand-narrow-floats"> {
  let summary = "Compute f16, bf16 and fp8 in f32, and expand their casts";
  let description = [{
    Each op on a narrow float becomes the f32 op between two casts. A cast that
    the target has no instruction for becomes integer code, so that narrow
    values are only ever loaded, stored, selected and bitcast. Casts round once,
    and those to `f8E4M3FN` saturate. An `arith.truncf` with a rounding mode, from
    any type, becomes one to nearest even and a correction.

    ```mlir
    %y = arith.extf %x : bf16 to f32
    ```

    becomes, for SPIR-V,

    ```mlir
    %bits = arith.bitcast %x : bf16 to i16
    %wide = arith.extui %bits : i16 to i32
    %high = arith.shli %wide, %c16 : i32
    %y = arith.bitcast %high : i32 to f32
    ```
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::LLVM::LLVMDialect",
                           "::mlir::math::MathDialect",
                           "::mlir::vector::VectorDialect"];
}

def ExpandShaderMath : Pass<"hetero-expand-shader-math"> {
  let summary = "Make up for what Vulkan's arithmetic lacks";
  let description = [{
    For the target `vulkan`, after the other two `expand` passes. A quotient or a
    square root, which a driver may approximate, gets a step of Newton's method.
    The ops that Vulkan lacks, or leaves undefined for NaN or for negative
    numbers, are written out. A driver may also round the product of a
    `math.fma`. So one that `hetero-expand-math` has marked with `cancels`
    becomes four, whose products are exact.

    ```mlir
    %r = arith.remsi %a, %b : i32
    ```

    becomes

    ```mlir
    %q = arith.divsi %a, %b : i32
    %p = arith.muli %q, %b : i32
    %r = arith.subi %a, %p : i32
    ```
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::math::MathDialect"];
}

#endif // HETERO_PASSES_LEGALIZE_PASSES_TD
