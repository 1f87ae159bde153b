#ifndef HETERO_CODEGEN_VULKAN_PASSES_TD
#define HETERO_CODEGEN_VULKAN_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertToVulkan : Pass<"hetero-convert-to-vulkan", "::mlir::gpu::GPUModuleOp"> {
  let summary = "Convert kernels to the `spirv` dialect, as Vulkan's compute shaders";
  let description = [{
    The kernels become the entry points of one `spirv.module`, which declares
    the capabilities that they use. Parameters are push constants, and a memref
    is a buffer device address or a place in shared memory. Arithmetic on
    vectors becomes scalar, and floats narrower than f32 become integers.
    `tile.coop_load` and `tile.coop_mma` become cooperative matrix ops.

    ```mlir
    %x = vector.load %in[%i] {alignment = 16} : memref<?xbf16, 1>, vector<8xbf16>
    ```

    becomes

    ```mlir
    %address = spirv.IAdd %in, %bytes : i64
    %p = spirv.ConvertUToPtr %address : i64 to !spirv.ptr<vector<4xi32>, PhysicalStorageBuffer>
    %x = spirv.Load "PhysicalStorageBuffer" %p ["Aligned", 16] : vector<4xi32>
    ```

    The three `hetero-expand` passes must have run.
  }];
  let dependentDialects = ["::mlir::spirv::SPIRVDialect"];
}

#endif // HETERO_CODEGEN_VULKAN_PASSES_TD
