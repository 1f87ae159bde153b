// The ops of a function with free sizes, as a menu sees them.

#ifndef HETERO_PASSES_PLANNING_SITES_H
#define HETERO_PASSES_PLANNING_SITES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "passes/planning/AttentionSchedule.h"
#include "passes/planning/RowProblem.h"

namespace hetero::passes {

/// A value for each free size.
using SizeSample = std::vector<int64_t>;

/// The dynamic sizes of a function's arguments, in the order of the runtime's
/// guards. Those that the signature makes equal count once.
class FreeSizeIndex {
public:
  explicit FreeSizeIndex(mlir::func::FuncOp function);

  size_t count() const { return firstUses.size(); }
  /// As the arguments' views expect them.
  SizeSample expected() const;
  cost::SizeOrigin extentOf(mlir::Value tensor, int64_t axis) const;

private:
  using Axis = std::pair<mlir::Value, int64_t>;
  llvm::SmallVector<Axis> firstUses;
  llvm::DenseMap<Axis, int> indices;
};

/// The GEMMs and maps that a menu is for, in order.
llvm::SmallVector<mlir::Operation *>
findUnscheduled(mlir::func::FuncOp function);

/// Ops that are alike but for their operands, as a network's layers are.
struct OpSite {
  llvm::SmallVector<mlir::Operation *> ops;
  cost::OpShape shape;
  std::variant<Problem, MapProblem, RowProblem, AttentionProblem> problem;
  const ir::Target *target = nullptr;

  /// For GEMMs and attention: the candidates of all sizes, each with the
  /// longest K at which it is worth trying.
  std::vector<std::pair<ProfiledSchedule, double>> candidates;

  /// The most slices that a launch may choose with `schedule`. A row kernel's
  /// number of slices is fixed.
  int64_t mostSlices(const ir::Schedule &schedule) const {
    return std::holds_alternative<RowProblem>(problem) ? 1 : schedule.splitK;
  }

  /// The fastest candidate and its cycles. If it splits K, its `split_k` is a
  /// power of two that covers the best number of slices.
  std::pair<ProfiledSchedule, double> bestAt(const SizeSample &sample) const;
};

std::vector<OpSite> findSites(llvm::ArrayRef<mlir::Operation *> ops,
                              const FreeSizeIndex &free,
                              const ir::Target &target);

/// Sizes that programs meet, spread evenly over their logarithms. They are the
/// same in every process.
std::vector<SizeSample> drawSamples(llvm::ArrayRef<OpSite> sites,
                                    size_t freeSizes);

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_SITES_H
