#include "passes/frontend/Cleanup.h"

#include "dialects/hetero/Signature.h"
#include "dialects/hetero/StridedView.h"
#include "passes/frontend/ScalarCode.h"
#include "passes/frontend/Sizes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/CSE.h"

using namespace mlir;

namespace hetero::passes {
namespace {

/// A or B.
struct GemmFactor {
  Value tensor;
  SmallVector<ir::Role> roles;
  bool isUnsigned = false;
};

/// Whether a GEMM that converts the source of `cast` by itself gets the same
/// numbers as from reading its result as `isUnsigned` says.
bool isImpliedCast(Operation *cast, bool isUnsigned) {
  if (isa<arith::ExtFOp, arith::ExtUIOp>(cast))
    return true;
  if (isa<arith::ExtSIOp>(cast))
    return !isUnsigned;
  // Every float of 16 bits or more holds every byte exactly.
  return isa<arith::SIToFPOp, arith::UIToFPOp>(cast) &&
         getElementTypeOrSelf(cast->getOperand(0)).isInteger(8) &&
         cast->getResult(0).getType().getIntOrFloatBitWidth() >= 16;
}

/// Whether a GEMM can read an operand with roles `source` in place of
/// `operand`: its axes are only permuted, or it is one matrix for the whole
/// batch.
bool canReadAs(ArrayRef<ir::Role> source, const GemmFactor &operand,
               const GemmFactor &other) {
  bool hasBatch = llvm::is_contained(source, ir::Role::Batch);
  bool sharesMatrix = operand.roles.size() == 3 && other.roles.size() == 3 &&
                      source.size() == 2 && !hasBatch;
  bool permutes = source.size() == operand.roles.size() &&
                  (!hasBatch || source.front() == ir::Role::Batch);
  return sharesMatrix || permutes;
}

/// Replaces `operand` by the input of the map that made it, if `gemm` can do
/// that map's work. `other` is the GEMM's other operand. The map must
///  1. have one input, a tensor, and yield it as it is or widened;
///  2. leave the accumulator's type the same when it is gone; and
///  3. only transpose, or broadcast over the batch.
bool foldMap(ir::GemmOp gemm, GemmFactor &operand, const GemmFactor &other) {
  auto map = operand.tensor.getDefiningOp<ir::MapOp>();
  if (!map || map.getSchedule() || map.getInputs().size() != 1 ||
      !isa<RankedTensorType>(map.getInputs().front().getType()))
    return false;
  GemmFactor source{map.getInputs().front(), {}, operand.isUnsigned};

  Block &body = map.getBody().front();
  Value value = body.getTerminator()->getOperand(0);
  if (Operation *cast = value.getDefiningOp()) {
    if (!isImpliedCast(cast, operand.isUnsigned) ||
        cast->getOperand(0) != body.getArgument(0) ||
        gemm.getPrecision() != ir::Precision::Exact)
      return false;
    source.isUnsigned = isa<arith::ExtUIOp, arith::UIToFPOp>(cast);
  }
  if (ir::GemmOp::getAccumulatorType(getElementTypeOrSelf(source.tensor),
                                     getElementTypeOrSelf(other.tensor)) !=
      gemm.getAccumulatorType())
    return false;

  for (int64_t axis : map.getAxesOfInput(0)) {
    if (axis < 0)
      return false;
    source.roles.push_back(operand.roles[axis]);
  }
  if (!canReadAs(source.roles, operand, other))
    return false;
  operand = source;
  return true;
}

template <typename Op>
bool isInputAtSamePosition(Op op, OpOperand &use) {
  MutableOperandRange inputs = op.getInputsMutable();
  for (auto [index, input] : llvm::enumerate(inputs))
    if (&input == &use)
      return isSamePosition(use.get(), op.getAxesOfInput(index), op);
  return false;
}

bool readsSamePosition(OpOperand &use) {
  if (auto map = dyn_cast<ir::MapOp>(use.getOwner()))
    return isInputAtSamePosition(map, use);
  if (isa<ir::ReduceOp>(use.getOwner()))
    return false;
  auto gemm = cast<ir::GemmOp>(use.getOwner());
  bool isC = gemm.getC() && &*gemm.getCMutable().begin() == &use;
  return isC || isInputAtSamePosition(gemm, use);
}

/// Makes the terminator's operand `result` a copy, made just before it.
void returnCopy(OpOperand &result) {
  OpBuilder builder(result.getOwner());
  Value tensor = result.get();
  ScalarCode code(result.getOwner()->getLoc());
  Value element =
      code.read(tensor, identityAxes(tensorTypeOf(tensor).getRank()));
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(builder, result.getOwner()->getLoc(), tensor);
  result.set(code.finishMap(builder, element, sizes));
}

void separateResults(func::FuncOp function) {
  MutableArrayRef<OpOperand> results =
      function.front().getTerminator()->getOpOperands();
  DenseSet<Value> seen;
  for (OpOperand &result : results)
    if (Value source = ir::stripReshapes(result.get());
        isa<RankedTensorType>(source.getType()) &&
        (!isa_and_present<ir::GemmOp, ir::MapOp, ir::ReduceOp>(
             source.getDefiningOp()) ||
         !seen.insert(source).second))
      returnCopy(result);
  // These copies read only temporaries, so they endanger no other update.
  for (OpOperand &result : results) {
    Value argument = findUpdatedArgument(function, result.getOperandNumber());
    if (argument && !canOverwrite(result.get(), argument))
      returnCopy(result);
  }
}

void dropEmptyEpilogue(ir::GemmOp gemm) {
  Region &code = gemm.getEpilogue();
  if (code.hasOneBlock() && gemm.getInputs().empty() &&
      llvm::hasSingleElement(code.front()))
    code.front().erase();
}

/// A hash of what `code` yields. It is the same for equivalent regions, and
/// does not change when their common or dead ops are removed.
size_t hashOfCode(Block &code) {
  DenseMap<Value, size_t> hashes;
  for (BlockArgument argument : code.getArguments())
    hashes[argument] = llvm::hash_value(argument.getArgNumber());
  auto hashOfOp = [&](Operation &op) {
    size_t hash = OperationEquivalence::computeHash(
        &op, OperationEquivalence::ignoreHashValue,
        OperationEquivalence::ignoreHashValue,
        OperationEquivalence::IgnoreLocations);
    bool commutes = op.hasTrait<OpTrait::IsCommutative>();
    for (Value operand : op.getOperands())
      hash = commutes
                 ? hash + hashes.lookup(operand)
                 : size_t(llvm::hash_combine(hash, hashes.lookup(operand)));
    return hash;
  };
  for (Operation &op : code.without_terminator())
    for (OpResult result : op.getResults())
      hashes[result] =
          llvm::hash_combine(hashOfOp(op), result.getResultNumber());
  return hashOfOp(code.back());
}

/// MLIR's CSE leaves regions out of an op's hash. Maps that differ only in
/// their code, such as the fills of a thousand constants, would all be compared
/// with each other. So each carries the hash of its code while CSE runs.
void mergeEqualOps(func::FuncOp function) {
  IRRewriter rewriter(function.getContext());
  StringAttr hashName = rewriter.getStringAttr("code_hash");
  for (Operation &op : function.front())
    if (isa<ir::GemmOp, ir::MapOp>(op) && !op.getRegion(0).empty())
      op.setDiscardableAttr(hashName,
                            rewriter.getI64IntegerAttr(static_cast<int64_t>(
                                hashOfCode(op.getRegion(0).front()))));
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, function);
  for (Operation &op : function.front())
    op.removeDiscardableAttr(hashName);
}

} // namespace

