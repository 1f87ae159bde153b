#include "passes/frontend/Signs.h"

#include "dialects/hetero/HeteroOps.h"
#include "dialects/hetero/StridedView.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace hetero::passes {
namespace {

bool isByte(Value value) { return getElementTypeOrSelf(value).isInteger(8); }

/// Appends the values of a GEMM or map, each after those that it depends on. A
/// region's argument is a copy of its input, and the result of what is yielded.
template <typename Op>
void listValues(Op op, SmallVectorImpl<Value> &values,
                DenseMap<Value, Value> &originals) {
  Region &code = op->getRegion(0);
  if (code.empty())
    return;
  for (auto [element, input] :
       llvm::zip_equal(code.getArguments().take_back(op.getInputs().size()),
                       op.getInputs()))
    originals[element] = input;
  llvm::append_range(values, code.getArguments());
  for (Operation &scalar : code.front())
    llvm::append_range(values, scalar.getResults());
  for (auto extract : code.getOps<ir::ExtractOp>())
    originals[extract] = extract.getTensor();
  for (auto [result, yielded] : llvm::zip_equal(
           op->getResults(), code.front().getTerminator()->getOperands()))
    originals[result] = yielded;
}

/// The operands whose low byte `op` passes on, if that is all that it does.
ValueRange findMovedOperands(Operation *op) {
  if (isa<arith::SelectOp>(op))
    return op->getOperands().drop_front();
  if (isa<arith::TruncIOp, arith::ExtSIOp, arith::ExtUIOp, arith::IndexCastOp,
          arith::IndexCastUIOp, arith::BitcastOp>(op))
    return op->getOperands();
  return {};
}

} // namespace

Signs::Sign Signs::signOfOp(Operation *op) {
  using enum arith::CmpIPredicate;
  if (auto compare = dyn_cast<arith::CmpIOp>(op)) {
    arith::CmpIPredicate predicate = compare.getPredicate();
    if (predicate == eq || predicate == ne)
      return Sign::Open;
    return llvm::is_contained({ult, ule, ugt, uge}, predicate) ? Sign::Unsigned
                                                               : Sign::Signed;
  }
  if (isa<arith::ExtUIOp, arith::UIToFPOp, arith::FPToUIOp,
          arith::IndexCastUIOp, arith::MinUIOp, arith::MaxUIOp, arith::DivUIOp,
          arith::CeilDivUIOp, arith::RemUIOp, arith::ShRUIOp>(op))
    return Sign::Unsigned;
  if (isa<arith::ExtSIOp, arith::SIToFPOp, arith::FPToSIOp, arith::IndexCastOp,
          arith::MinSIOp, arith::MaxSIOp, arith::DivSIOp, arith::CeilDivSIOp,
          arith::FloorDivSIOp, arith::RemSIOp, arith::ShRSIOp>(op))
    return Sign::Signed;
  return Sign::Open;
}

Signs::Sign Signs::signOfRead(OpOperand &use) {
  auto gemm = dyn_cast<ir::GemmOp>(use.getOwner());
  if (!gemm)
    return signOfOp(use.getOwner());
  if (&use == &gemm.getAMutable())
    return gemm.getUnsignedA() ? Sign::Unsigned : Sign::Signed;
  if (&use == &gemm.getBMutable())
    return gemm.getUnsignedB() ? Sign::Unsigned : Sign::Signed;
  return use.get() == gemm.getC() ? Sign::Signed : Sign::Open;
}

/// Rule 3. The copies of `value` have been visited, and have passed theirs on.
void Signs::findReads(Value value) {
  Sign sign = reads.lookup(value);
  for (OpOperand &use : value.getUses())
    sign = std::max(sign, signOfRead(use));
  reads[value] = sign;
  if (Value original = originals.lookup(value))
    reads[original] = std::max(sign, reads.lookup(original));
}

/// Rules 1 and 2. For a wider value, this is the sign of its low byte.
Signs::Sign Signs::deriveSign(Value value) const {
  if (Value original = originals.lookup(value))
    return signs.lookup(original);
  Operation *op = value.getDefiningOp();
  if (!op)
    return Sign::Open;
  if (op->hasTrait<OpTrait::ConstantLike>())
    return Sign::Constant;
  if (value.getType().isInteger(1))
    return Sign::Open;
  // Without an epilogue, a float accumulator is converted as by `fptosi`.
  if (auto gemm = dyn_cast<ir::GemmOp>(op))
    return isByte(value) && !gemm.getAccumulatorType().isInteger()
               ? Sign::Signed
               : Sign::Open;
  if (ValueRange moved = findMovedOperands(op); !moved.empty()) {
    Sign first = signs.lookup(moved.front()), last = signs.lookup(moved.back());
    if (first == Sign::Constant || last == Sign::Constant)
      return std::min(first, last);
    return first == last ? first : Sign::Open;
  }
  if (isByte(value))
    return signOfOp(op);
  // These two bring a value into the range of `ui8` before it is truncated.
  return isa<arith::MinUIOp, arith::FPToUIOp>(op) ? Sign::Unsigned : Sign::Open;
}

Signs::Signs(func::FuncOp function) {
  SmallVector<Value> values(function.getArguments());
  for (Operation &op : function.front()) {
    if (auto gemm = dyn_cast<ir::GemmOp>(op))
      listValues(gemm, values, originals);
    else if (auto map = dyn_cast<ir::MapOp>(op))
      listValues(map, values, originals);
    else if (ir::isViewOp(&op))
      originals[op.getResult(0)] = op.getOperand(0);
    else if (auto reduce = dyn_cast<ir::ReduceOp>(op))
      listValues(reduce, values, originals);
    llvm::append_range(values, op.getResults());
  }
  for (Value value : llvm::reverse(values))
    if (isByte(value))
      findReads(value);
  for (Value value : values) {
    Sign sign = deriveSign(value);
    signs[value] = sign == Sign::Open ? reads.lookup(value) : sign;
  }
}

/// A value that is read as unsigned counts as such, wherever it came from.
bool Signs::isUnsigned(Value bytes) const {
  return signs.lookup(bytes) == Sign::Unsigned || isReadAsUnsigned(bytes);
}

bool Signs::isReadAsUnsigned(Value bytes) const {
  return reads.lookup(bytes) == Sign::Unsigned;
}

bool Signs::isSigned(Value bytes) const {
  return signs.lookup(bytes) == Sign::Signed && !isUnsigned(bytes);
}

} // namespace hetero::passes
