// The loop over the tiles of a grouped product.

#ifndef HETERO_PASSES_TILING_TILEGROUPS_H
#define HETERO_PASSES_TILING_TILEGROUPS_H

#include "passes/tiling/KernelBuilder.h"

namespace hetero::passes {

struct GroupTile {
  llvm::SmallVector<mlir::Value> origin;
  /// The rows that no group has count as one more, after the last.
  Int group;
  Int isInGroup; ///< False for those rows.
  Int endOfRows; ///< The group's last row + 1.
};

/// As `KernelBuilder::forEachTile`, but the tiles begin anew at each of `ends`
/// along the product's M.
void forEachTileOfGroups(KernelBuilder &kernel, const ir::Schedule &schedule,
                         mlir::Value ends, mlir::ValueRange sizes,
                         llvm::ArrayRef<int64_t> shape,
                         llvm::function_ref<void(const GroupTile &)> body);

} // namespace hetero::passes

#endif // HETERO_PASSES_TILING_TILEGROUPS_H
