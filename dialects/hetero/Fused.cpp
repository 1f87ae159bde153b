#include "dialects/hetero/Fused.h"

using namespace mlir;

namespace hetero::ir {

LogicalResult FusedOp::verifyRegions() {
  Block &body = *getBody();
  if (body.getNumArguments() != 0 || getNumResults() == 0 ||
      !isa<ReturnOp>(body.back()) ||
      !llvm::equal(getReturned().getTypes(), getResultTypes()))
    return emitOpError("needs a region without arguments that ends in a "
                       "hetero.return of its results");
  for (Operation &op : body.without_terminator())
    if (!isa<HeteroDialect>(op.getDialect()) || isa<FusedOp>(op) ||
        op.hasAttr("schedule"))
      return op.emitOpError("cannot be inside hetero.fused, which holds hetero "
                            "ops on tensors, without schedules of their own");
  for (Value value : getReturned())
    if (value.getParentBlock() != &body ||
        llvm::count(getReturned(), value) > 1)
      return emitOpError("must return different values from its own body");
  return success();
}

bool isKernelOp(Operation *op) {
  return isa<GemmOp, MapOp, FusedOp>(op) && kernelOpOf(op) == op;
}

Operation *kernelOpOf(Operation *op) {
  Operation *parent = op->getParentOp();
  return isa_and_present<FusedOp>(parent) ? parent : op;
}

bool isFusedValue(Value value) {
  Operation *op = value.getDefiningOp();
  return op && kernelOpOf(op) != op;
}

SmallVector<Operation *> membersOf(Operation *op) {
  auto fused = dyn_cast<FusedOp>(op);
  if (!fused)
    return {op};
  return llvm::to_vector(
      llvm::make_pointer_range(fused.getBody()->without_terminator()));
}

SmallVector<GemmOp> productsOf(Operation *op) {
  SmallVector<GemmOp> products;
  for (Operation *member : membersOf(op))
    if (auto gemm = dyn_cast<GemmOp>(member))
      products.push_back(gemm);
  return products;
}

ValueRange storedValuesOf(Operation *op) {
  if (auto fused = dyn_cast<FusedOp>(op))
    return fused.getReturned();
  return op->getResults();
}

FusedOp fuseOps(ArrayRef<Operation *> ops) {
  auto isOutside = [&](OpOperand &use) {
    return !llvm::is_contained(ops, use.getOwner());
  };
  SmallVector<Value> returned;
  for (Operation *op : ops)
    for (Value result : op->getResults())
      if (llvm::any_of(result.getUses(), isOutside))
        returned.push_back(result);

  OpBuilder builder(ops.back());
  Location loc = ops.back()->getLoc();
  auto fused = FusedOp::create(builder, loc, ValueRange(returned).getTypes(),
                               ScheduleAttr());
  for (auto [inner, outer] : llvm::zip_equal(returned, fused.getResults()))
    inner.replaceUsesWithIf(outer, isOutside);
  builder.createBlock(&fused.getRegion());
  auto end = ReturnOp::create(builder, loc, returned);
  for (Operation *op : ops)
    op->moveBefore(end);
  return fused;
}

SmallVector<Operation *> dissolve(FusedOp fused) {
  SmallVector<Operation *> ops = membersOf(fused);
  for (Operation *op : ops)
    op->moveBefore(fused);
  fused.replaceAllUsesWith(fused.getReturned());
  fused.erase();
  return ops;
}

} // namespace hetero::ir
