// Recognises scalar code that takes bit fields out of gathered integers.

#ifndef HETERO_PASSES_PLANNING_BITFIELDS_H
#define HETERO_PASSES_PLANNING_BITFIELDS_H

#include "dialects/hetero/HeteroOps.h"

namespace hetero::passes {

/// A value that goes through all fields of a gathered tensor along K.
struct BitField {
  mlir::Value value;
  ir::ExtractOp gather;
  size_t alongK = 0; ///< Which of the gather's indices depends on K.
  int64_t count = 1; ///< Of fields in one element.
  bool isSigned = false;
  llvm::SmallVector<int64_t> order; ///< As in `tile.unpack`.
};

/// Such values in the body of `map`, whose `depthAxis` is K, the last first.
llvm::SmallVector<BitField> findBitFields(ir::MapOp map, int64_t depthAxis);

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_BITFIELDS_H
