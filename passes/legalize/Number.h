// Values with operators, so that an expansion reads like its formula.

#ifndef HETERO_PASSES_LEGALIZE_NUMBER_H
#define HETERO_PASSES_LEGALIZE_NUMBER_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"

#include <variant>

namespace hetero::passes {

/// A builder that creates each constant once, at the top of its function.
class Emitter : public mlir::ImplicitLocOpBuilder {
public:
  explicit Emitter(mlir::Operation *root)
      : ImplicitLocOpBuilder(root->getLoc(), root->getContext()) {}

  /// New ops go before `op`, and take its location.
  void moveTo(mlir::Operation *op);
  mlir::Value constant(mlir::TypedAttr value);

private:
  mlir::Block *top = nullptr;
  llvm::DenseMap<std::pair<mlir::Block *, mlir::Attribute>, mlir::Value>
      constants;
};

/// A float or an integer, or a vector of them. Integers compare and shift as
/// signed; floats compare false with NaN, except by `differs`.
class Number {
public:
  /// A number, or a literal that takes the type of the number beside it.
  class Operand;

  Number(Emitter &emitter, mlir::Value value) : emitter(&emitter), ir(value) {}

  mlir::Value value() const { return ir; }
  Emitter &builder() const { return *emitter; }
  mlir::Type element() const { return mlir::getElementTypeOrSelf(ir); }
  unsigned width() const;
  // These four are for floats.
  const llvm::fltSemantics &semantics() const;
  bool isSingle() const { return element().isF32(); }
  int fractionBits() const;
  /// Of the exponent.
  int bias() const;

  /// `operand`, with a literal as a constant of this number's type.
  Number like(const Operand &operand) const;
  Number like(const llvm::APInt &literal) const;

  /// Creates `Op` on this number and `others`.
  template <typename Op, typename... Others>
  Number apply(const Others &...others) const {
    return {*emitter, Op::create(*emitter, ir, like(others).value()...)};
  }
  /// Creates the cast `Op` to elements of `type`, unless they have it already.
  template <typename Op>
  Number to(mlir::Type type) const {
    if (type == element())
      return *this;
    return {*emitter, Op::create(*emitter, withElement(type), ir)};
  }
  /// The integer with the same bits.
  Number bits() const;
  /// The number of `type` with the same bits.
  Number as(mlir::Type type) const;
  /// This number's type with other elements.
  mlir::Type withElement(mlir::Type type) const;

  Number operator-() const;
  Number operator+(const Operand &other) const;
  Number operator-(const Operand &other) const;
  Number operator*(const Operand &other) const;
  Number operator/(const Operand &other) const;
  Number operator&(const Operand &other) const;
  Number operator|(const Operand &other) const;
  Number operator^(const Operand &other) const;
  Number operator<<(const Operand &other) const;
  Number operator>>(const Operand &other) const;
  Number operator<(const Operand &other) const;
  Number operator>(const Operand &other) const;
  Number operator>=(const Operand &other) const;
  // Not operators, which C++20 would expect to return bool.
  Number equals(const Operand &other) const;
  Number differs(const Operand &other) const;
  Number isNan() const;
  /// `>>` and `<` for unsigned integers.
  Number shiftedDown(const Operand &count) const;
  Number isBelow(const Operand &other) const;

  /// `replacement` where `condition` holds, and this number elsewhere.
  Number unless(const Number &condition, const Operand &replacement) const;

private:
  bool isFloat() const { return llvm::isa<mlir::FloatType>(element()); }
  Number splat(mlir::TypedAttr scalar) const;

  Emitter *emitter;
  mlir::Value ir;
};

class Number::Operand {
public:
  Operand(const Number &number) : content(number) {}
  Operand(double literal) : content(literal) {}
  Operand(std::integral auto literal)
      : content(static_cast<int64_t>(literal)) {}

private:
  friend class Number;
  std::variant<Number, double, int64_t> content;
};

Number abs(const Number &x);
Number sqrt(const Number &x);
Number copysign(const Number &magnitude, const Number &sign);
/// `a * b + c`, rounded once. A Vulkan driver may round the product too.
Number fma(const Number &a, const Number::Operand &b, const Number::Operand &c);
/// The same where `c` cancels most of the product, so that the result is made
/// of the bits that such a driver would lose. The op gets `kCancelsAttrName`.
Number cancellingFma(const Number &a, const Number::Operand &b,
                     const Number::Operand &c);
inline constexpr llvm::StringLiteral kCancelsAttrName = "cancels";
/// Horner's rule. The coefficient of the highest power comes first.
Number polynomial(const Number &x, llvm::ArrayRef<double> coefficients);
/// For Taylor coefficients. It is exact up to 22.
double factorial(int n);
/// Calls an intrinsic of LLVM that no dialect has an op for.
Number callIntrinsic(llvm::StringRef name, mlir::Type result,
                     llvm::ArrayRef<Number> operands);

/// Puts `results` in the place of `op`, which it erases.
void replace(mlir::Operation *op, llvm::ArrayRef<Number> results);

} // namespace hetero::passes

#endif // HETERO_PASSES_LEGALIZE_NUMBER_H
