#include "passes/legalize/NarrowCasts.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <cmath>

using namespace mlir;

namespace hetero::passes {
namespace {

constexpr int kF32FractionBits = 23;
constexpr int kF32Bias = 127;
constexpr int64_t kF32Magnitude = 0x7fffffff;
constexpr int64_t kF32Infinity = 0x7f800000;

/// The bit patterns of a narrow float type.
struct NarrowEncoding {
  explicit NarrowEncoding(const llvm::fltSemantics &semantics)
      : width(static_cast<int>(APFloat::getSizeInBits(semantics))),
        fractionBits(static_cast<int>(APFloat::semanticsPrecision(semantics)) -
                     1),
        minExponent(APFloat::semanticsMinExponent(semantics)),
        largest(APFloat::getLargest(semantics).bitcastToAPInt().getSExtValue()),
        nan(APFloat::getQNaN(semantics).bitcastToAPInt().getSExtValue()),
        hasInfinity(APFloat::semanticsHasInf(semantics)) {}

  int64_t sign() const { return int64_t{1} << (width - 1); }
  /// How many bits of its fraction an f32 has beyond this type's.
  int droppedBits() const { return kF32FractionBits - fractionBits; }
  /// The difference of the exponents' biases, in the place of an f32's.
  int64_t rebias() const {
    return int64_t{kF32Bias - 1 + minExponent} << kF32FractionBits;
  }
  double smallestSubnormal() const {
    return std::ldexp(1.0, minExponent - fractionBits);
  }

