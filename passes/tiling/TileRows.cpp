// A block takes a few whole rows. Where they fit its tile, softmax is
//
//   %x   = keep load X[i, 0]
//   %max = reduce %x count n
//   %e   = keep map exp(%x - %max)
//   %sum = reduce %e count n
//   store map(%e / %sum) to Y[i, 0]
//
// and otherwise each phase, and then the store, is a loop over the row. Before
// rule 5, that is
//
//   %max = for j { reduce (load X[i, j]) init %max count n - j }
//   %sum = for j { reduce map exp(load X[i, j] - %max) init %sum count n - j }
//   for j { store map(exp(load X[i, j] - %max) / %sum) to Y[i, j] }
//
//  1. If only the launch knows whether a row fits, the kernel has both forms.
//  2. A value for each row is a tile of size 1 along the row, and is kept.
//  3. A loop's steps cover all reduced dimensions, in row-major order. A slice
//     is a range of those steps.
//  4. Results are stored last, since they may overwrite inputs.
//  5. The first two loops of a softmax are one. Its sum is relative to the
//     maximum so far, and is rescaled when that grows (online softmax).
//  6. A CPU's one thread may have millions of steps, and its sums would grow
//     until they lose their terms. So each group of steps is summed from zero.

#include "passes/tiling/TileRows.h"

#include "dialects/hetero/Fused.h"
#include "dialects/hetero/Views.h"
#include "passes/planning/RowProblem.h"
#include "passes/tiling/KernelBuilder.h"
#include "passes/tiling/Kernels.h"
#include "passes/tiling/RunningSum.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

#include <map>

using namespace mlir;

namespace hetero::passes {
namespace {

using Values = SmallVector<Value>;
/// Takes accumulators, and gives the next.
using Step = function_ref<Values(ValueRange)>;

struct Steps {
  Int begin, end;
};

class RowTiler {
public:
  RowTiler(Operation *op, const ir::Schedule &schedule)
      : op(op), schedule(schedule), space(RowSpace::ofKernel(op)),
        problem(RowProblem::of(space)), stored(ir::storedValuesOf(op)),
        axis(schedule.swap ? 0 : 1), kernel(op, schedule),
        builder(kernel.builder), places(space.getShape().getType().getRank()) {}

  LogicalResult run();

private:
  SmallVector<int64_t> shapeOf(bool isPerElement) const;
  SmallVector<Coordinate> place(const Dimensions &dimensions);
  Value keep(Value tile) { return tile::KeepOp::create(builder, tile); }

  Value tileOf(Value value, const Dimensions &dimensions, bool isPerElement);
  Value computeMap(ir::MapOp map);
  Values firstAccumulators(ir::ReduceOp reduce);
  ValueRange reduceTile(ir::ReduceOp reduce, ValueRange accumulators);
  void store(bool isPerElement);

  LogicalResult findSizes();
  Value sizeOfKept(int64_t dimension);
  Int stepsAlong(int64_t dimension);
  void moveTo(Int step);
  void startPass(std::optional<int64_t> phase);
  Steps findSteps();
  Values overSteps(Steps steps, int64_t phase, ValueRange first, Step body);
  Values overRow(int64_t phase, ValueRange first, Step body) {
    return fits ? body(first) : overSteps(findSteps(), phase, first, body);
  }
  Values overGroups(int64_t phase, ValueRange first,
                    ArrayRef<ir::ReduceOp> owners, Step body);
  void reduceRow(int64_t phase, ArrayRef<ir::ReduceOp> reductions);
  void reduceRowOnline(ir::ReduceOp max, ir::ReduceOp sum);
  void computeRows(bool fitsTile);
  void computeInEitherForm();

  Operation *op;
  const ir::Schedule &schedule;
  RowSpace space;
  RowProblem problem;
  Values stored;
  int64_t axis; ///< The tile's axis along the row.
  KernelBuilder kernel;
  Builder &builder;

