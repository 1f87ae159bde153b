// The part of the conversion to the LLVM dialect that all targets share.

#ifndef HETERO_CODEGEN_LLVM_KERNELCONVERTER_H
#define HETERO_CODEGEN_LLVM_KERNELCONVERTER_H

#include "dialects/hetero/Target.h"

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace hetero::codegen {

/// NVPTX and SPIR-V number this address space alike.
inline constexpr unsigned kSharedAddressSpace = 3;

/// Converts the kernels of one `gpu.module`. A target derives from it to say
/// how a kernel is called, and how a thread learns who it is.
class KernelConverter {
public:
  /// The coordinates that a kernel can ask for. Grids have one dimension.
  enum class Id : uint8_t { Thread, Block, Blocks };

  KernelConverter(mlir::gpu::GPUModuleOp module, const ir::Target &target);
  virtual ~KernelConverter() = default;

  /// Leaves only code that the target's back end can take, or reports why not.
  mlir::LogicalResult run();

protected:
  /// Creates the function that replaces `kernel`, and gives the values of
  /// `parameters` in its entry block, where it leaves `builder`.
  virtual llvm::SmallVector<mlir::Value>
  createEntry(mlir::gpu::GPUFuncOp kernel,
              llvm::ArrayRef<mlir::Type> parameters) = 0;
  /// An i32 or an i64.
  virtual mlir::Value createId(Id id, mlir::gpu::GPUFuncOp kernel) = 0;
  virtual mlir::Value createSharedMemory(mlir::gpu::GPUFuncOp kernel) = 0;
  virtual void createBarrier() = 0;
  virtual void addPatterns(mlir::RewritePatternSet &patterns) {}
  /// Runs last, for ops that need a second step.
  virtual void finish() {}

  /// Creates a function named as `kernel`, and moves `builder` into it.
  mlir::LLVM::LLVMFuncOp createFunction(mlir::gpu::GPUFuncOp kernel,
                                        llvm::ArrayRef<mlir::Type> parameters);
  /// The address of a block of shared memory of `tile.shared_bytes` that
  /// belongs to `kernel`, as OpenCL wants it.
  mlir::Value createStaticSharedMemory(mlir::gpu::GPUFuncOp kernel);
  /// The address of the byte array `name`, which is created if it is missing.
  /// With no bytes, the launch gives its size.
  mlir::Value addressOfShared(llvm::StringRef name, uint64_t bytes,
                              uint64_t alignment);

  mlir::gpu::GPUModuleOp module;
  ir::Target target;
  mlir::LLVMTypeConverter types;
  mlir::ImplicitLocOpBuilder builder;

private:
  mlir::LogicalResult convertSignature(mlir::gpu::GPUFuncOp kernel);
  mlir::LogicalResult convertGpuOps(mlir::gpu::GPUFuncOp kernel);
  mlir::LogicalResult convertBodies(mlir::RewritePatternSet patterns);
  mlir::Value castTo(mlir::Type type, mlir::Value value);
};

/// The module's target, if it is of one of `kinds`.
mlir::FailureOr<ir::Target>
requireTarget(mlir::gpu::GPUModuleOp module,
              llvm::ArrayRef<ir::Target::Kind> kinds, llvm::StringRef passName);

} // namespace hetero::codegen

#endif // HETERO_CODEGEN_LLVM_KERNELCONVERTER_H
