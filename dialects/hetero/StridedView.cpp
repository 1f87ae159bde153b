#include "dialects/hetero/StridedView.h"

#include "dialects/hetero/Signature.h"
#include "dialects/hetero/Views.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace hetero::ir {
namespace {

using Axis = StridedView::Axis;

int64_t rankOf(Value tensor) {
  return cast<RankedTensorType>(tensor.getType()).getRank();
}

func::FuncOp functionOf(Value value) {
  return value.getParentRegion()->getParentOfType<func::FuncOp>();
}

SizeFormula sizeOf(Value tensor, int64_t axis) {
  return withStatedSizes(formulaOf(tensor, axis), tensor);
}

bool mayJoinAxes(Value base) {
  func::FuncOp function = functionOf(base);
  if (auto argument = dyn_cast<BlockArgument>(base))
    return !function ||
           !function.getArgAttr(argument.getArgNumber(), kStridedAttrName);
  if (OpOperand *use = findReturn(base))
    return !function.getResultAttr(use->getOperandNumber(), kStridedAttrName);
  return !base.getDefiningOp()->hasAttr(kViewAttrName);
}

StridedView wholeOf(Value base) {
  MLIRContext *context = base.getContext();
  StridedView view{.base = base};
  for (int64_t axis : llvm::seq(rankOf(base))) {
    view.axes.push_back(
        {sizeOf(base, axis), axis, SizeFormula::ofConstant(context, 1)});
    view.offsets.push_back(SizeFormula::ofConstant(context, 0));
  }
  return view;
}

/// Says whether `outer` continues where `inner` ends, and notes which of the
/// base's axes must be nested for that.
bool join(StridedView &view, const Axis &outer, const Axis &inner) {
  SizeFormula step = outer.step;
  for (int64_t axis = outer.along; axis < inner.along; ++axis) {
    step = step * sizeOf(view.base, axis + 1);
    view.joinedAxes |= 1U << axis;
  }
  return step.equals(inner.step * inner.size) &&
         (view.joinedAxes == 0 || view.isOfCopy || mayJoinAxes(view.base));
}

bool collapse(StridedView &view, ArrayRef<ReassociationIndices> groups,
              Value to) {
  SmallVector<Axis> from = std::exchange(view.axes, {});
  for (const ReassociationIndices &group : groups) {
    const Axis *inner = nullptr;
    for (int64_t axis : group)
      if (!from[axis].size.equals(1)) {
        if (inner && !join(view, *inner, from[axis]))
          return false;
        inner = &from[axis];
      }
    inner = inner ? inner : &from[group.back()];
    view.axes.push_back(
        {sizeOf(to, std::ssize(view.axes)), inner->along, inner->step});
  }
  return true;
}

void expand(StridedView &view, ArrayRef<ReassociationIndices> groups,
            Value to) {
  SizeFormula one = SizeFormula::ofConstant(to.getContext(), 1);
  SmallVector<Axis> from = std::exchange(
      view.axes, SmallVector<Axis>(rankOf(to), Axis{one, -1, one}));
  for (auto [next, group] : llvm::zip(from, groups))
    for (int64_t axis : llvm::reverse(group)) {
      view.axes[axis] = {sizeOf(to, axis), next.along, next.step};
      next.step = next.step * view.axes[axis].size;
    }
}

/// `op` extracts or inserts `part`.
template <typename Op>
void slice(StridedView &view, Op op, Value part) {
  auto formula = [&](OpFoldResult number) {
    return withStatedSizes(formulaOf(number), op);
  };
  llvm::SmallBitVector dropped = op.getDroppedDims();
  SmallVector<Axis> from = std::exchange(view.axes, {});
  for (auto [index, axis, offset, step] :
       llvm::enumerate(from, op.getMixedOffsets(), op.getMixedStrides())) {
    if (axis.along >= 0)
      view.offsets[axis.along] =
          view.offsets[axis.along] + formula(offset) * axis.step;
    if (!dropped[index])
      view.axes.push_back({sizeOf(part, std::ssize(view.axes)), axis.along,
                           axis.step * formula(step)});
  }
}

/// Moves `view` from the source of `op` to its result, or else back. Fails if
/// the strides do not allow that.
bool follow(StridedView &view, Operation *op, bool isForward) {
  Value to = isForward ? op->getResult(0) : op->getOperand(0);
  if (auto slicing = dyn_cast<tensor::ExtractSliceOp>(op)) {
    slice(view, slicing, slicing);
    return true;
  }
  if (isa<tensor::CastOp>(op)) {
    for (auto [index, axis] : llvm::enumerate(view.axes))
      axis.size = sizeOf(to, static_cast<int64_t>(index));
    return true;
  }
  auto collapsing = dyn_cast<tensor::CollapseShapeOp>(op);
  SmallVector<ReassociationIndices> groups =
      collapsing ? collapsing.getReassociationIndices()
                 : cast<tensor::ExpandShapeOp>(op).getReassociationIndices();
  if ((collapsing != nullptr) == isForward)
    return collapse(view, groups, to);
  expand(view, groups, to);
  return true;
}

/// The use by which a kernel's result, or a reshape of it, is inserted, or by
/// which such a reshape is returned.
OpOperand *findDestination(Value computed) {
  Operation *op = computed.getDefiningOp();
  if (!op || op->hasTrait<OpTrait::ConstantLike>() || findReturn(computed))
    return nullptr;
  for (OpOperand *use : usesThroughViews(computed))
    if ((isa<func::ReturnOp>(use->getOwner()) ||
         (isa<tensor::InsertSliceOp>(use->getOwner()) &&
          use->getOperandNumber() == 0)) &&
        stripReshapes(use->get()) == computed)
      return use;
  return nullptr;
}

/// The result of the last in a chain of insertions.
Value findWhole(tensor::InsertSliceOp insert) {
  while (insert->hasOneUse()) {
    auto next = dyn_cast<tensor::InsertSliceOp>(*insert->user_begin());
    if (!next || next.getDest() != insert.getResult())
      break;
    insert = next;
  }
  return insert;
}

/// For a tensor that is no view. A kernel writes straight to the place that its
/// result is meant for, if the strides there allow that.
StridedView locateSource(Value tensor) {
  OpOperand *destination = findDestination(tensor);
  if (!destination)
    return wholeOf(tensor);
  Value at = destination->get();
  auto insert = dyn_cast<tensor::InsertSliceOp>(destination->getOwner());
  StridedView view = insert ? locateSource(findWhole(insert)) : wholeOf(at);
  if (insert)
    slice(view, insert, at);
  for (; at != tensor; at = at.getDefiningOp()->getOperand(0))
    if (!follow(view, at.getDefiningOp(), /*isForward=*/false))
      return wholeOf(tensor);
  return view;
}

bool hasViews(Value tensor) {
  return llvm::any_of(tensor.getUsers(), [](Operation *user) {
    return isViewOp(user) || isa<tensor::InsertSliceOp>(user);
  });
}

Value stripWhile(Value tensor, bool (*isStripped)(Operation *)) {
  while (isStripped(tensor.getDefiningOp()))
    tensor = tensor.getDefiningOp()->getOperand(0);
  return tensor;
}

} // namespace

