#ifndef HETERO_CODEGEN_PTX_PASSES_TD
#define HETERO_CODEGEN_PTX_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertToNvvm : Pass<"hetero-convert-to-nvvm", "::mlir::gpu::GPUModuleOp"> {
  let summary = "Convert kernels to the LLVM and NVVM dialects";
  let description = [{
    A memref becomes one pointer, a 16-bit float parameter an integer, and a
    tensor map 128 constant bytes. `known_block_size`, `tile.cluster` and
    `tile.resident` become the kernel's launch bounds.

    ```mlir
    gpu.func @fill(%out: memref<?xf32, 1>, %x: f32) kernel
        attributes {known_block_size = array<i32: 128, 1, 1>} {
      %i = gpu.thread_id x
      memref.store %x, %out[%i] : memref<?xf32, 1>
      gpu.return
    }
    ```

    becomes

    ```mlir
    llvm.func @fill(%out: !llvm.ptr<1>, %x: f32)
        attributes {nvvm.kernel, nvvm.maxntid = array<i32: 128, 1, 1>} {
      %t = nvvm.read.ptx.sreg.tid.x range <i32, 0, 128> : i32
      %i = llvm.zext %t : i32 to i64
      %p = llvm.getelementptr inbounds %out[%i] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, f32
      llvm.store %x, %p : f32, !llvm.ptr<1>
      llvm.return
    }
    ```

    With CUDA the launch gives the size of shared memory. With `opencl` each
    kernel declares its `tile.shared_bytes`. What the chip cannot run is an
    error here, since LLVM's back end would abort on it.
  }];
  let dependentDialects = ["::mlir::cf::ControlFlowDialect",
                           "::mlir::LLVM::LLVMDialect",
                           "::mlir::NVVM::NVVMDialect"];
}

#endif // HETERO_CODEGEN_PTX_PASSES_TD
