// Tiles on a CPU, where one thread goes over them in loops.
//
// A load or a map is never held anywhere. Whoever needs some of its elements
// computes them on the spot, a vector at a time. So a chain of maps between
// loads and a store becomes one loop nest, with no buffer in between.

#ifndef HETERO_PASSES_VECTORIZE_CPUTILES_H
#define HETERO_PASSES_VECTORIZE_CPUTILES_H

#include "dialects/tile/TileOps.h"
#include "mlir/IR/IRMapping.h"
#include "passes/Int.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace hetero::passes {

/// A row and a column of a tile, or numbers of them, as `index` values.
using Place = std::array<Int, 2>;

/// `lanes` neighbours along `axis`, from `place` on. One lane is a scalar.
struct Run {
  Place place;
  int64_t axis = 1;
  int64_t lanes = 1;
};

/// Combines all lanes of `vector` by `Op`, and gives that in every lane. It
/// uses shuffles, since SPIR-V has no reductions of vectors.
template <typename Op>
mlir::Value combineLanes(Builder &builder, mlir::Value vector) {
  int64_t lanes = mlir::cast<mlir::VectorType>(vector.getType()).getDimSize(0);
  for (int64_t distance = 1; distance < lanes; distance *= 2) {
    llvm::SmallVector<int64_t> partners;
    for (int64_t lane : llvm::seq(lanes))
      partners.push_back(lane ^ distance);
    vector = Op::create(
        builder, vector,
        mlir::vector::ShuffleOp::create(builder, vector, vector, partners));
  }
  return vector;
}

/// 0, 1, 2 and so on, as a vector of `type`.
mlir::Value laneNumbers(Builder &builder, mlir::VectorType type);

/// Transposes a square of vectors.
void transpose(Builder &builder, llvm::MutableArrayRef<mlir::Value> rows);

/// A tile's elements in memory: a window of a view, or a buffer.
class TileMemory {
public:
  TileMemory(Builder &builder, const tile::Window &window, bool hasOffset);
  TileMemory(Builder &builder, mlir::Value buffer);

  int64_t contiguousAxis() const { return contiguous; }
  /// A run in a buffer must not cross the edge of a panel. `skip` moves it that
  /// many elements on within the panel.
  mlir::Value read(const Run &run, int64_t skip = 0) const;
  void write(const Run &run, mlir::Value value, Int::Operand skip = 0) const;
  /// Asks for the cache line at `place`, which may lie outside the view.
  void prefetch(Place place) const;

private:
  Int indexOf(Place place) const;

  Builder &builder;
  mlir::Value memory;
  int64_t contiguous;
  tile::BufferType bufferType; ///< Null for a window.
  mlir::Value start;
  std::array<mlir::Value, 2> strides; ///< Null where the view lacks the axis.
};

class CpuTiles {
public:
  CpuTiles(Builder &builder, const ir::Schedule &schedule,
           const ir::Target &target)
      : builder(builder), schedule(schedule), target(target) {}

  Int index(int64_t value) const;
  /// Builds `body` for each multiple of `step` from `begin` up to `end`.
  void loop(Int begin, Int end, int64_t step,
            llvm::function_ref<void(Int)> body) const;

  TileMemory memoryOf(const tile::Window &window) const {
    return {builder, window, target.opencl};
  }
  /// How many rows and columns of a tile of `shape` lie inside the view.
  Place extentOf(const tile::Window &window,
                 llvm::ArrayRef<int64_t> shape) const;

  /// Whether `tile` is made of loads, maps, splats and held tiles alone.
  bool canEvaluate(mlir::Value tile) const;
  /// Elements of such a tile, or of a buffer. They must be inside its extent.
  mlir::Value evaluate(mlir::Value tile, const Run &wanted) const;
  /// The axis along which `tile` is contiguous in memory, or -1.
  int64_t contiguousAxisOf(mlir::Value tile) const;
  /// Writes the first `extent` rows and columns of `tile` to `destination`.
  void transfer(mlir::Value tile, const TileMemory &destination,
                Place extent) const;

  /// Whether the scalar code in `body` can run on vectors.
  static bool takesVectors(mlir::Block &body);
  /// Copies that code for runs of `lanes`, and gives the runs that it yields.
  /// `mapping` has its arguments.
  llvm::SmallVector<mlir::Value>
  runOnLanes(mlir::Block &body, mlir::IRMapping &mapping, int64_t lanes) const;

  /// `value`, or a vector of `lanes` copies if it is a scalar.
  mlir::Value broadcast(mlir::Value value, int64_t lanes) const;
  /// The sum of two integers or floats, or of two vectors of them.
  mlir::Value add(mlir::Value a, mlir::Value b) const;
  /// Adds a register tile, with so many `vectors` to a row, to the buffer of
  /// `mma`'s accumulator.
  void accumulate(tile::MmaOp mma, Place corner, int64_t vectors,
                  llvm::ArrayRef<mlir::Value> sums) const;

  Builder &builder;
  const ir::Schedule &schedule;
  const ir::Target &target;
  /// The tiles that are held at the insertion point, each with its buffer.
  llvm::DenseMap<mlir::Value, mlir::Value> buffers;

private:
  mlir::Value evaluateLoad(tile::LoadOp load, const Run &run) const;
  mlir::Value evaluateMap(tile::MapOp map, const Run &run) const;
  void transposeBlock(mlir::Value tile, const TileMemory &destination,
                      const Run &first) const;
};

/// Adds the product of `mma`'s operands, which span `extent` and `depth`, to
/// the buffer of its result.
void multiplyWithSimd(const CpuTiles &tiles, tile::MmaOp mma, Place extent,
                      Int depth);

/// The same for bytes, whose B `packWords` has written.
void multiplyWords(const CpuTiles &tiles, tile::MmaOp mma, Place extent,
                   Int depth);
void packWords(const CpuTiles &tiles, tile::LocalStoreOp localStore,
               tile::MmaOp mma, Place extent);

/// The same for any type, with vectors that run along K.
void multiplyAlongK(const CpuTiles &tiles, tile::MmaOp mma, Place extent,
                    Int depth);

/// VNNI takes one signed and one unsigned operand. Says whether `mma`'s have
/// the same sign, so that the top bit of each byte of B must be flipped.
bool flipsB(tile::MmaOp mma);
/// For a vector of words of four bytes.
mlir::Value flipTopBits(Builder &builder, mlir::Value words);
/// Adds to each lane of `sum` the four products of a word of A and a word of B,
/// which has been flipped if it must be.
mlir::Value addWordProducts(Builder &builder, tile::MmaOp mma, mlir::Value sum,
                            mlir::Value ofA, mlir::Value ofB);

} // namespace hetero::passes

#endif // HETERO_PASSES_VECTORIZE_CPUTILES_H
