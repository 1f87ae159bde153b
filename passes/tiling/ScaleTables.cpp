// A K step of block-scaled fp8 is over sooner than a load from memory, so it
// cannot wait for its own scales. They are too few for a place in the ring, and
// any code may compute them. So they are fetched into registers, as tables:
//
//   %next = the scales of steps 0 to 7, one step to a column
//   for round {
//     %table = %next of A * %next of B
//     %next = the scales of the next round
//     for k in this round { mma ... scale (column k of %table) }
//   }
//
// Nothing reads a table until a round after its loads have started. In the
// accumulator's layout, four lanes hold a row of it, and picking a column is a
// reduction along that row: two shuffles.

#include "passes/tiling/ScaleTables.h"

#include "dialects/hetero/MatrixInstruction.h"
#include "passes/planning/Rewrites.h"

using namespace mlir;

namespace hetero::passes {
namespace {

using Tiles = SmallVector<Value>;

Value keep(Builder &builder, Value tile) {
  return tile::KeepOp::create(builder, tile);
}

/// Adding -0 changes no number, not even +0.
Value pickColumn(KernelBuilder &kernel, Value table, Int step,
                 int64_t columnsOfStep) {
  Builder &builder = kernel.builder;
  VectorType type = tile::tileTypeOf(table);
  auto line = VectorType::get({type.getDimSize(0), 1}, type.getElementType());
  Value nothing = arith::ConstantOp::create(
      builder, builder.getFloatAttr(type.getElementType(), -0.0));
  Value masked = kernel.map(table, type, [&](ValueRange x) {
    Int column(builder, builder.getBlock()->getArgument(1));
    Int isUsed = (column % columnsOfStep).equals(0);
    return arith::SelectOp::create(
        builder, isUsed & step.equals(column / columnsOfStep), x[0], nothing);
  });
  Value first = kernel.map({}, line, [&](ValueRange) { return nothing; });
  auto sum = tile::ReduceOp::create(builder, line, masked, first, Value(),
                                    nothing, /*axis=*/1);
  OpBuilder::InsertionGuard guard(builder);
  Block *body = builder.createBlock(&sum.getRegion());
  Value total = body->addArgument(nothing.getType(), builder.getLoc());
  Value element = body->addArgument(nothing.getType(), builder.getLoc());
  tile::YieldOp::create(builder, addScaled(builder, total, {}, element));
  return sum.getResult(0);
}

} // namespace

/// A lane holds two neighbouring columns. A worker with many rows is short of
/// registers and has long steps, so it uses only the even ones, and LLVM drops
/// the code of the others.
int64_t tableSpacing(const ir::Schedule &schedule, int64_t depth) {
  bool isTall = schedule.tile[0] / schedule.workers[0] > ir::kGroupRows;
  return depth / (isTall ? 2 : 1);
}

Value multiplyTiles(KernelBuilder &kernel, ValueRange factors, VectorType type,
                    Value condition) {
  return kernel.map(factors, type, [&](ValueRange x) {
    Value product = x.front();
    for (Value factor : x.drop_front())
      product = multiply(kernel.builder, product, factor);
    if (!condition)
      return product;
    return kernel.builder.createOrFold<arith::SelectOp>(
        condition, product, zeroOf(kernel.builder, product.getType()));
  });
}

Tiles loopWithScaleTables(KernelBuilder &kernel, const ir::Schedule &schedule,
                          Int begin, Int end, int64_t depth,
                          ValueRange accumulators, TableLoader load,
                          ScaledStep step) {
  Builder &builder = kernel.builder;
  size_t products = accumulators.size();
  int64_t spacing = tableSpacing(schedule, depth);
  auto loadAll = [&](Int k) {
    Tiles all;
    for (const Tiles &own : load(k))
      all.append(own);
    return all;
  };
  auto round = [&](Int first, ValueRange carried) {
    ValueRange loaded = carried.drop_front(products);
    size_t each = loaded.size() / products;
    Tiles tables;
    for (; !loaded.empty(); loaded = loaded.drop_front(each))
      tables.push_back(
          keep(builder, multiplyTiles(kernel, loaded.take_front(each),
                                      tile::tileTypeOf(loaded.front()))));
    Int last = first + kTableColumns * spacing;
    Tiles next = loadAll(last);
    Tiles sums =
        emitFor(builder, first, last.min(end), Int(builder, schedule.tile[2]),
                carried.take_front(products), [&](Int k, ValueRange own) {
                  Int number = (k - first) / depth;
                  Tiles scales;
                  for (int64_t part : llvm::seq(schedule.tile[2] / depth))
                    for (Value table : tables)
                      scales.push_back(pickColumn(kernel, table, number + part,
                                                  depth / spacing));
                  return step(k, own, scales);
                });
    sums.append(next);
    return sums;
  };
  Tiles initial = accumulators;
  initial.append(loadAll(begin));
  return ValueRange(emitFor(builder, begin, end,
                            Int(builder, kTableColumns * spacing), initial,
                            round))
      .take_front(products);
}

} // namespace hetero::passes
