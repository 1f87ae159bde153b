// Builds the `tile.kernel` that replaces one op on tensors.

#ifndef HETERO_PASSES_TILING_KERNELBUILDER_H
#define HETERO_PASSES_TILING_KERNELBUILDER_H

#include "dialects/hetero/HeteroOps.h"
#include "dialects/tile/TileOps.h"
#include "mlir/IR/IRMapping.h"
#include "passes/Int.h"

namespace hetero::passes {

/// Where the current tile lies along one axis of the op's index space.
struct Coordinate {
  mlir::Value origin;
  int64_t tileAxis = -1; ///< Which axis of the tile runs along it, if any.
  int64_t extent = 1;
  /// If there is one, the axis counts as ending here, and the origin need not
  /// be a multiple of the extent.
  mlir::Value end;
  /// Between the tile's elements. Only `hetero.index` can follow more than 1.
  int64_t step = 1;
};

class KernelBuilder {
public:
  KernelBuilder(mlir::Operation *op, const ir::Schedule &schedule);

  /// The kernel's view of a tensor. With `padded`, what lies between a
  /// temporary's rows may be read and written, so that rows end on a vector.
  mlir::TypedValue<tile::ViewType> view(mlir::Value tensor, bool padded);
  mlir::TypedValue<tile::ViewType> resultView(size_t result = 0) const {
    return results[result];
  }
  /// The kernel's copy of a scalar, with whatever computes it. A gathered
  /// tensor is the same for every element too, and gives its view.
  mlir::Value scalar(mlir::Value value);
  Int size(mlir::TypedValue<tile::ViewType> view, int64_t axis);
  /// The same for a tensor that the op reads, or computes without storing it.
  Int sizeOfTensor(mlir::Value tensor, int64_t axis);

  tile::GridOp createGrid(mlir::ValueRange sizes,
                          llvm::ArrayRef<int64_t> shape);
  /// Builds the grid and its loop over tiles; `body` gets each tile's origin.
  void forEachTile(mlir::ValueRange sizes, llvm::ArrayRef<int64_t> shape,
                   llvm::function_ref<void(mlir::ValueRange)> body);

  /// `at` has a coordinate for each axis of the view.
  mlir::Value load(mlir::TypedValue<tile::ViewType> view,
                   llvm::ArrayRef<Coordinate> at, llvm::ArrayRef<int64_t> shape,
                   mlir::Value condition = {});
  void store(mlir::Value value, llvm::ArrayRef<Coordinate> at,
             size_t result = 0);

  /// The tiles of one input of a map or an epilogue: one for each step along a
  /// summed axis, and none for a scalar or a gather. `at` is the result's.
  llvm::SmallVector<mlir::Value> loadInput(mlir::Value input,
                                           llvm::ArrayRef<int64_t> axes,
                                           llvm::ArrayRef<Coordinate> at,
                                           llvm::ArrayRef<int64_t> shape);

  /// Appends the tiles of all `inputs`, which have the lists `axes`, to
  /// `tiles`, and says how many each has.
  llvm::SmallVector<size_t> loadInputs(mlir::ValueRange inputs,
                                       mlir::ArrayAttr axes,
                                       llvm::ArrayRef<Coordinate> at,
                                       llvm::ArrayRef<int64_t> shape,
                                       llvm::SmallVector<mlir::Value> &tiles);
  /// Within a `tile.map` of those tiles: the argument of the op's code for each
  /// input, given the `elements` of the tiles.
  llvm::SmallVector<mlir::Value> gatherElements(mlir::ValueRange inputs,
                                                llvm::ArrayRef<size_t> counts,
                                                mlir::ValueRange elements);
  /// Lets `tile` stand for `value`, which the kernel computes, as an input.
  void define(mlir::Value value, mlir::Value tile) { defined[value] = tile; }
  /// The tile of the result of `map` at `at`. The input `one`, which the map
  /// must only widen and multiply, is not read and counts as 1.
  mlir::Value computeMap(ir::MapOp map, llvm::ArrayRef<Coordinate> at,
                         llvm::ArrayRef<int64_t> shape,
                         mlir::OpOperand *one = nullptr);

  /// A `tile.map`; `body` gets its block's arguments and gives the element.
  mlir::Value map(mlir::ValueRange tiles, mlir::VectorType type,
                  llvm::function_ref<mlir::Value(mlir::ValueRange)> body);
  /// Within such a body: copies scalar code, and gives what it yields.
  mlir::Value inlineCode(mlir::Block &code, mlir::ValueRange arguments,
                         llvm::ArrayRef<Coordinate> at);

  /// Puts the kernel in the op's place.
  mlir::LogicalResult finish();

  Builder builder;

private:
  mlir::Value addInput(mlir::Value value, mlir::Type type);
  mlir::Value copyScalar(mlir::Value value);

  mlir::Operation *op;
  tile::KernelOp kernel;
  llvm::SmallVector<mlir::TypedValue<tile::ViewType>> results;
  mlir::IRMapping scalars;
  llvm::DenseMap<mlir::Value, mlir::Value> defined;
  /// Scalars and sizes are computed before this op, or at the end if it is
  /// null.
  mlir::Operation *grid = nullptr;
  bool failed = false;
};

} // namespace hetero::passes

#endif // HETERO_PASSES_TILING_KERNELBUILDER_H
