// Vulkan asks less of a device's arithmetic than IEEE 754 does. The numbers
// here are from its appendix "Precision and Operation of SPIR-V Instructions".

#include "dialects/hetero/HeteroAttrs.h"
#include "passes/legalize/Number.h"
#include "passes/legalize/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace hetero::passes {

#define GEN_PASS_DEF_EXPANDSHADERMATH
#include "passes/legalize/Passes.h.inc"

namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Number isFinite(const Number &x) { return abs(x) < kInfinity; }

/// Beyond this size, or below its reciprocal, a reciprocal or a residual may
/// leave the normal numbers.
double safeSize(const Number &x) {
  return std::ldexp(1.0, x.bias() - x.fractionBits() - 8);
}

/// An even power of two that brings every number within `safeSize`.
double rescaling(const Number &x) {
  return std::ldexp(1.0, 2 * x.fractionBits() + 10);
}

/// A quotient may be 2.5 ulp off, and anything at all for a huge or a subnormal
/// divisor. So both operands are scaled, and one step of Newton's method
/// follows.
Number quotient(const Number &dividend, const Number &divisor) {
  APFloat known(0.0), inverse(0.0);
  if (matchPattern(divisor.value(), m_ConstantFloat(&known)) &&
      known.getExactInverse(&inverse))
    return dividend * inverse.convertToDouble();

  double safe = safeSize(divisor), factor = rescaling(divisor);
  Number sizeOfA = abs(dividend), sizeOfB = abs(divisor);
  Number isTiny =
      (sizeOfB < 1 / safe) | ((sizeOfA < 1 / safe) & (sizeOfB < safe / factor));
  Number scale =
      divisor.like(1).unless(isTiny, factor).unless(sizeOfB > safe, 1 / factor);
  Number a = dividend * scale, b = divisor * scale;
  Number first = a / b;
  Number residual = fma(-first, b, a);
  Number better = fma(residual, b.like(1) / b, first);
  return first.unless(isFinite(better) & residual.differs(0), better);
}

/// The same for a square root, which may be as far off as 1 / rsqrt(x).
Number squareRoot(const Number &x) {
  double factor = rescaling(x);
  Number isTiny = x < 1 / safeSize(x);
  Number scaled = x.unless(isTiny, x * factor);
  Number first = sqrt(scaled);
  Number better =
      fma(fma(-first, first, scaled), first.like(0.5) / first, first);
  Number root =
      first.unless(isFinite(better), better).unless(x < 0, std::nan(""));
  return root.unless(isTiny, root * (1 / std::sqrt(factor)));
}

/// The upper half of a float's significand, rounded to nearest, and the rest.
std::array<Number, 2> halvesOf(const Number &x) {
  int64_t unit = int64_t{1} << (x.fractionBits() / 2 + 1);
  Number rounded = ((x.bits() + unit / 2) & -unit).as(x.element());
  Number high = x.unless(isFinite(rounded), rounded);
  return {high, x - high};
}

/// `a * b + c`, where `c` cancels most of the product. A driver may round the
/// product of an FMA, as Mesa's does on AMD's chips before RDNA 2 and on CPUs
/// that have no FMA. Products of halves need no rounding (Dekker).
Number residualOf(const Number &a, const Number &b, const Number &c) {
  Number sum = c;
  std::array<Number, 2> halvesOfB = halvesOf(b);
  for (const Number &x : halvesOf(a))
    for (const Number &y : halvesOfB)
      sum = fma(x, y, sum);
  return sum;
}

Number withSign(const Number &magnitude, const Number &sign) {
  Number bits = magnitude.bits();
  Number mask = bits.like(APInt::getSignMask(bits.width()));
  return (bits ^ ((bits ^ sign.bits()) & mask)).as(magnitude.element());
}

