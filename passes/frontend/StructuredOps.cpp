// Every structured op is a nest of loops around scalar code (LoopNest.h), so
// none is known here by name. Without a reduction loop, each yielded value
// makes a map. With one, a sum of products is a GEMM (Contractions.cpp).

#include "passes/frontend/StructuredOps.h"

#include "passes/frontend/Contractions.h"
#include "passes/frontend/Importable.h"

using namespace mlir;

namespace hetero::passes {

FailureOr<SmallVector<Value>> importStructuredOp(const ImportContext &context,
                                                 linalg::LinalgOp op) {
  LoopNest nest(context, op);
  if (failed(nest.readLoops()))
    return failure();

  SmallVector<Value> results;
  if (op.getNumReductionLoops() == 0) {
    for (OpOperand &yielded : nest.body.getTerminator()->getOpOperands())
      results.push_back(nest.buildMap(
          yielded.get(), nest.loopsOfOut(yielded.getOperandNumber())));
    return results;
  }
  if (!isContraction(nest))
    return refuse(op) << ": a reduction must be a sum of products, "
                         "'out + x * y'";
  FailureOr<Value> sum = importContraction(nest);
  if (failed(sum))
    return failure();
  results.push_back(*sum);
  return results;
}

} // namespace hetero::passes
