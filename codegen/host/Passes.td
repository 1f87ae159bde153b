#ifndef HETERO_CODEGEN_HOST_PASSES_TD
#define HETERO_CODEGEN_HOST_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertToHost : Pass<"hetero-convert-to-host", "::mlir::gpu::GPUModuleOp"> {
  let summary = "Convert kernels to functions that run one block on the host";
  let description = [{
    A block has one thread, so barriers vanish. Every kernel becomes a
    `void(void *const *arguments, int32_t block, int32_t blocks, void *shared)`,
    where `arguments[i]` points to the value of argument `i`, and `shared` to
    `tile.shared_bytes` that are aligned to 64.

    ```mlir
    gpu.func @fill(%out: memref<?xf32, 1>, %x: f32) kernel {
      %i = gpu.block_id x
      memref.store %x, %out[%i] : memref<?xf32, 1>
      gpu.return
    }
    ```

    becomes

    ```mlir
    llvm.func @fill(%arguments: !llvm.ptr, %block: i32, %blocks: i32, %shared: !llvm.ptr) {
      // ... loads %out and %x through %arguments ...
      %i = llvm.zext %block : i32 to i64
      %p = llvm.getelementptr inbounds %out[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f32
      llvm.store %x, %p : f32, !llvm.ptr
      llvm.return
    }
    ```
  }];
  let dependentDialects = ["::mlir::cf::ControlFlowDialect",
                           "::mlir::LLVM::LLVMDialect"];
}

#endif // HETERO_CODEGEN_HOST_PASSES_TD
