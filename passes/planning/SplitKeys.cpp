// With few queries, attention has too few tiles to fill a device. With
// `split_k = 8`, each of eight blocks then takes a part of the keys:
//
//   %sums, %top, %total = hetero.attention ... slices
//   %t, %l, %o = reduce (%top, %total, %sums) over the slices
//   %result = map (%o / %l)
//
// A slice's sums are relative to its own greatest score, so the reduction
// scales two of them to the greater of theirs before it adds them. It is an
// ordinary row kernel, and its order is fixed.

#include "passes/planning/SplitKeys.h"

#include "dialects/hetero/Fused.h"
#include "dialects/hetero/Views.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"
#include "passes/planning/RowSchedule.h"
#include "passes/planning/SplitRows.h"

using namespace mlir;

namespace hetero::passes {

Value lowestOf(Builder &builder, Type type) {
  auto real = cast<FloatType>(getElementTypeOrSelf(type));
  TypedAttr lowest = builder.getFloatAttr(
      real, APFloat::getLargest(real.getFloatSemantics(), /*Negative=*/true));
  if (auto tile = dyn_cast<ShapedType>(type))
    lowest = DenseElementsAttr::get(tile, Attribute(lowest));
  return arith::ConstantOp::create(builder, lowest);
}

Value normalizerOf(Builder &builder, Value total, Value givesZeros) {
  Value zero = zeroOf(builder, total.getType());
  Value one =
      arith::ConstantOp::create(builder, builder.getOneAttr(total.getType()));
  Value inverse = arith::DivFOp::create(builder, one, total);
  Value isMasked =
      arith::CmpFOp::create(builder, arith::CmpFPredicate::OEQ, total, zero);
  return builder.createOrFold<arith::SelectOp>(
      Int(builder, isMasked) & givesZeros, zero, inverse);
}

namespace {

using AxisList = SmallVector<int64_t>;

AxisList firstAxes(int64_t count) { return llvm::to_vector(llvm::seq(count)); }

ir::AttentionOp createSlices(Builder &builder, ir::AttentionOp op,
                             int64_t slices) {
  AxisList shape = {slices};
  SmallVector<Value> sizes;
  if (auto number = op->getAttrOfType<IntegerAttr>(ir::kSlicesAttrName)) {
    shape = {ShapedType::kDynamic};
    sizes = {op->getParentOfType<func::FuncOp>().getArgument(number.getInt())};
  }
  llvm::append_range(shape, op.getType().getShape());
  llvm::append_range(sizes, op.getSizes());
  auto sums = RankedTensorType::get(shape, op.getAccumulatorType());
  Type rows = sums.clone(ArrayRef(shape).drop_back());
  auto partial = ir::AttentionOp::create(
      builder, TypeRange{sums, rows, rows}, op.getInputs(),
      llvm::to_vector(llvm::concat<Value>(sizes, sizes, sizes)),
      op.getInputAxes(), op.getWeights(), op.getQueryAxisAttr(),
      op.getZeroIfMasked(), op.getAllowsTf32(), /*slices=*/true,
      op.getScheduleAttr());
  partial.getScores().takeBody(op.getScores());
  return partial;
}

/// Gives each row's sum of weights, and its weighted sum of values.
ValueRange combineSlices(Builder &builder, ir::AttentionOp partial) {
  RankedTensorType type = partial.getType();
  SmallVector<Value> inputs;
  for (Value ofRow : partial.getResults().drop_front()) {
    auto map = ir::MapOp::create(builder, type, ofRow,
                                 {firstAxes(type.getRank() - 1)});
    OpBuilder body = OpBuilder::atBlockEnd(&map.getBody().front());
    ir::YieldOp::create(body, map.getLoc(), map.getBody().getArgument(0));
    inputs.push_back(map);
  }
  inputs.push_back(partial.getResult(0));
  Value lowest = lowestOf(builder, type.getElementType());
  Value zero = zeroOf(builder, type.getElementType());
  auto reduce = ir::ReduceOp::create(
      builder, inputs, ValueRange{lowest, zero, zero}, AxisList{0});
  reduce.setUnordered(true);

  Builder body =
      Builder::atBlockEnd(reduce.getLoc(), &reduce.getBody().front());
  ValueRange left = reduce.getBody().getArguments().take_front(3),
             right = reduce.getBody().getArguments().take_back(3);
  SmallVector<Value> next = {arith::MaxNumFOp::create(body, left[0], right[0])};
  auto factorOf = [&](ValueRange side) -> Value {
    return math::ExpOp::create(body,
                               arith::SubFOp::create(body, side[0], next[0]));
  };
  Value ofLeft = factorOf(left), ofRight = factorOf(right);
  for (size_t sum : {1, 2})
    next.push_back(
        math::FmaOp::create(body, left[sum], ofLeft,
                            arith::MulFOp::create(body, right[sum], ofRight)));
  ir::YieldOp::create(body, next);
  return reduce.getResults().drop_front();
}

/// Gives the first result of the op that has the slices.
Value split(ir::AttentionOp op, ir::Schedule schedule) {
  Builder builder(op.getLoc(), op);
  int64_t slices = std::exchange(schedule.splitK, 1);
  op.setScheduleAttr(ir::ScheduleAttr::get(op.getContext(), schedule));
  ir::AttentionOp partial = createSlices(builder, op, slices);
  SmallVector<Value> inputs(combineSlices(builder, partial));
  // No keys at all give zeros, as a product over an empty K does.
  inputs.push_back(getValueOrCreateConstantIndexOp(
      builder, op.getLoc(),
      ir::formulaOf(op.getInputs()[ir::AttentionOp::K],
                    op.findMatrixAxis(ir::AttentionOp::K, 0))
          .build(builder, op.getLoc())));
  AxisList axes = firstAxes(op.getType().getRank());
  auto map = ir::MapOp::create(builder, op.getType(), inputs, {axes, axes, {}});
  Block &code = map.getBody().front();
  Builder body = Builder::atBlockEnd(op.getLoc(), &code);
  Value givesZeros = op.getZeroIfMasked()
                         ? Int(body, 0).equals(0)
                         : Int(body, code.getArgument(2)).equals(0);
  Value mean = arith::MulFOp::create(
      body, code.getArgument(1),
      normalizerOf(body, code.getArgument(0), givesZeros));
  ir::YieldOp::create(body, ir::convertScalar(body, op.getLoc(), mean,
                                              op.getType().getElementType()));
  op.getResult(0).replaceAllUsesWith(map);
  op.erase();
  return partial.getResult(0);
}

/// Where the launch chooses the slices, the kernel that combines `sums` has a
/// schedule for the most that there may be, and several threads for each
/// result. There are usually few, so one thread takes them all, some at a time.
void rescheduleCombining(Value sums, const ir::Target &target) {
  constexpr int64_t kSlicesAtOnce = 8, kMostThreads = 128;
  auto type = cast<RankedTensorType>(sums.getType());
  Operation *kernel = ir::kernelOpOf(*sums.user_begin());
  if (target.isCpu() || !type.isDynamicDim(0) || !isRowKernel(kernel))
    return;
  int64_t threads = std::min(
      kMostThreads,
      static_cast<int64_t>(llvm::PowerOf2Ceil(type.getShape().back())));
  ir::Schedule schedule{.tile = {kSlicesAtOnce, threads, 1},
                        .workers = {1, threads},
                        .swap = true,
                        .overlap = target.hasDependentLaunch()};
  if (!checkSchedule(RowProblem::of(RowSpace::ofKernel(kernel)), schedule,
                     target))
    kernel->setAttr("schedule",
                    ir::ScheduleAttr::get(sums.getContext(), schedule));
}

} // namespace

LogicalResult splitKeys(func::FuncOp function) {
  std::optional<ir::Target> target;
  SmallVector<Value> sums;
  for (ir::AttentionOp op :
       llvm::to_vector(function.getOps<ir::AttentionOp>())) {
    ir::ScheduleAttr schedule = op.getScheduleAttr();
    if (!schedule || schedule.getValue().splitK == 1)
      continue;
    target = ir::findTarget(op);
    if (!target || failed(verifySchedule(op, schedule.getValue(), *target)))
      return failure();
    sums.push_back(split(op, schedule.getValue()));
  }
  if (!target)
    return success();
  scheduleRemainingRows(function, *target);
  for (Value each : sums)
    rescheduleCombining(each, *target);
  return success();
}

} // namespace hetero::passes
