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
    if (!isa<HeteroDialect>(op.getDialect()) || isa<AttentionOp, FusedOp>(op) ||
        op.hasAttr("schedule"))
      return op.emitOpError("cannot be inside hetero.fused, which holds hetero "
                            "ops on tensors, without schedules of their own");
  for (Value value : getReturned())
    if (value.getParentBlock() != &body ||
        llvm::count(getReturned(), value) > 1)
      return emitOpError("must return different values from its own body");
  if (!productsOf(*this).empty())
    if (const char *objection = objectToProducts(membersOf(*this)))
      return emitOpError("cannot be one kernel: ") << objection;
  return success();
}

static bool isOperand(OpOperand &use) {
  return isa<GemmOp>(use.getOwner()) && use.getOperandNumber() < 2;
}

bool feedsOperand(Value tensor) {
  return llvm::any_of(tensor.getUsers(), [](Operation *user) {
    return isa<MapOp>(user) && llvm::any_of(user->getUses(), isOperand);
  });
}

bool isReadInPlace(OpOperand &use) {
  auto gemm = dyn_cast<GemmOp>(use.getOwner());
  auto type = dyn_cast<RankedTensorType>(use.get().getType());
  if (!gemm || !type || type.getShape() != gemm.getType().getShape())
    return false;
  for (auto [index, input] : llvm::enumerate(gemm.getInputsMutable()))
    if (&input == &use)
      return llvm::all_of(llvm::enumerate(gemm.getAxesOfInput(index)),
                          [](auto axis) {
                            return axis.value() == kBroadcastAxis ||
                                   std::cmp_equal(axis.value(), axis.index());
                          });
  return false;
}

static const char *objectToPair(GemmOp gemm, GemmOp other) {
  auto formOf = [](GemmOp op) {
    return std::tuple(op.getA().getType(), op.getB().getType(),
                      op.getType().getShape(), op.getAlpha(), op.getEnds(),
                      op.getTransposedA(), op.getTransposedB(),
                      op.getUnsignedA(), op.getUnsignedB(), op.getPrecision(),
                      op.getPlanes(), op.getSlices());
  };
  if (formOf(gemm) != formOf(other))
    return "its products differ in their types, keywords, alpha or ends";
  return nullptr;
}

static const char *objectToUses(Operation *op, ArrayRef<Operation *> ops) {
  auto isInside = [&](OpOperand &use) {
    return llvm::is_contained(ops, use.getOwner());
  };
  if (isa<GemmOp>(op)) {
    bool isKept = llvm::all_of(op->getUses(), [&](OpOperand &use) {
      return isInside(use) && isReadInPlace(use);
    });
    return isKept || llvm::none_of(op->getUses(), isInside)
               ? nullptr
               : "a product is neither only returned, nor only read in place "
                 "by epilogues";
  }
  auto map = dyn_cast<MapOp>(op);
  if (!map || !llvm::all_of(op->getUses(), [&](OpOperand &use) {
        return isInside(use) && isOperand(use) &&
               use.getOperandNumber() == op->use_begin()->getOperandNumber();
      }))
    return "an op is neither a product nor a map that makes only As or only Bs";
  for (size_t input : llvm::seq(map.getInputs().size()))
    if (llvm::is_contained(map.getAxesOfInput(input), kSummedAxis))
      return "an operand's map adds up an axis";
  return nullptr;
}

const char *objectToProducts(ArrayRef<Operation *> ops) {
  GemmOp first;
  std::array<bool, 2> isShared = {true, true};
  for (Operation *op : ops) {
    if (const char *objection = objectToUses(op, ops))
      return objection;
    auto gemm = dyn_cast<GemmOp>(op);
    if (!gemm)
      continue;
    first = first ? first : gemm;
    if (const char *objection = objectToPair(first, gemm))
      return objection;
    for (unsigned side : {0, 1})
      isShared[side] &= op->getOperand(side) == first->getOperand(side);
  }
  return isShared[0] || isShared[1] ? nullptr
                                    : "its products share neither A nor B";
}

bool isKernelOp(Operation *op) {
  return isa<AttentionOp, GemmOp, MapOp, ReduceOp, FusedOp>(op) &&
         kernelOpOf(op) == op;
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
