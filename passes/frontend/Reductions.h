// Imports reductions, and finds those that can run in parallel.

#ifndef HETERO_PASSES_FRONTEND_REDUCTIONS_H
#define HETERO_PASSES_FRONTEND_REDUCTIONS_H

#include "passes/frontend/Sizes.h"

namespace hetero::passes {

/// A nest of loops whose body updates accumulators.
struct Fold {
  mlir::Block &body; ///< Its terminator yields the next accumulators.
  mlir::ValueRange accumulators;
  /// Imported scalars, or tensors over the loops that are not reduced.
  llvm::SmallVector<mlir::Value> inits;
  llvm::SmallVector<mlir::OpFoldResult> sizes; ///< Of all the loops.
  llvm::SmallVector<int64_t> reduced;
  /// Builds the tensor, over all the loops, of a *term*: a value of the body
  /// that depends on no accumulator.
  llvm::function_ref<mlir::Value(mlir::Value)> buildTerm;
};

/// The last value of each accumulator, as a tensor over the other loops.
llvm::SmallVector<mlir::Value>
buildReduction(mlir::OpBuilder &builder, mlir::Location loc, const Fold &fold);

/// What replaces the results of an imported `hetero.reduce`.
llvm::SmallVector<mlir::Value>
simplifyReduction(mlir::OpBuilder &builder, ir::ReduceOp op, SizeTracer &sizes);

/// The softmax of an imported tensor of floats, along `axis`, as `element`s.
mlir::Value buildSoftmax(mlir::OpBuilder &builder, mlir::Location loc,
                         mlir::Value input, int64_t axis, mlir::Type element,
                         SizeTracer &sizes);

} // namespace hetero::passes

#endif // HETERO_PASSES_FRONTEND_REDUCTIONS_H
