// Reshapes, slices and insertions. A view keeps the strides that a launch would
// give it, so that a kernel which assumes other ones goes wrong here as well.

#include "check/simulate/Tensors.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace hetero::simulate {
namespace {

/// Numbers that an op has as attributes, or else as operands.
struct MixedNumbers {
  MixedNumbers(Translator &t, ArrayRef<int64_t> statics, ValueRange operands)
      : statics(statics), registers(t(operands)) {}

  Indices read(const Thread &thread) const {
    Indices numbers(statics);
    for (size_t next = 0; int64_t &number : numbers)
      if (ShapedType::isDynamic(number))
        number = static_cast<int64_t>(thread[registers[next++]]);
    return numbers;
  }

  Indices statics;
  Registers registers;
};

/// The stride of the one axis that `group` makes, if its axes are nested.
std::optional<int64_t> joinStrides(const GlobalTensor &tensor,
                                   ArrayRef<int64_t> group) {
  std::optional<int64_t> stride;
  int64_t count = 1;
  for (int64_t axis : llvm::reverse(group)) {
    if (tensor.sizes[axis] == 1)
      continue;
    if (stride && tensor.strides[axis] != *stride * count)
      return std::nullopt;
    stride = stride.value_or(tensor.strides[axis]);
    count *= tensor.sizes[axis];
  }
  return stride.value_or(tensor.strides[group.back()]);
}

void copyInto(GlobalTensor &whole, GlobalTensor &part, const Indices &first) {
  forEachPosition(part.sizes, [&](const Indices &position) {
    Indices place = first;
    for (auto [own, distance] : llvm::zip_equal(place, position))
      own += distance;
    std::copy_n(part.at(position), part.format.bytes, whole.at(place));
  });
}

/// Until `hetero-tile` inserts the copies, a collapse makes its own.
GlobalTensor collapse(Machine &machine, Type element, GlobalTensor tensor,
                      ArrayRef<ReassociationIndices> groups) {
  auto isNested = [&](ArrayRef<int64_t> group) {
    return joinStrides(tensor, group).has_value();
  };
  if (!llvm::all_of(groups, isNested)) {
    GlobalTensor &dense =
        machine.tensor(machine.allocate(element, tensor.sizes));
    copyInto(dense, tensor, Indices(tensor.sizes.size()));
    tensor = dense;
  }
  Indices sizes, strides;
  for (const ReassociationIndices &group : groups) {
    strides.push_back(joinStrides(tensor, group).value_or(1));
    sizes.push_back(1);
    for (int64_t axis : group)
      sizes.back() *= tensor.sizes[axis];
  }
  tensor.sizes = sizes;
  tensor.strides = strides;
  return tensor;
}

GlobalTensor expand(GlobalTensor tensor, const Indices &sizes,
                    ArrayRef<ReassociationIndices> groups) {
  Indices strides(sizes.size(), 1);
  for (auto [axis, group] : llvm::enumerate(groups)) {
    int64_t count = 1;
    for (int64_t part : llvm::reverse(group))
      strides[part] =
          tensor.strides[axis] * std::exchange(count, count * sizes[part]);
    if (count != tensor.sizes[axis])
      throw Fault("splits a size of {0} into {1} elements", tensor.sizes[axis],
                  count);
  }
  tensor.sizes = sizes;
  tensor.strides = strides;
  return tensor;
}

GlobalTensor slice(GlobalTensor tensor, const Indices &first,
                   const Indices &sizes, const Indices &steps,
                   const llvm::SmallBitVector &dropped) {
  if (!llvm::is_contained(sizes, 0)) {
    Indices last = first;
    for (auto [index, size, step] : llvm::zip(last, sizes, steps))
      index += (size - 1) * step;
    tensor.at(last);
    tensor.origin = tensor.at(first) - tensor.bytes.data();
  }
  Indices strides = std::exchange(tensor.strides, {});
  tensor.sizes.clear();
  for (size_t axis : llvm::seq(sizes.size()))
    if (!dropped[axis]) {
      tensor.sizes.push_back(sizes[axis]);
      tensor.strides.push_back(strides[axis] * steps[axis]);
    }
  return tensor;
}

struct ViewOps {
  /// A tensor never changes once it is computed, so a view copies its bytes.
  template <typename Make>
  void define(Operation *op, const Make &make) {
    t.emit([from = t(op->getOperand(0)), to = t(op->getResult(0)),
            make](Thread &thread) {
      Machine &machine = thread.launch->machine;
      machine.tensors.push_back(make(thread, machine.tensor(thread[from])));
      thread[to] = machine.tensors.size() - 1;
    });
  }

  void translate(tensor::CastOp op) {
    t.define(
        [from = t(op.getSource())](Thread &thread) { return thread[from]; });
  }

  void translate(tensor::CollapseShapeOp op) {
    define(op, [groups = op.getReassociationIndices(),
                element = op.getResultType().getElementType()](
                   Thread &thread, const GlobalTensor &tensor) {
      return collapse(thread.launch->machine, element, tensor, groups);
    });
  }

  void translate(tensor::ExpandShapeOp op) {
    define(op, [groups = op.getReassociationIndices(),
                sizes = MixedNumbers(t, op.getStaticOutputShape(),
                                     op.getOutputShape())](
                   Thread &thread, const GlobalTensor &tensor) {
      return expand(tensor, sizes.read(thread), groups);
    });
  }

  void translate(tensor::ExtractSliceOp op) {
    MixedNumbers first(t, op.getStaticOffsets(), op.getOffsets());
    MixedNumbers sizes(t, op.getStaticSizes(), op.getSizes());
    MixedNumbers steps(t, op.getStaticStrides(), op.getStrides());
    define(op, [=, dropped = op.getDroppedDims()](Thread &thread,
                                                  const GlobalTensor &tensor) {
      return slice(tensor, first.read(thread), sizes.read(thread),
                   steps.read(thread), dropped);
    });
  }

  void translate(tensor::EmptyOp op) {
    t.emit([result = PendingTensor(t, op, op.getDynamicSizes())](
               Thread &thread) { result.allocate(thread); });
  }

  void translate(tensor::InsertSliceOp op) {
    if (op.getSourceType().getRank() != op.getType().getRank() ||
        !op.hasUnitStride())
      throw Fault("is simulated only with steps of 1, and all axes");
    t.emit([first = MixedNumbers(t, op.getStaticOffsets(), op.getOffsets()),
            from = t(op.getSource()), into = t(op.getDest()),
            result = PendingTensor(t, op, {}),
            unit = ir::viewOf(op).getUnit()](Thread &thread) {
      Machine &machine = thread.launch->machine;
      GlobalTensor &rest = machine.tensor(thread[into]);
      GlobalTensor &whole = result.allocate(
          thread, unit, [&](int64_t axis) { return rest.sizes[axis]; });
      copyInto(whole, rest, Indices(rest.sizes.size()));
      copyInto(whole, machine.tensor(thread[from]), first.read(thread));
    });
  }

  Translator &t;
};

} // namespace

bool translateViewOp(Translator &translator, Operation *op) {
  if (!ir::isViewOp(op))
    return dispatch<tensor::EmptyOp, tensor::InsertSliceOp>(
        op, ViewOps{translator});
  return dispatch<tensor::CastOp, tensor::CollapseShapeOp,
                  tensor::ExpandShapeOp, tensor::ExtractSliceOp>(
      op, ViewOps{translator});
}

} // namespace hetero::simulate
