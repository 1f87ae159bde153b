// Vulkan asks less of a device's arithmetic than IEEE 754 does. The numbers
// here are from its appendix "Precision and Operation of SPIR-V Instructions".

#include "dialects/hetero/HeteroAttrs.h"
#include "passes/legalize/Pair.h"
#include "passes/legalize/Passes.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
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

/// `high + low`, rounded to odd: if it is not exact, its last bit is set. A
/// later rounding to fewer bits then rounds as the exact sum would.
Number roundedToOdd(const Pair &sum) {
  Number bits = sum.high.bits();
  Number isInwards = (bits ^ sum.low.bits()) < 0;
  Number odd = bits.unless(isInwards, bits - 1) | 1;
  return sum.high.unless(abs(sum.low) > 0, odd.as(sum.high.element()));
}

/// The upper half of the bits of an f64, and the rest. Each product of two such
/// parts is exact, but for that of the two rests, which has one bit too many
/// unless the upper halves are rounded to nearest.
Pair halvesOf(const Number &x) {
  constexpr int64_t kUnit = int64_t{1} << 27;
  Number rounded = ((x.bits() + kUnit / 2) & -kUnit).as(x.element());
  Number high = rounded.unless(abs(rounded).equals(kInfinity),
                               (x.bits() & -kUnit).as(x.element()));
  return {high, x - high};
}

/// For a device that rounds the product too. A product of f32 is exact in f64.
/// In f64 this is Dekker's product, and then Boldo and Melquiond's sum.
Number fusedMultiplyAdd(const Number &a, const Number &b, const Number &c) {
  if (a.isSingle()) {
    auto widen = [](const Number &x) {
      return x.to<arith::ExtFOp>(x.builder().getF64Type());
    };
    return roundedToOdd(Pair::sum(widen(a) * widen(b), widen(c)))
        .to<arith::TruncFOp>(a.element());
  }
  Pair x = halvesOf(a), y = halvesOf(b);
  Number product = a * b;
  Number error = x.high * y.high - product + x.high * y.low + x.low * y.high +
                 x.low * y.low;
  Pair sum = Pair::sum(c, product);
  Number rest = roundedToOdd(Pair::sum(sum.low, error));
  // A finite product that overflows does not cancel an infinite addend.
  Number plain =
      sum.high.unless(isFinite(a) & isFinite(b) & abs(c).equals(kInfinity), c);
  return plain.unless(isFinite(rest) & rest.differs(0), sum.high + rest);
}

Number withSign(const Number &magnitude, const Number &sign) {
  Number bits = magnitude.bits();
  Number mask = bits.like(APInt::getSignMask(bits.width()));
  return (bits ^ ((bits ^ sign.bits()) & mask)).as(magnitude.element());
}

/// An f32 as an f64, by way of its bits. Mesa takes a plain extension to undo a
/// truncation before it, and flushes subnormals.
Number extension(const Number &x, Type f64) {
  Number bits = x.bits() & 0x7fffffff;
  Number size = bits.as(x.element()).to<arith::ExtFOp>(f64);
  Number subnormal = bits.to<arith::SIToFPOp>(f64) * 0x1p-149;
  return withSign(size.unless(bits < 0x800000, subnormal),
                  x.bits().to<arith::SIToFPOp>(f64));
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
      : root(root), emitter(root), isSoftware(target.simdBytes != 0),
        emulatesFma(isSoftware && target.f64) {}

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
        .Case([&](arith::DivFOp) {
          return isSoftware ? Result() : quotient(x, y);
        })
        .Case(
            [&](math::SqrtOp) { return isSoftware ? Result() : squareRoot(x); })
        .Case([&](arith::ExtFOp widen) {
          Type wide = getElementTypeOrSelf(widen.getType());
          return isSoftware && x.isSingle() && wide.isF64() ? extension(x, wide)
                                                            : Result();
        })
        .Case([&](math::FmaOp fma) {
          // A product's own FMAs may round twice.
          bool mustFuse =
              emulatesFma && fma.getFastmath() == arith::FastMathFlags::none;
          return mustFuse ? fusedMultiplyAdd(x, {emitter, fma.getB()}, y)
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
  /// A driver that runs on the CPU divides correctly, and does not fuse.
  bool isSoftware, emulatesFma;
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
