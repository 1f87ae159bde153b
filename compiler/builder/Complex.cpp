#include "compiler/builder/Complex.h"

namespace hetero::compiler {
namespace {

using enum ElementType;
using Kind = ExprNode::Kind;
using runtime::refuse;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Expr join(std::vector<Expr> operands, const Dims &shape) {
  ElementType type = operands.front().type() == F64 ? C128 : C64;
  Dims stored = shape;
  stored.emplace_back(2);
  checkShape(stored, "a complex tensor");
  return ExprNode::make({.kind = Kind::Complex,
                         .operands = std::move(operands),
                         .type = type,
                         .shape = shape});
}

/// Parts that are constants stay so, and keep their digits next to an f64.
Expr joinParts(std::vector<Expr> parts, const Dims &shape) {
  bool isWide = parts[0].type() == F64 || parts[1].type() == F64;
  for (Expr &part : parts) {
    if (isComplex(part))
      refuse("cannot make a complex number of ", describe(part),
             ": its parts must be real");
    if (isWide && part.type() != F64)
      part = cast(part, F64);
    else if (!isWide && part.type() != F32)
      part = applyElementwise(Kind::ToReal, {part});
    part = broadcast(part, shape);
  }
  return join(std::move(parts), shape);
}

/// Without overflow in the squares.
Expr magnitude(const Expr &x) {
  Expr a = abs(real(x)), b = abs(imag(x));
  Expr larger = max(a, b), ratio = min(a, b) / larger;
  return select((a == kInfinity) | (b == kInfinity), kInfinity,
                select(larger == 0, 0, larger * sqrt(fma(ratio, ratio, 1))));
}

/// The divisor is scaled first, so that its squares do not overflow.
Expr quotient(const Expr &x, const Expr &y) {
  if (!isComplex(y))
    return onParts(x, [&](const Expr &part) { return part / y; });
  Expr scale = max(abs(real(y)), abs(imag(y)));
  Expr unit = y / scale;
  Expr squares = fma(real(unit), real(unit), imag(unit) * imag(unit));
  return x * conj(unit) / squares / scale;
}

bool isStored(const Expr &x) {
  return isComplex(x) && ExprNode::of(x).operands.size() == 3;
}

/// Tensors in memory are added pair by pair, which reads each element at its
/// own position. The sum can then be written over one of them.
Expr addOrSubtract(Kind kind, const Expr &x, const Expr &y) {
  auto apply = [&](const Expr &left, const Expr &right) {
    return applyElementwise(kind, {left, right});
  };
  auto pairsOf = [](const Expr &z) {
    return toPairs(isComplex(z) ? z : makeComplex(z, 0));
  };
  if ((isStored(x) || isStored(y)) && x.rank() > 0 && y.rank() > 0)
    return fromPairs(apply(pairsOf(x), pairsOf(y)));
  return makeComplex(apply(real(x), real(y)), apply(imag(x), imag(y)));
}

Expr castComplex(const Expr &x, ElementType type) {
  if (type == Bool)
    return x != 0;
  if (!runtime::isComplex(type))
    refuse("cannot cast ", describe(x), " to ", runtime::nameOf(type),
           ", which would drop its imaginary part; take its real part first");
  if (x.type() == type && !ExprNode::of(x).operand(0).isFree)
    return x;
  ElementType part = runtime::storedTypeOf(type);
  if (isStored(x))
    return fromPairs(cast(toPairs(x), part));
  return makeComplex(cast(real(x), part), cast(imag(x), part));
}

} // namespace

Expr fromPairs(const Expr &pairs) {
  Expr first = at(pairs, -1, 0);
  return join({first, at(pairs, -1, 1), pairs}, first.shape());
}

Expr toPairs(const Expr &x) {
  if (isStored(x))
    return ExprNode::of(x).operands.back();
  Dims shape = x.shape();
  shape.emplace_back(2);
  return select(iota(shape, -1) == 0, addAxis(real(x), -1),
                addAxis(imag(x), -1));
}

Expr onParts(const Expr &x, llvm::function_ref<Expr(const Expr &)> linear) {
  return makeComplex(linear(real(x)), linear(imag(x)));
}

Expr multiplyParts(const Expr &x, const Expr &y,
                   llvm::function_ref<Expr(const Expr &, const Expr &)> times) {
  // A real operand has no imaginary zero that could meet an infinity.
  if (!isComplex(y))
    return onParts(x, [&](const Expr &part) { return times(part, y); });
  if (!isComplex(x))
    return onParts(y, [&](const Expr &part) { return times(x, part); });
  return makeComplex(times(real(x), real(y)) - times(imag(x), imag(y)),
                     times(real(x), imag(y)) + times(imag(x), real(y)));
}

Expr applyToComplex(Kind kind, const std::vector<Expr> &operands,
                    ElementType type, const Dims &shape) {
  const Expr &x = operands.front(), &y = operands.back();
  switch (kind) {
  case Kind::Complex:
    return joinParts(operands, shape);
  case Kind::RealPart:
    return isComplex(x) ? ExprNode::of(x).operands[0] : x;
  case Kind::ImaginaryPart:
    return isComplex(x) ? ExprNode::of(x).operands[1]
                        : broadcast(cast(0, x.type()), shape);
  case Kind::Conjugate:
    return isComplex(x) ? makeComplex(real(x), -imag(x)) : x;
  case Kind::Cast:
    return castComplex(x, type);
  case Kind::Select:
    return makeComplex(select(x, real(operands[1]), real(y)),
                       select(x, imag(operands[1]), imag(y)));
  case Kind::Equal:
    return (real(x) == real(y)) & (imag(x) == imag(y));
  case Kind::NotEqual:
    return !(x == y);
  case Kind::Add:
  case Kind::Subtract:
    return addOrSubtract(kind, x, y);
  case Kind::Negate:
    return onParts(x, std::negate<Expr>());
  case Kind::Multiply:
    return multiplyParts(x, y, std::multiplies<Expr>());
  case Kind::Fma:
    return x * operands[1] + y;
  case Kind::Divide:
    return quotient(x, y);
  case Kind::Abs:
    return magnitude(x);
  case Kind::Exp:
    return exp(real(x)) * makeComplex(cos(imag(x)), sin(imag(x)));
  default:
    refuse("cannot ", actionOf(kind), " ",
           describe(*llvm::find_if(operands, isComplex)), ": it is complex");
  }
}

} // namespace hetero::compiler
