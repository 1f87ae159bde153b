// Index arithmetic that reads like arithmetic.

#ifndef HETERO_PASSES_INT_H
#define HETERO_PASSES_INT_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Builders.h"

namespace hetero::passes {

using Builder = mlir::ImplicitLocOpBuilder;

/// An integer in the IR. Its operators create ops, folded where possible, at
/// the builder's insertion point. Division and comparison are unsigned.
///
/// C++ leaves the order of an operator's operands open, so the order of the
/// ops, though not their meaning, may depend on the C++ compiler.
class Int {
public:
  /// The right side of an operator: an Int, a Value or a constant.
  struct Operand {
    // NOLINTBEGIN(google-explicit-constructor)
    Operand(const Int &other) : value(other.value) {}
    Operand(mlir::Value value) : value(value) {}
    Operand(int64_t constant) : constant(constant) {}
    Operand(int constant) : constant(constant) {}
    // NOLINTEND(google-explicit-constructor)
    mlir::Value value;
    int64_t constant = 0;
  };

  Int(Builder &builder, mlir::Value value) : builder(&builder), value(value) {}
  Int(Builder &builder, int64_t constant)
      : Int(builder, mlir::arith::ConstantIntOp::create(builder, constant, 32)
                         .getResult()) {}

  operator mlir::Value() const { return value; } // NOLINT: it is a value.
  mlir::Value get() const { return value; }

  Int operator+(Operand x) const { return apply<mlir::arith::AddIOp>(x); }
  Int operator-(Operand x) const { return apply<mlir::arith::SubIOp>(x); }
  Int operator*(Operand x) const { return apply<mlir::arith::MulIOp>(x); }
  Int operator/(Operand x) const { return apply<mlir::arith::DivUIOp>(x); }
  Int operator%(Operand x) const { return apply<mlir::arith::RemUIOp>(x); }
  Int operator&(Operand x) const { return apply<mlir::arith::AndIOp>(x); }
  Int operator^(Operand x) const { return apply<mlir::arith::XOrIOp>(x); }
  Int operator<<(Operand x) const { return apply<mlir::arith::ShLIOp>(x); }
  Int operator>>(Operand x) const { return apply<mlir::arith::ShRUIOp>(x); }
  Int min(Operand x) const { return apply<mlir::arith::MinUIOp>(x); }
  Int ceilDiv(int64_t divisor) const {
    return (*this + (divisor - 1)) / divisor;
  }

  Int operator<(Operand x) const { return compare(Predicate::ult, x); }
  Int equals(Operand x) const { return compare(Predicate::eq, x); }
  Int differs(Operand x) const { return compare(Predicate::ne, x); }
  /// The one signed comparison, for distances that may be negative.
  Int exceeds(Operand x) const { return compare(Predicate::sgt, x); }

  /// For a condition: `yes` if it holds, or else `no`.
  Int select(Int yes, Operand no) const {
    return {*builder, builder->createOrFold<mlir::arith::SelectOp>(
                          value, yes, yes.materialize(no))};
  }

  /// Zero-extends or truncates.
  Int to(mlir::Type type) const {
    mlir::Type from = value.getType();
    if (from == type)
      return *this;
    if (from.isIndex() || type.isIndex())
      return cast<mlir::arith::IndexCastUIOp>(type);
    if (from.getIntOrFloatBitWidth() < type.getIntOrFloatBitWidth())
      return cast<mlir::arith::ExtUIOp>(type);
    return cast<mlir::arith::TruncIOp>(type);
  }
  Int toI64() const { return to(builder->getI64Type()); }
  Int toIndex() const { return to(builder->getIndexType()); }

private:
  using Predicate = mlir::arith::CmpIPredicate;

  mlir::Value materialize(Operand x) const {
    if (x.value)
      return x.value;
    return mlir::arith::ConstantOp::create(
        *builder, builder->getIntegerAttr(value.getType(), x.constant));
  }
  template <typename Op>
  Int apply(Operand x) const {
    return {*builder, builder->createOrFold<Op>(value, materialize(x))};
  }
  template <typename Op>
  Int cast(mlir::Type type) const {
    return {*builder, builder->createOrFold<Op>(type, value)};
  }
  Int compare(Predicate predicate, Operand x) const {
    return {*builder, builder->createOrFold<mlir::arith::CmpIOp>(
                          predicate, value, materialize(x))};
  }

  Builder *builder;
  mlir::Value value;
};

/// Builds `body` so that it runs only if `condition` holds. A null condition
/// always does.
inline void emitIf(Builder &builder, mlir::Value condition,
                   llvm::function_ref<void()> body) {
  if (!condition) {
    body();
    return;
  }
  auto branch = mlir::scf::IfOp::create(builder, condition);
  mlir::OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(branch.thenBlock());
  body();
}

/// Builds a loop. `body` gets the counter and the carried values, and returns
/// the next ones.
inline mlir::ResultRange emitFor(
    Builder &builder, mlir::Value begin, mlir::Value end, mlir::Value step,
    mlir::ValueRange initial,
    llvm::function_ref<llvm::SmallVector<mlir::Value>(Int, mlir::ValueRange)>
        body) {
  return mlir::scf::ForOp::create(
             builder, begin, end, step, initial,
             [&](mlir::OpBuilder &, mlir::Location, mlir::Value counter,
                 mlir::ValueRange carried) {
               mlir::scf::YieldOp::create(builder,
                                          body({builder, counter}, carried));
             })
      .getResults();
}

inline mlir::Value zeroOf(Builder &builder, mlir::Type type) {
  return mlir::arith::ConstantOp::create(builder, builder.getZeroAttr(type));
}

} // namespace hetero::passes

#endif // HETERO_PASSES_INT_H
