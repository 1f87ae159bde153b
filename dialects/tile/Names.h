// Makes printed IR pleasant to read.
//
//   %3 = tile.load %arg4[%1#0, %arg8] ...
//       : !tile.view<tensor<?x96xf32>, <unit = 1, aligned = true>> -> ...
//
// becomes
//
//   %a = tile.load %A[%row, %k] ... : !view_Dx96xf32 -> ...
//
// A name is worked out from what the value does, at the time of printing. So no
// pass has to keep names up, they are the same after printing and parsing, and
// locations stay the user's.
//
// The names are an extension, and no part of the ops' definitions, for two
// reasons. It reaches upstream's ops, such as `scf.for`. And a context can do
// without it: a tuning record is found by a digest of the plain text, which
// must not change when a name does.

#ifndef HETERO_DIALECTS_TILE_NAMES_H
#define HETERO_DIALECTS_TILE_NAMES_H

#include "mlir/IR/DialectRegistry.h"
#include "mlir/IR/MLIRContext.h"

namespace hetero::tile {

/// Lets long types and attributes print as aliases, and values by name.
void registerNames(mlir::DialectRegistry &registry);
/// The same for a context that exists, and that runs no pass at the moment.
void useNames(mlir::MLIRContext &context);

} // namespace hetero::tile

#endif // HETERO_DIALECTS_TILE_NAMES_H
