#include "passes/legalize/Number.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace hetero::passes {
namespace {

using FloatTest = arith::CmpFPredicate;
using IntegerTest = arith::CmpIPredicate;

Number compare(const Number &a, const Number::Operand &other,
               FloatTest forFloats, IntegerTest forIntegers) {
  Emitter &builder = a.builder();
  Value b = a.like(other).value();
  if (isa<FloatType>(a.element()))
    return {builder, arith::CmpFOp::create(builder, forFloats, a.value(), b)};
  return {builder, arith::CmpIOp::create(builder, forIntegers, a.value(), b)};
}

} // namespace

void Emitter::moveTo(Operation *op) {
  setInsertionPoint(op);
  setLoc(op->getLoc());
  Region *region = op->getParentRegion();
  while (!region->getParentOp()->hasTrait<OpTrait::IsIsolatedFromAbove>())
    region = region->getParentRegion();
  top = &region->front();
}

Value Emitter::constant(TypedAttr value) {
  Value &result = constants[{top, value}];
  if (!result) {
    InsertionGuard guard(*this);
    setInsertionPointToStart(top);
    result = arith::ConstantOp::create(*this, value);
  }
  return result;
}

unsigned Number::width() const {
  return element().isIndex() ? IndexType::kInternalStorageBitWidth
                             : element().getIntOrFloatBitWidth();
}

const llvm::fltSemantics &Number::semantics() const {
  return cast<FloatType>(element()).getFloatSemantics();
}

int Number::fractionBits() const {
  return static_cast<int>(APFloat::semanticsPrecision(semantics())) - 1;
}

int Number::bias() const { return APFloat::semanticsMaxExponent(semantics()); }

Type Number::withElement(Type type) const {
  auto vector = dyn_cast<VectorType>(ir.getType());
  return vector ? vector.clone(type) : type;
}

Number Number::splat(TypedAttr scalar) const {
  if (auto vector = dyn_cast<VectorType>(ir.getType()))
    scalar = DenseElementsAttr::get(vector, Attribute(scalar));
  return {*emitter, emitter->constant(scalar)};
}

Number Number::like(const APInt &literal) const {
  return splat(IntegerAttr::get(element(), literal));
}

Number Number::like(const Operand &operand) const {
  if (const auto *number = std::get_if<Number>(&operand.content))
    return *number;
  if (const auto *real = std::get_if<double>(&operand.content))
    return splat(FloatAttr::get(element(), *real));
  int64_t whole = std::get<int64_t>(operand.content);
  if (isFloat())
    return like(static_cast<double>(whole));
  return like(APInt(64, whole).sextOrTrunc(width()));
}

Number Number::bits() const { return as(emitter->getIntegerType(width())); }
Number Number::as(Type type) const { return to<arith::BitcastOp>(type); }

Number Number::operator-() const { return apply<arith::NegFOp>(); }
Number Number::operator+(const Operand &other) const {
  return isFloat() ? apply<arith::AddFOp>(other) : apply<arith::AddIOp>(other);
}
Number Number::operator-(const Operand &other) const {
  return isFloat() ? apply<arith::SubFOp>(other) : apply<arith::SubIOp>(other);
}
Number Number::operator*(const Operand &other) const {
  return isFloat() ? apply<arith::MulFOp>(other) : apply<arith::MulIOp>(other);
}
Number Number::operator/(const Operand &other) const {
  return apply<arith::DivFOp>(other);
}
Number Number::operator&(const Operand &other) const {
  return apply<arith::AndIOp>(other);
}
Number Number::operator|(const Operand &other) const {
  return apply<arith::OrIOp>(other);
}
Number Number::operator^(const Operand &other) const {
  return apply<arith::XOrIOp>(other);
}
Number Number::operator<<(const Operand &other) const {
  return apply<arith::ShLIOp>(other);
}
Number Number::operator>>(const Operand &other) const {
  return apply<arith::ShRSIOp>(other);
}
Number Number::operator<(const Operand &other) const {
  return compare(*this, other, FloatTest::OLT, IntegerTest::slt);
}
Number Number::operator>(const Operand &other) const {
  return compare(*this, other, FloatTest::OGT, IntegerTest::sgt);
}
Number Number::operator>=(const Operand &other) const {
  return compare(*this, other, FloatTest::OGE, IntegerTest::sge);
}
Number Number::equals(const Operand &other) const {
  return compare(*this, other, FloatTest::OEQ, IntegerTest::eq);
}
Number Number::differs(const Operand &other) const {
  return compare(*this, other, FloatTest::UNE, IntegerTest::ne);
}
Number Number::isNan() const { return differs(*this); }
Number Number::shiftedDown(const Operand &count) const {
  return apply<arith::ShRUIOp>(count);
}
Number Number::isBelow(const Operand &other) const {
  return compare(*this, other, FloatTest::OLT, IntegerTest::ult);
}

Number Number::unless(const Number &condition,
                      const Operand &replacement) const {
  return condition.apply<arith::SelectOp>(like(replacement), *this);
}

Number abs(const Number &x) { return x.apply<math::AbsFOp>(); }
Number sqrt(const Number &x) { return x.apply<math::SqrtOp>(); }

Number copysign(const Number &magnitude, const Number &sign) {
  return magnitude.apply<math::CopySignOp>(sign);
}

Number fma(const Number &a, const Number::Operand &b,
           const Number::Operand &c) {
  return a.apply<math::FmaOp>(b, c);
}

Number cancellingFma(const Number &a, const Number::Operand &b,
                     const Number::Operand &c) {
  Number result = fma(a, b, c);
  result.value().getDefiningOp()->setAttr(kCancelsAttrName,
                                          a.builder().getUnitAttr());
  return result;
}

Number polynomial(const Number &x, ArrayRef<double> coefficients) {
  Number sum = x.like(coefficients.front());
  for (double coefficient : coefficients.drop_front())
    sum = fma(sum, x, coefficient);
  return sum;
}

double factorial(int n) { return n <= 1 ? 1 : n * factorial(n - 1); }

Number callIntrinsic(StringRef name, Type result, ArrayRef<Number> operands) {
  Emitter &builder = operands.front().builder();
  auto call = LLVM::CallIntrinsicOp::create(
      builder, result, builder.getStringAttr(name),
      llvm::map_to_vector(operands, [](const Number &x) { return x.value(); }));
  return {builder, call.getResult(0)};
}

void replace(Operation *op, ArrayRef<Number> results) {
  for (auto [old, result] : llvm::zip_equal(op->getResults(), results))
    old.replaceAllUsesWith(result.value());
  op->erase();
}

} // namespace hetero::passes
