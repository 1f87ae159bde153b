#include "passes/vectorize/ThreadLayout.h"

#include "passes/planning/Resources.h"

#include <numeric>

using namespace mlir;

namespace hetero::passes {
namespace {

/// Lists, row by row, the elements of a thread whose runs recur every `period`.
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

ThreadLayout layoutAlongLines(Int thread, int64_t threads,
                              ArrayRef<int64_t> shape, int64_t axis,
                              int64_t width) {
  ThreadLayout layout;
  layout.run[axis] = std::gcd(width, shape[axis]);
  int64_t runsPerLine = shape[axis] / layout.run[axis];
  int64_t threadsPerLine = greatestDivisor(runsPerLine, threads);
  int64_t linesAtOnce =
      greatestDivisor(shape[1 - axis], threads / threadsPerLine);
  layout.base[axis] = thread % threadsPerLine * layout.run[axis];
  layout.base[1 - axis] = thread / threadsPerLine % linesAtOnce;
  if (int64_t needed = threadsPerLine * linesAtOnce; needed < threads)
    layout.active = thread < needed;

  Offset period;
  period[axis] = threadsPerLine * layout.run[axis];
  period[1 - axis] = linesAtOnce;
  layout.offsets = repeatRuns(shape, layout.run, period);
  return layout;
}

ThreadLayout gridLayout(const ThreadGroup &group, Offset run, bool compact) {
  constexpr int64_t kLaneRows = 4, kLaneColumns = 8;
  auto [rows, columns] = group.schedule.workers;
  Int row = group.thread / columns, column = group.thread % columns;
  if (compact && rows % kLaneRows == 0 && columns % kLaneColumns == 0) {
    Int warp = group.thread / ir::kWarpThreads, lane = group.lane();
    Int top = warp / (columns / kLaneColumns) * kLaneRows;
    Int left = warp % (columns / kLaneColumns) * kLaneColumns;
    // Shared memory serves 16-byte reads at twice the rate if every four
    // neighbouring lanes ask for only two addresses. So they form a square.
    if (group.schedule.promote) {
      Int pairOfRows = top + lane / (2 * kLaneColumns) * 2;
      row = pairOfRows + lane % 2;
      column = left + lane / 2 % kLaneColumns;
    } else {
      row = top + lane / kLaneColumns;
      column = left + lane % kLaneColumns;
    }
  }
  ThreadLayout layout;
  for (int axis : {0, 1})
    layout.run[axis] = std::gcd(run[axis], group.workerTile()[axis]);
  layout.base = {row * layout.run[0], column * layout.run[1]};
  layout.offsets = repeatRuns(group.schedule.tile, layout.run,
                              {rows * layout.run[0], columns * layout.run[1]});
  return layout;
}

/// The accumulator is made of 16x8 blocks. Lane l holds four elements of each:
/// columns 2 (l % 4) and the next, in row l / 4 and in the row 8 further down.
///
///              columns 0-1   2-3      4-5      6-7
///   rows 0, 8  lane 0        lane 1   lane 2   lane 3
///   rows 1, 9  lane 4        lane 5   lane 6   lane 7
///   ...
///
/// The four warps of a warpgroup lie one below another. See the PTX ISA,
/// "Matrix Fragments for mma.m16n8k16" and wgmma's "Register Fragments".
ThreadLayout accumulatorLayout(const ThreadGroup &group) {
  int64_t warpsPerWorker =
      group.schedule.mma().threadsPerWorker / ir::kWarpThreads;
  int64_t height = warpsPerWorker * kWarpRows;
  auto [rows, columns] = group.workerTile();
  Int warp(group.builder, group.warp), lane = group.lane();
  Int worker = warp / warpsPerWorker;
  Int workerTop = worker / group.schedule.workers[1] * rows;
  Int top = workerTop + warp % warpsPerWorker * kWarpRows;
  Int left = worker % group.schedule.workers[1] * columns;

  ThreadLayout layout{.base = {top + lane / 4, left + lane % 4 * 2},
                      .run = {1, 2},
                      .warpBase = {top, left}};
  for (int64_t row = 0; row < rows; row += height)
    for (int64_t column = 0; column < columns; column += kMmaColumns)
      layout.offsets.append({{row, column},
                             {row, column + 1},
                             {row + 8, column},
                             {row + 8, column + 1}});
  return layout;
}

} // namespace hetero::passes
