// Online softmax keeps, for each query, the greatest score so far, and two sums
// that are relative to it. When the maximum rises, both are scaled down:
//
//   for each tile of queries of this block {
//     %q = load Q
//     %top, %total, %sums = for key {
//       %s = scores(mma(%q, load K[key]))
//       %new = max(%top, reduce %s)
//       %p = exp(%s - %new)
//       %f = exp(%top - %new)
//       yield %new, %f * %total + reduce %p, mma(%p, load V[key], %f * %sums)
//     }
//     store %sums / %total
//   }
//
//  1. TileScores.cpp computes the scores, and says which keys can be skipped.
//     The slices of a split share the rest evenly.
//  2. Powers are taken to base 2, which the hardware has.
//  3. Under a triangular mask the tiles differ in their work, so they are put
//     in pairs of a long one and a short one, and each block takes whole pairs.
//  4. With `swap` every tile is transposed, and each product's operands change
//     places.

#include "passes/tiling/TileAttention.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "passes/planning/AttentionSchedule.h"
#include "passes/planning/SplitKeys.h"
#include "passes/tiling/Kernels.h"
#include "passes/tiling/TileScores.h"

#include <numbers>

using namespace mlir;

namespace hetero::passes {
namespace {

using ir::AttentionOp;
using Tiles = SmallVector<Value>;

class AttentionTiler {
public:
  AttentionTiler(AttentionOp op, const ir::Schedule &schedule)
      : op(op), schedule(schedule), problem(AttentionProblem::of(op)), code(op),
        kernel(op, schedule), builder(kernel.builder),
        element(problem.accumulatorType), rowAxis(schedule.swap ? 1 : 0),
        rows(schedule.tile[rowAxis]), columns(schedule.tile[1 - rowAxis]),
        step(schedule.tile[2]), queries(builder, Value()), keys(queries) {}

  LogicalResult run();

private:
  // In these, tiles have their rows and columns as they would without `swap`.
  VectorType typeOf(int64_t height, int64_t width) const {
    return schedule.swap ? VectorType::get({width, height}, element)
                         : VectorType::get({height, width}, element);
  }
  Coordinate down(Value origin, int64_t extent) const {
    return {origin, rowAxis, extent};
  }
  Coordinate across(Value origin, int64_t extent) const {
    return {origin, 1 - rowAxis, extent};
  }

  Value real(double value) {
    return arith::ConstantOp::create(builder,
                                     builder.getFloatAttr(element, value));
  }
  Value times(Value x, Value y) {
    return builder.createOrFold<arith::MulFOp>(x, y);
  }
  Value powerOfTwo(Value x) {
    return math::Exp2Op::create(builder, x, arith::FastMathFlags::afn);
  }
  Value map(ValueRange tiles, function_ref<Value(ValueRange)> body) {
    return kernel.map(tiles, tile::tileTypeOf(tiles.front()), body);
  }
  Value keep(Value tile) {
    return tile::KeepOp::create(builder, tile.getType(), tile);
  }

  Value convert(Value tile, Type type);
  Value load(unsigned input, Coordinate first, Coordinate second);
  Value multiply(Value a, Value b, Value accumulator);
  Value reduce(Value tile, Value init, Int key, bool isMaximum);
  Value computeWeights(Value scores, Value top, Value gain);
  Tiles takeStep(ScoreTiler &scorer, Value q, Int key, ValueRange state,
                 Value gain);
  void store(ValueRange state, Value scale);
  void computeTile(Value slices);
  void pairTiles(tile::GridOp grid, tile::OriginOp origin);

