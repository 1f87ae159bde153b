// How a thread reaches its share of a tile in global or shared memory.

#ifndef HETERO_PASSES_VECTORIZE_ACCESS_H
#define HETERO_PASSES_VECTORIZE_ACCESS_H

#include "passes/vectorize/Share.h"

#include <map>

namespace hetero::passes {

/// Reads and writes elements in runs, each of which is one vector access.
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
  /// Whether the run at `offset` is there to be accessed; null if it always is.
  virtual mlir::Value guardOf(Offset offset) { return {}; }

protected:
  explicit Access(Builder &builder) : builder(builder) {}

  Builder &builder;
  mlir::Value memory;
  int64_t axis = 1, width = 1; ///< Of a run.
  std::array<bool, 2> varies = {true, true};

private:
  mlir::Type runType() const;
  std::map<Offset, llvm::SmallVector<mlir::Value>> fetched;
};

class GlobalAccess : public Access {
public:
  /// With a false `condition`, no element is there.
  GlobalAccess(const Team &team, const tile::Window &window, const Share &share,
               mlir::Value condition = {});

  /// The longest run that the view allows, whatever the schedule.
  static int64_t widestRun(const tile::Window &window);
  /// For a write: drops all but the first of elements that share a place.
  void clipRepeats(const Share &share, llvm::ArrayRef<int64_t> shape);

  mlir::Value indexOf(Offset offset) override;
  mlir::Value guardOf(Offset offset) override;
  /// Elements from `offset` to the end of its line; null if beyond the tile.
  mlir::Value restOfLine(Offset offset);

private:
  /// How many elements lie from the thread's base to an edge of the view.
  struct Limit {
    int64_t axis;
    Int count;
  };

  mlir::Value condition;
  mlir::Value start;
  /// For each axis of the tile; null for a stride of 0 or 1.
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

/// The index of an element in a buffer, were it not swizzled. The copy engine
/// and wgmma want this, and apply the swizzle themselves.
Int unswizzledIndex(tile::BufferType type, std::array<Int, 2> place);

/// A buffer's elements, as flat memory.
mlir::Value dataOf(Builder &builder, mlir::Value buffer);

} // namespace hetero::passes

#endif // HETERO_PASSES_VECTORIZE_ACCESS_H
