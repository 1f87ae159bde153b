// Schedules a function whose sizes are not all known: see
// runtime/cost/Estimate.h.

#ifndef HETERO_PASSES_PLANNING_MENU_H
#define HETERO_PASSES_PLANNING_MENU_H

#include "passes/planning/Sites.h"

namespace hetero::passes {

struct PlannedEntry {
  /// One of each for every op of `findUnscheduled`. A `split_k` above 1 is the
  /// most slices that a launch may choose.
  std::vector<ir::Schedule> schedules;
  std::vector<cost::Estimate> estimates;
  /// In the middle of the sizes at which this entry is the fastest.
  SizeSample typicalSizes;
};

struct MenuRequest {
  /// The sizes to be fast at. With none, a wide spread.
  std::vector<SizeSample> samples;
  /// If not 0, a short menu, for which each entry is compiled whether it is
  /// needed or not. It is some percent slower.
  size_t mostEntries = 0;
};

/// Never empty. The sizes that the function's views expect play no part.
std::vector<PlannedEntry> planMenu(mlir::func::FuncOp function,
                                   const ir::Target &target,
                                   const MenuRequest &options = {});

/// Gives the unscheduled ops what a launch would pick at the expected sizes.
/// Does nothing if all sizes are static.
void scheduleFromMenu(mlir::func::FuncOp function, const ir::Target &target);

/// Gives them the schedules of one entry. Each GEMM that splits K gets a new
/// argument of the function, for its number of slices.
void scheduleAsEntry(mlir::func::FuncOp function,
                     llvm::ArrayRef<ir::ScheduleAttr> schedules);

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_MENU_H
