// How far a function has been lowered. Each pass that takes it a stage further
// says so in an attribute:
//
//   func.func @f(...) attributes {tile.stage = "vectorized"}
//
// Later passes read that to refuse a wrong order, and the compiler reads it to
// carry on from IR that was saved between two passes. The attribute is on the
// function because a pass on functions may not change their module.

#ifndef HETERO_DIALECTS_TILE_STAGE_H
#define HETERO_DIALECTS_TILE_STAGE_H

#include "dialects/tile/TileOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace hetero::tile {

inline constexpr llvm::StringLiteral kStageAttrName = "tile.stage";

enum class LoweringStage : uint8_t {
  /// The front end may still run. This stage is never written down, since a
  /// tuning record is found by a digest of the front end's output.
  Source,
  Targeted,   ///< It has its signature, and its module has a target.
  Tiled,      ///< Its kernels work on a whole block's tiles.
  Pipelined,  ///< The same, and a kernel has its ring of pipeline stages.
  Vectorized, ///< Its kernels are the code of one thread.
  Mapped,     ///< Its kernels are `gpu.func`s, which it launches.
};

/// The stage that `function` states. Hand-written IR need state none, and is
/// then at the earliest stage that its ops allow.
LoweringStage stageOf(mlir::func::FuncOp function);

/// Records that `function` has reached at least `stage`. A function that is
/// still source stays so.
void advanceStage(mlir::func::FuncOp function, LoweringStage stage);

/// Reports a stage that is unknown, or that a kernel contradicts.
mlir::LogicalResult verifyStage(mlir::func::FuncOp function);

/// Whether the function around `kernel` is past `hetero-vectorize`.
bool isVectorized(KernelOp kernel);

} // namespace hetero::tile

#endif // HETERO_DIALECTS_TILE_STAGE_H
