// Kernels trust the sizes that they are given. So every equality between sizes
// that an op relies on must reach the signature, where launches are checked.
//
//   func.func @f(%a: tensor<?x?xi8>, %b: tensor<8x?xi8>, %c: tensor<?x?xi32>) {
//     %y = hetero.gemm %a unsigned, %b c %c
//
//  1. Sizes that must be equal form a class (SizeClasses.h). The signature
//     names its constant, or else its first axis of an argument. Here K is 8,
//     and the rows of %c and %y are `[0, 0]`.
//  2. Bytes are `ui8` if the ops around them say so (Signs.h), as for %a.
//  3. A result may overwrite an argument of its own type that is no A or B and
//     no image of a pooling, if no later op reads it, and its own op only at
//     the position being written. Here %y may overwrite %c.

#include "dialects/hetero/Signature.h"
#include "dialects/hetero/StridedView.h"
#include "dialects/hetero/Views.h"
#include "passes/frontend/Cleanup.h"
#include "passes/frontend/Passes.h"
#include "passes/frontend/Reshapes.h"
#include "passes/frontend/Signs.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace hetero::passes {

#define GEN_PASS_DEF_INFERSIGNATURE
#include "passes/frontend/Passes.h.inc"

namespace {

using Parameter = ir::FunctionSignature::Parameter;

bool isAlike(Value tensor, Value other) {
  return isa<RankedTensorType>(other.getType()) &&
         getElementTypeOrSelf(tensor) == getElementTypeOrSelf(other) &&
         succeeded(verifyCompatibleShape(tensor.getType(), other.getType()));
}

//===----------------------------------------------------------------------===//
// The form that a function must have
//===----------------------------------------------------------------------===//

LogicalResult checkArgument(BlockArgument argument) {
  Type type = argument.getType();
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    type = tensor.getElementType();
  if (ir::isElementType(type))
    return success();
  return emitError(argument.getLoc())
         << "an argument cannot have type " << argument.getType()
         << "; run hetero-import-linalg first";
}

InFlightDiagnostic refuseSize(Location loc, int64_t axis) {
  return emitError(loc) << "cannot derive the size along axis " << axis
                        << ": it must be integer arithmetic on ";
}

/// A launch must be able to work out the sizes of a map or a view.
LogicalResult checkSizeOperands(Operation *op, SizeClasses &sizes) {
  Value result = op->getResult(0);
  auto map = dyn_cast<ir::MapOp>(op);
  for (int64_t axis : llvm::seq(rankOf(result))) {
    Value operand = map ? findSizeOperand(map, axis) : Value();
    if (map && !operand)
      continue;
    ir::SizeFormula size =
        map ? sizes.formulaOf(operand) : ir::formulaOf(result, axis);
    if (!size || size.asConstant().value_or(0) < 0)
      return refuseSize(op->getLoc(), axis)
             << "the arguments and their sizes, and not be negative";
  }
  return success();
}

LogicalResult checkOp(Operation *op) {
  if (isa<ir::MapOp>(op) || ir::isViewOp(op))
    return success();
  bool isScalar =
      op->getNumRegions() == 0 &&
      llvm::none_of(op->getResultTypes(), llvm::IsaPred<ShapedType>);
  if (isScalar || isa<ir::GemmOp, ir::ReduceOp, arith::ConstantOp>(op))
    return success();
  return op->emitOpError(
      "has no place in a signature; run hetero-import-linalg first");
}

LogicalResult checkResults(func::FuncOp function) {
  Operation *terminator = function.front().getTerminator();
  DenseSet<Value> seen, updated;
  for (auto [index, result] : llvm::enumerate(terminator->getOperands())) {
    Value argument = findUpdatedArgument(function, index);
    Value source = ir::stripReshapes(result);
    if (!isa_and_present<ir::GemmOp, ir::MapOp, ir::ReduceOp>(
            source.getDefiningOp()) ||
        !seen.insert(source).second ||
        (argument && !canOverwrite(result, argument)))
      return emitError(terminator->getLoc())
             << "result " << index
             << " needs a copy; run hetero-import-linalg first";
    if (argument &&
        (!isAlike(result, argument) || !updated.insert(argument).second))
      return emitError(terminator->getLoc())
             << "result " << index << ", of type " << result.getType()
             << ", cannot update an argument of type " << argument.getType();
  }
  return success();
}

LogicalResult checkFunction(func::FuncOp function) {
  if (!function.getBody().hasOneBlock())
    return function.emitOpError(
        "needs one block; run hetero-import-linalg first");
  for (BlockArgument argument : function.getArguments())
    if (failed(checkArgument(argument)))
      return failure();
  for (Operation &op : function.front())
    if (failed(checkOp(&op)))
      return failure();
  return checkResults(function);
}

//===----------------------------------------------------------------------===//
// The signature
//===----------------------------------------------------------------------===//

/// Makes the types of `values` as static as their classes allow.
void refineTypes(ValueRange values, SizeClasses &sizes) {
  for (Value value : values)
    for (int64_t axis : llvm::seq(rankOf(value)))
      if (ir::FunctionSignature::Size size = sizes.sizeOf({value, axis});
          size.isConstant() && size.constant >= 0)
        setStaticSize({value, axis}, size.constant);
}

/// Rules 1 and 2.
Parameter describe(Value value, SizeClasses &sizes, const Signs &signs) {
  Parameter parameter;
  parameter.type = getElementTypeOrSelf(value);
  parameter.isScalar = !isa<RankedTensorType>(value.getType());
  if (parameter.type.isInteger(8) && signs.isUnsigned(value))
    parameter.type =
        IntegerType::get(value.getContext(), 8, IntegerType::Unsigned);
  for (int64_t axis : llvm::seq(rankOf(value)))
    parameter.sizes.push_back(sizes.sizeOf({value, axis}));
  return parameter;
}

bool onlyCopies(ir::MapOp map) {
  Value yielded = map.getBody().front().getTerminator()->getOperand(0);
  return isa<BlockArgument>(yielded) || yielded.getDefiningOp<ir::ExtractOp>();
}

/// Results never overlap A or B, so that the rule that users meet does not
/// depend on how the program was fused.
bool isMatrixOperand(Value value) {
  return llvm::any_of(ir::usesThroughViews(value), [](OpOperand *use) {
    // Attention reads through the map that transposes or repeats its heads.
    if (auto map = dyn_cast<ir::MapOp>(use->getOwner());
        map && rankOf(use->get()) > 3 && onlyCopies(map))
      return isMatrixOperand(map);
    auto gemm = dyn_cast<ir::GemmOp>(use->getOwner());
    return gemm && (gemm.getA() == use->get() || gemm.getB() == use->get());
  });
}

/// A reduction's windows would have to be written out, for its result to
/// overwrite their image.
bool isImageOfReduction(Value value) {
  return llvm::any_of(ir::usesThroughViews(value), [](OpOperand *use) {
    auto map = dyn_cast<ir::MapOp>(use->getOwner());
    return map && ir::isGathered(map.getAxesOfInput(use->getOperandNumber())) &&
           llvm::any_of(map->getUsers(), llvm::IsaPred<ir::ReduceOp>);
  });
}

/// An argument that a result may overwrite once `lastReader`, if any, has run.
struct Reusable {
  BlockArgument argument;
  Operation *lastReader = nullptr;
};

/// Rule 3.
SmallVector<int64_t> findInPlaceInputs(Value result,
                                       ArrayRef<Reusable> reusable) {
  Operation *writer = ir::stripReshapes(result).getDefiningOp();
  SmallVector<int64_t> inputs;
  for (auto [argument, lastReader] : reusable) {
    if (!isAlike(result, argument))
      continue;
    if (lastReader == writer
            ? canOverwrite(result, argument)
            : !lastReader || lastReader->isBeforeInBlock(writer))
      inputs.push_back(argument.getArgNumber());
  }
  return inputs;
}

/// Makes `output` the new value of `input`. The two are one memref, so both are
/// unsigned if either is. A second name for it would have to see the update,
/// which on tensors it does not, so no other input may be the same view.
void describeUpdate(Parameter &output, Parameter &input, int64_t inputNumber) {
  output.updatedInput = inputNumber;
  output.inPlaceInputs = {inputNumber};
  if (output.type.isUnsignedInteger())
    input.type = output.type;
  output.type = input.type;
}

ir::FunctionSignature describe(func::FuncOp function, SizeClasses &sizes) {
  Signs signs(function);
  ir::FunctionSignature signature;
  SmallVector<Reusable> reusable;
  for (BlockArgument argument : function.getArguments()) {
    signature.inputs.push_back(describe(argument, sizes, signs));
    if (!isMatrixOperand(argument) && !isImageOfReduction(argument))
      reusable.push_back({argument, findLastReader(argument)});
  }
  for (auto [index, result] :
       llvm::enumerate(function.front().getTerminator()->getOperands())) {
    Parameter output = describe(result, sizes, signs);
    if (BlockArgument updated = findUpdatedArgument(function, index))
      describeUpdate(output, signature.inputs[updated.getArgNumber()],
                     updated.getArgNumber());
    else
      output.inPlaceInputs = findInPlaceInputs(result, reusable);
    signature.outputs.push_back(std::move(output));
  }
  return signature;
}

/// A caller must be able to allocate the results before it has any scalars.
LogicalResult checkSizes(func::FuncOp function, SizeClasses &sizes) {
  for (Operation &op : function.front())
    if ((isa<ir::MapOp>(op) || ir::isViewOp(&op)) &&
        failed(checkSizeOperands(&op, sizes)))
      return failure();
  for (Value result : function.front().getTerminator()->getOperands())
    for (int64_t axis : llvm::seq(rankOf(result)))
      if (ir::SizeFormula size(sizes.sizeOf({result, axis}).formula);
          size && !size.dependsOnlyOnShapes())
        return refuseSize(result.getLoc(), axis)
               << "the arguments' sizes, since this is a result";
  return success();
}

LogicalResult inferSignature(func::FuncOp function) {
  SizeClasses sizes;
  if (failed(checkFunction(function)) || failed(sizes.addFunction(function)) ||
      failed(checkSizes(function, sizes)))
    return failure();
  sizes.recordFormulas(function);
  refineTypes(function.getArguments(), sizes);
  for (Operation &op : function.front())
    refineTypes(op.getResults(), sizes);
  function->setAttr(
      ir::kSignatureAttrName,
      describe(function, sizes).toAttribute(function.getContext()));
  if (failed(refreshViews(function.front())))
    return failure();
  eraseDeadOps(function.front());
  updateFunctionType(function);
  return success();
}

struct InferSignaturePass : impl::InferSignatureBase<InferSignaturePass> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (failed(inferSignature(function)))
        return signalPassFailure();
  }
};

} // namespace
} // namespace hetero::passes
