// Every structured op is a nest of loops around scalar code (LoopNest.h), so
// none is known here by name. Without a reduction loop, each yielded value
// makes a map. With one, a sum of products is a GEMM (Contractions.cpp), and
// any other body a reduction (Reductions.cpp).

#include "passes/frontend/StructuredOps.h"

#include "dialects/hetero/Limits.h"
#include "passes/frontend/Cleanup.h"
#include "passes/frontend/Contractions.h"
#include "passes/frontend/ElementAssertions.h"
#include "passes/frontend/Importable.h"
#include "passes/frontend/Reductions.h"

using namespace mlir;

namespace hetero::passes {

/// Only a term may gather, since the reduction's own body sees no tensor.
static LogicalResult checkGathers(LoopNest &nest) {
  for (Operation &scalar : nest.body.without_terminator())
    if (!isArithmetic(&scalar) &&
        llvm::any_of(nest.op.getRegionOutputArgs(), [&](Value accumulator) {
          return nest.sliceOf(scalar.getResult(0)).contains(accumulator);
        }))
      return refuse(&scalar) << ": it depends on a reduction's accumulator";
  return success();
}

static FailureOr<SmallVector<Value>> importReduction(LoopNest &nest) {
  if (failed(checkGathers(nest)))
    return failure();
  // Loops beyond the limit on ranks, as of pooling in three dimensions, fit if
  // those that are reduced make one axis.
  Loops kept, reduced = nest.reductionLoops();
  bool merges = nest.op.getNumLoops() > ir::kMaxRank;
  SmallVector<Loops> groups;
  Fold fold{nest.body, nest.op.getRegionOutputArgs()};
  // The other loops take the order of the first result, which then needs no
  // transposing.
  Loops stored = nest.loopsOfOut(0);
  llvm::erase(stored, kNoLoop);
  for (int64_t place : llvm::seq<int64_t>(nest.op.getNumLoops())) {
    bool isReduced = llvm::is_contained(reduced, place);
    if (isReduced && merges && place != reduced.front())
      continue;
    int64_t loop = isReduced ? place : stored[kept.size()];
    (isReduced ? fold.reduced : kept)
        .push_back(isReduced ? std::ssize(groups) : loop);
    groups.push_back(isReduced && merges ? reduced : Loops{loop});
  }
  if (std::ssize(groups) > ir::kMaxRank)
    return refuse(nest.op) << ": a reduction's result has rank " << kept.size()
                           << ", and the limit is " << ir::kMaxRank - 1;
  for (Value out : fold.accumulators)
    fold.inits.push_back(nest.buildMap(out, kept));
  fold.sizes = nest.mergedSizesOf(groups);
  auto buildTerm = [&](Value term) {
    return nest.buildMergedMap(term, groups);
  };
  fold.buildTerm = buildTerm;

  OpBuilder &builder = nest.context.builder;
  SmallVector<Value> results = buildReduction(builder, nest.op.getLoc(), fold);
  for (auto [index, result] : llvm::enumerate(results)) {
    const Loops &ofOut = nest.loopsOfOut(static_cast<int64_t>(index));
    ScalarCode code(nest.op.getLoc());
    Value element = code.read(result, axesOf(kept, ofOut));
    result =
        lookThroughCopy(code.finishMap(builder, element, nest.sizesOf(ofOut)));
  }
  return results;
}

FailureOr<SmallVector<Value>> importStructuredOp(const ImportContext &context,
                                                 linalg::LinalgOp op) {
  LoopNest nest(context, op);
  if (failed(nest.readLoops()) || failed(importElementAssertions(nest)))
    return failure();

  SmallVector<Value> results;
  if (op.getNumReductionLoops() == 0) {
    for (OpOperand &yielded : nest.body.getTerminator()->getOpOperands())
      results.push_back(nest.buildMap(
          yielded.get(), nest.loopsOfOut(yielded.getOperandNumber())));
    return results;
  }
  FailureOr<Value> sum = importContraction(nest);
  if (failed(sum))
    return failure();
  if (!*sum)
    return importReduction(nest);
  results.push_back(*sum);
  return results;
}

} // namespace hetero::passes
