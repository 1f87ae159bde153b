// The host cannot know a grouped product's tiles, since the ends are in the
// device's memory. So each block works them out. With 300 rows, one column of
// tiles of 64 rows, and the ends 100, 100 and 230:
//
//   group    0       1      2          none
//   rows     0-99    none   100-229    230-299
//   tiles    0 1            2 3 4      5 6
//
//  1. An end is raised to the end before it, and lowered to the number of rows.
//     Whatever the ends hold, each row is thus in exactly one tile.
//  2. A block first counts the tiles of all groups.
//  3. It then takes every so many tiles, as in any persistent kernel, and so is
//     right however many blocks were launched. The loop carries the current
//     group. Tile numbers only rise, so the block passes each group once.
//  4. Within a group the tiles are numbered as those of a plain product, by a
//     `tile.origin` that hetero-order-tiles may rewrite.
//  5. The rows of no group come last. Their tiles only run the epilogue.

#include "passes/tiling/TileGroups.h"

#include "dialects/hetero/MatrixInstruction.h"

using namespace mlir;

namespace hetero::passes {
namespace {

/// A GPU loads so many ends at a time, and waits for memory once for them all.
constexpr int64_t kEndsAtOnce = 32;

/// A group, with its rows and the numbers of its tiles.
struct GroupCursor {
  static GroupCursor of(Builder &builder, ValueRange values) {
    auto at = [&](size_t index) { return Int(builder, values[index]); };
    return {at(0), at(1), at(2), at(3), at(4)};
  }
  SmallVector<Value> values() const {
    return {group, firstRow, endOfRows, firstTile, endOfTiles};
  }

  Int group, firstRow, endOfRows, firstTile, endOfTiles;
};

class GroupWalk {
public:
  GroupWalk(KernelBuilder &kernel, const ir::Schedule &schedule, Value ends,
            ValueRange sizes, ArrayRef<int64_t> shape)
      : kernel(kernel), builder(kernel.builder), schedule(schedule),
        ends(kernel.view(ends, /*padded=*/false)), sizes(sizes), shape(shape),
        rowAxis(sizes.size() - (schedule.swap ? 1 : 2)),
        rows(builder, sizes[rowAxis]), groups(kernel.sizeOfTensor(ends, 0)) {}

  void run(function_ref<void(const GroupTile &)> body);

private:
  Value loadEnd(Int group);
  Int clampEnd(Value end, Int before);
  SmallVector<Value> sizesOf(Int begin, Int end) const;
  Int countTiles(Int begin, Int end);
  std::array<Int, 2> countTilesOfGroups();
  GroupCursor step(const GroupCursor &last);
  GroupCursor advance(const GroupCursor &from, Int number);

  KernelBuilder &kernel;
  Builder &builder;
  const ir::Schedule &schedule;
  TypedValue<tile::ViewType> ends;
  ValueRange sizes;
  ArrayRef<int64_t> shape;
  size_t rowAxis;
  Int rows, groups;
};

/// Past the last group this is zero, which by rule 1 makes an empty group.
Value GroupWalk::loadEnd(Int group) {
  return tile::ExtractOp::create(builder,
                                 ends.getType().getTensor().getElementType(),
                                 ends, group.toIndex().get());
}

/// Rule 1.
Int GroupWalk::clampEnd(Value end, Int before) {
  end = arith::MinSIOp::create(builder, end, rows.to(end.getType()));
  end = arith::MaxSIOp::create(builder, end, before.to(end.getType()));
  return Int(builder, end).to(builder.getI32Type());
}

/// The index space of the rows from `begin` to `end`.
SmallVector<Value> GroupWalk::sizesOf(Int begin, Int end) const {
  SmallVector<Value> own = sizes;
  own[rowAxis] = end - begin;
  return own;
}

Int GroupWalk::countTiles(Int begin, Int end) {
  return {builder, tile::CountOp::create(builder, builder.getI32Type(),
                                         sizesOf(begin, end), shape)
                       .getResult()};
}

/// Rule 2. Gives the number of tiles, and the end of the last group.
std::array<Int, 2> GroupWalk::countTilesOfGroups() {
  int64_t atOnce = schedule.mma().isSingleThreaded ? 1 : kEndsAtOnce;
  atOnce = std::clamp<int64_t>(
      getConstantIntValue(groups.get()).value_or(atOnce), 1, atOnce);
  auto addGroups = [&](Int first, ValueRange carried) -> SmallVector<Value> {
    auto loaded = llvm::map_to_vector(
        llvm::seq(atOnce), [&](int64_t next) { return loadEnd(first + next); });
    Int count(builder, carried[0]), begin(builder, carried[1]);
    for (Value each : loaded) {
      Int end = clampEnd(each, begin);
      count = count + countTiles(std::exchange(begin, end), end);
    }
    return {count, begin};
  };
  Int zero(builder, 0);
  ValueRange last = emitFor(builder, zero, groups, Int(builder, atOnce),
                            {zero.get(), zero.get()}, addGroups);
  return {Int(builder, last[0]), Int(builder, last[1])};
}

/// The group after `last`.
GroupCursor GroupWalk::step(const GroupCursor &last) {
  Int group = last.group + 1, begin = last.endOfRows;
  Int stated = clampEnd(loadEnd(group), begin);
  Int end = (group < groups).select(stated, rows);
  return {group, begin, end, last.endOfTiles,
          last.endOfTiles + countTiles(begin, end)};
}

/// Rule 3: the group that has tile `number`.
GroupCursor GroupWalk::advance(const GroupCursor &from, Int number) {
  SmallVector<Value> initial = from.values();
  auto test = [&](OpBuilder &, Location, ValueRange carried) {
    Int hasPassed = GroupCursor::of(builder, carried).endOfTiles < number + 1;
    scf::ConditionOp::create(builder, hasPassed, carried);
  };
  auto moveOn = [&](OpBuilder &, Location, ValueRange carried) {
    scf::YieldOp::create(builder,
                         step(GroupCursor::of(builder, carried)).values());
  };
  return GroupCursor::of(
      builder, scf::WhileOp::create(builder, ValueRange(initial).getTypes(),
                                    initial, test, moveOn)
                   .getResults());
}

void GroupWalk::run(function_ref<void(const GroupTile &)> body) {
  tile::GridOp grid = kernel.createGrid(sizes, shape);
  std::array<Int, 2> ofGroups = countTilesOfGroups();
  Int count = ofGroups[0] + countTiles(ofGroups[1], rows), zero(builder, 0);
  GroupCursor beforeFirst = {Int(builder, -1), zero, zero, zero, zero};
  auto visit = [&](Int number, ValueRange carried) {
    GroupCursor at = advance(GroupCursor::of(builder, carried), number);
    Int within = number - at.firstTile;
    SmallVector<Value> origin =
        tile::OriginOp::create(builder, sizes.getTypes(), within,
                               sizesOf(at.firstRow, at.endOfRows), shape)
            .getOrigin();
    origin[rowAxis] = at.firstRow + origin[rowAxis];
    body({origin, at.group, number < ofGroups[0], at.endOfRows});
    return at.values();
  };
  emitFor(builder, grid.getFirst(), count, grid.getStep(), beforeFirst.values(),
          visit);
}

} // namespace

void forEachTileOfGroups(KernelBuilder &kernel, const ir::Schedule &schedule,
                         Value ends, ValueRange sizes, ArrayRef<int64_t> shape,
                         function_ref<void(const GroupTile &)> body) {
  GroupWalk(kernel, schedule, ends, sizes, shape).run(body);
}

} // namespace hetero::passes
