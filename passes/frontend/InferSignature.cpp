// Kernels trust the sizes that they are given. So every equality between sizes
// that an op relies on must reach the signature, where launches are checked.

#include "dialects/hetero/Signature.h"
#include "passes/frontend/Cleanup.h"
#include "passes/frontend/Passes.h"
#include "passes/frontend/ScalarCode.h"
#include "passes/frontend/Sizes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/EquivalenceClasses.h"

using namespace mlir;

namespace hetero::passes {

#define GEN_PASS_DEF_INFERSIGNATURE
#include "passes/frontend/Passes.h.inc"

namespace {

using Size = ir::Signature::Size;

//===----------------------------------------------------------------------===//
// Sizes
//===----------------------------------------------------------------------===//

/// The axes that must have equal sizes, and what is known of each such class.
class SizeClasses {
public:
  LogicalResult addArguments(ValueRange arguments);
  LogicalResult addOp(Operation *op);
  LogicalResult unifyShapes(Value tensor, Value other, Location loc);

  /// A constant, or else the first axis of an argument in the class.
  Size sizeOf(TensorAxis axis) { return known.at(leaderOf(axis)); }

  /// Makes the type of `value` as static as its classes allow.
  void refine(Value value);

private:
  /// The size of a class that has met no constant and no argument yet.
  static constexpr Size kUnknown = {.input = INT64_MAX};

  TensorAxis leaderOf(TensorAxis axis) { return classes.getLeaderValue(axis); }
  void add(Value value, int64_t input);
  LogicalResult learn(TensorAxis axis, Size size, Location loc);
  LogicalResult unify(TensorAxis axis, TensorAxis other, Location loc);
  template <typename Op>
  LogicalResult addInputs(Op op);
  LogicalResult addGemm(ir::GemmOp gemm);
  LogicalResult addSizeOperands(ir::MapOp map);

