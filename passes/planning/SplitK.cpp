// Split-K, for a result with too few tiles to fill the device. With 8 slices,
//
//   %y = hetero.gemm %a, %b alpha %s beta %t c %c epilogue (%bias) { ... }
//
// becomes
//
//   %p = hetero.gemm %a, %b alpha %s slices : ... -> tensor<8x?x?xf32>
//   %y = hetero.map (%p[sum, 0, 1], %bias, %c, %t) { ... }
//
//  1. The GEMM keeps alpha, and writes partial sums in the accumulator type.
//  2. The map adds them in order, so every run gives the same bits. Atomic
//     additions would not, and could not be followed by the epilogue.
//  3. The map then adds beta * C, and runs the epilogue or the conversion.
//     Where beta is 0, it takes 0 in place of C, which may hold NaN.
//  4. If the GEMM has `hetero.slices`, the launch chooses how many slices there
//     are, and the leading axis is dynamic.
//  5. The map is a new op, and gets its schedule from the heuristic.
//  6. A fused kernel writes the partial sums of all its products. There is a
//     map for each of its results, which runs all the epilogues that lead
//     there.

#include "dialects/hetero/Fused.h"
#include "dialects/hetero/Views.h"
#include "passes/planning/Heuristic.h"
#include "passes/planning/Passes.h"
#include "passes/planning/Rewrites.h"
#include "passes/planning/SplitKeys.h"
#include "passes/planning/SplitRows.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace hetero::passes {
#define GEN_PASS_DEF_SPLITKPASS
#include "passes/planning/Passes.h.inc"

namespace {

/// `gemm` up to and including alpha, with one result for each slice of K.
ir::GemmOp createSlices(Builder &builder, ir::GemmOp gemm, int64_t slices) {
  SmallVector<int64_t> shape = {
      gemm->hasAttr(ir::kSlicesAttrName) ? ShapedType::kDynamic : slices};
  llvm::append_range(shape, gemm.getType().getShape());
  auto partial = cast<ir::GemmOp>(builder.cloneWithoutRegions(*gemm));
  partial.getResult().setType(
      RankedTensorType::get(shape, gemm.getAccumulatorType()));
  partial.getBetaMutable().clear();
  partial.getCMutable().clear();
  partial.getInputsMutable().clear();
  partial.setInputAxesAttr(builder.getArrayAttr({}));
  partial->removeAttr(ir::kViewAttrName);
  partial.setSlices(true);
  return partial;
}

/// Builds the map that runs the rest of one GEMM, and of those in the same
/// kernel that its epilogue reads.
class Finisher {
public:
  explicit Finisher(const DenseMap<Value, Value> &slices) : slices(slices) {}

  ir::MapOp run(Builder builder, ir::GemmOp gemm) {
    addInputs(gemm);
    auto map = ir::MapOp::create(builder, gemm.getType(), inputs, axes);
    builder.setInsertionPointToStart(&map.getBody().front());
    ir::YieldOp::create(builder, finish(builder, gemm));
    map->setDiscardableAttrs(gemm->getDiscardableAttrDictionary());
    map->removeAttr(ir::kSlicesAttrName);
    return map;
  }

private:
  void addInputs(ir::GemmOp gemm);
  Value finish(Builder &builder, ir::GemmOp gemm);

  const DenseMap<Value, Value> &slices; ///< The partial sums of each GEMM.
  SmallVector<Value> inputs;
  SmallVector<SmallVector<int64_t>> axes;
  unsigned nextArgument = 0;
};

/// The summed slices, the epilogue's inputs, C and beta, in the order in which
/// `finish` takes them.
void Finisher::addInputs(ir::GemmOp gemm) {
  SmallVector<int64_t> all =
      llvm::to_vector(llvm::seq(gemm.getType().getRank()));
  inputs.push_back(slices.at(gemm));
  axes.push_back({ir::kSummedAxis});
  axes.back().append(all);
  for (auto [index, input] : llvm::enumerate(gemm.getInputs())) {
    if (slices.contains(input)) {
      addInputs(input.getDefiningOp<ir::GemmOp>());
      continue;
    }
    inputs.push_back(input);
    axes.emplace_back(gemm.getAxesOfInput(index));
  }
  if (gemm.getC()) {
    inputs.push_back(gemm.getC());
    axes.push_back(all);
  }
  if (gemm.getBeta()) {
    inputs.push_back(gemm.getBeta());
    axes.emplace_back();
  }
}

Value Finisher::finish(Builder &builder, ir::GemmOp gemm) {
  auto take = [&]() -> Value {
    return builder.getBlock()->getArgument(nextArgument++);
  };
  SmallVector<Value> elements = {take()};
  for (Value input : gemm.getInputs())
    elements.push_back(slices.contains(input)
                           ? finish(builder, input.getDefiningOp<ir::GemmOp>())
                           : take());
  Value &sum = elements.front();
  if (gemm.getC()) {
    Value c = take();
    Value beta = gemm.getBeta() ? take() : Value();
    if (beta)
      c = arith::SelectOp::create(builder, isNonZero(builder, beta), c,
                                  zeroOf(builder, c.getType()));
    sum = addScaled(builder, sum, beta, c);
  }
  if (gemm.getEpilogue().empty())
    return ir::convertScalar(builder, builder.getLoc(), sum,
                             gemm.getType().getElementType());
  Block &epilogue = gemm.getEpilogue().front();
  IRMapping mapping;
  mapping.map(epilogue.getArguments(), elements);
  for (Operation &op : epilogue.without_terminator())
    builder.clone(op, mapping);
  return mapping.lookup(epilogue.getTerminator()->getOperand(0));
}

void split(Operation *op, const ir::Schedule &schedule,
           const ir::Target &target) {
  SmallVector<ir::GemmOp> products = ir::productsOf(op);
  if (products.front().getSlices())
    return;
  Attribute rest = op->getAttr("schedule");
  Attribute argument = op->getAttr(ir::kSlicesAttrName);
  SmallVector<Value> stored(ir::storedValuesOf(op));
  auto fused = dyn_cast<ir::FusedOp>(op);
  SmallVector<Operation *> kernel;
  if (fused)
    kernel =
        llvm::filter_to_vector(ir::dissolve(fused), llvm::IsaPred<ir::MapOp>);

  Builder builder(products.back().getLoc(), products.back());
  DenseMap<Value, Value> slices;
  for (ir::GemmOp gemm : products) {
    if (argument)
      gemm->setAttr(ir::kSlicesAttrName, argument);
    kernel.push_back(createSlices(builder, gemm, schedule.splitK));
    slices[gemm] = kernel.back()->getResult(0);
  }
  SmallVector<ir::MapOp> maps;
  for (Value result : stored) {
    maps.push_back(
        Finisher(slices).run(builder, result.getDefiningOp<ir::GemmOp>()));
    result.replaceAllUsesWith(maps.back());
  }
  for (ir::GemmOp gemm : llvm::reverse(products))
    gemm.erase();
  if (kernel.size() > 1)
    ir::fuseOps(kernel)->setAttr("schedule", rest);
  else
    kernel.front()->setAttr("schedule", rest);
  for (ir::MapOp map : maps)
    scheduleMap(map, target);
}

struct SplitKPass : impl::SplitKPassBase<SplitKPass> {
  void runOnOperation() override {
    if (failed(rewriteGemms(getOperation(), &ir::Schedule::splitK, split)) ||
        failed(splitRows(getOperation())) || failed(splitKeys(getOperation())))
      signalPassFailure();
  }
};

} // namespace
} // namespace hetero::passes
