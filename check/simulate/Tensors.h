// What the simulated ops on whole tensors have in common.

#ifndef HETERO_CHECK_SIMULATE_TENSORS_H
#define HETERO_CHECK_SIMULATE_TENSORS_H

#include "check/simulate/Code.h"
#include "dialects/hetero/HeteroOps.h"
#include "dialects/hetero/StridedView.h"
#include "dialects/hetero/Views.h"

namespace hetero::simulate {

/// The tensor that an op is to compute.
struct PendingTensor {
  PendingTensor(Translator &t, mlir::Value value, mlir::ValueRange dynamicSizes)
      : value(value), to(t(value)), dynamicSizes(t(dynamicSizes)) {}

  /// `sizes` are the dynamic sizes of all `results`, in order.
  static std::vector<PendingTensor>
  allOf(Translator &t, mlir::ValueRange results, mlir::ValueRange sizes) {
    std::vector<PendingTensor> pending;
    for (mlir::Value result : results) {
      size_t count = ir::countDynamicSizes(result.getType());
      pending.emplace_back(t, result, sizes.take_front(count));
      sizes = sizes.drop_front(count);
    }
    return pending;
  }

  /// `infer` gives the dynamic sizes that the op does not state.
  GlobalTensor &
  allocate(Thread &thread, int64_t unit = -1,
           llvm::function_ref<int64_t(int64_t)> infer = {}) const {
    auto type = llvm::cast<mlir::RankedTensorType>(value.getType());
    Indices sizes(type.getShape());
    for (int64_t axis = 0; axis < type.getRank(); ++axis)
      if (type.isDynamicDim(axis))
        sizes[axis] =
            dynamicSizes.empty()
                ? infer(axis)
                : static_cast<int64_t>(
                      thread[dynamicSizes[type.getDynamicDimIndex(axis)]]);
    Machine &machine = thread.launch->machine;
    // A part's lines may be aligned though they are not whole.
    bool isPadded = ir::isTemporary(value) || ir::isInserted(value);
    thread[to] = machine.allocate(type, sizes, isPadded ? unit : -1);
    return machine.tensors.back();
  }

  mlir::Value value;
  RegisterNumber to;
  Registers dynamicSizes;
};

/// An input of a map or an epilogue.
struct ElementInput {
  template <typename Op>
  static std::vector<ElementInput> allOf(Translator &t, Op op) {
    std::vector<ElementInput> inputs;
    for (auto [index, input] : llvm::enumerate(op.getInputs()))
      inputs.push_back({t(input), llvm::isa<mlir::TensorType>(input.getType()),
                        op.getAxesOfInput(index)});
    return inputs;
  }

  Word read(const Thread &thread, const Indices &position) const {
    if (!isTensor || ir::isGathered(axes))
      return thread[from];
    GlobalTensor &tensor = thread.launch->machine.tensor(thread[from]);
    Indices own;
    for (int64_t axis : axes)
      own.push_back(axis < 0 ? 0 : position[axis]);
    Word element = tensor.format.load(tensor.at(own));
    size_t summed = llvm::find(axes, ir::kSummedAxis) - axes.begin();
    while (summed < axes.size() && ++own[summed] < tensor.sizes[summed])
      element = tensor.format.add(element, tensor.format.load(tensor.at(own)));
    return element;
  }

  RegisterNumber from;
  bool isTensor;
  llvm::ArrayRef<int64_t> axes;
};

/// Runs `body` at `position`, with `inputs` as its last arguments.
inline Word runBody(Thread &thread, const ScalarBody &body,
                    llvm::ArrayRef<ElementInput> inputs,
                    const Indices &position) {
  thread.launch->machine.position = position;
  for (auto [input, argument] : llvm::zip(
           inputs, llvm::ArrayRef(body.arguments).take_back(inputs.size())))
    thread[argument] = input.read(thread, position);
  return body.run(thread);
}

void translateAttention(Translator &translator, ir::AttentionOp op);

} // namespace hetero::simulate

#endif // HETERO_CHECK_SIMULATE_TENSORS_H
