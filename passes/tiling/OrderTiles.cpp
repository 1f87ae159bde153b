#include "passes/tiling/Kernels.h"
#include "passes/tiling/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;

namespace hetero::passes {
#define GEN_PASS_DEF_ORDERTILESPASS
#include "passes/tiling/Passes.h.inc"

namespace {

/// The row and column of tile `number`, in bands of `group` rows. Odd bands run
/// backwards, and so begin with the columns that are still in the cache.
std::array<Int, 2> groupedPlace(Int number, Int rows, Int columns,
                                int64_t group) {
  Int height = rows.min(group);
  Int perBand = height * columns;
  Int band = number / perBand, within = number % perBand;
  Int top = band * height;
  Int thisHeight = (rows - top).min(height);
  Int column = within / thisHeight;
  Int backwards = columns - 1 - column;
  return {top + within % thisHeight,
          (band & 1).equals(0).select(column, backwards)};
}

void reorder(tile::OriginOp origin, tile::GridOp grid, int64_t group) {
  Builder builder(origin.getLoc(), origin);
  ValueRange sizes = origin.getSizes();
  ArrayRef<int64_t> tile = origin.getShape().take_back(2);
  ArrayRef<int64_t> span = grid.getShape().take_back(2);
  Int rows = Int(builder, sizes[sizes.size() - 2]).ceilDiv(span[0]);
  Int columns = Int(builder, sizes.back()).ceilDiv(span[1]);

  Int number(builder, origin.getNumber());
  SmallVector<Value> coordinates;
  if (sizes.size() > 2) {
    Int perMatrix = rows * columns;
    coordinates =
        rowMajorOrigin(builder, number / perMatrix, sizes.drop_back(2),
                       origin.getShape().drop_back(2));
    number = number % perMatrix;
  }
  std::array<Int, 2> place = groupedPlace(number, rows, columns, group);
  std::array<Int, 2> inCluster = placeInCluster(builder, grid);
  for (int axis : {0, 1}) {
    Int corner = place[axis] * span[axis];
    coordinates.push_back(corner + inCluster[axis] * tile[axis]);
  }
  origin->replaceAllUsesWith(coordinates);
  origin.erase();
}

/// A cluster that reaches past the edge has blocks whose whole tile lies
/// outside. They still run, since the others need their part of the loads.
void guardOverhang(Value coordinate) {
  for (Operation *user : coordinate.getUsers())
    llvm::TypeSwitch<Operation *>(user).Case<tile::LoadOp, tile::StoreOp>(
        [&](auto access) {
          tile::Window window = tile::Window::of(access);
          for (auto [origin, inBounds] :
               llvm::zip(window.origin, window.inBounds))
            inBounds = inBounds && origin != coordinate;
          access.setInBounds(window.inBounds);
        });
}

void formClusters(tile::GridOp grid, tile::OriginOp origin,
                  std::array<int64_t, 2> cluster) {
  SmallVector<int64_t> span(grid.getShape());
  for (auto [index, blocks] : llvm::enumerate(cluster)) {
    size_t axis = span.size() - 2 + index;
    span[axis] *= blocks;
    std::optional<int64_t> size = getConstantIntValue(grid.getSizes()[axis]);
    if (!size || *size % span[axis] != 0)
      guardOverhang(origin.getOrigin()[axis]);
  }
  grid.setShape(span);
  grid.setCluster(cluster);
}

LogicalResult orderTiles(tile::KernelOp kernel, const ir::Schedule &schedule) {
  auto grid = tile::findFirst<tile::GridOp>(kernel);
  auto origin = tile::findFirst<tile::OriginOp>(kernel);
  bool reorders = schedule.group > 1 || schedule.clusterBlocks() > 1;
  if (!origin || (!reorders && !schedule.resident))
    return success();
  if (tile::findFirst<tile::RingOp>(kernel) || isVectorized(kernel))
    return wrongOrder(kernel, "hetero-order-tiles",
                      "hetero-pipeline and hetero-vectorize");
  grid.setResident(schedule.resident);
  if (schedule.clusterBlocks() > 1)
    formClusters(grid, origin, schedule.cluster);
  if (reorders)
    reorder(origin, grid, schedule.group);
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
