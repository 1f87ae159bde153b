#include "passes/vectorize/ThreadLayout.h"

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

constexpr int64_t kLaneRows = 4, kLaneColumns = 8;

bool fitsCompactWarps(const ThreadGroup &group) {
  auto [rows, columns] = group.schedule.workers;
  return rows % kLaneRows == 0 && columns % kLaneColumns == 0;
}

/// The thread's row and column in the grid of workers.
std::array<Int, 2> placeInGrid(const ThreadGroup &group, bool compact) {
  int64_t columns = group.schedule.workers[1];
  Int row = group.thread / columns, column = group.thread % columns;
  if (compact && fitsCompactWarps(group)) {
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
  return {row, column};
}

} // namespace

void replicate(Builder &builder, ThreadLayout &layout, int64_t axis,
               int64_t size) {
  Int isFirst = Int(builder, layout.base[axis]).equals(0);
  layout.active = layout.active ? isFirst & layout.active : isFirst;
  layout.base[axis] = Int(builder, 0);
  layout.part[axis] = size;
  layout.run[axis] = size & -size; // The greatest power of two that divides it.
  for (Offset offset : std::exchange(layout.offsets, {}))
    if (offset[axis] == 0)
      for (; offset[axis] < size; ++offset[axis])
        layout.offsets.push_back(offset);
}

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

ThreadLayout gridLayout(const ThreadGroup &group, ArrayRef<int64_t> shape,
                        Offset run, bool compact) {
  auto [rows, columns] = group.schedule.workers;
  auto [row, column] = placeInGrid(group, compact);
  ThreadLayout layout{.part = group.workerTile(shape)};
  for (int axis : {0, 1})
    layout.run[axis] = std::gcd(run[axis], layout.part[axis]);
  layout.base = {row * layout.run[0], column * layout.run[1]};
  layout.offsets = repeatRuns(shape, layout.run,
                              {rows * layout.run[0], columns * layout.run[1]});
  return layout;
}

/// Only on NVIDIA's GPUs is a warp known to have 32 lanes.
Sharers gridSharers(const ThreadGroup &group, bool compact, int64_t axis) {
  std::array<int64_t, 2> workers = group.schedule.workers;
  bool hasWarps = group.target.kind == ir::Target::Kind::Nvidia &&
                  group.schedule.workerThreads() % ir::kWarpThreads == 0;
  using Masks = std::array<SmallVector<int64_t>, 2>;
  Masks masks;
  if (hasWarps && compact && fitsCompactWarps(group))
    masks = group.schedule.promote ? Masks{{{1, 16}, {2, 4, 8}}}
                                   : Masks{{{8, 16}, {1, 2, 4}}};
  else if (hasWarps)
    // The low bits of a thread's number give its column, and the next its row.
    for (int64_t mask = 1; mask < ir::kWarpThreads; mask *= 2) {
      if (workers[1] % (2 * mask) == 0)
        masks[1].push_back(mask);
      else if (mask % workers[1] == 0)
        masks[0].push_back(mask);
    }
  int64_t lanes = int64_t{1} << masks[axis].size();
  return {masks[axis], workers[axis] / lanes,
          placeInGrid(group, compact)[axis] / lanes};
}

} // namespace hetero::passes
