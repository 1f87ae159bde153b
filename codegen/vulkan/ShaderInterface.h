// The global variables through which a shader meets its launch.

#ifndef HETERO_CODEGEN_VULKAN_SHADERINTERFACE_H
#define HETERO_CODEGEN_VULKAN_SHADERINTERFACE_H

#include "codegen/vulkan/ShaderBuilder.h"
#include "dialects/hetero/Target.h"

#include "llvm/ADT/MapVector.h"

namespace hetero::codegen {

class ShaderInterface {
public:
  /// `builder` stands at the start of `function`, and the values that all of
  /// the body may use are read there. With `subgroupThreads`, threads are
  /// numbered by subgroups of that size.
  ShaderInterface(ShaderBuilder &builder, mlir::spirv::FuncOp function,
                  mlir::TypeRange parameterTypes, int64_t sharedBytes,
                  int64_t subgroupThreads);

  /// A pointer to element `index` of shared memory, seen as an array of `type`.
  mlir::Value sharedElement(mlir::Type type, mlir::Value index);
  /// Declares the function as a kernel of so many `threads`.
  void finish(int64_t threads);

  const int64_t sharedBytes;
  /// One lane for each parameter. That of a memref is its address.
  ShaderLanes parameters;
  // All of these have 32 bits. The last two need `subgroupThreads`.
  mlir::Value thread, block, blocks, subgroup, lane;

private:
  mlir::spirv::GlobalVariableOp declare(const llvm::Twine &name,
                                        mlir::Type type,
                                        mlir::spirv::StorageClass storage);
  mlir::Value readBuiltIn(mlir::spirv::BuiltIn builtIn, mlir::Type type);
  void readParameters(mlir::TypeRange types);

  ShaderBuilder &builder;
  mlir::spirv::FuncOp function;
  llvm::SmallVector<mlir::Attribute> variables;
  llvm::MapVector<mlir::Type, mlir::spirv::GlobalVariableOp> sharedViews;
};

/// Gives `module` the capabilities and the extensions that its ops need.
mlir::LogicalResult declareRequirements(mlir::spirv::ModuleOp module,
                                        const ir::Target &target);

} // namespace hetero::codegen

#endif // HETERO_CODEGEN_VULKAN_SHADERINTERFACE_H
