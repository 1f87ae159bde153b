// Copies operands that the kernel cannot read into temporaries that it can. The
// rows of a 64x99 bf16 matrix are 198 bytes apart, but TMA and cp.async need a
// multiple of 16. So a map first copies the matrix to one with padded rows.
//
// An operand is packed, as `Problem::packed` decides, if
//
//  1. it is not aligned to 16 bytes, or has no axis of unit stride;
//  2. cp.async would read past the end of its lines;
//  3. the instruction takes it in another type;
//  4. the instruction needs it contiguous along K, and it is not; or
//  5. the kernel would compute it. Its map then writes the temporary.
//
// A convolution's windows are never packed, but their image may be
// (PackImages.cpp).

#include "passes/planning/PackImages.h"
#include "passes/planning/Passes.h"
#include "passes/planning/Rewrites.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace hetero::passes {
#define GEN_PASS_DEF_PACKPASS
#include "passes/planning/Passes.h.inc"

namespace {

void pack(Operation *op, const ir::Schedule &schedule,
          const ir::Target &target) {
  // hetero-split-precision already writes its planes in a readable form.
  if (schedule.splitPrecision)
    return;
  Problem problem = Problem::of(op);
  bool reordersK = problem.reordersK(schedule);
  for (int64_t side : {0, 1}) {
    const Matrix &operand = side == 0 ? problem.a : problem.b;
    std::optional<Matrix> form = problem.packed(operand, schedule);
    // An operand in memory whose K is reordered is packed by that same copy.
    if (!form || operand.im2col || (reordersK && !operand.code))
      continue;
    replaceOperands(op, side, *form, /*planes=*/1, target,
                    [&](Builder &builder, Value element) {
                      return ir::convertScalar(builder, builder.getLoc(),
                                               element, form->type,
                                               operand.isUnsigned);
                    });
  }
  for (int64_t side : {0, 1}) {
    const Matrix &operand = side == 0 ? problem.a : problem.b;
    const Matrix &other = side == 0 ? problem.b : problem.a;
    if (auto form = problem.packed(operand, schedule); form && operand.im2col)
      packImages(op, side, *form,
                 problem.packed(other, schedule).value_or(other), target);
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
