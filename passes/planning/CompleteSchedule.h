// Fills in the fields that a user's schedule leaves out.

#ifndef HETERO_PASSES_PLANNING_COMPLETESCHEDULE_H
#define HETERO_PASSES_PLANNING_COMPLETESCHEDULE_H

#include "dialects/hetero/Target.h"
#include "mlir/IR/Operation.h"

namespace hetero::passes {

/// If `op` lists its stated fields (`kStatedFieldsAttrName`) and its schedule
/// is illegal, takes the other fields from the heuristic. Where no legal
/// schedule has the stated ones, it stays as it is.
void completeSchedule(mlir::Operation *op, const ir::Target &target);

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_COMPLETESCHEDULE_H
