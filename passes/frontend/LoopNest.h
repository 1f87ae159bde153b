// A structured op of linalg, seen as a nest of loops around scalar code.
//
// All of its import rests on one step, `buildMap`: any value of the body,
// together with some of the loops, makes a map. For example, in
//
//   for n, m, k: out[n, m] += extf(x[m, k]) * w[n, k]
//
// the first factor and the loops k and m make `map[k, m] = extf(x[m, k])`.
//
//  1. An operand is read along the map's axes if each of its indices is a loop
//     of its own, or 0 along a size of 1. Any other operand is gathered, as the
//     input `x[2 * i + j]` of a convolution is. A loop of one step counts as 0,
//     so a 1x1 convolution is a plain product.
//  2. One axis of the map may stand for several loops, in row-major order. An
//     operand that varies along one of those is gathered too.

#ifndef HETERO_PASSES_FRONTEND_LOOPNEST_H
#define HETERO_PASSES_FRONTEND_LOOPNEST_H

#include "passes/frontend/SourceCode.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "llvm/ADT/SetVector.h"

namespace hetero::passes {

/// Numbers of loops: often, for each axis of a tensor, the one along it.
using Loops = llvm::SmallVector<int64_t>;
/// In `Loops`: an axis of size 1.
inline constexpr int64_t kNoLoop = -1;

/// How a tensor with loops `input` is read by a map with loops `result`.
Axes axesOf(llvm::ArrayRef<int64_t> input, llvm::ArrayRef<int64_t> result);

class LoopNest {
public:
  LoopNest(const ImportContext &context, mlir::linalg::LinalgOp op)
      : context(context), op(op), body(*op.getBlock()) {}

  /// Must come first. It tells the context's classes that all axes along one
  /// loop have one size.
  mlir::LogicalResult readLoops();

  const Loops &loopsOfOut(int64_t index);
  Loops reductionLoops();
  llvm::SmallVector<mlir::OpFoldResult> sizesOf(llvm::ArrayRef<int64_t> loops);
  /// The product of the sizes of each group.
  llvm::SmallVector<mlir::OpFoldResult>
  mergedSizesOf(llvm::ArrayRef<Loops> groups);

  /// `value`, and all that the body needs to compute it.
  llvm::SetVector<mlir::Value> sliceOf(mlir::Value value);
  /// The loops along which `value` varies, in the order of its operands' axes.
  Loops loopsOf(mlir::Value value);
  /// Whether `value` needs an element that rule 1 or `tensor.extract` gathers.
  bool needsGather(mlir::Value value);

  /// The tensor of `value`, with an axis for each of `loops`.
  mlir::Value buildMap(mlir::Value value, llvm::ArrayRef<int64_t> loops);
  /// The same with an axis for each group of loops, by rule 2.
  mlir::Value buildMergedMap(mlir::Value value, llvm::ArrayRef<Loops> groups);

  const ImportContext &context;
  mlir::linalg::LinalgOp op;
  mlir::Block &body;

private:
  class MapWriter;
  struct Operand {
    mlir::AffineMap indices;
    Loops loops; ///< If it is gathered, all that its indices use.
    bool isGathered = false;
  };

  mlir::LogicalResult addAxisToLoop(TensorAxis axis, unsigned loop);
  mlir::LogicalResult readOperand(mlir::OpOperand &operand,
                                  mlir::AffineMap map);
  void dropUnitLoops(mlir::Value tensor, Operand &operand);
  mlir::LogicalResult requireInBounds(mlir::OpOperand &operand);

  llvm::SmallVector<Operand> operands;
  /// For each loop, the first axis along it and its size.
  llvm::SmallVector<TensorAxis> loopAxes;
  llvm::SmallVector<mlir::OpFoldResult> loopSizes;
};

} // namespace hetero::passes

#endif // HETERO_PASSES_FRONTEND_LOOPNEST_H
