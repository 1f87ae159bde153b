// Computes single elements of tiles, when they are asked for.
//
// Only accumulators live in registers. A load or a map has no layout of its
// own: the op that consumes it chooses a layout, and the elements are computed
// at just those places. For example, in
//
//   %bias = tile.load %In2[%col] ...
//   %out = tile.map (%acc, %bias) { ... arith.addf ... }
//   tile.store %out to %Out[%row, %col] ...
//
// the store asks for each element of `%out` that the thread holds of `%acc`.
// That copies the map's body once, which in turn loads one element of `%bias`,
// unless an earlier element has loaded it. This is how an epilogue runs in the
// tensor cores' layout without knowing it.

#ifndef HETERO_PASSES_VECTORIZE_EVALUATOR_H
#define HETERO_PASSES_VECTORIZE_EVALUATOR_H

#include "passes/vectorize/Access.h"

#include <memory>

namespace hetero::passes {

/// The registers that hold a thread's part of a tile. Each fragment is a
/// scalar, a vector or a `!tile.fragment`. Their elements follow the layout's
/// offsets.
using Fragments = llvm::SmallVector<mlir::Value>;

/// The tiles that are held in registers: accumulators, and what loops carry.
using HeldTiles = llvm::DenseMap<mlir::Value, Fragments>;

/// The number of elements in a fragment of this type.
int64_t lengthOf(mlir::Type fragment);
llvm::SmallVector<mlir::Value> unpack(Builder &builder, mlir::Value fragment);
mlir::Value pack(Builder &builder, mlir::Type fragment,
                 mlir::ValueRange elements);

/// The one value of a constant tile, or null.
mlir::TypedAttr splatOf(mlir::Value tile);

/// Evaluates tiles in one layout, and loads each element at most once.
class Evaluator {
public:
  Evaluator(const ThreadGroup &group, ThreadLayout layout,
            const HeldTiles *held = nullptr)
      : group(group), layout(std::move(layout)), held(held) {}

  const ThreadLayout &getLayout() const { return layout; }

  /// One element of a buffer, or of a tile that `canEvaluate`.
  mlir::Value at(mlir::Value tile, Offset offset);
  /// Starts the loads that these elements will need.
  void prefetch(mlir::Value tile, llvm::ArrayRef<Offset> offsets);

  /// Whether `tile` comes only from loads, maps and splats, or, if `held`, also
  /// from accumulators.
  static bool canEvaluate(mlir::Value tile, bool held);

private:
  Access &accessTo(mlir::Value source);
  mlir::Value runMap(tile::MapOp map, Offset offset);
  mlir::Value readHeld(const Fragments &fragments, Offset offset);

  const ThreadGroup &group;
  ThreadLayout layout;
  const HeldTiles *held;
  llvm::DenseMap<mlir::Value, std::unique_ptr<Access>> accesses;
  llvm::DenseMap<mlir::Value, llvm::SmallVector<mlir::Value>> unpacked;
};

} // namespace hetero::passes

#endif // HETERO_PASSES_VECTORIZE_EVALUATOR_H
