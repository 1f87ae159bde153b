// The ops of the `hetero` dialect.

#ifndef HETERO_DIALECTS_HETERO_HETEROOPS_H
#define HETERO_DIALECTS_HETERO_HETEROOPS_H

#include "dialects/hetero/HeteroAttrs.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "dialects/hetero/HeteroEnums.h.inc"

namespace hetero::ir {

/// What an axis of a GEMM's operand or result stands for.
enum class Role : uint8_t { Plane, Slice, Batch, M, N, K };

/// An input's axis of size 1, whose one element serves the whole result.
inline constexpr int64_t kBroadcastAxis = -1;
/// An axis of a map's input that is added up, in order, before the body runs.
inline constexpr int64_t kSummedAxis = -2;
/// Every axis of an input that the code reads by `hetero.extract`.
inline constexpr int64_t kGatheredAxis = -3;

inline bool isGathered(llvm::ArrayRef<int64_t> axes) {
  return llvm::is_contained(axes, kGatheredAxis);
}

/// The type in which scalar code gets an input that has these axes: that of its
/// elements, or if it is gathered a tensor of them. That has no static size, so
/// the code stays valid when a pass learns more of the input's.
mlir::Type getArgumentType(mlir::Type input, llvm::ArrayRef<int64_t> axes);

/// Whether tensors may have elements of `type`.
bool isElementType(mlir::Type type);
/// For messages: the types that `isElementType` accepts.
inline constexpr llvm::StringLiteral kElementTypeNames =
    "f64, f32, f16, bf16, f8E4M3FN, f8E5M2, i8, i16, i32 and i64";

/// The axes along which NumPy would broadcast `input` to a result of `rank`.
llvm::SmallVector<int64_t> getDefaultAxes(mlir::Type input, int64_t rank);
/// The `input_axes` attribute, from one list for each input.
mlir::ArrayAttr getAxesAttr(mlir::MLIRContext *context,
                            llvm::ArrayRef<llvm::SmallVector<int64_t>> axes);

/// Converts a scalar as GEMMs convert their operands and results: floats round
/// to nearest even, integers wrap, and `isUnsigned` describes an integer
/// source.
mlir::Value convertScalar(mlir::OpBuilder &builder, mlir::Location loc,
                          mlir::Value value, mlir::Type type,
                          bool isUnsigned = false);

/// Checks the types of an op's operands and results.
mlir::LogicalResult verifyTensors(mlir::Operation *op);
/// Checks input number `index`, whose `axes` follow those of a tensor of
/// `sizes`.
mlir::LogicalResult verifyInput(mlir::Operation *op, size_t index,
                                mlir::Type type, llvm::ArrayRef<int64_t> axes,
                                llvm::ArrayRef<int64_t> sizes);
/// Checks a region of scalar code, whose arguments must be `elements`.
mlir::LogicalResult verifyScalarCode(mlir::Operation *op, mlir::Block &body,
                                     llvm::ArrayRef<mlir::Type> elements);

} // namespace hetero::ir

#define GET_OP_CLASSES
#include "dialects/hetero/HeteroOps.h.inc"

#endif // HETERO_DIALECTS_HETERO_HETEROOPS_H
