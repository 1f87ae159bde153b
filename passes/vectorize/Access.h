// How a thread reads and writes its part of a tile in global or shared memory.
//
// A *line* is a row or column that is contiguous in memory. A *run* is a few
// neighbouring elements of a line, which one vector access moves.

#ifndef HETERO_PASSES_VECTORIZE_ACCESS_H
#define HETERO_PASSES_VECTORIZE_ACCESS_H

#include "passes/vectorize/ThreadLayout.h"

#include <map>

namespace hetero::passes {

/// Takes requests for single elements, and makes one access for each run.
class Access {
public:
  Access(const Access &) = delete;
  Access &operator=(const Access &) = delete;
  virtual ~Access() = default;

  /// Fetches the run that holds `offset`, unless it has already.
  mlir::Value read(Offset offset);
  /// If a run starts at `offset`, writes it, with elements from `element`.
  void write(Offset offset, llvm::function_ref<mlir::Value(Offset)> element);

  mlir::Value getMemory() const { return memory; }
  virtual mlir::Value indexOf(Offset offset) = 0;
  /// Whether the run at `offset` is in bounds. It is null if it always is.
  virtual mlir::Value guardOf(Offset offset) { return {}; }

protected:
  explicit Access(Builder &builder) : builder(builder) {}

  Builder &builder;
  mlir::Value memory;
  int64_t axis = 1, width = 1; ///< The direction and the length of a run.
  /// False for an axis of the tile along which the elements are broadcast.
  std::array<bool, 2> varies = {true, true};

private:
  mlir::Type runType() const;
  mlir::Value loadRun(mlir::Value index);
  mlir::Value loadRunOrZeros(Offset offset);

  std::map<Offset, llvm::SmallVector<mlir::Value>> fetched;
};

class GlobalAccess : public Access {
public:
  /// If `condition` is false, every element counts as out of bounds.
  GlobalAccess(const ThreadGroup &group, const tile::Window &window,
               const ThreadLayout &layout, mlir::Value condition = {});

  /// The longest run that the view allows, whatever the schedule.
  static int64_t widestRun(const tile::Window &window);
  /// Where several elements of the tile lie at one address, lets only the first
  /// of them be written.
  void clipRepeats(const ThreadLayout &layout, llvm::ArrayRef<int64_t> shape);

  mlir::Value indexOf(Offset offset) override;
  mlir::Value guardOf(Offset offset) override;
  /// The number of elements from `offset` to the end of its line. It is null if
  /// the line is known to reach the end of the tile.
  mlir::Value restOfLine(Offset offset);

private:
  /// How many elements lie from the thread's base to an edge of the view.
  struct Limit {
    int64_t axis;
    Int count;
  };

  mlir::Value condition;
  mlir::Value start;
  /// The stride along each axis of the tile, or null if it is broadcast.
  std::array<mlir::Value, 2> strides;
  llvm::SmallVector<Limit> limits;
};

class SharedAccess : public Access {
public:
  SharedAccess(Builder &builder, mlir::Value buffer,
               std::array<mlir::Value, 2> base, Offset run = {1, 1});

  mlir::Value indexOf(Offset offset) override;

private:
  tile::BufferType type;
  std::array<mlir::Value, 2> base;
  std::map<Offset, mlir::Value> known;
};

/// The index of an element in a buffer, were it not swizzled. TMA and `wgmma`
/// take this index, and apply the swizzle themselves.
Int unswizzledIndex(tile::BufferType type, std::array<Int, 2> place);

/// A buffer's elements, as flat memory.
mlir::Value dataOf(Builder &builder, mlir::Value buffer);

} // namespace hetero::passes

#endif // HETERO_PASSES_VECTORIZE_ACCESS_H