SizeFormula withStatedSizes(SizeFormula formula, Value near) {
  func::FuncOp function = formula.asConstant() ? nullptr : functionOf(near);
  if (!function)
    return formula;
  return formula.substitute([&](int64_t input, int64_t axis) {
    BlockArgument argument = function.getArgument(input);
    return axis < 0 ? SizeFormula::ofScalar(argument)
                    : findStatedSize(function->getAttr(kSignatureAttrName),
                                     argument, axis);
  });
}

bool isReshapeOp(Operation *op) {
  return isa_and_present<tensor::CollapseShapeOp, tensor::ExpandShapeOp,
                         tensor::CastOp>(op) &&
         isa<RankedTensorType>(op->getOperand(0).getType()) &&
         isa<RankedTensorType>(op->getResult(0).getType());
}

bool isViewOp(Operation *op) {
  return isReshapeOp(op) || isa_and_present<tensor::ExtractSliceOp>(op);
}

Value stripViews(Value tensor) { return stripWhile(tensor, isViewOp); }

Value stripReshapes(Value tensor) { return stripWhile(tensor, isReshapeOp); }

std::optional<int64_t> findKeptAxis(Operation *reshape, int64_t axis) {
  auto longAxes = [](Value tensor, ArrayRef<int64_t> group) {
    return llvm::filter_to_vector(group, [&](int64_t each) {
      return cast<ShapedType>(tensor.getType()).getDimSize(each) != 1;
    });
  };
  if (auto collapse = dyn_cast<tensor::CollapseShapeOp>(reshape)) {
    auto own =
        longAxes(collapse.getSrc(), collapse.getReassociationIndices()[axis]);
    return own.size() == 1 ? std::optional(own.front()) : std::nullopt;
  }
  auto expand = dyn_cast<tensor::ExpandShapeOp>(reshape);
  if (!expand)
    return axis;
  for (auto [own, group] : llvm::enumerate(expand.getReassociationIndices()))
    if (llvm::equal(longAxes(expand, group), ArrayRef(axis)))
      return own;
  return std::nullopt;
}

