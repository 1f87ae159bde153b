// A reduction's vectors follow memory. Along a contiguous row of 150, with 16
// lanes, that gives
//
//   2 steps of 4 vectors, each into an accumulator of its own
//   1 vector, into those four combined
//   4 shuffles, which halve the vector down to one number
//   6 scalars
//
// Four accumulators hide the latency of an addition. Where neighbours in memory
// belong to different rows, or the order must be kept, each lane takes one row.

#include "passes/vectorize/CpuReduce.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace hetero::passes {
namespace {

using Values = SmallVector<Value>;

constexpr int64_t kAccumulators = 4;

Place placeOf(int64_t axis, Int along, Int across) {
  return axis == 1 ? Place{across, along} : Place{along, across};
}

/// Covers `count` elements with runs, for work that may be done twice. The last
/// vector overlaps the one before it, since a scalar `exp` costs as much as a
/// whole vector's. `body` gets a run's start and its lanes.
void coverWithRuns(const CpuTiles &tiles, Int count, int64_t most,
                   function_ref<void(Int, int64_t)> body) {
  int64_t lanes = tiles.schedule.vector;
  Int zero = tiles.index(0);
  if (lanes == 1 || most < lanes) {
    tiles.loop(zero, count, 1, [&](Int start) { body(start, 1); });
    return;
  }
  Int isShort = count < lanes, last = count - lanes;
  tiles.loop(zero, isShort.select(zero, count), lanes,
             [&](Int start) { body(start.min(last), lanes); });
  tiles.loop(zero, isShort.select(count, zero), 1,
             [&](Int start) { body(start, 1); });
}

/// A later phase works in the cache, and would leave the memory idle. So it
/// fetches the lines that the kernel is about to write, and the next tile's
/// input.
class Prefetcher {
public:
  Prefetcher(const CpuTiles &tiles, Value tile) : tiles(tiles) {
    Operation *op = tile.getDefiningOp();
    if (tiles.target.opencl || !isa_and_present<tile::MapOp>(op) ||
        !findLoads(tile)) {
      windows.clear();
      return;
    }
    auto isKnown = [&](Value origin) {
      Operation *source = origin.getDefiningOp();
      return !source || source->getBlock() != op->getBlock() ||
             source->isBeforeInBlock(op);
    };
    for (auto store : op->getBlock()->getOps<tile::StoreOp>())
      if (llvm::all_of(store.getOrigin(), isKnown))
        add(tile::Window::of(store), 0);
  }

  void fetchFor(const Run &run) const {
    if (run.axis != 1 || run.lanes == 1)
      return;
    for (const auto &[window, rows] : windows)
      tiles.memoryOf(window).prefetch({run.place[0] + rows, run.place[1]});
  }

private:
  void add(const tile::Window &window, int64_t rows) {
    if (window.spans(0) && window.contiguousAxis() == 1)
      windows.emplace_back(window, rows);
  }

  /// Adds the loads of `tile`, and says whether it also reads a held tile.
  bool findLoads(Value tile) {
    if (auto load = tile.getDefiningOp<tile::LoadOp>())
      add(tile::Window::of(load), tiles.schedule.tile[0]);
    auto map = tile.getDefiningOp<tile::MapOp>();
    if (!map)
      return tiles.buffers.contains(tile);
    return llvm::count_if(map.getInputs(),
                          [&](Value input) { return findLoads(input); }) > 0;
  }

  const CpuTiles &tiles;
  /// Each with the number of rows to look ahead.
  SmallVector<std::pair<tile::Window, int64_t>> windows;
};

class SimdReducer {
public:
  SimdReducer(const CpuTiles &tiles, tile::ReduceOp op, ValueRange buffers,
              Int count)
      : tiles(tiles), builder(tiles.builder), op(op), buffers(buffers),
        axis(static_cast<int64_t>(op.getAxis())), count(count) {}

  void reduceLine(Int line);
  void reduceLines(Int first, int64_t lanes);

private:
  Values combine(ValueRange accumulators, ValueRange elements, int64_t lanes);
  Values read(ValueRange sources, const Run &run) const {
    return llvm::map_to_vector(
        sources, [&](Value tile) { return tiles.evaluate(tile, run); });
  }
  Values fold(Int begin, Int end, ValueRange first, Int line, int64_t direction,
              int64_t lanes);
  Values foldUnrolled(Int end, Int line);
  Values combineLanes(Values vectors);
  void write(ValueRange results, const Run &run) const {
    for (auto [buffer, result] : llvm::zip_equal(buffers, results))
      TileMemory(builder, buffer).write(run, result);
  }