  llvm::EquivalenceClasses<TensorAxis> classes;
  DenseMap<TensorAxis, Size> known; ///< By leader.
};

int64_t rankOf(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  return type ? type.getRank() : 0;
}

void SizeClasses::add(Value value, int64_t input) {
  for (int64_t axis : llvm::seq(rankOf(value))) {
    RankedTensorType type = tensorTypeOf(value);
    classes.insert({value, axis});
    known[{value, axis}] = type.isDynamicDim(axis)
                               ? Size{.input = input, .axis = axis}
                               : Size{.constant = type.getDimSize(axis)};
  }
}

LogicalResult SizeClasses::learn(TensorAxis axis, Size size, Location loc) {
  Size &own = known[leaderOf(axis)];
  if (own.input < 0 && size.input < 0 && own.constant != size.constant)
    return emitError(loc) << "a size must be both " << own.constant << " and "
                          << size.constant;
  // A constant has input -1, and so comes before all arguments.
  if (std::tie(size.input, size.axis) < std::tie(own.input, own.axis))
    own = size;
  return success();
}

LogicalResult SizeClasses::unify(TensorAxis axis, TensorAxis other,
                                 Location loc) {
  if (failed(learn(axis, sizeOf(other), loc)))
    return failure();
  Size size = sizeOf(axis);
  known[*classes.unionSets(other, axis)] = size;
  return success();
}

LogicalResult SizeClasses::unifyShapes(Value tensor, Value other,
                                       Location loc) {
  for (int64_t axis : llvm::seq(rankOf(tensor)))
    if (failed(unify({tensor, axis}, {other, axis}, loc)))
      return failure();
  return success();
}

template <typename Op>
LogicalResult SizeClasses::addInputs(Op op) {
  for (auto [index, input] : llvm::enumerate(op.getInputs()))
    for (auto [own, axis] : llvm::enumerate(op.getAxesOfInput(index)))
      if (axis >= 0 && failed(unify({op, axis}, {input, own}, op.getLoc())))
        return failure();
  return success();
}

LogicalResult SizeClasses::addGemm(ir::GemmOp gemm) {
  Location loc = gemm.getLoc();
  SmallVector<TensorAxis> k = findAxes(gemm, ir::Role::K);
  if (failed(unify(k[0], k[1], loc)))
    return failure();
  for (auto [axis, role] : llvm::enumerate(gemm.getRolesOfResult()))
    for (TensorAxis source : findAxes(gemm, role))
      if (failed(unify({gemm, axis}, source, loc)))
        return failure();
  if (gemm.getC() && failed(unifyShapes(gemm, gemm.getC(), loc)))
    return failure();
  return addInputs(gemm);
}

LogicalResult SizeClasses::addSizeOperands(ir::MapOp map) {
  for (int64_t axis : llvm::seq(map.getType().getRank())) {
    Value size = findSizeOperand(map, axis);
    if (!size)
      continue;
    auto dim = size.getDefiningOp<tensor::DimOp>();
    TensorAxis source;
    if (dim)
      source = {dim.getSource(), dim.getConstantIndex().value_or(-1)};
    int64_t constant = getConstantIntValue(size).value_or(-1);
    if (constant < 0 && !classes.contains(source))
      return emitError(map.getLoc())
             << "cannot derive the size along axis " << axis
             << ": it must be a constant, or the size of an argument";
    if (failed(constant >= 0
                   ? learn({map, axis}, {.constant = constant}, map.getLoc())
                   : unify({map, axis}, source, map.getLoc())))
      return failure();
  }
  return success();
}

LogicalResult SizeClasses::addArguments(ValueRange arguments) {
  for (auto [index, argument] : llvm::enumerate(arguments)) {
    Type type = argument.getType();
    if (auto tensor = dyn_cast<RankedTensorType>(type))
      type = tensor.getElementType();
    if (!ir::isElementType(type))
      return emitError(argument.getLoc())
             << "an argument cannot have type " << argument.getType()
             << "; run hetero-import-linalg first";
    add(argument, static_cast<int64_t>(index));
  }
  return success();
}

LogicalResult SizeClasses::addOp(Operation *op) {
  bool isScalar =
      op->getNumRegions() == 0 &&
      llvm::none_of(op->getResultTypes(), llvm::IsaPred<ShapedType>);
  if (!isScalar && !isa<ir::GemmOp, ir::MapOp, arith::ConstantOp>(op))
    return op->emitOpError("has no place in a signature; run "
                           "hetero-import-linalg first");
  for (Value result : op->getResults())
    add(result, kUnknown.input);
  if (auto gemm = dyn_cast<ir::GemmOp>(op))
    return addGemm(gemm);
  auto map = dyn_cast<ir::MapOp>(op);
  return success(
      !map || (succeeded(addInputs(map)) && succeeded(addSizeOperands(map))));
}

void SizeClasses::refine(Value value) {
  for (int64_t axis : llvm::seq(rankOf(value)))
    if (Size size = sizeOf({value, axis}); size.input < 0)
      setStaticSize({value, axis}, size.constant);
}

//===----------------------------------------------------------------------===//
// Signedness
//===----------------------------------------------------------------------===//

bool readsUnsigned(Operation *op) {
  using enum arith::CmpIPredicate;
  if (auto compare = dyn_cast<arith::CmpIOp>(op))
    return llvm::is_contained({ult, ule, ugt, uge}, compare.getPredicate());
  return isa<arith::ExtUIOp, arith::UIToFPOp, arith::IndexCastUIOp,
             arith::MinUIOp, arith::MaxUIOp, arith::DivUIOp, arith::CeilDivUIOp,
             arith::RemUIOp, arith::ShRUIOp>(op);
}

/// The argument of a map's or an epilogue's region that `use` feeds, if any.
Value findElement(OpOperand &use) {
  Operation *op = use.getOwner();
  if (!isa<ir::GemmOp, ir::MapOp>(op) || op->getRegion(0).empty())
    return {};
  unsigned number = use.getOperandNumber();
  auto gemm = dyn_cast<ir::GemmOp>(op);
  if (!gemm)
    return op->getRegion(0).getArgument(number);
  unsigned first = op->getNumOperands() - gemm.getInputs().size();
  return number < first ? Value()
                        : gemm.getEpilogue().getArgument(1 + number - first);
}

/// Whether `value`, or a copy of it, is ever read as unsigned.
bool isReadAsUnsigned(Value value) {
  SetVector<Value> copies;
  copies.insert(value);
  for (size_t next = 0; next < copies.size(); ++next)
    for (OpOperand &use : copies[next].getUses()) {
      Operation *op = use.getOwner();
      auto gemm = dyn_cast<ir::GemmOp>(op);
      if (readsUnsigned(op) ||
          (gemm && &use == &gemm.getAMutable() && gemm.getUnsignedA()) ||
          (gemm && &use == &gemm.getBMutable() && gemm.getUnsignedB()))
        return true;
      if (Value element = findElement(use))
        copies.insert(element);
      else if (isa<ir::YieldOp>(op))
        copies.insert(op->getParentOp()->getResult(0));
    }
  return false;
}

bool isMadeUnsigned(Value result) {
  Region &code = result.getDefiningOp()->getRegion(0);
  Operation *last =
      code.empty()
          ? nullptr
          : code.front().getTerminator()->getOperand(0).getDefiningOp();
  if (!last)
    return false;
  // Narrowing says nothing of signs, but the clamp before it may.
  if (auto narrow = dyn_cast<arith::TruncIOp>(last))
    return isa_and_present<arith::MinUIOp, arith::FPToUIOp>(
        narrow.getIn().getDefiningOp());
  return isa<arith::FPToUIOp>(last) ||
         (readsUnsigned(last) && !isa<CastOpInterface>(last));
}

//===----------------------------------------------------------------------===//
// The signature
//===----------------------------------------------------------------------===//

ir::Signature::Parameter describe(Value value, SizeClasses &sizes) {
  ir::Signature::Parameter parameter;
  parameter.type = getElementTypeOrSelf(value);
  parameter.isScalar = !isa<RankedTensorType>(value.getType());
  if (parameter.type.isInteger(8) &&
      (isReadAsUnsigned(value) ||
       (isa<OpResult>(value) && isMadeUnsigned(value))))
    parameter.type =
        IntegerType::get(value.getContext(), 8, IntegerType::Unsigned);
  for (int64_t axis : llvm::seq(rankOf(value)))
    parameter.sizes.push_back(sizes.sizeOf({value, axis}));
  return parameter;
}

bool isAlike(Value tensor, Value other) {
  return isa<RankedTensorType>(other.getType()) &&
         succeeded(verifyCompatibleShape(tensor.getType(), other.getType())) &&
         getElementTypeOrSelf(tensor) == getElementTypeOrSelf(other);
}

/// Results never overlap A or B, so that the rule that users meet does not
/// depend on how the program was fused.
bool isMatrixOperand(Value value) {
  return llvm::any_of(value.getUsers(), [&](Operation *user) {
    auto gemm = dyn_cast<ir::GemmOp>(user);
    return gemm && (gemm.getA() == value || gemm.getB() == value);
  });
}

ir::Signature describe(func::FuncOp function, SizeClasses &sizes) {
  ir::Signature signature;
  for (Value argument : function.getArguments())
    signature.inputs.push_back(describe(argument, sizes));
  for (OpOperand &result : function.front().getTerminator()->getOpOperands()) {
    auto &output =
        signature.outputs.emplace_back(describe(result.get(), sizes));
    // On memrefs, a second name for the updated argument would have to see the
    // update, which on tensors it does not. So only the argument itself counts.
    if (BlockArgument updated =
            findUpdatedArgument(function, result.getOperandNumber())) {
      output.updatedInput = updated.getArgNumber();
      output.inPlaceInputs = {output.updatedInput};
      Type &inputType = signature.inputs[output.updatedInput].type;
      inputType = output.type =
          output.type.isUnsignedInteger() ? output.type : inputType;
      continue;
    }
    for (BlockArgument argument : function.getArguments())
      if (isAlike(result.get(), argument) && !isMatrixOperand(argument) &&
          canOverwrite(result.get(), argument))
        output.inPlaceInputs.push_back(argument.getArgNumber());
  }
  return signature;
}

LogicalResult addResults(func::FuncOp function, SizeClasses &sizes) {
  Operation *terminator = function.front().getTerminator();
  DenseSet<Value> seen, updated;
  for (auto [index, result] : llvm::enumerate(terminator->getOperands())) {
    Value argument = findUpdatedArgument(function, index);
    if (!isa_and_present<ir::GemmOp, ir::MapOp>(result.getDefiningOp()) ||
        !seen.insert(result).second ||
        (argument && !canOverwrite(result, argument)))
      return emitError(terminator->getLoc())
             << "result " << index
             << " needs a copy; run hetero-import-linalg first";
    if (!argument)
      continue;
    if (!isAlike(result, argument) || !updated.insert(argument).second)
      return emitError(terminator->getLoc())
             << "result " << index << ", of type " << result.getType()
             << ", cannot update an argument of type " << argument.getType();
    if (failed(sizes.unifyShapes(result, argument, terminator->getLoc())))
      return failure();
  }
  return success();
}

LogicalResult inferSignature(func::FuncOp function) {
  if (!function.getBody().hasOneBlock())
    return function.emitOpError(
        "needs one block; run hetero-import-linalg first");
  SizeClasses sizes;
  if (failed(sizes.addArguments(function.getArguments())))
    return failure();
  for (Operation &op : function.front())
    if (failed(sizes.addOp(&op)))
      return failure();
  if (failed(addResults(function, sizes)))
    return failure();

  for (Value argument : function.getArguments())
    sizes.refine(argument);
  for (Operation &op : function.front())
    for (Value result : op.getResults())
      sizes.refine(result);
  function->setAttr(
      ir::kSignatureAttrName,
      describe(function, sizes).toAttribute(function.getContext()));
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
