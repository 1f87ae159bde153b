// Computes single elements of tiles.

#ifndef HETERO_PASSES_VECTORIZE_EVALUATOR_H
#define HETERO_PASSES_VECTORIZE_EVALUATOR_H

#include "passes/vectorize/Access.h"

#include <memory>

namespace hetero::passes {

/// A thread's share of a tile, as the registers that hold it: scalars, vectors
/// or fragments, whose elements follow the share's offsets.
using Pieces = llvm::SmallVector<mlir::Value>;

/// The tiles that are held in registers: sums, and what loops carry.
using HeldTiles = llvm::DenseMap<mlir::Value, Pieces>;

int64_t lengthOf(mlir::Type piece);
llvm::SmallVector<mlir::Value> unpack(Builder &builder, mlir::Value piece);
mlir::Value pack(Builder &builder, mlir::Type piece, mlir::ValueRange elements);

/// The one value of a constant tile, or null.
mlir::TypedAttr splatOf(mlir::Value tile);

/// Loads and maps have no registers of their own. Whoever consumes a tile
/// brings the share that suits it, and they are computed at just those places.
/// That is how an epilogue ends up in the tensor cores' layout without knowing
/// of it.
class Evaluator {
public:
  Evaluator(const Team &team, Share share, const HeldTiles *held = nullptr)
      : team(team), share(std::move(share)), held(held) {}

  const Share &getShare() const { return share; }

  /// One element of a buffer, or of a tile that `canEvaluate`.
  mlir::Value at(mlir::Value tile, Offset offset);
  /// Starts the loads that these elements will need.
  void prefetch(mlir::Value tile, llvm::ArrayRef<Offset> offsets);

  /// Whether `tile` comes only from loads, maps, splats and, if `held`, sums.
  static bool canEvaluate(mlir::Value tile, bool held);

private:
  Access &accessTo(mlir::Value source);
  mlir::Value runMap(tile::MapOp map, Offset offset);
  mlir::Value readHeld(const Pieces &pieces, Offset offset);

  const Team &team;
  Share share;
  const HeldTiles *held;
  llvm::DenseMap<mlir::Value, std::unique_ptr<Access>> accesses;
  llvm::DenseMap<mlir::Value, llvm::SmallVector<mlir::Value>> unpacked;
};

} // namespace hetero::passes

#endif // HETERO_PASSES_VECTORIZE_EVALUATOR_H
