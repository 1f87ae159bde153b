// Builds the body of one shader, in the `spirv` dialect.
//
// A GPU computes on scalars, and Vulkan has no vectors of more than four
// elements. So a value of the source is a list of *lanes*, one for each
// element. Vectors only come back to move whole *words* to and from memory.

#ifndef HETERO_CODEGEN_VULKAN_SHADERBUILDER_H
#define HETERO_CODEGEN_VULKAN_SHADERBUILDER_H

#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"

namespace hetero::codegen {

using ShaderLanes = llvm::SmallVector<mlir::Value, 4>;

class ShaderBuilder : public mlir::ImplicitLocOpBuilder {
public:
  /// Starts the function's body.
  explicit ShaderBuilder(mlir::spirv::FuncOp function);

  /// The type of a lane of `type`, or null if Vulkan has none. An index has 64
  /// bits, and a float that is narrower than f32 is carried as an integer.
  static mlir::Type laneType(mlir::Type type);

  /// Of an integer or float `type`.
  mlir::Value constant(mlir::Type type, const llvm::APInt &bits);
  mlir::Value constant(mlir::Type type, int64_t value);
  mlir::Value constant(int64_t value) { return constant(getI32Type(), value); }
  mlir::Value variable(mlir::Type type);

  mlir::Value bitcast(mlir::Value value, mlir::Type type);
  /// Extends or truncates an integer or a boolean.
  mlir::Value resize(mlir::Value value, mlir::Type type, bool isSigned = false);
  mlir::Value add(mlir::Value x, mlir::Value y);
  mlir::Value add(mlir::Value x, int64_t y) {
    return add(x, constant(x.getType(), y));
  }
  /// `factor` is a power of two.
  mlir::Value scale(mlir::Value x, int64_t factor);

  /// `address` is a multiple of the size of what is moved.
  mlir::Value loadGlobal(mlir::Value address, mlir::Type type);
  void storeGlobal(mlir::Value address, mlir::Value value);

  /// Joins lanes into integers of `wordBits`, the first in the lowest bits.
  /// Lanes that `split` gave, and that are still in order, cost nothing.
  ShaderLanes join(llvm::ArrayRef<mlir::Value> lanes, unsigned wordBits);
  /// The reverse, into lanes of `type`.
  ShaderLanes split(llvm::ArrayRef<mlir::Value> words, mlir::Type type);

private:
  mlir::Value joinWord(llvm::ArrayRef<mlir::Value> lanes, mlir::Type word);

  mlir::Block *entry;
  llvm::DenseMap<mlir::Attribute, mlir::Value> constants;
  /// For each lane that `split` gave: its word, and its place there.
  llvm::DenseMap<mlir::Value, std::pair<mlir::Value, size_t>> origins;
};

/// The size of a scalar or a vector.
int32_t sizeInBytes(mlir::Type type);

/// One lane of an elementwise op of `arith` or `math`, or of `vector.fma`. It
/// is null if SPIR-V has no instruction for the op.
mlir::Value convertScalarOp(ShaderBuilder &builder, mlir::Operation *op,
                            llvm::ArrayRef<mlir::Value> operands);

} // namespace hetero::codegen

#endif // HETERO_CODEGEN_VULKAN_SHADERBUILDER_H
