// A shader's accesses to global and shared memory, and its cooperative
// matrices.

#ifndef HETERO_CODEGEN_VULKAN_SHADERMEMORY_H
#define HETERO_CODEGEN_VULKAN_SHADERMEMORY_H

#include "codegen/vulkan/ShaderInterface.h"
#include "dialects/tile/TileOps.h"

namespace hetero::codegen {

/// A byte of memory. The constant stays apart until the last moment, so that a
/// driver finds it and puts it in the instruction.
struct ShaderAddress {
  /// An i64 in global memory, and an i32 in shared memory.
  mlir::Value base;
  int64_t constant = 0;

  bool isShared() const { return base.getType().isInteger(32); }
  ShaderAddress operator+(int64_t bytes) const {
    return {base, constant + bytes};
  }
};

class ShaderMemory {
public:
  ShaderMemory(ShaderBuilder &builder, ShaderInterface &interface,
               const ir::Target &target, int64_t threads)
      : builder(builder), interface(interface), target(target),
        threads(threads) {}

  /// These use the widest accesses that `alignment` allows.
  ShaderLanes load(ShaderAddress from, mlir::Type lane, int64_t count,
                   int64_t alignment);
  void store(ShaderAddress to, llvm::ArrayRef<mlir::Value> lanes,
             int64_t alignment);
  void barrier(mlir::spirv::Scope scope);

  /// Null if the target has no such matrix.
  mlir::spirv::CooperativeMatrixType matrixType(mlir::Type element,
                                                tile::LayoutRole role) const;
  /// `stride` is in bytes.
  mlir::Value loadMatrix(ShaderAddress from,
                         mlir::spirv::CooperativeMatrixType type,
                         int64_t stride, bool isTransposed);
  /// These move between an accumulator and a thread's part of its elements,
  /// through the scratch memory at the end of shared memory.
  ShaderLanes elementsOf(mlir::Value matrix);
  mlir::Value matrixOf(llvm::ArrayRef<mlir::Value> elements);
  /// What those two need of shared memory.
  int64_t scratchBytes() const;

private:
  /// An integer, or a vector of them, that has so many `bytes`.
  mlir::Type accessType(int64_t bytes, mlir::Type lane);
  mlir::Value sharedPointer(ShaderAddress address, mlir::Type type,
                            int64_t bytes);
  int64_t accumulatorBytes() const;
  /// The subgroup's scratch memory, and this thread's elements in it.
  std::pair<ShaderAddress, ShaderAddress> scratch();

  ShaderBuilder &builder;
  ShaderInterface &interface;
  const ir::Target &target;
  int64_t threads;
};

} // namespace hetero::codegen

#endif // HETERO_CODEGEN_VULKAN_SHADERMEMORY_H
