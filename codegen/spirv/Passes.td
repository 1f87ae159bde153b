#ifndef HETERO_CODEGEN_SPIRV_PASSES_TD
#define HETERO_CODEGEN_SPIRV_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertToSpirv : Pass<"hetero-convert-to-spirv", "::mlir::gpu::GPUModuleOp"> {
  let summary = "Convert kernels to the LLVM dialect, for LLVM's SPIR-V back end";
  let description = [{
    A memref becomes one pointer, and floats narrower than f32 become integers.
    Ids and barriers become calls to OpenCL's built-in functions, and each
    kernel declares its `tile.shared_bytes` of local memory.

    ```mlir
    gpu.func @fill(%out: memref<?xbf16, 1>, %x: bf16) kernel
        attributes {known_block_size = array<i32: 64, 1, 1>} {
      %i = gpu.thread_id x
      memref.store %x, %out[%i] : memref<?xbf16, 1>
      gpu.return
    }
    ```

    becomes

    ```mlir
    llvm.func spir_kernelcc @fill(%out: !llvm.ptr<1>, %x: i16)
        attributes {reqd_work_group_size = array<i32: 64, 1, 1>} {
      %i = llvm.call spir_funccc @_Z12get_local_idj(%c0) : (i32) -> i64
      %p = llvm.getelementptr inbounds %out[%i] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i16
      llvm.store %x, %p : i16, !llvm.ptr<1>
      llvm.return
    }
    ```

    What SPIR-V cannot express is an error here, since LLVM's back end would
    abort on it.
  }];
  let dependentDialects = ["::mlir::cf::ControlFlowDialect",
                           "::mlir::LLVM::LLVMDialect"];
}

#endif // HETERO_CODEGEN_SPIRV_PASSES_TD
