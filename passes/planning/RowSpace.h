// The index space of a row kernel.
//
// A *row* is the elements that a reduction combines into one result, whichever
// axes they lie along. A *row kernel* is a `hetero.fused` of reductions over
// the same rows, and of maps that give a value for each element or for each
// row. Its *dimensions* are the axes of the first reduction's inputs.
//
//   %max = reduce %x over [1]        a value for each row, in phase 1
//   %e   = map exp(%x - %max)        for each element, in phase 1
//   %sum = reduce %e over [1]        for each row, in phase 2
//   %y   = map %e / %sum             for each element, in phase 2
//
// A value's *phase* is the number of passes over the row that must precede it.

#ifndef HETERO_PASSES_PLANNING_ROWSPACE_H
#define HETERO_PASSES_PLANNING_ROWSPACE_H

#include "dialects/hetero/HeteroOps.h"

namespace hetero::passes {

/// For each axis of a tensor, the dimension along it. That is negative for an
/// axis of size 1, and for one that is gathered.
using Dimensions = llvm::SmallVector<int64_t>;

/// Whether `op` is a `hetero.fused` whose ops have a `RowSpace`.
bool isRowKernel(mlir::Operation *op);

/// The result of the `hetero.fused` that returns `value`, or else `value`.
mlir::Value storedAs(mlir::Value value);

class RowSpace {
public:
  /// A tensor that an op reads, and along which dimensions.
  struct Read {
    mlir::Value tensor;
    Dimensions dimensions;
    bool isGathered = false;
  };

  /// Nothing unless `ops`, which are in order, can run as one row kernel.
  static std::optional<RowSpace> of(llvm::ArrayRef<mlir::Operation *> ops);
  /// For an op that `isRowKernel`, or a reduction by itself.
  static RowSpace ofKernel(mlir::Operation *kernel);

  llvm::ArrayRef<mlir::Operation *> getOps() const { return ops; }
  bool contains(mlir::Value value) const {
    return loops.contains(value.getDefiningOp());
  }
  /// The tensor whose axes are the dimensions.
  mlir::TypedValue<mlir::RankedTensorType> getShape() const { return shape; }
  /// In order, and without those of size 1.
  llvm::ArrayRef<int64_t> getKept() const { return kept; }
  llvm::ArrayRef<int64_t> getReduced() const { return reduced; }
  /// How many partial results the reductions give for a row, if they are split.
  std::optional<int64_t> getSlices() const { return slices; }

  llvm::SmallVector<Read> readsOf(mlir::Operation *op) const;
  /// The dimensions of a map's result, or of a reduction's inputs.
  const Dimensions &loopsOf(mlir::Operation *op) const { return loops.at(op); }
  Dimensions dimensionsOf(mlir::Value result) const;
  bool spansRow(llvm::ArrayRef<int64_t> dimensions) const;
  bool isPerElement(mlir::Value result) const {
    return spansRow(dimensionsOf(result));
  }
  /// The phase in which `op` runs.
  int64_t phaseOf(mlir::Operation *op) const { return phases.at(op); }
  /// The passes over a row that the reductions take.
  int64_t countPhases() const;
  /// The results that ops outside the kernel use.
  llvm::SmallVector<mlir::Value> findResults() const;

private:
  bool place(mlir::Operation *op);
  bool completeWithRow(mlir::Operation *op, Dimensions &own) const;
  bool fits(mlir::Operation *op) const;

  llvm::SmallVector<mlir::Operation *> ops;
  mlir::TypedValue<mlir::RankedTensorType> shape;
  Dimensions kept, reduced;
  std::optional<int64_t> slices;
  llvm::DenseMap<mlir::Operation *, Dimensions> loops;
  llvm::DenseMap<mlir::Operation *, int64_t> phases;
};

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_ROWSPACE_H
