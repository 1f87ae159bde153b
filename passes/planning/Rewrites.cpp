#include "passes/planning/Rewrites.h"

#include "mlir/IR/TypeUtilities.h"
#include "passes/planning/Heuristic.h"
#include "passes/planning/ScheduleRules.h"

using namespace mlir;

namespace hetero::passes {

template <typename Field>
LogicalResult rewriteGemms(
    func::FuncOp function, Field ir::Schedule::*field,
    function_ref<void(ir::GemmOp, const ir::Schedule &, const ir::Target &)>
        rewrite) {
  for (ir::GemmOp gemm : llvm::to_vector(function.getOps<ir::GemmOp>())) {
    FailureOr<ir::Schedule> schedule = findSchedule(gemm);
    if (failed(schedule))
      return failure();
    ir::Schedule rest = *schedule;
    rest.*field = ir::Schedule().*field;
    if (rest == *schedule)
      continue;
    FailureOr<ir::Target> target = ir::findTarget(gemm);
    if (failed(target) || failed(verifySchedule(gemm, *schedule, *target)))
      return failure();
    gemm.setScheduleAttr(ir::ScheduleAttr::get(gemm.getContext(), rest));
    rewrite(gemm, *schedule, *target);
  }
  return success();
}

using Rewrite =
    function_ref<void(ir::GemmOp, const ir::Schedule &, const ir::Target &)>;
template LogicalResult rewriteGemms(func::FuncOp, bool ir::Schedule::*,
                                    Rewrite);
template LogicalResult rewriteGemms(func::FuncOp, int64_t ir::Schedule::*,
                                    Rewrite);

void replaceOperand(ir::GemmOp gemm, int64_t side, const Matrix &form,
                    int64_t planes, const ir::Target &target,
                    function_ref<Value(Builder &, Value)> element) {
  Builder builder(gemm.getLoc(), gemm);
  OpOperand &operand = side == 0 ? gemm.getAMutable() : gemm.getBMutable();
  SmallVector<ir::Role> roles =
      side == 0 ? gemm.getRolesOfA() : gemm.getRolesOfB();
  auto type = cast<RankedTensorType>(operand.get().getType());
  int64_t leading = planes > 1 ? 1 : 0;
  SmallVector<int64_t> shape(leading, planes);
  llvm::append_range(shape, type.getShape());

  auto map = ir::MapOp::create(
      builder, RankedTensorType::get(shape, form.type), operand.get(),
      {llvm::to_vector(llvm::seq(leading, leading + type.getRank()))});
  builder.setInsertionPointToStart(&map.getBody().front());
  ir::YieldOp::create(builder, element(builder, map.getBody().getArgument(0)));

  ir::Role contiguous = form.major == Major::M   ? ir::Role::M
                        : form.major == Major::N ? ir::Role::N
                                                 : ir::Role::K;
  int64_t unit = leading + (llvm::find(roles, contiguous) - roles.begin());
  map->setAttr(ir::kViewAttrName,
               ir::ViewAttr::get(gemm.getContext(), unit, true, false, {}));
  scheduleMap(map, target);
  operand.set(map.getResult());
  if (side == 0)
    gemm.setUnsignedA(form.isUnsigned);
  else
    gemm.setUnsignedB(form.isUnsigned);
}

Value multiply(Builder &builder, Value x, Value y) {
  if (getElementTypeOrSelf(x).isInteger())
    return arith::MulIOp::create(builder, x, y);
  return arith::MulFOp::create(builder, x, y);
}

Value addScaled(Builder &builder, Value sum, Value beta, Value c) {
  Value term = ir::convertScalar(builder, builder.getLoc(), c, sum.getType());
  if (beta)
    term = multiply(builder, beta, term);
  if (getElementTypeOrSelf(sum).isInteger())
    return arith::AddIOp::create(builder, sum, term);
  return arith::AddFOp::create(builder, sum, term);
}

Value isNonZero(Builder &builder, Value x) {
  if (x.getType().isInteger())
    return Int(builder, x).differs(0);
  return builder.createOrFold<arith::CmpFOp>(arith::CmpFPredicate::UNE, x,
                                             zeroOf(builder, x.getType()));
}

} // namespace hetero::passes