SmallVector<OpOperand *> usesThroughViews(Value tensor) {
  SmallVector<OpOperand *> uses;
  for (SmallVector<Value> pending = {tensor}; !pending.empty();)
    for (OpOperand &use : pending.pop_back_val().getUses())
      if (isViewOp(use.getOwner()))
        pending.push_back(use.getOwner()->getResult(0));
      else
        uses.push_back(&use);
  return uses;
}

bool isInserted(Value computed) {
  OpOperand *use = findDestination(computed);
  return use && isa<tensor::InsertSliceOp>(use->getOwner());
}

SmallVector<Value> findWrittenTensors(Value base) {
  SmallVector<Value> written = {stripViews(base)};
  for (size_t next = 0; next < written.size(); ++next)
    for (auto insert = written[next].getDefiningOp<tensor::InsertSliceOp>();
         insert;
         insert = insert.getDest().getDefiningOp<tensor::InsertSliceOp>())
      written.push_back(stripViews(insert.getSource()));
  return written;
}

StridedView locate(Value tensor) {
  SmallVector<Operation *> chain;
  Value source = tensor;
  for (; isViewOp(source.getDefiningOp()); source = chain.back()->getOperand(0))
    chain.push_back(source.getDefiningOp());
  if (!hasViews(source))
    return {.base = tensor};
  StridedView view = locateSource(source);
  if (view.base == tensor)
    return {.base = tensor};
  for (Operation *op : llvm::reverse(chain))
    if (!follow(view, op, /*isForward=*/true)) {
      view = wholeOf(op->getOperand(0));
      view.isOfCopy = true;
      follow(view, op, /*isForward=*/true);
    }
  return view;
}

unsigned findJoinedAxes(Value base) {
  unsigned joined = 0;
  std::vector<std::pair<Value, StridedView>> pending;
  for (Value source : findWrittenTensors(base))
    if (hasViews(source))
      if (StridedView view = locateSource(source); view.base == base)
        pending.emplace_back(source, std::move(view));
  while (!pending.empty()) {
    auto [tensor, view] = std::move(pending.back());
    pending.pop_back();
    joined |= view.joinedAxes;
    for (Operation *user : tensor.getUsers())
      if (StridedView next = view;
          isViewOp(user) && follow(next, user, /*isForward=*/true))
        pending.emplace_back(user->getResult(0), std::move(next));
  }
  return joined;
}

bool needsCopy(Operation *op) {
  StridedView view = locate(op->getResult(0));
  return view.isOfCopy && view.base == op->getOperand(0);
}

} // namespace hetero::ir
