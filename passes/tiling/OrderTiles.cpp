// Grouped tile order (threadblock swizzling): changes which tile a number
// stands for. With `group = 2`, a matrix of 4 x 4 tiles is numbered
//
//    0  2  4  6
//    1  3  5  7
//   14 12 10  8
//   15 13 11  9
//
//  1. A number is split into the batch, a band of `group` rows, and a place in
//     that band. The last band may have fewer rows.
//  2. With a cluster, the grid counts whole clusters, and each block adds its
//     own place in the cluster.
//  3. Every `tile.origin` is rewritten in the same way, so each must have the
//     grid's tile shape. A `tile.count` counts what the grid would.
//  4. A kernel that counts its own tiles, as that of a grouped product does,
//     may have one for each row of the problem. If it is persistent, its grid
//     says so, since no more blocks are launched than the grid has tiles.

#include "passes/tiling/Kernels.h"
#include "passes/tiling/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace hetero::passes {
#define GEN_PASS_DEF_ORDERTILESPASS
#include "passes/tiling/Passes.h.inc"

namespace {

/// The row and column of tile `number`, in bands of `group` rows. Odd bands run
/// backwards, and so begin with the columns that are still in the cache.
std::array<Int, 2> groupedPlace(Builder &builder, Int number, Int rows,
                                Int columns, const ir::Schedule &schedule) {
  // A division by a run-time size takes hundreds of cycles, which the first
  // load waits for. So there is just one: by the columns in a whole band, and
  // by the rows in the last.
  int64_t height = schedule.group;
  Int wholeBands = rows / height, inWholeBands = wholeBands * height * columns;
  Int isWhole = number < inWholeBands;
  auto divideEither = [&]() -> std::array<Int, 2> {
    Int lastHeight = rows % height;
    lastHeight = lastHeight.equals(0).select(columns, lastHeight);
    Int inLast = number - inWholeBands;
    if (!getConstantIntValue(lastHeight.get()) ||
        !getConstantIntValue(columns.get()))
      return divide(builder, isWhole.select(number / height, inLast),
                    isWhole.select(columns, lastHeight), schedule);
    return {isWhole.select(number / height / columns, inLast / lastHeight),
            isWhole.select(number / height % columns, inLast % lastHeight)};
  };
  auto [quotient, remainder] = divideEither();
  Int band = isWhole.select(quotient, wholeBands);
  Int column = isWhole.select(remainder, quotient);
  Int row = isWhole.select(number % height, remainder);
  Int top = band * height;
  Int backwards = columns - 1 - column;
  return {top + row, (band & 1).equals(0).select(column, backwards)};
}

void reorder(tile::OriginOp origin, tile::GridOp grid,
             const ir::Schedule &schedule) {
  Builder builder(origin.getLoc(), origin);
  ValueRange sizes = origin.getSizes();
  ArrayRef<int64_t> tile = origin.getShape().take_back(2);
  ArrayRef<int64_t> span = grid.getShape().take_back(2);
  Int rows = Int(builder, sizes[sizes.size() - 2]).ceilDiv(span[0]);
  Int columns = Int(builder, sizes.back()).ceilDiv(span[1]);

  Int number(builder, origin.getNumber());
  SmallVector<Value> coordinates;
  if (sizes.size() > 2) {
    auto [matrix, within] = divide(builder, number, rows * columns, schedule);
    coordinates = rowMajorOrigin(builder, matrix, sizes.drop_back(2),
                                 origin.getShape().drop_back(2), schedule);
    number = within;
  }
  std::array<Int, 2> place =
      groupedPlace(builder, number, rows, columns, schedule);
  std::array<Int, 2> inCluster = placeInCluster(builder, grid);
  for (int axis : {0, 1}) {
    Int corner = place[axis] * span[axis];
    coordinates.push_back(corner + inCluster[axis] * tile[axis]);
  }
  origin->replaceAllUsesWith(coordinates);
  origin.erase();
}

/// A cluster that reaches past the edge has blocks whose whole tile lies
/// outside. They still run, since the others need their part of the loads. So
/// every access at `coordinate`, or at a value computed from it, loses its
/// `in_bounds` promise.
void guardOverhang(Value coordinate) {
  SetVector<Value> derived;
  derived.insert(coordinate);
  auto guard = [&](auto access, Value origin) {
    tile::Window window = tile::Window::of(access);
    for (auto [own, inBounds] : llvm::zip(window.origin, window.inBounds))
      inBounds = inBounds && own != origin;
    access.setInBounds(window.inBounds);
  };
  for (size_t next = 0; next < derived.size(); ++next)
    for (Operation *user : derived[next].getUsers())
      llvm::TypeSwitch<Operation *>(user)
          .Case<tile::LoadOp, tile::StoreOp>(
              [&](auto access) { guard(access, derived[next]); })
          .Default(
              [&](Operation *op) { derived.insert_range(op->getResults()); });
}

SmallVector<int64_t> spanOfCluster(ArrayRef<int64_t> tile,
                                   std::array<int64_t, 2> cluster) {
  SmallVector<int64_t> span(tile);
  for (auto [size, blocks] :
       llvm::zip_equal(MutableArrayRef(span).take_back(2), cluster))
    size *= blocks;
  return span;
}

void formClusters(tile::GridOp grid, ArrayRef<tile::OriginOp> origins,
                  std::array<int64_t, 2> cluster) {
  SmallVector<int64_t> span = spanOfCluster(grid.getShape(), cluster);
  for (size_t axis : {span.size() - 2, span.size() - 1}) {
    std::optional<int64_t> size = getConstantIntValue(grid.getSizes()[axis]);
    if (size && *size % span[axis] == 0)
      continue;
    for (tile::OriginOp origin : origins)
      guardOverhang(origin.getOrigin()[axis]);
  }
  grid.setShape(span);
  grid.setCluster(cluster);
}

LogicalResult orderTiles(tile::KernelOp kernel, const ir::Schedule &schedule) {
  auto grid = tile::findFirst<tile::GridOp>(kernel);
  SmallVector<tile::OriginOp> origins;
  kernel.walk([&](tile::OriginOp origin) { origins.push_back(origin); });
  bool reorders = schedule.group > 1 || schedule.clusterBlocks() > 1;
  if (origins.empty() || (!reorders && !schedule.resident))
    return success();
  if (tile::findFirst<tile::RingOp>(kernel) || isVectorized(kernel))
    return wrongOrder(kernel, "hetero-order-tiles",
                      "hetero-pipeline and hetero-vectorize");
  grid.setResident(schedule.resident);
  for (tile::OriginOp origin : origins)
    if (reorders && origin.getShape() != grid.getShape())
      return origin.emitOpError("numbers other tiles than the grid's, so "
                                "hetero-order-tiles cannot reorder them");
  if (schedule.clusterBlocks() > 1)
    formClusters(grid, origins, schedule.cluster);
  if (reorders)
    for (tile::OriginOp origin : origins)
      reorder(origin, grid, schedule);
  kernel.walk([&](tile::CountOp count) {
    count.setShape(spanOfCluster(count.getShape(), schedule.cluster));
  });
  if (schedule.resident && tile::findFirst<tile::CountOp>(kernel)) {
    SmallVector<int64_t> shape(grid.getShape());
    shape[shape.size() - (schedule.swap ? 1 : 2)] = 1;
    grid.setShape(shape);
  }
  return success();
}

struct OrderTilesPass : impl::OrderTilesPassBase<OrderTilesPass> {
  void runOnOperation() override {
    if (failed(forEachKernel(getOperation(), orderTiles)))
      signalPassFailure();
  }
};

} // namespace
} // namespace hetero::passes
