#include "passes/vectorize/Share.h"

#include "passes/planning/Resources.h"

#include <numeric>

using namespace mlir;

namespace hetero::passes {
namespace {

/// Row by row, the elements of a thread whose runs recur every `period`.
SmallVector<Offset> repeatRuns(ArrayRef<int64_t> shape, Offset run,
                               Offset period) {
  auto along = [&](int axis) {
    SmallVector<int64_t> places;
    for (int64_t start = 0; start < shape[axis]; start += period[axis])
      llvm::append_range(places, llvm::seq(start, start + run[axis]));
    return places;
  };
  SmallVector<Offset> offsets;
  SmallVector<int64_t> columns = along(1);
  for (int64_t row : along(0))
    for (int64_t column : columns)
      offsets.push_back({row, column});
  return offsets;
}

int64_t greatestDivisor(int64_t value, int64_t limit) {
  int64_t divisor = std::min(value, limit);
  while (value % divisor != 0)
    --divisor;
  return divisor;
}

} // namespace

Share shareLines(Int thread, int64_t threads, ArrayRef<int64_t> shape,
                 int64_t axis, int64_t width) {
  Share share;
  share.run[axis] = std::gcd(width, shape[axis]);
  int64_t along = greatestDivisor(shape[axis] / share.run[axis], threads);
  int64_t across = greatestDivisor(shape[1 - axis], threads / along);
  share.base[axis] = thread % along * share.run[axis];
  share.base[1 - axis] = thread / along % across;
  if (along * across < threads)
    share.active = thread < along * across;
  Offset period;
  period[axis] = along * share.run[axis];
  period[1 - axis] = across;
  share.offsets = repeatRuns(shape, share.run, period);
  return share;
}

Share shareGrid(const Team &team, Offset run, bool compact) {
  constexpr int64_t kLaneRows = 4, kLaneColumns = 8;
  auto [rows, columns] = team.schedule.workers;
  Int row = team.thread / columns, column = team.thread % columns;
  if (compact && rows % kLaneRows == 0 && columns % kLaneColumns == 0) {
    Int warp = team.thread / ir::kWarpThreads, lane = team.lane();
    Int top = warp / (columns / kLaneColumns) * kLaneRows;
    Int left = warp % (columns / kLaneColumns) * kLaneColumns;
    row = top + lane / kLaneColumns;
    column = left + lane % kLaneColumns;
  }
  Share share;
  for (int axis : {0, 1})
    share.run[axis] = std::gcd(run[axis], team.workerTile()[axis]);
  share.base = {row * share.run[0], column * share.run[1]};
  share.offsets = repeatRuns(team.schedule.tile, share.run,
                             {rows * share.run[0], columns * share.run[1]});
  return share;
}

/// PTX ISA, "Matrix Fragments for mma.m16n8k16" and "Register Fragments" of
/// wgmma: of each 16x8 block, lane l holds columns 2 (l % 4) and the next, in
/// rows l / 4 and 8 further down. The four warps of a group lie one below
/// another.
Share shareTensorCoreSums(const Team &team) {
  bool wgmma = team.schedule.instruction == ir::Instruction::Wgmma;
  int64_t height = wgmma ? kGroupRows : kWarpRows, warps = height / kWarpRows;
  auto [rows, columns] = team.workerTile();
  Int warp(team.builder, team.warp), lane = team.lane();
  Int worker = warp / warps;
  Int workerTop = worker / team.schedule.workers[1] * rows;
  Int top = workerTop + warp % warps * kWarpRows;
  Int left = worker % team.schedule.workers[1] * columns;

  Share share{.base = {top + lane / 4, left + lane % 4 * 2},
              .run = {1, 2},
              .warpBase = {top, left}};
  for (int64_t row = 0; row < rows; row += height)
    for (int64_t column = 0; column < columns; column += kMmaColumns)
      share.offsets.append({{row, column},
                            {row, column + 1},
                            {row + 8, column},
                            {row + 8, column + 1}});
  return share;
}

} // namespace hetero::passes
