// Computes single elements of tiles, when they are asked for.
//
// A load or a map has no layout of its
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

/// What a thread has of a tile of type `!tile.registers`.
struct HeldTile {
  Fragments fragments;
  const ThreadLayout *layout = nullptr;

  /// The number of the element at `offset`, among all of the fragments'.
  int64_t indexOf(Offset offset) const {
    return llvm::find(layout->offsets, offset) - layout->offsets.begin();
  }
};
using HeldTiles = llvm::DenseMap<mlir::Value, HeldTile>;

/// The number of elements in a fragment of this type.
int64_t lengthOf(mlir::Type fragment);
llvm::SmallVector<mlir::Value> unpack(Builder &builder, mlir::Value fragment);
mlir::Value pack(Builder &builder, mlir::Type fragment,
                 mlir::ValueRange elements);

/// The one value of a constant tile, or null.
mlir::TypedAttr splatOf(mlir::Value tile);

/// Whether the elements of `tile` may differ along `axis`.
bool variesAlong(mlir::Value tile, int64_t axis);

/// Evaluates tiles in one layout, and loads each element at most once.
class Evaluator {
public:
  Evaluator(const ThreadGroup &group, ThreadLayout layout,
            const HeldTiles *held = nullptr)
      : group(group), layout(std::move(layout)), held(held) {}

  const ThreadLayout &getLayout() const { return layout; }

  /// One element of a buffer or a tile. A held tile must have this layout's
  /// base, and the element among its own.
  mlir::Value at(mlir::Value tile, Offset offset);
  /// Starts the loads that these elements will need.
  void prefetch(mlir::Value tile, llvm::ArrayRef<Offset> offsets);

private:
  Access &accessTo(mlir::Value source);
  mlir::Value runMap(tile::MapOp map, Offset offset);
  mlir::Value readHeld(const HeldTile &tile, Offset offset);
  mlir::Value readInput(tile::MapOp map, mlir::Value input, Offset offset);

  const ThreadGroup &group;
  ThreadLayout layout;
  const HeldTiles *held;
  llvm::DenseMap<mlir::Value, std::unique_ptr<Access>> accesses;
  llvm::DenseMap<mlir::Value, llvm::SmallVector<mlir::Value>> unpacked;
  /// For a map's inputs that are broadcast along these axes, and their
  /// elements.
  std::map<std::array<bool, 2>, std::unique_ptr<Evaluator>> broadcasts;
  llvm::DenseMap<mlir::Value, std::map<Offset, mlir::Value>> broadcastElements;
};

} // namespace hetero::passes

#endif // HETERO_PASSES_VECTORIZE_EVALUATOR_H