void eraseDeadOps(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
    if (isOpTriviallyDead(&op))
      op.erase();
}

void updateFunctionType(func::FuncOp function) {
  Block &body = function.front();
  function.setType(FunctionType::get(function.getContext(),
                                     body.getArgumentTypes(),
                                     body.getTerminator()->getOperandTypes()));
}

Value lookThroughCopy(Value value) {
  auto map = value.getDefiningOp<ir::MapOp>();
  if (!map || map.getSchedule() || map.getInputs().size() != 1)
    return value;
  Value input = map.getInputs().front();
  bool isCopy = isa<BlockArgument>(
                    map.getBody().front().getTerminator()->getOperand(0)) &&
                isSamePosition(input, map.getAxesOfInput(0), value);
  return isCopy ? input : value;
}

void foldOperands(ir::GemmOp gemm) {
  if (gemm.getPlanes())
    return;
  GemmFactor a{gemm.getA(), gemm.getRolesOfA(), gemm.getUnsignedA()};
  GemmFactor b{gemm.getB(), gemm.getRolesOfB(), gemm.getUnsignedB()};
  // B comes first: where only one cast can go, the weights stay narrow.
  while (foldMap(gemm, b, a) || foldMap(gemm, a, b)) {
    gemm.getAMutable().assign(a.tensor);
    gemm.getBMutable().assign(b.tensor);
    gemm.setTransposedA(a.roles.back() == ir::Role::M);
    gemm.setTransposedB(b.roles.size() > 1 && b.roles.back() == ir::Role::K);
    gemm.setUnsignedA(a.isUnsigned);
    gemm.setUnsignedB(b.isUnsigned);
  }
}

BlockArgument findUpdatedArgument(func::FuncOp function, unsigned result) {
  auto number =
      function.getResultAttrOfType<IntegerAttr>(result, ir::kUpdatesAttrName);
  return number ? function.getArgument(number.getValue().getZExtValue())
                : BlockArgument();
}

Operation *findLastReader(Value argument) {
  Operation *last = nullptr;
  for (OpOperand *use : ir::usesThroughViews(argument)) {
    Operation *reader =
        argument.getParentBlock()->findAncestorOpInBlock(*use->getOwner());
    if (!isa<tensor::DimOp>(reader) && (!last || last->isBeforeInBlock(reader)))
      last = reader;
  }
  return last;
}

bool canOverwrite(Value result, Value argument) {
  Operation *writer = ir::stripReshapes(result).getDefiningOp();
  return llvm::all_of(ir::usesThroughViews(argument), [&](OpOperand *use) {
    Operation *reader =
        writer->getBlock()->findAncestorOpInBlock(*use->getOwner());
    if (reader == writer)
      return ir::stripReshapes(use->get()) == argument &&
             readsSamePosition(*use);
    return isa<tensor::DimOp>(reader) || reader->isBeforeInBlock(writer);
  });
}

void cleanUp(func::FuncOp function) {
  // At the end they are in the way of no op that fusion moves down.
  for (auto assertion : llvm::to_vector(function.getOps<ir::AssertOp>()))
    assertion->moveBefore(function.front().getTerminator());
  eraseDeadOps(function.front());
  llvm::for_each(function.getOps<ir::GemmOp>(), dropEmptyEpilogue);
  mergeEqualOps(function);
  separateResults(function);
  eraseDeadOps(function.front());
  updateFunctionType(function);
}

} // namespace hetero::passes
