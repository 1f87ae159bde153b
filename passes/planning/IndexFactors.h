// Follows the position of an element through reshapes.
//
// A position is made of *factors*, each of which is an index with a size. An
// axis of a tensor has a list of them, the outermost first. A reshape regroups
// the factors, and splits one where it must. With grouped-query attention,
//
//   the batch of a product    16         [i]
//   the heads, repeated       2 x 2 x 4  [b] [h] [g]     which are i's parts
//   K itself                  2 x 2      [b] [h]
//
// So K does not depend on g, and all three can be axes of one kernel, which
// reads every tensor where it lies.

#ifndef HETERO_PASSES_PLANNING_INDEXFACTORS_H
#define HETERO_PASSES_PLANNING_INDEXFACTORS_H

#include "dialects/hetero/SizeFormula.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace hetero::passes {

/// The factors along one axis. An axis of size 1 has none.
using FactorList = llvm::SmallVector<int64_t, 2>;
/// One list for each axis of a tensor.
using AxisFactors = llvm::SmallVector<FactorList>;

bool dependsOn(const AxisFactors &placement, int64_t factor);

class IndexFactors {
public:
  explicit IndexFactors(mlir::func::FuncOp function);

  /// A factor that `isWhole` is never split.
  int64_t add(ir::SizeFormula size, bool isWhole);
  /// It grows with each split.
  size_t count() const { return factors.size(); }

  /// Puts the parts of factors that have been split in their place.
  FactorList flatten(llvm::ArrayRef<int64_t> list) const;
  AxisFactors flatten(const AxisFactors &placement) const;
  /// The factors of all axes, in order.
  FactorList join(const AxisFactors &placement) const;

  /// In these, sizes that each launch checks to be equal have one formula.
  ir::SizeFormula sizeOf(llvm::ArrayRef<int64_t> list) const;
  ir::SizeFormula sizeOf(mlir::Value tensor, int64_t axis) const;
  ir::SizeFormula valueOf(mlir::Value scalar) const;

  /// Removes the innermost factors of `list`, which together have `size`, and
  /// gives them.
  std::optional<FactorList> splitOff(FactorList &list, ir::SizeFormula size);
  /// Takes `placement` to `to`, which is the source or the result of `reshape`,
  /// from the other of the two.
  std::optional<AxisFactors> cross(mlir::Operation *reshape, mlir::Value to,
                                   const AxisFactors &placement);

private:
  struct Entry {
    ir::SizeFormula size;
    bool isWhole = false;
    FactorList parts;
  };

  ir::SizeFormula normalize(ir::SizeFormula formula) const;
  bool distribute(FactorList list, mlir::Value tensor,
                  llvm::ArrayRef<int64_t> axes, AxisFactors &placement);

  mutable mlir::func::FuncOp function; // An op's accessors are not const.
  std::vector<Entry> factors;
  /// For an argument's size that a size check ties to another, that other.
  llvm::DenseMap<mlir::Attribute, ir::SizeFormula> tied;
};

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_INDEXFACTORS_H
