// The tile of an operand that is decoded from packed weights.

#ifndef HETERO_PASSES_TILING_PACKEDTILES_H
#define HETERO_PASSES_TILING_PACKEDTILES_H

#include "passes/planning/ProductOperand.h"
#include "passes/tiling/KernelBuilder.h"

namespace hetero::passes {

/// As `KernelBuilder::computeMap`, for an operand that has packed inputs. Each
/// of those becomes a narrow `tile.load` and a `tile.unpack`.
mlir::Value decodeOperand(KernelBuilder &kernel, const ProductOperand &operand,
                          llvm::ArrayRef<Coordinate> at,
                          llvm::ArrayRef<int64_t> shape);

} // namespace hetero::passes

#endif // HETERO_PASSES_TILING_PACKEDTILES_H
