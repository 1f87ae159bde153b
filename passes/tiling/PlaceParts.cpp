// A concatenation that fusion has left as a kernel of its own is a copy:
//
//   %p = gemm %x, %v                       %p = gemm %x, %v
//   %q = gemm %x, %w               ->      %q = gemm %x, %w
//   %y = map (%p, %q) { choose }           %e = insert_slice %p into empty
//                                          %y = insert_slice %q into %e
//
// On the right, each product writes its own columns of %y. That is done if
//
//  1. a kernel computes each part, for this tensor alone. One part of several
//     may be anything else, and a map then copies just that part;
//  2. each kernel's result keeps its axis of unit stride, and its reshapes need
//     no copy;
//  3. the schedules stay legal for all tensors whose layout changes; and
//  4. no argument that may share the tensor's memory is read once the first
//     part is being written.
//
// This comes after the schedules are chosen, since rules 2 and 3 depend on the
// arguments' strides, and a list of schedules must not.

#include "passes/tiling/PlaceParts.h"

#include "dialects/hetero/Fused.h"
#include "dialects/hetero/Signature.h"
#include "dialects/hetero/StridedView.h"
#include "dialects/hetero/Views.h"
#include "passes/frontend/Cleanup.h"
#include "passes/frontend/Reshapes.h"
#include "passes/planning/Rewrites.h"
#include "passes/tiling/CopyViews.h"
#include "passes/tiling/Parts.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace hetero::passes {
namespace {

/// `tensor`, and all the views of it.
SmallVector<Value> withViews(Value tensor) {
  SmallVector<Value> all = {tensor};
  for (size_t next = 0; next < all.size(); ++next)
    for (Operation *user : all[next].getUsers())
      if (ir::isViewOp(user))
        all.push_back(user->getResult(0));
  return all;
}

/// Whether a kernel computes `tensor`, and no other place is meant for it.
bool isFreeToPlace(Value tensor) {
  Value computed = ir::stripReshapes(tensor);
  Operation *op = computed.getDefiningOp();
  return op && ir::isKernelOp(op) &&
         llvm::none_of(ir::usesThroughViews(computed), [](OpOperand *use) {
           return isa<func::ReturnOp, tensor::InsertSliceOp, ir::AssertOp>(
               use->getOwner());
         });
}

/// The arguments that may lie in the memory of `tensor`.
SmallVector<Value> findSharers(Value tensor, func::FuncOp function) {
  Value base = ir::locate(tensor).base;
  OpOperand *returned = ir::findReturn(base);
  ir::FunctionSignature signature = ir::statedSignatureOf(function);
  if (!returned || signature.outputs.size() != function.getNumResults())
    return {};
  SmallVector<Value> sharers;
  for (int64_t input :
       signature.outputs[returned->getOperandNumber()].inPlaceInputs)
    if (input >= 0 && input < function.getNumArguments())
      sharers.push_back(function.getArgument(input));
  return sharers;
}

class Placer {
public:
  Placer(ir::MapOp map, function_ref<bool(Operation *)> suitsLayouts)
      : map(map), suitsLayouts(suitsLayouts), builder(map),
        parts(findParts(map)) {}

  void run();

private:
  bool findKernels();
  bool mayOverwriteSharers() const;
  Value buildInsertions();
  bool suitsSchedules(Value whole) const;

  ir::MapOp map;
  function_ref<bool(Operation *)> suitsLayouts;
  OpBuilder builder;
  SmallVector<Part> parts;
  Part *copied = nullptr;
  SetVector<Value> computed; ///< The other parts, as their kernels give them.
};

/// Rule 1.
bool Placer::findKernels() {
  for (Part &part : parts)
    if ((!isFreeToPlace(part.tensor) ||
         !computed.insert(ir::stripReshapes(part.tensor))) &&
        std::exchange(copied, &part))
      return false;
  return !computed.empty();
}

/// Rule 4.
bool Placer::mayOverwriteSharers() const {
  for (Value sharer :
       findSharers(map->getResult(0), map->getParentOfType<func::FuncOp>()))
    if (Operation *reader = findLastReader(sharer))
      for (Value result : computed)
        if (!reader->isBeforeInBlock(result.getDefiningOp()))
          return false;
  return true;
}

Value Placer::buildInsertions() {
  Location loc = map.getLoc();
  Value whole = tensor::EmptyOp::create(
      builder, loc, map.getType(),
      ir::createDynamicSizes(builder, map).value_or(SmallVector<Value>()));
  SmallVector<OpFoldResult> steps(map.getType().getRank(),
                                  builder.getIndexAttr(1));
  for (Part &part : parts) {
    Value source = part.tensor;
    if (&part == copied)
      source = createCopy({loc, builder}, source);
    SmallVector<OpFoldResult> sizes = getMixedValues(
        tensorTypeOf(source).getShape(),
        ir::createDynamicSizes(builder, source).value_or(SmallVector<Value>()),
        builder);
    whole = tensor::InsertSliceOp::create(builder, loc, source, whole,
                                          buildAll(builder, loc, part.offsets),
                                          sizes, steps);
    if (&part == copied)
      computed.insert(source);
  }
  if (Attribute view = map->getAttr(ir::kViewAttrName))
    whole.getDefiningOp()->setAttr(ir::kViewAttrName, view);
  return whole;
}

/// Rule 3, and the reshapes of rule 2.
bool Placer::suitsSchedules(Value whole) const {
  Value base = ir::locate(whole).base;
  SetVector<Operation *> kernels;
  for (Value result : computed) {
    if (ir::locate(result).base != base ||
        llvm::any_of(withViews(result),
                     [](Value view) { return ir::locate(view).isOfCopy; }))
      return false;
    kernels.insert(result.getDefiningOp());
  }
  // The tensor may have become dense, and so may one that it is a part of.
  for (Value written : ir::findWrittenTensors(base)) {
    kernels.insert(written.getDefiningOp());
    for (OpOperand *use : ir::usesThroughViews(written))
      kernels.insert(map->getBlock()->findAncestorOpInBlock(*use->getOwner()));
  }
  return llvm::all_of(kernels, [&](Operation *op) {
    return op == map || !ir::isKernelOp(op) || suitsLayouts(op);
  });
}

void Placer::run() {
  if (parts.size() < 2 || !findKernels() || !mayOverwriteSharers())
    return;
  auto findUnits = [own = computed] {
    return llvm::map_to_vector(
        own, [](Value result) { return ir::viewOf(result).getUnit(); });
  };
  SmallVector<int64_t> units = findUnits();
  Operation *before = map->getPrevNode();
  Value whole = buildInsertions();
  map.replaceAllUsesWith(whole);
  // Only now does the copy know where it writes.
  bool isScheduled =
      !copied ||
      succeeded(scheduleCopy(computed.back().getDefiningOp<ir::MapOp>()));
  if (isScheduled && findUnits() == units && suitsSchedules(whole))
    return map.erase();
  whole.replaceAllUsesWith(map);
  while (map->getPrevNode() != before)
    map->getPrevNode()->erase();
}

} // namespace

void placeParts(func::FuncOp function,
                function_ref<bool(Operation *)> suitsLayouts) {
  if (!function.getBody().hasOneBlock() ||
      !function->getParentOp()->hasAttr(ir::kTargetAttrName))
    return;
  // Last first, so that a part knows its place before it is taken apart.
  auto maps = llvm::to_vector(function.getOps<ir::MapOp>());
  for (ir::MapOp map : llvm::reverse(maps))
    Placer(map, suitsLayouts).run();
}

} // namespace hetero::passes