  AttentionOp op;
  const ir::Schedule &schedule;
  AttentionProblem problem;
  ScoreCode code;
  KernelBuilder kernel;
  Builder &builder;
  Type element;
  int64_t rowAxis, rows, columns, step;
  Int queries, keys;
  /// Where the current tile lies.
  SmallVector<Coordinate> batch;
  Value slice, row, column;
};

Value AttentionTiler::convert(Value tile, Type type) {
  VectorType own = tile::tileTypeOf(tile);
  if (own.getElementType() == type)
    return tile;
  return kernel.map(tile, own.clone(type), [&](ValueRange x) {
    return ir::convertScalar(builder, builder.getLoc(), x[0], type);
  });
}

/// A tile of Q, K or V, given the coordinates of its last two axes.
Value AttentionTiler::load(unsigned input, Coordinate first,
                           Coordinate second) {
  SmallVector<Coordinate> all = batch, at;
  all.append({first, second});
  for (int64_t axis : op.getAxesOfInput(input))
    at.push_back(axis < 0 ? Coordinate{Int(builder, 0)} : all[axis]);
  std::array<int64_t, 2> shape{};
  for (const Coordinate &coordinate : {first, second})
    shape[coordinate.tileAxis] = coordinate.extent;
  Value tile = kernel.load(kernel.view(op.getInputs()[input], /*padded=*/false),
                           at, shape);
  return convert(tile, problem.operandTypes(schedule)[input == AttentionOp::V]);
}

Value AttentionTiler::multiply(Value a, Value b, Value accumulator) {
  if (schedule.swap)
    std::swap(a, b);
  return tile::MmaOp::create(
      builder, a, b, accumulator, /*unsigned_a=*/false, /*unsigned_b=*/false,
      /*promote_acc=*/false, /*async=*/false,
      tile::InstructionAttr::get(builder.getContext(), schedule.instruction));
}

/// The maximum may drop a NaN, whose weight then makes the sums NaN.
Value AttentionTiler::reduce(Value tile, Value init, Int key, bool isMaximum) {
  bool isCpu = schedule.mma().isSingleThreaded;
  Value count = isCpu ? (keys - key).get() : Value();
  Value identity = real(isMaximum ? -HUGE_VAL : 0);
  auto reduce = tile::ReduceOp::create(builder, init.getType(), tile, init,
                                       count, identity, 1 - rowAxis);
  OpBuilder::InsertionGuard guard(builder);
  Block *body = builder.createBlock(&reduce.getRegion(), {}, {element, element},
                                    {builder.getLoc(), builder.getLoc()});
  Value old = body->getArgument(0), x = body->getArgument(1), next;
  if (!isMaximum)
    next = arith::AddFOp::create(builder, old, x);
  else if (!isCpu)
    next = arith::MaxNumFOp::create(builder, old, x);
  else // This form is one instruction on x86.
    next = arith::SelectOp::create(
        builder,
        arith::CmpFOp::create(builder, arith::CmpFPredicate::OGT, x, old), x,
        old);
  tile::YieldOp::create(builder, next);
  return reduce.getResult(0);
}

/// 2^((scores - top) * gain). Beside tensor cores every instruction counts, so
/// the exponent is one FMA, with `top * gain` rounded once for the row. For a
/// huge score that rounding could overflow the power. A power of two then
/// stands in for the gain, which changes less than the score's own rounding.
Value AttentionTiler::computeWeights(Value scores, Value top, Value gain) {
  if (!schedule.mma().usesTensorCores || !element.isF32())
    return map({scores, top}, [&](ValueRange x) {
      return powerOfTwo(
          times(arith::SubFOp::create(builder, x[0], x[1]), gain));
    });
  constexpr double kHuge = 0x1p24;
  constexpr int64_t kExponentBits = 0x7F800000;
  Int bits(builder,
           builder.createOrFold<arith::BitcastOp>(builder.getI32Type(), gain));
  Value exact =
      builder.createOrFold<arith::BitcastOp>(element, bits & kExponentBits);
  Value gains = keep(map(top, [&](ValueRange x) -> Value {
    Value isSmall = arith::CmpFOp::create(
        builder, arith::CmpFPredicate::OLT,
        math::AbsFOp::create(builder, times(x[0], gain)), real(kHuge));
    return arith::SelectOp::create(builder, isSmall, gain, exact);
  }));
  Value offsets = keep(map({top, gains}, [&](ValueRange x) {
    return times(arith::NegFOp::create(builder, x[0]), x[1]);
  }));
  return map({scores, gains, offsets}, [&](ValueRange x) {
    return powerOfTwo(math::FmaOp::create(builder, x[0], x[1], x[2]));
  });
}

/// The state is each row's maximum, its sum of weights, and the weighted sums.
Tiles AttentionTiler::takeStep(ScoreTiler &scorer, Value q, Int key,
                               ValueRange state, Value gain) {
  Value k = load(AttentionOp::K, across(key, step),
                 down(Int(builder, 0), problem.tileDepth(schedule)));
  Value v = load(AttentionOp::V, down(key, step), across(column, columns));
  Value products = multiply(q, k, zeroOf(builder, typeOf(rows, step)));
  Value scores = scorer.compute(products, across(key, step));

  Value top = reduce(scores, state[0], key, /*isMaximum=*/true);
  Value factor = keep(map({state[0], top}, [&](ValueRange x) {
    return powerOfTwo(times(arith::SubFOp::create(builder, x[0], x[1]), gain));
  }));
  auto rescale = [&](Value old) {
    return map({old, factor}, [&](ValueRange x) { return times(x[0], x[1]); });
  };
  Value weights = keep(computeWeights(scores, top, gain));
  Value total = reduce(weights, rescale(state[1]), key, /*isMaximum=*/false);
  weights = convert(weights, problem.operandTypes(schedule)[1]);
  return {top, total, multiply(weights, v, rescale(state[2]))};
}

void AttentionTiler::store(ValueRange state, Value scale) {
  SmallVector<Coordinate> all = batch, at;
  all.append({down(row, rows), across(column, columns)});
  if (slice)
    at.push_back({slice});
  for (int64_t axis : op.getAxesOfResult())
    at.push_back(all[axis]);
  if (slice) {
    kernel.store(state[2], at);
    at.pop_back();
    kernel.store(
        map(state[0], [&](ValueRange x) { return times(x[0], scale); }), at, 1);
    kernel.store(state[1], at, 2);
    return;
  }
  // No keys at all give zeros, as a product over an empty K does.
  Value givesZeros = (op.getZeroIfMasked() ? Int(builder, 0) : keys).equals(0);
  Value normalizer = keep(map(state[1], [&](ValueRange x) {
    return normalizerOf(builder, x[0], givesZeros);
  }));
  Value means = map({state[2], normalizer},
                    [&](ValueRange x) { return times(x[0], x[1]); });
  kernel.store(convert(means, op.getType().getElementType()), at);
}

void AttentionTiler::computeTile(Value slices) {
  Value q = load(AttentionOp::Q, down(row, rows),
                 across(Int(builder, 0), problem.tileDepth(schedule)));
  SmallVector<Coordinate> at = batch;
  at.push_back(down(row, rows));
  ScoreTiler scorer(kernel, op, code, schedule, at, queries, keys);
  Int begin = scorer.begin(), end = scorer.end();
  if (slices) {
    auto [each, extra] = divide(builder, (end - begin).ceilDiv(step),
                                {builder, slices}, schedule);
    auto startOf = [&](Int number) {
      Int even = number * each;
      return (even + number.min(extra)) * step + scorer.begin();
    };
    begin = startOf({builder, slice});
    end = startOf(Int(builder, slice) + 1);
  }

  Value gain = times(scorer.getScale(), real(std::numbers::log2e));
  Tiles state = {lowestOf(builder, typeOf(rows, 1)),
                 zeroOf(builder, typeOf(rows, 1)),
                 zeroOf(builder, typeOf(rows, columns))};
  store(emitFor(builder, begin, end, Int(builder, step), state,
                [&](Int key, ValueRange carried) {
                  return takeStep(scorer, q, key, carried, gain);
                }),
        scorer.getScale());
}

/// Rule 3. A block's tiles are a grid's step apart, and two that follow each
/// other get neighbouring numbers. Those of a head stand for its last tile of
/// queries, its first, its last but one, and so on.
void AttentionTiler::pairTiles(tile::GridOp grid, tile::OriginOp origin) {
  {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPoint(origin);
    Int count(builder, grid.getCount()), blocks(builder, grid.getStep());
    auto [round, block] =
        divide(builder, {builder, origin.getNumber()}, blocks, schedule);
    Int start = (round & -2) * blocks;
    // In the last two rounds, only so many blocks have a second tile.
    Int pairs = count - start - (count - start).min(blocks);
    origin.getNumberMutable().assign(start + block + block.min(pairs) +
                                     (round & 1));
  }
  Int place = Int(builder, row) / rows;
  Int mirrored = queries.ceilDiv(rows) - 1 - place / 2;
  row = (place & 1).equals(0).select(mirrored, place / 2) * rows;
}

LogicalResult AttentionTiler::run() {
  keys = kernel.sizeOfTensor(op.getInputs()[AttentionOp::K],
                             op.findMatrixAxis(AttentionOp::K, 0));
  // The grid has the batch, the slices, the queries and the values' columns.
  SmallVector<Value> sizes(op.getBatchRank() + 2);
  for (auto [axis, number] : llvm::enumerate(op.getAxesOfResult()))
    sizes[number] = kernel.size(kernel.resultView(),
                                static_cast<int64_t>(axis) + op.getSlices());
  queries = {builder, sizes.end()[-2]};
  Value slices;
  if (op.getSlices())
    sizes.insert(sizes.end() - 2, slices = kernel.size(kernel.resultView(), 0));
  SmallVector<int64_t> shape(sizes.size() - 2, 1);
  shape.append({rows, columns});

  Block *body = builder.getBlock();
  kernel.forEachTile(sizes, shape, [&](ValueRange origin) {
    for (Value place : origin.take_front(op.getBatchRank()))
      batch.push_back({place});
    slice = slices ? origin[op.getBatchRank()] : Value();
    row = origin.drop_back().back();
    column = columns < problem.width ? origin.back() : Int(builder, 0).get();
    if (code.isTriangular())
      pairTiles(*body->getOps<tile::GridOp>().begin(),
                row.getDefiningOp<tile::OriginOp>());
    computeTile(slices);
  });
  return kernel.finish();
}

} // namespace

LogicalResult tileAttention(AttentionOp op, const ir::Schedule &schedule) {
  return AttentionTiler(op, schedule).run();
}

} // namespace hetero::passes
