// Starting from the first reduction, each op is placed by its neighbours: a
// tensor that two ops touch has the same dimensions in both. Axes that this
// leaves open must have the sizes of the row. Then all must fit these rules:
//
//  1. Each op spans all kept dimensions, and all reduced ones or none.
//  2. Each reduction reduces exactly the reduced dimensions, and takes them in
//     their order unless it is unordered.
//  3. A value of the kernel is read only at the position where it is computed.

#include "passes/planning/RowSpace.h"

#include "dialects/hetero/Fused.h"
#include "dialects/hetero/Views.h"

using namespace mlir;

namespace hetero::passes {
namespace {

constexpr int64_t kNone = ir::kBroadcastAxis;

/// A tensor that an op reads or gives, with the op's loop along each axis.
using Touch = std::pair<Value, SmallVector<int64_t>>;

/// The tensor that has an axis for each of the op's loops.
TypedValue<RankedTensorType> domainOf(Operation *op) {
  return cast<TypedValue<RankedTensorType>>(
      isa<ir::ReduceOp>(op) ? op->getOperand(0) : op->getResult(0));
}

SmallVector<int64_t> everyLoopOf(Operation *op) {
  return llvm::to_vector(llvm::seq(domainOf(op).getType().getRank()));
}

SmallVector<int64_t> loopsOfResults(Operation *op) {
  auto reduce = dyn_cast<ir::ReduceOp>(op);
  return reduce ? reduce.getKeptAxes() : everyLoopOf(op);
}

SmallVector<Touch> listInputs(Operation *op) {
  SmallVector<Touch> inputs;
  if (auto map = dyn_cast<ir::MapOp>(op)) {
    for (auto [index, input] : llvm::enumerate(map.getInputs()))
      inputs.emplace_back(input, map.getAxesOfInput(index));
  } else {
    auto reduce = cast<ir::ReduceOp>(op);
    for (Value input : reduce.getInputs())
      inputs.emplace_back(input, everyLoopOf(op));
    for (Value init : reduce.getInits())
      inputs.emplace_back(init, reduce.getKeptAxes());
  }
  llvm::erase_if(inputs, [](const Touch &input) {
    return !isa<RankedTensorType>(input.first.getType());
  });
  return inputs;
}

SmallVector<Touch> listTouches(Operation *op) {
  SmallVector<Touch> touches = listInputs(op);
  for (Value result : op->getResults())
    touches.emplace_back(result, loopsOfResults(op));
  return touches;
}

Dimensions follow(ArrayRef<int64_t> axes, ArrayRef<int64_t> loops) {
  return llvm::map_to_vector(
      axes, [&](int64_t axis) { return axis < 0 ? kNone : loops[axis]; });
}

std::optional<int64_t> slicesOf(Operation *op) {
  auto reduce = dyn_cast<ir::ReduceOp>(op);
  if (!reduce || !reduce.getSlices())
    return std::nullopt;
  return cast<ShapedType>(reduce.getType(0)).getDimSize(0);
}

bool haveOneSize(TypedValue<RankedTensorType> tensor, int64_t axis,
                 TypedValue<RankedTensorType> other, int64_t otherAxis) {
  int64_t size = tensor.getType().getDimSize(axis);
  return size == other.getType().getDimSize(otherAxis) &&
         (ShapedType::isStatic(size) ||
          ir::findFirstAxis(tensor, axis) ==
              ir::findFirstAxis(other, otherAxis));
}

} // namespace

bool isRowKernel(Operation *op) {
  return isa<ir::FusedOp>(op) && RowSpace::of(ir::membersOf(op));
}

Value storedAs(Value value) {
  for (OpOperand &use : value.getUses())
    if (isa<ir::ReturnOp>(use.getOwner()))
      return use.getOwner()->getParentOp()->getResult(use.getOperandNumber());
  return value;
}

RowSpace RowSpace::ofKernel(Operation *kernel) {
  return of(ir::membersOf(kernel)).value_or(RowSpace());
}

/// Gives the axes that are still open the reduced dimensions that are left.
bool RowSpace::completeWithRow(Operation *op, Dimensions &own) const {
  auto left = llvm::filter_to_vector(reduced, [&](int64_t dimension) {
    return !llvm::is_contained(own, dimension);
  });
  const int64_t *next = left.begin();
  for (int64_t axis : everyLoopOf(op)) {
    if (own[axis] != kNone || domainOf(op).getType().getDimSize(axis) == 1)
      continue;
    if (next == left.end() || !haveOneSize(domainOf(op), axis, shape, *next))
      return false;
    own[axis] = *next++;
  }
  return true;
}

/// Values of the kernel must agree, so they come before tensors from outside.
bool RowSpace::place(Operation *op) {
  Dimensions own(domainOf(op).getType().getRank(), kNone);
  bool hasNeighbour = false;
  auto learn = [&](const Touch &mine, const Touch &theirs, Operation *other) {
    hasNeighbour = true;
    for (auto [loop, dimension] :
         llvm::zip(mine.second, follow(theirs.second, loops.at(other))))
      if (loop >= 0 && own[loop] == kNone &&
          !llvm::is_contained(own, dimension))
        own[loop] = dimension;
  };
  for (bool isInside : {true, false})
    for (const Touch &mine : listTouches(op))
      for (Operation *other : ops)
        if (loops.contains(other) &&
            llvm::is_contained(ops, mine.first.getDefiningOp()) == isInside)
          for (const Touch &theirs : listTouches(other))
            if (mine.first == theirs.first)
              learn(mine, theirs, other);
  if (!hasNeighbour || !completeWithRow(op, own))
    return false;
  loops[op] = own;
  return true;
}

bool RowSpace::fits(Operation *op) const {
  const Dimensions &own = loops.at(op);
  auto isSpanned = [&](int64_t each) { return llvm::is_contained(own, each); };
  if (!llvm::all_of(kept, isSpanned) ||
      (spansRow(own) && !llvm::all_of(reduced, isSpanned)))
    return false;
  // Partial results are only stored.
  if (slices != slicesOf(op) && (isa<ir::ReduceOp>(op) || !spansRow(own)))
    return false;
  if (auto reduce = dyn_cast<ir::ReduceOp>(op)) {
    Dimensions along = follow(reduce.getAxes(), own);
    llvm::erase(along, kNone);
    if (reduce.getUnordered())
      llvm::sort(along);
    if (along != reduced)
      return false;
  }
  return llvm::all_of(readsOf(op), [&](const Read &read) {
    return !contains(read.tensor) ||
           (!read.isGathered && read.dimensions == dimensionsOf(read.tensor));
  });
}

std::optional<RowSpace> RowSpace::of(ArrayRef<Operation *> ops) {
  const auto *first = llvm::find_if(ops, llvm::IsaPred<ir::ReduceOp>);
  if (first == ops.end() ||
      !llvm::all_of(ops, llvm::IsaPred<ir::MapOp, ir::ReduceOp>))
    return std::nullopt;
  RowSpace space;
  space.ops.assign(ops);
  space.shape = domainOf(*first);
  space.slices = slicesOf(*first);
  Dimensions &own = space.loops[*first];
  for (int64_t axis : everyLoopOf(*first)) {
    bool isReduced =
        llvm::is_contained(cast<ir::ReduceOp>(*first).getAxes(), axis);
    own.push_back(space.shape.getType().getDimSize(axis) == 1 ? kNone : axis);
    if (own.back() != kNone)
      (isReduced ? space.reduced : space.kept).push_back(axis);
  }
  while (space.loops.size() < ops.size())
    if (llvm::none_of(ops, [&](Operation *op) {
          return !space.loops.contains(op) && space.place(op);
        }))
      return std::nullopt;

  for (Operation *op : ops) {
    if (!space.fits(op))
      return std::nullopt;
    int64_t phase = 0;
    for (Value operand : op->getOperands())
      if (Operation *source = operand.getDefiningOp(); space.contains(operand))
        phase = std::max(phase, space.phases.lookup(source) +
                                    (isa<ir::ReduceOp>(source) ? 1 : 0));
    space.phases[op] = phase;
  }
  return space;
}

SmallVector<RowSpace::Read> RowSpace::readsOf(Operation *op) const {
  return llvm::map_to_vector(listInputs(op), [&](const Touch &input) {
    bool isGathered =
        llvm::any_of(input.second, [](int64_t axis) { return axis < kNone; });
    return Read{input.first, follow(input.second, loops.at(op)), isGathered};
  });
}

Dimensions RowSpace::dimensionsOf(Value result) const {
  Operation *op = result.getDefiningOp();
  return follow(loopsOfResults(op), loops.at(op));
}

bool RowSpace::spansRow(ArrayRef<int64_t> dimensions) const {
  return llvm::any_of(reduced, [&](int64_t dimension) {
    return llvm::is_contained(dimensions, dimension);
  });
}

int64_t RowSpace::countPhases() const {
  int64_t count = 0;
  for (Operation *op : ops)
    if (isa<ir::ReduceOp>(op))
      count = std::max(count, phaseOf(op) + 1);
  return count;
}

SmallVector<Value> RowSpace::findResults() const {
  SmallVector<Value> results;
  for (Operation *op : ops)
    for (Value result : op->getResults())
      if (llvm::any_of(result.getUsers(),
                       [&](Operation *user) { return !loops.contains(user); }))
        results.push_back(result);
  return results;
}

} // namespace hetero::passes