  const CpuTiles &tiles;
  Builder &builder;
  tile::ReduceOp op;
  ValueRange buffers;
  int64_t axis;
  Int count;
};

Values SimdReducer::combine(ValueRange accumulators, ValueRange elements,
                            int64_t lanes) {
  IRMapping mapping;
  mapping.map(op.getBody()->getArguments(),
              llvm::concat<Value>(accumulators, elements));
  return tiles.runOnLanes(*op.getBody(), mapping, lanes);
}

/// Combines `first` with one run after another, along the reduced axis. The
/// runs themselves go in `direction`.
Values SimdReducer::fold(Int begin, Int end, ValueRange first, Int line,
                         int64_t direction, int64_t lanes) {
  return emitFor(
      builder, begin, end, tiles.index(direction == axis ? lanes : 1), first,
      [&](Int along, ValueRange accumulators) {
        Run run{placeOf(axis, along, line), direction, lanes};
        return combine(accumulators, read(op.getInputs(), run), lanes);
      });
}

Values SimdReducer::foldUnrolled(Int end, Int line) {
  int64_t lanes = tiles.schedule.vector;
  size_t width = op.getNumResults();
  Values first;
  for (int64_t part = 0; part < kAccumulators; ++part)
    for (Value identity : op.getIdentities())
      first.push_back(tiles.broadcast(identity, lanes));
  Prefetcher prefetcher(tiles, op.getInputs().front());
  ValueRange parts = emitFor(
      builder, tiles.index(0), end, tiles.index(kAccumulators * lanes), first,
      [&](Int start, ValueRange carried) {
        Values next;
        for (int64_t part : llvm::seq(kAccumulators)) {
          Run run{placeOf(axis, start + part * lanes, line), axis, lanes};
          prefetcher.fetchFor(run);
          next.append(combine(carried.slice(next.size(), width),
                              read(op.getInputs(), run), lanes));
        }
        return next;
      });
  auto pair = [&](size_t start) {
    return combine(parts.slice(start * width, width),
                   parts.slice((start + 1) * width, width), lanes);
  };
  Values low = pair(0);
  return combine(low, pair(2), lanes);
}

Values SimdReducer::combineLanes(Values vectors) {
  for (int64_t half = tiles.schedule.vector / 2; half >= 1; half /= 2) {
    auto halves = [&](int64_t start) {
      return llvm::map_to_vector(vectors, [&](Value whole) -> Value {
        if (half == 1)
          return vector::ExtractOp::create(builder, whole, start);
        return vector::ShuffleOp::create(
            builder, whole, whole,
            llvm::to_vector(llvm::seq(start, start + half)));
      });
    };
    Values low = halves(0);
    vectors = combine(low, halves(half), half);
  }
  return vectors;
}

void SimdReducer::reduceLine(Int line) {
  int64_t lanes = tiles.schedule.vector;
  Int unrolledEnd = count & -(kAccumulators * lanes);
  Int vectorsEnd = count & -lanes;
  Values vectors = fold(unrolledEnd, vectorsEnd,
                        foldUnrolled(unrolledEnd, line), line, axis, lanes);
  Values total = fold(vectorsEnd, count, combineLanes(vectors), line, axis, 1);
  Run result{placeOf(axis, tiles.index(0), line)};
  write(combine(read(op.getInits(), result), total, 1), result);
}

void SimdReducer::reduceLines(Int first, int64_t lanes) {
  Run results{placeOf(axis, tiles.index(0), first), 1 - axis, lanes};
  write(fold(tiles.index(0), count, read(op.getInits(), results), first,
             1 - axis, lanes),
        results);
}

} // namespace

void keepWithSimd(const CpuTiles &tiles, Value tile, Value buffer,
                  Place extent) {
  TileMemory memory(tiles.builder, buffer);
  int64_t axis = memory.contiguousAxis();
  Prefetcher prefetcher(tiles, tile);
  tiles.loop(tiles.index(0), extent[1 - axis], 1, [&](Int line) {
    coverWithRuns(tiles, extent[axis], tile::tileTypeOf(tile).getDimSize(axis),
                  [&](Int start, int64_t lanes) {
                    Run run{placeOf(axis, start, line), axis, lanes};
                    prefetcher.fetchFor(run);
                    memory.write(run, tiles.evaluate(tile, run));
                  });
  });
}

void reduceWithSimd(const CpuTiles &tiles, tile::ReduceOp op,
                    ValueRange buffers, Place extent) {
  auto axis = static_cast<int64_t>(op.getAxis());
  ArrayRef<int64_t> shape = tile::tileTypeOf(op.getInputs()[0]).getShape();
  SimdReducer reducer(tiles, op, buffers, extent[axis]);
  bool takesVectors = CpuTiles::takesVectors(*op.getBody());
  if (takesVectors && axis == 1 && !op.getIdentities().empty())
    tiles.loop(tiles.index(0), extent[0], 1,
               [&](Int line) { reducer.reduceLine(line); });
  else
    coverWithRuns(
        tiles, extent[1 - axis], takesVectors ? shape[1 - axis] : 1,
        [&](Int first, int64_t lanes) { reducer.reduceLines(first, lanes); });
}

} // namespace hetero::passes