/// An f32 as an f64, for a driver that would flush a subnormal one.
Number extension(const Number &x, Type f64) {
  Number bits = x.bits() & 0x7fffffff;
  Number size = bits.to<arith::SIToFPOp>(f64) * 0x1p-149;
  return x.to<arith::ExtFOp>(f64).unless(
      bits < 0x800000, withSign(size, x.bits().to<arith::SIToFPOp>(f64)));
}

/// Vulkan counts bits only in 32-bit integers.
Number countOnes(const Number &x) {
  Type own = x.element(), i32 = x.builder().getI32Type();
  Number wide =
      own.isIndex() ? x.to<arith::IndexCastUIOp>(x.builder().getI64Type()) : x;
  auto count = [&](const Number &word) { return word.apply<math::CtPopOp>(); };
  if (wide.width() <= 32)
    return count(wide.to<arith::ExtUIOp>(i32)).to<arith::TruncIOp>(own);
  Number total = count(wide.to<arith::TruncIOp>(i32)) +
                 count(wide.shiftedDown(32).to<arith::TruncIOp>(i32));
  return own.isIndex() ? total.to<arith::IndexCastUIOp>(own)
                       : total.to<arith::ExtUIOp>(own);
}

Number countLeadingZeros(Number x) {
  for (unsigned shift = 1; shift < x.width(); shift *= 2)
    x = x | x.shiftedDown(shift);
  return countOnes(x ^ -1);
}

class ShaderMathExpander {
public:
  ShaderMathExpander(Operation *root, const ir::Target &target)
      : root(root), emitter(root), isSoftware(target.simdBytes != 0) {}

  void run() {
    root->walk([&](Operation *op) {
      if (op->getNumOperands() == 0 || op->getNumResults() != 1)
        return;
      emitter.moveTo(op);
      if (std::optional<Number> result = expand(op))
        replace(op, *result);
    });
  }

private:
  std::optional<Number> expand(Operation *op) {
    using Result = std::optional<Number>;
    Number x(emitter, op->getOperand(0)), y(emitter, op->getOperands().back());
    return llvm::TypeSwitch<Operation *, Result>(op)
        .Case([&](arith::DivFOp) { return quotient(x, y); })
        .Case([&](math::SqrtOp) { return squareRoot(x); })
        .Case([&](arith::ExtFOp widen) {
          Type wide = getElementTypeOrSelf(widen.getType());
          return isSoftware && x.isSingle() && wide.isF64() ? extension(x, wide)
                                                            : Result();
        })
        .Case([&](math::FmaOp fma) {
          return fma->hasAttr(kCancelsAttrName)
                     ? residualOf(x, {emitter, fma.getB()}, y)
                     : Result();
        })
        // Vulkan leaves these undefined for NaN, and for negative integers.
        .Case(
            [&](arith::MaxNumFOp) { return x.unless((y > x) | x.isNan(), y); })
        .Case(
            [&](arith::MinNumFOp) { return x.unless((y < x) | x.isNan(), y); })
        .Case(
            [&](arith::RemSIOp) { return x - x.apply<arith::DivSIOp>(y) * y; })
        .Case([&](math::CopySignOp) { return withSign(x, y); })
        .Case([&](math::TruncOp) {
          return withSign(abs(x).apply<math::FloorOp>(), x);
        })
        .Case([&](math::CtPopOp) {
          return x.element().isInteger(32) ? Result() : countOnes(x);
        })
        .Case([&](math::CountLeadingZerosOp) { return countLeadingZeros(x); })
        .Case([&](math::CountTrailingZerosOp) {
          return countOnes((x - 1) & (x ^ -1));
        })
        .Default(std::nullopt);
  }

  Operation *root;
  Emitter emitter;
  bool isSoftware; ///< The driver runs on the CPU.
};

struct ExpandShaderMath : impl::ExpandShaderMathBase<ExpandShaderMath> {
  void runOnOperation() override {
    FailureOr<ir::Target> target = ir::findTarget(getOperation());
    if (failed(target))
      return signalPassFailure();
    if (target->isVulkan())
      ShaderMathExpander(getOperation(), *target).run();
  }
};

} // namespace
} // namespace hetero::passes
