#include "passes/planning/Passes.h"
#include "passes/planning/Rewrites.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace hetero::passes {
#define GEN_PASS_DEF_PACKPASS
#include "passes/planning/Passes.h.inc"

namespace {

void pack(ir::GemmOp gemm, const ir::Schedule &schedule,
          const ir::Target &target) {
  // Planes are written in a form that is fit.
  if (schedule.splitPrecision)
    return;
  Problem problem = Problem::of(gemm);
  for (int64_t side : {0, 1}) {
    const Matrix &operand = side == 0 ? problem.a : problem.b;
    std::optional<Matrix> form = problem.packed(operand, schedule);
    if (!form)
      continue;
    replaceOperand(gemm, side, *form, /*planes=*/1, target,
                   [&](Builder &builder, Value element) {
                     return ir::convertScalar(builder, builder.getLoc(),
                                              element, form->type,
                                              operand.isUnsigned);
                   });
  }
}

struct PackPass : impl::PackPassBase<PackPass> {
  void runOnOperation() override {
    if (failed(rewriteGemms(getOperation(), &ir::Schedule::pack, pack)))
      signalPassFailure();
  }
};

} // namespace
} // namespace hetero::passes
