// The tile dialect, and what several passes ask of its kernels.

#ifndef HETERO_DIALECTS_TILE_TILEOPS_H
#define HETERO_DIALECTS_TILE_TILEOPS_H

#include "dialects/tile/TileTypes.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#define GET_OP_CLASSES
#include "dialects/tile/TileOps.h.inc"

namespace hetero::tile {

/// The types of flat memory: a whole view in global memory, and so many
/// elements of shared memory.
mlir::MemRefType globalMemRef(mlir::Type element);
mlir::MemRefType sharedMemRef(int64_t size, mlir::Type element);

/// Attributes of a `gpu.func`, for the target conversions.
inline constexpr llvm::StringLiteral kSharedBytesAttrName = "tile.shared_bytes";
inline constexpr llvm::StringLiteral kClusterAttrName = "tile.cluster";
inline constexpr llvm::StringLiteral kResidentAttrName = "tile.resident";

/// A tile's place in a view, as `tile.load` describes it.
struct Window {
  mlir::TypedValue<ViewType> view;
  llvm::SmallVector<mlir::Value> origin;
  llvm::SmallVector<int64_t> axes;
  llvm::SmallVector<bool> inBounds;

  template <typename Op>
  static Window of(Op op) {
    // `to_vector` would make two bools of the two iterators.
    return {op.getView(), op.getOrigin(), llvm::to_vector(op.getAxes()),
            llvm::SmallVector<bool>(op.getInBounds())};
  }

  /// The tile's axis along which elements are neighbours in memory, or -1.
  int64_t contiguousAxis() const;
  /// Whether the tile's `axis` runs along an axis of the view.
  bool spans(int64_t axis) const { return llvm::is_contained(axes, axis); }
};

/// Whether `type` is that of a whole block's tile.
bool isTile(mlir::Type type);
/// The tile that a tile or a buffer holds.
mlir::VectorType tileTypeOf(mlir::Value value);
/// The layout of a tile that is held in registers, or else null.
LayoutAttr layoutOf(mlir::Value value);
/// Whether `tile` is held in registers, or is a map of one that is.
bool readsRegisters(mlir::Value tile);
/// The loads that `value` comes from, directly or through maps.
llvm::SmallVector<LoadOp> findLoads(mlir::Value value);
/// The first of them that spans both axes of the tile, or else the first of
/// all. It decides how threads share the tile. Null if there is none.
LoadOp findLoad(mlir::Value value);
/// The unpacks that `tile` comes from, directly or through maps.
llvm::SmallVector<UnpackOp> findUnpacks(mlir::Value tile);
/// Whether each `tile.mma` takes buffer `number` of `ring` as its A (0) or as
/// its B (1). It is -1 if they differ, or if none takes it.
int64_t findSideOfBuffer(mlir::Value ring, unsigned number);
/// Whether only the producer thread of a `tile.warp_specialize` runs `op`.
bool isInProducer(mlir::Operation *op);

/// The first op of a kind within `root`, or null.
template <typename Op>
Op findFirst(mlir::Operation *root) {
  Op found;
  root->walk([&](Op op) {
    found = op;
    return mlir::WalkResult::interrupt();
  });
  return found;
}

} // namespace hetero::tile

#endif // HETERO_DIALECTS_TILE_TILEOPS_H
