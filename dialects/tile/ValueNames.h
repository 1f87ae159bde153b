// The rules that give values their names in printed IR.

#ifndef HETERO_DIALECTS_TILE_VALUENAMES_H
#define HETERO_DIALECTS_TILE_VALUENAMES_H

#include "mlir/IR/OpImplementation.h"

namespace hetero::tile {

/// What `value` is, such as `acc` or `row`. Empty if no rule knows.
llvm::StringRef nameOf(mlir::Value value);

/// Names those of the region's arguments that a rule knows.
void nameArguments(mlir::Region &region, mlir::OpAsmSetValueNameFn setName);

} // namespace hetero::tile

#endif // HETERO_DIALECTS_TILE_VALUENAMES_H
