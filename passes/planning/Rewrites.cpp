#include "passes/planning/Rewrites.h"

#include "dialects/hetero/Fused.h"
#include "mlir/IR/TypeUtilities.h"
#include "passes/planning/Heuristic.h"
#include "passes/planning/ScheduleRules.h"

using namespace mlir;

namespace hetero::passes {

template <typename Field>
LogicalResult rewriteGemms(func::FuncOp function, Field ir::Schedule::*field,
                           Rewrite rewrite) {
  SmallVector<Operation *> ops;
  for (Operation &op : function.getOps())
    if (!ir::productsOf(&op).empty())
      ops.push_back(&op);
  for (Operation *op : ops) {
    FailureOr<ir::Schedule> schedule = findSchedule(op);
    if (failed(schedule))
      return failure();
    ir::Schedule rest = *schedule;
    rest.*field = ir::Schedule().*field;
    if (rest == *schedule)
      continue;
    FailureOr<ir::Target> target = ir::findTarget(op);
    if (failed(target) || failed(verifySchedule(op, *schedule, *target)))
      return failure();
    op->setAttr("schedule", ir::ScheduleAttr::get(op->getContext(), rest));
    rewrite(op, *schedule, *target);
  }
  return success();
}

template LogicalResult rewriteGemms(func::FuncOp, bool ir::Schedule::*,
                                    Rewrite);
template LogicalResult rewriteGemms(func::FuncOp, int64_t ir::Schedule::*,
                                    Rewrite);

ir::MapOp createCopy(Builder builder, Value tensor, int64_t planes) {
  auto type = cast<RankedTensorType>(tensor.getType());
  int64_t leading = planes > 1 ? 1 : 0;
  SmallVector<int64_t> shape(leading, planes);
  llvm::append_range(shape, type.getShape());
  auto map = ir::MapOp::create(
      builder, type.clone(shape), tensor,
      {llvm::to_vector(llvm::seq(leading, leading + type.getRank()))});
  builder.setInsertionPointToStart(&map.getBody().front());
  ir::YieldOp::create(builder, map.getBody().getArgument(0));
  return map;
}

/// Makes `map`, whose last axes have `roles`, write the `form` that `element`
/// computes of its present result.
static void giveForm(ir::MapOp map, ArrayRef<ir::Role> roles,
                     const Matrix &form, ElementRule element) {
  Operation *yield = map.getBody().front().getTerminator();
  Builder builder(map.getLoc(), yield);
  yield->setOperand(0, element(builder, yield->getOperand(0)));
  map.getResult().setType(map.getType().clone(form.type));
  ir::Role contiguous = form.major == Major::M   ? ir::Role::M
                        : form.major == Major::N ? ir::Role::N
                                                 : ir::Role::K;
  int64_t unit =
      map.getType().getRank() - (roles.end() - llvm::find(roles, contiguous));
  map->setAttr(ir::kViewAttrName,
               ir::ViewAttr::get(map.getContext(), unit, true, false, {}));
}

/// Lets the map that scales the input `use` read `packed` in its place.
static void replaceScaledInput(ir::MapOp map, OpOperand &use, Value packed,
                               bool isUnsigned) {
  use.set(packed);
  BlockArgument argument = map.getBody().getArgument(use.getOperandNumber());
  argument.setType(getElementTypeOrSelf(packed));
  Operation *cast = *argument.user_begin();
  OpBuilder builder(cast);
  cast->getResult(0).replaceAllUsesWith(ir::convertScalar(
      builder, cast->getLoc(), argument, builder.getF32Type(), isUnsigned));
  cast->erase();
}

/// The temporary for one operand of the kernel `op`.
static Value createTemporary(Operation *op, const ProductOperand &operand,
                             const Matrix &form, int64_t planes,
                             const ir::Target &target, ElementRule element) {
  Builder builder(op->getLoc(), op);
  if (operand.scaled && form.scale) {
    ir::MapOp copy = createCopy(builder, operand.scaled->get(), planes);
    giveForm(copy, operand.scaled->roles, form, element);
    scheduleMap(copy, target);
    replaceScaledInput(operand.map, *operand.scaled->use, copy,
                       form.isUnsigned);
    return operand.get();
  }
  ir::MapOp map = operand.map;
  if (map)
    map->moveBefore(op);
  if (map && planes > 1)
    scheduleMap(map, target);
  if (!map || planes > 1)
    map = createCopy(builder, operand.get(), planes);
  giveForm(map, operand.roles, form, element);
  scheduleMap(map, target);
  return map;
}

void replaceOperands(Operation *op, int64_t side, const Matrix &form,
                     int64_t planes, const ir::Target &target,
                     ElementRule element) {
  DenseMap<Value, Value> temporaries;
  for (ir::GemmOp gemm : ir::productsOf(op)) {
    Value &temporary = temporaries[gemm->getOperand(side)];
    if (!temporary)
      temporary = createTemporary(op, ProductOperand::of(gemm, side), form,
                                  planes, target, element);
    gemm->setOperand(side, temporary);
    bool isUnsigned = form.isUnsigned && !form.scale;
    if (side == 0)
      gemm.setUnsignedA(isUnsigned);
    else
      gemm.setUnsignedB(isUnsigned);
  }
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