  DenseMap<int64_t, Value> sizes; ///< Of the reduced dimensions.
  SmallVector<Coordinate> places; ///< For each dimension.
  Value slice;                    ///< Null without slices.
  Value count; ///< The tile's elements that are in the row; null if all are.
  bool fits = false;
  DenseSet<Value> kept;
  DenseMap<Value, Value> rowTiles;
  /// The tiles of the current step, for each way in which a value is read.
  DenseMap<Value, std::map<Dimensions, Value>> elementTiles;
};

SmallVector<int64_t> RowTiler::shapeOf(bool isPerElement) const {
  SmallVector<int64_t> shape = {schedule.tile[0], schedule.tile[1]};
  shape[axis] = isPerElement ? shape[axis] : 1;
  return shape;
}

SmallVector<Coordinate> RowTiler::place(const Dimensions &dimensions) {
  return llvm::map_to_vector(dimensions, [&](int64_t dimension) {
    return dimension < 0 ? Coordinate{Int(builder, 0)} : places[dimension];
  });
}

/// The tile of a tensor that is read along `dimensions`, by an op that works on
/// each element or on each row.
Value RowTiler::tileOf(Value value, const Dimensions &dimensions,
                       bool isPerElement) {
  auto compute = [&] {
    return space.contains(value)
               ? computeMap(value.getDefiningOp<ir::MapOp>())
               : kernel.load(kernel.view(value, /*padded=*/true),
                             place(dimensions), shapeOf(isPerElement));
  };
  if (!space.spansRow(dimensions))
    return space.contains(value) ? rowTiles.at(value) : compute();
  if (Value known = elementTiles[value][dimensions])
    return known;
  Value tile = kept.contains(value) ? keep(compute()) : compute();
  return elementTiles[value][dimensions] = tile;
}

Value RowTiler::computeMap(ir::MapOp map) {
  bool isPerElement = space.isPerElement(map);
  Values tiles;
  SmallVector<size_t> counts;
  SmallVector<RowSpace::Read> reads = space.readsOf(map);
  for (const auto *read = reads.begin(); Value input : map.getInputs()) {
    bool isTensor = isa<RankedTensorType>(input.getType());
    counts.push_back(isTensor && !read->isGathered ? 1 : 0);
    if (counts.back() != 0)
      tiles.push_back(tileOf(input, read->dimensions, isPerElement));
    read += isTensor ? 1 : 0;
  }
  SmallVector<Coordinate> at = place(space.loopsOf(map));
  auto type =
      VectorType::get(shapeOf(isPerElement), map.getType().getElementType());
  return kernel.map(tiles, type, [&](ValueRange x) {
    Values arguments;
    for (auto [input, count] : llvm::zip(map.getInputs(), counts)) {
      arguments.push_back(count ? x.front() : kernel.scalar(input));
      x = x.drop_front(count);
    }
    return kernel.inlineCode(map.getBody().front(), arguments, at);
  });
}

Values RowTiler::firstAccumulators(ir::ReduceOp reduce) {
  Values tiles;
  for (auto [init, result] :
       llvm::zip(reduce.getInits(), reduce.getResults())) {
    auto type = VectorType::get(shapeOf(false), getElementTypeOrSelf(init));
    Value scalar =
        isa<ShapedType>(init.getType()) ? Value() : kernel.scalar(init);
    // The copy leaves a kept tile as it is, where a loop works in place.
    Values source;
    if (!scalar)
      source = {tileOf(init, space.dimensionsOf(result), false)};
    tiles.push_back(kernel.map(
        source, type, [&](ValueRange x) { return scalar ? scalar : x[0]; }));
  }
  return tiles;
}

ValueRange RowTiler::reduceTile(ir::ReduceOp reduce, ValueRange accumulators) {
  Values inputs, identities;
  for (Value input : reduce.getInputs()) {
    Value tile = tileOf(input, space.loopsOf(reduce), true);
    // A row of one element has only a value for each row.
    auto type = VectorType::get(shapeOf(true), getElementTypeOrSelf(input));
    if (tile.getType() != type)
      tile = kernel.map(tile, type, [](ValueRange x) { return x[0]; });
    inputs.push_back(tile);
  }
  if (reduce.getUnordered())
    for (Value init : reduce.getInits())
      identities.push_back(kernel.scalar(init));
  auto tiled = tile::ReduceOp::create(builder, accumulators.getTypes(), inputs,
                                      accumulators, count, identities, axis);
  IRMapping mapping;
  reduce.getBody().cloneInto(&tiled.getRegion(), mapping);
  Operation *yield = &tiled.getBody()->back();
  OpBuilder inner(yield);
  tile::YieldOp::create(inner, yield->getLoc(), yield->getOperands());
  yield->erase();
  return tiled.getResults();
}

void RowTiler::store(bool isPerElement) {
  SmallVector<std::pair<size_t, Value>> tiles;
  for (auto [index, value] : llvm::enumerate(stored))
    if (space.isPerElement(value) == isPerElement)
      tiles.emplace_back(
          index, tileOf(value, space.dimensionsOf(value), isPerElement));
  for (auto [index, tile] : tiles) {
    SmallVector<Coordinate> at = place(space.dimensionsOf(stored[index]));
    if (slice)
      at.front() = {slice};
    kernel.store(tile, at, index);
  }
}

LogicalResult RowTiler::findSizes() {
  RankedTensorType type = space.getShape().getType();
  OpBuilder outside(op);
  FailureOr<Values> dynamic = ir::createDynamicSizes(outside, space.getShape());
  if (failed(dynamic))
    return failure();
  sizes[-1] = Int(builder, 1);
  for (int64_t dimension : space.getReduced()) {
    Value size = type.isDynamicDim(dimension)
                     ? (*dynamic)[type.getDynamicDimIndex(dimension)]
                     : Value();
    // A number of slices reaches a kernel only as the size of a tensor.
    if (isa_and_present<BlockArgument>(size) &&
        ir::findMostSlices(cast<BlockArgument>(size)))
      sizes[dimension] = kernel.sizeOfTensor(space.getShape(), dimension);
    else
      sizes[dimension] =
          size ? Int(builder, kernel.scalar(size)).to(builder.getI32Type())
               : Int(builder, type.getDimSize(dimension));
  }
  return success();
}

/// Every result spans all kept dimensions.
Value RowTiler::sizeOfKept(int64_t dimension) {
  if (dimension < 0)
    return Int(builder, 1);
  Dimensions dimensions = space.dimensionsOf(stored.front());
  return kernel.size(kernel.resultView(),
                     llvm::find(dimensions, dimension) - dimensions.begin());
}

Int RowTiler::stepsAlong(int64_t dimension) {
  return Int(builder, sizes.at(dimension))
      .ceilDiv(dimension == problem.along ? schedule.tile[axis] : 1);
}

/// Rule 3.
void RowTiler::moveTo(Int step) {
  int64_t length = schedule.tile[axis];
  Int start(builder, 0);
  for (int64_t dimension : llvm::reverse(space.getReduced())) {
    Int number = step;
    // A size of 0 leaves no steps, and must not be divided by.
    if (dimension != space.getReduced().front() &&
        getConstantIntValue(sizes.at(dimension)) != 0) {
      auto [outer, inner] =
          divide(builder, step, stepsAlong(dimension), schedule);
      step = outer;
      number = inner;
    }
    if (dimension == problem.along)
      places[dimension] = {start = number * length, axis, length};
    else
      places[dimension] = {number};
  }
  Int size(builder, sizes.at(problem.along));
  std::optional<int64_t> known = getConstantIntValue(size.get());
  count = known && *known % length == 0 ? Value() : (size - start).min(length);
}

void RowTiler::startPass(std::optional<int64_t> phase) {
  elementTiles.clear();
  kept = findKept(space, findConsumed(space, phase),
                  schedule.mma().isSingleThreaded);
}

Steps RowTiler::findSteps() {
  Int begin(builder, 0), end(builder, 1);
  for (int64_t dimension : space.getReduced())
    end = end * stepsAlong(dimension);
  if (slice) {
    int64_t slices = space.getSlices().value_or(1);
    Int each = end / slices, extra = end % slices, own(builder, slice);
    auto startOf = [&](Int number) {
      Int even = number * each;
      return even + number.min(extra);
    };
    begin = startOf(own);
    end = startOf(own + 1);
  }
  return {begin, end};
}

Values RowTiler::overSteps(Steps steps, int64_t phase, ValueRange first,
                           Step body) {
  return emitFor(builder, steps.begin, steps.end, Int(builder, 1), first,
                 [&](Int step, ValueRange carried) {
                   startPass(phase);
                   moveTo(step);
                   return body(carried);
                 });
}

/// Rule 6. `owners` has the reduction of each accumulator.
Values RowTiler::overGroups(int64_t phase, ValueRange first,
                            ArrayRef<ir::ReduceOp> owners, Step body) {
  constexpr int64_t kGroupSteps = 256;
  Steps all = findSteps();
  if (getConstantIntValue(all.end.get()).value_or(INT32_MAX) <= kGroupSteps)
    return overSteps(all, phase, first, body);
  auto addGroup = [&](Int start, ValueRange totals) {
    Values own = totals;
    for (auto [tile, reduce] : llvm::zip_equal(own, owners))
      tile = isSum(reduce) ? firstAccumulators(reduce).front() : tile;
    Int end = start + (all.end - start).min(kGroupSteps);
    own = overSteps({start, end}, phase, own, body);
    for (auto [tile, total, reduce] : llvm::zip_equal(own, totals, owners))
      if (isSum(reduce))
        tile = kernel.map({total, tile}, tile::tileTypeOf(tile),
                          [&](ValueRange x) {
                            return arith::AddFOp::create(builder, x[0], x[1]);
                          });
    return own;
  };
  return emitFor(builder, all.begin, all.end, Int(builder, kGroupSteps), first,
                 addGroup);
}

void RowTiler::reduceRow(int64_t phase, ArrayRef<ir::ReduceOp> reductions) {
  Values first, results;
  SmallVector<ir::ReduceOp> owners;
  for (ir::ReduceOp reduce : reductions) {
    first.append(firstAccumulators(reduce));
    llvm::append_range(results, reduce.getResults());
    owners.resize(results.size(), reduce);
  }
  auto step = [&](ValueRange accumulators) {
    Values next;
    for (ir::ReduceOp reduce : reductions)
      llvm::append_range(
          next, reduceTile(reduce, accumulators.slice(next.size(),
                                                      reduce.getNumResults())));
    return next;
  };
  bool hasGroups =
      !fits && schedule.mma().isSingleThreaded && llvm::any_of(owners, isSum);
  Values last = hasGroups ? overGroups(phase, first, owners, step)
                          : overRow(phase, first, step);
  for (auto [result, tile] : llvm::zip_equal(results, last))
    rowTiles[result] = tile;
}

/// Rule 5. While a row has had only -inf, the least finite number stands in for
/// its maximum. The last rescaling makes the sum NaN if that never changes.
void RowTiler::reduceRowOnline(ir::ReduceOp max, ir::ReduceOp sum) {
  Values first = firstAccumulators(max);
  first.append(firstAccumulators(sum));
  VectorType type = tile::tileTypeOf(first.front());
  auto real = cast<FloatType>(type.getElementType());
  auto finite = [&](Value greatest) {
    return keep(kernel.map(greatest, type, [&](ValueRange x) {
      return arith::MaxNumFOp::create(
          builder, x[0],
          arith::ConstantFloatOp::create(
              builder, real,
              APFloat::getLargest(real.getFloatSemantics(), true)));
    }));
  };
  auto rescale = [&](Value total, Value from, Value to) {
    return kernel.map({total, from, to}, type, [&](ValueRange x) {
      Value distance = arith::SubFOp::create(builder, x[1], x[2]);
      return arith::MulFOp::create(builder, x[0],
                                   math::ExpOp::create(builder, distance));
    });
  };
  Values last = overRow(space.phaseOf(max), first, [&](ValueRange old) {
    kept = findKept(space, {max.getInputs().front(), sum.getInputs().front()},
                    schedule.mma().isSingleThreaded);
    Value greatest = reduceTile(max, old[0]).front();
    Value base = finite(greatest);
    rowTiles[max.getResult(0)] = base;
    return Values{greatest,
                  reduceTile(sum, rescale(old[1], old[0], base)).front()};
  });
  rowTiles[max.getResult(0)] = last[0];
  Value total = keep(rescale(last[1], finite(last[0]), last[0]));
  rowTiles[sum.getResult(0)] = total;
}

void RowTiler::computeRows(bool fitsTile) {
  fits = fitsTile;
  rowTiles.clear();
  if (fits) {
    startPass(std::nullopt);
    moveTo(Int(builder, 0));
  }
  // An empty row has a sum of 0. It comes here only in the form that fits,
  // unless it is known to be empty or has several dimensions. A CPU finds the
  // row in its cache, and gains nothing.
  bool mayRunOnline = !fits && !problem.hasSegments && problem.passes > 1 &&
                      getConstantIntValue(sizes.at(problem.along)) != 0 &&
                      !schedule.mma().isSingleThreaded;
  int64_t phases = space.countPhases();
  for (int64_t phase = 0; phase <= phases; ++phase) {
    SmallVector<ir::ReduceOp> reductions;
    for (Operation *member : space.getOps()) {
      Value result = member->getResult(0);
      if (space.phaseOf(member) != phase || rowTiles.contains(result))
        continue;
      if (auto reduce = dyn_cast<ir::ReduceOp>(member)) {
        reductions.push_back(reduce);
      } else if (!space.isPerElement(result)) {
        Value tile = keep(computeMap(cast<ir::MapOp>(member)));
        rowTiles[result] = tile;
      }
    }
    if (ir::ReduceOp sum = mayRunOnline && reductions.size() == 1
                               ? findSumOfPowers(space, reductions.front())
                               : nullptr)
      reduceRowOnline(reductions.front(), sum);
    else if (!reductions.empty())
      reduceRow(phase, reductions);
  }
  if (problem.passes > phases)
    overRow(phases, {}, [&](ValueRange) {
      store(/*isPerElement=*/true);
      return Values();
    });
  store(/*isPerElement=*/false);
}

/// Rule 1.
void RowTiler::computeInEitherForm() {
  Int size(builder, sizes.at(problem.along));
  std::optional<int64_t> known = getConstantIntValue(size.get());
  if (problem.hasSegments || slice || known || problem.passes == 1) {
    computeRows(!problem.hasSegments && !slice && known && *known > 0 &&
                *known <= schedule.tile[axis]);
    return;
  }
  auto branch = scf::IfOp::create(builder, size < schedule.tile[axis] + 1,
                                  /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPoint(branch.thenYield());
  computeRows(/*fitsTile=*/true);
  builder.setInsertionPoint(branch.elseYield());
  computeRows(/*fitsTile=*/false);
}

LogicalResult RowTiler::run() {
  if (failed(findSizes()))
    return failure();
  auto others = llvm::filter_to_vector(
      space.getKept(), [&](int64_t each) { return each != problem.across; });
  Values extents;
  for (int64_t dimension : others)
    extents.push_back(sizeOfKept(dimension));
  extents.append({Int(builder, space.getSlices().value_or(1)),
                  sizeOfKept(problem.across)});
  SmallVector<int64_t> shape(extents.size(), 1);
  shape.back() = schedule.tile[1 - axis];

  kernel.forEachTile(extents, shape, [&](ValueRange origin) {
    for (auto [dimension, start] : llvm::zip(others, origin))
      places[dimension] = {start};
    if (problem.across >= 0)
      places[problem.across] = {origin.back(), 1 - axis, shape.back()};
    if (space.getSlices())
      slice = origin[others.size()];
    computeInEitherForm();
  });
  return kernel.finish();
}

} // namespace

LogicalResult tileRows(Operation *op, const ir::Schedule &schedule) {
  return RowTiler(op, schedule).run();
}

} // namespace hetero::passes