  int width, fractionBits, minExponent;
  int64_t largest, nan;
  bool hasInfinity;
};

/// `bits >> count`, rounded to nearest even.
Number shiftRounded(const Number &bits, int count) {
  Number odd = (bits >> count) & 1;
  return (bits + odd + ((int64_t{1} << (count - 1)) - 1)) >> count;
}

bool computesOnNarrowFloats(Operation *op) {
  // These only move bits, or are casts that round by themselves.
  if (isa<arith::BitcastOp, arith::ConstantOp, arith::ExtFOp, arith::SelectOp,
          arith::SIToFPOp, arith::TruncFOp, arith::UIToFPOp>(op))
    return false;
  return (isa_and_present<arith::ArithDialect, math::MathDialect>(
              op->getDialect()) ||
          isa<vector::FMAOp>(op)) &&
         llvm::any_of(op->getOperandTypes(), isNarrowFloat);
}

} // namespace

bool isNarrowFloat(Type type) {
  return isa<Float16Type, BFloat16Type, Float8E4M3FNType, Float8E5M2Type>(
      getElementTypeOrSelf(type));
}

void widenToF32(Emitter &emitter, Operation *op) {
  if (!computesOnNarrowFloats(op))
    return;
  Type f32 = emitter.getF32Type();
  emitter.moveTo(op);
  for (OpOperand &operand : op->getOpOperands())
    if (isNarrowFloat(operand.get().getType()))
      operand.set(
          Number(emitter, operand.get()).to<arith::ExtFOp>(f32).value());
  emitter.setInsertionPointAfter(op);
  for (Value result : op->getResults()) {
    if (!isNarrowFloat(result.getType()))
      continue;
    Number wide(emitter, result);
    Type narrow = wide.element();
    result.setType(wide.withElement(f32));
    Value rounded = wide.to<arith::TruncFOp>(narrow).value();
    result.replaceAllUsesExcept(rounded, rounded.getDefiningOp());
  }
}

Number decodeNarrow(const Number &x) {
  NarrowEncoding format(x.semantics());
  Type f32 = x.builder().getF32Type();
  Number bits = x.bits().to<arith::ExtUIOp>(x.builder().getI32Type());
  if (x.element().isBF16())
    return (bits << format.droppedBits()).as(f32);

  Number magnitude = bits & (format.sign() - 1);
  Number normal = (magnitude << format.droppedBits()) + format.rebias();
  // No f32 on the way is subnormal, since a device may flush those.
  Number subnormal =
      magnitude.to<arith::SIToFPOp>(f32) * format.smallestSubnormal();
  Number result =
      normal.unless(magnitude > format.largest, normal | kF32Infinity)
          .unless(magnitude < (1 << format.fractionBits), subnormal.bits());
  return (result | ((bits & format.sign()) << (32 - format.width))).as(f32);
}

Number encodeNarrow(const Number &x, FloatType type) {
  NarrowEncoding format(type.getFloatSemantics());
  Number bits = x.bits();
  Number magnitude = bits & kF32Magnitude;
  Number result = [&] {
    // bf16 has the exponents of f32: a carry reaches infinity by itself.
    if (type.isBF16())
      return shiftRounded(bits, format.droppedBits());
    Number normal =
        shiftRounded(magnitude - format.rebias(), format.droppedBits());
    int64_t overflow = format.largest + (format.hasInfinity ? 1 : 0);
    // In a sum with this, the last place is worth the smallest subnormal, so
    // the addition does the rounding.
    Number rounder =
        x.like(std::ldexp(format.smallestSubnormal(), kF32FractionBits));
    Number size = magnitude.as(x.element());
    Number subnormal = (size + rounder).bits() - rounder.bits();
    Number sign = (bits >> (32 - format.width)) & format.sign();
    return sign |
           normal.unless(normal > overflow, overflow)
               .unless(size < std::ldexp(1.0, format.minExponent), subnormal);
  }();
  return result.unless(magnitude > kF32Infinity, format.nan)
      .to<arith::TruncIOp>(x.builder().getIntegerType(format.width))
      .as(type);
}

Number truncateWithMode(const Number &x, FloatType type,
                        arith::RoundingMode mode) {
  using enum arith::RoundingMode;
  if (isNarrowFloat(x.element()))
    return truncateWithMode(x.to<arith::ExtFOp>(x.builder().getF32Type()), type,
                            mode);
  Number nearest = x.to<arith::TruncFOp>(type);
  if (mode == to_nearest_even)
    return nearest;

  // The answer is `nearest` or a neighbour, whose bits differ by 1.
  auto sizeOf = [&](const Number &bits) {
    return abs(bits.as(type).to<arith::ExtFOp>(x.element()));
  };
  Number bits = nearest.bits();
  Number size = abs(x);
  Number rounded = sizeOf(bits);
  Number isTooLarge = rounded > size;
  if (mode == toward_zero)
    return bits.unless(isTooLarge, bits - 1).as(type);

  // After the largest number of a type without infinity comes NaN, with which
  // the comparisons are false.
  Number next = sizeOf(bits + 1);
  Number isTooSmall = (rounded < size) & (next > size);
  if (mode == to_nearest_away) {
    // The scale keeps the distances normal, on a device that flushes others.
    Number scale = size.like(1).unless(size < 1, 0x1p60);
    Number scaled = size * scale;
    Number isTie = (scaled - rounded * scale).equals(next * scale - scaled);
    return bits.unless(isTooSmall & isTie, bits + 1).as(type);
  }
  Number outwards = mode == upward ? x > 0 : x < 0;
  return bits.unless(isTooSmall & outwards, bits + 1)
      .unless(isTooLarge & (outwards ^ 1), bits - 1)
      .as(type);
}

Number roundDoubleToOdd(const Number &x) {
  Type f32 = x.builder().getF32Type();
  Number nearest = x.to<arith::TruncFOp>(f32);
  Number back = nearest.to<arith::ExtFOp>(x.element());
  Number bits = nearest.bits();
  Number towardZero = bits.unless(abs(back) > abs(x), bits - 1);
  return towardZero.unless(back.differs(x), towardZero | 1).as(f32);
}

Number roundIntegerToOdd(const Number &x, bool isSigned) {
  Type f32 = x.builder().getF32Type();
  auto convert = [&](const Number &value) {
    return isSigned ? value.to<arith::SIToFPOp>(f32)
                    : value.to<arith::UIToFPOp>(f32);
  };
  // Only bf16 reaches past 2^24, where f32 stops being exact. From 2^size on,
  // it keeps bits down to `size - 7`, so those below `size - 10` can be folded
  // into that one. This leaves no more than 24 up to 2^(size + 14).
  Number nearest = convert(x);
  Number folded = x;
  for (unsigned size = 24; size < x.width(); size += 14) {
    int64_t low = (int64_t{1} << (size - 10)) - 1;
    Number sticky = (x | ((x & low) + low)) & ~low;
    folded = folded.unless(
        abs(nearest) >= std::ldexp(1.0, static_cast<int>(size)), sticky);
  }
  return folded.value() == x.value() ? nearest : convert(folded);
}

} // namespace hetero::passes
