// Recognises a map that only puts other tensors side by side.

#ifndef HETERO_PASSES_TILING_PARTS_H
#define HETERO_PASSES_TILING_PARTS_H

#include "dialects/hetero/HeteroOps.h"
#include "dialects/hetero/SizeFormula.h"

namespace hetero::passes {

/// A tensor that a map's result holds whole, from `offsets` on.
struct Part {
  mlir::Value tensor;
  llvm::SmallVector<ir::SizeFormula> offsets, sizes;
};

/// The parts that together are the result of `map`, at any sizes. It is empty
/// if the map has an element that is in none.
llvm::SmallVector<Part> findParts(ir::MapOp map);

} // namespace hetero::passes

#endif // HETERO_PASSES_TILING_PARTS_H
