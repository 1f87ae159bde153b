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

#include "dialects/hetero/Views.h"
#include "passes/planning/Heuristic.h"
#include "passes/planning/Passes.h"
#include "passes/planning/Rewrites.h"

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

/// The rest of `gemm`, as the body of a map whose inputs are the summed slices,
/// the epilogue's inputs, C and beta.
void finish(Builder &builder, ir::GemmOp gemm, ValueRange elements) {
  Value sum = elements.front();
  if (gemm.getC()) {
    Value c = elements[1 + gemm.getInputs().size()];
    Value beta = gemm.getBeta() ? elements.back() : Value();
    if (beta)
      c = arith::SelectOp::create(builder, isNonZero(builder, beta), c,
                                  zeroOf(builder, c.getType()));
    sum = addScaled(builder, sum, beta, c);
  }
  if (gemm.getEpilogue().empty()) {
    ir::YieldOp::create(builder,
                        ir::convertScalar(builder, builder.getLoc(), sum,
                                          gemm.getType().getElementType()));
    return;
  }
  Block &epilogue = gemm.getEpilogue().front();
  IRMapping mapping;
  mapping.map(epilogue.getArguments(), elements);
  mapping.map(epilogue.getArgument(0), sum);
  for (Operation &op : epilogue)
    builder.clone(op, mapping);
}

void split(ir::GemmOp gemm, const ir::Schedule &schedule,
           const ir::Target &target) {
  if (gemm.getSlices())
    return;
  Builder builder(gemm.getLoc(), gemm);
  SmallVector<int64_t> all =
      llvm::to_vector(llvm::seq(gemm.getType().getRank()));
  SmallVector<Value> inputs = {createSlices(builder, gemm, schedule.splitK)};
  SmallVector<SmallVector<int64_t>> axes = {{ir::kSummedAxis}};
  axes.front().append(all);
  for (auto [index, input] : llvm::enumerate(gemm.getInputs())) {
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

  auto map = ir::MapOp::create(builder, gemm.getType(), inputs, axes);
  builder.setInsertionPointToStart(&map.getBody().front());
  finish(builder, gemm, map.getBody().getArguments());
  map->setDiscardableAttrs(gemm->getDiscardableAttrDictionary());
  map->removeAttr(ir::kSlicesAttrName);
  gemm.replaceAllUsesWith(map.getResult());
  gemm.erase();
  scheduleMap(map, target);
}

struct SplitKPass : impl::SplitKPassBase<SplitKPass> {
  void runOnOperation() override {
    if (failed(rewriteGemms(getOperation(), &ir::Schedule::splitK, split)))
      signalPassFailure();
  }
};

} // namespace
} // namespace hetero::passes
