#include "passes/frontend/Limbs.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

#include <bit>
#include <cmath>

using namespace mlir;

namespace hetero::passes {
namespace {

/// Three limbs of 11 bits keep the sums of the longest K below 2^53.
constexpr int kMaxLimbs = 3;
constexpr int64_t kExactInF64 = int64_t{1} << 53;

Limbs cut(IntegerRange range, int count) {
  return {count, (range.bits() + count - 1) / count, range.least >= 0};
}

int64_t largestMagnitude(IntegerRange range, Limbs limbs) {
  if (limbs.count > 1)
    return (int64_t{1} << limbs.bits) - 1;
  return std::max({-range.least, range.most, int64_t{1}});
}

LimbPlan planOf(IntegerRange a, int countOfA, IntegerRange b, int countOfB) {
  Limbs ofA = cut(a, countOfA), ofB = cut(b, countOfB);
  return {{ofA, ofB},
          kExactInF64 / largestMagnitude(a, ofA) / largestMagnitude(b, ofB)};
}

/// An op of an i64 and a constant.
template <typename Op>
Value withConstant(ImplicitLocOpBuilder &builder, Value value,
                   uint64_t number) {
  return Op::create(builder, value,
                    arith::ConstantIntOp::create(builder, value.getType(),
                                                 static_cast<int64_t>(number)));
}

/// A map that gives one limb of each element of `factor`, or all of it, in f64.
Value widenLimb(ImplicitLocOpBuilder &builder, Value factor, Limbs limbs,
                int limb) {
  auto tensor = cast<RankedTensorType>(factor.getType());
  auto map = ir::MapOp::create(builder, tensor.clone(builder.getF64Type()),
                               factor, {identityAxes(tensor.getRank())});
  Block *body = &map.getBody().front();
  auto code = ImplicitLocOpBuilder::atBlockEnd(builder.getLoc(), body);
  Value value = body->getArgument(0);
  if (limbs.count > 1) {
    value = ir::convertScalar(code, code.getLoc(), value, code.getI64Type(),
                              limbs.isUnsigned);
    value =
        withConstant<arith::ShRSIOp>(code, value, int64_t{limb} * limbs.bits);
    if (limb + 1 < limbs.count)
      value =
          withConstant<arith::AndIOp>(code, value, llvm::maxUIntN(limbs.bits));
  }
  ir::YieldOp::create(code,
                      ir::convertScalar(code, code.getLoc(), value,
                                        code.getF64Type(), limbs.isUnsigned));
  return map;
}

} // namespace

IntegerRange IntegerRange::ofType(int bits, bool isUnsigned) {
  if (isUnsigned)
    return {0, static_cast<int64_t>(llvm::maxUIntN(bits))};
  return {llvm::minIntN(bits), llvm::maxIntN(bits)};
}

int IntegerRange::bits() const {
  auto magnitude = static_cast<uint64_t>(std::max(most, ~least));
  return static_cast<int>(std::bit_width(magnitude)) + (least < 0 ? 1 : 0);
}

int64_t longestSumInI32(IntegerRange a, IntegerRange b) {
  if (a.bits() >= 32 || b.bits() >= 32)
    return 0;
  auto [least, most] =
      std::minmax({a.least * b.least, a.least * b.most, a.most * b.least,
                   a.most * b.most, int64_t{-1}, int64_t{1}});
  return std::min(INT32_MAX / most, INT32_MIN / least);
}

LimbPlan chooseLimbs(IntegerRange a, IntegerRange b, int64_t k) {
  LimbPlan best = planOf(a, kMaxLimbs, b, kMaxLimbs);
  for (int ofA = 1; ofA <= kMaxLimbs; ++ofA)
    for (int ofB = 1; ofB <= kMaxLimbs; ++ofB)
      if (LimbPlan plan = planOf(a, ofA, b, ofB);
          plan.maxK >= k && plan.products() < best.products())
        best = plan;
  return best;
}

LimbProducts::LimbProducts(ImplicitLocOpBuilder &builder, Value a, Value b,
                           std::array<Limbs, 2> limbs,
                           ArrayRef<int64_t> resultShape) {
  auto [limbsOfA, limbsOfB] = limbs;
  SmallVector<Value> ofA, ofB;
  for (int limb : llvm::seq(limbsOfA.count))
    ofA.push_back(widenLimb(builder, a, limbsOfA, limb));
  for (int limb : llvm::seq(limbsOfB.count))
    ofB.push_back(widenLimb(builder, b, limbsOfB, limb));
  auto type = RankedTensorType::get(resultShape, builder.getF64Type());
  for (int i : llvm::seq(limbsOfA.count))
    for (int j : llvm::seq(limbsOfB.count))
      products.emplace_back(ir::GemmOp::create(builder, type, ofA[i], ofB[j]),
                            i * limbsOfA.bits + j * limbsOfB.bits);
}

/// The element of each product as an i64, with its shift.
SmallVector<std::pair<Value, int>>
LimbProducts::readAsIntegers(ScalarCode &code, Value highest) const {
  ImplicitLocOpBuilder in(highest.getLoc(), code.builder());
  Axes axes = identityAxes(last().getType().getRank());
  SmallVector<std::pair<Value, int>> terms;
  for (auto [gemm, shift] : products) {
    Value element = gemm == last() ? highest : code.read(gemm, axes);
    terms.emplace_back(arith::FPToSIOp::create(in, in.getI64Type(), element),
                       shift);
  }
  return terms;
}

Value LimbProducts::joinInI64(ScalarCode &code, Value highest) const {
  auto terms = readAsIntegers(code, highest);
  ImplicitLocOpBuilder in(highest.getLoc(), code.builder());
  Value sum = terms.front().first;
  for (auto [term, shift] : llvm::drop_begin(terms))
    sum = arith::AddIOp::create(in, sum,
                                withConstant<arith::ShLIOp>(in, term, shift));
  return sum;
}

/// A sum of i32 products is below 2^93. Its bits from 40 up are therefore exact
/// in one f64 and the rest in another, and only adding those two can round.
Value LimbProducts::joinInF64(ScalarCode &code, Value highest) const {
  constexpr int kLowBits = 40;
  if (products.size() == 1)
    return highest;
  auto terms = readAsIntegers(code, highest);
  ImplicitLocOpBuilder in(highest.getLoc(), code.builder());
  Value high, low;
  auto addTo = [&](Value &sum, Value term) {
    sum = sum ? arith::AddIOp::create(in, sum, term) : term;
  };
  for (auto [term, shift] : terms) {
    if (shift >= kLowBits) {
      addTo(high, withConstant<arith::ShLIOp>(in, term, shift - kLowBits));
      continue;
    }
    addTo(high, withConstant<arith::ShRSIOp>(in, term, kLowBits - shift));
    addTo(low, withConstant<arith::AndIOp>(
                   in, withConstant<arith::ShLIOp>(in, term, shift),
                   llvm::maxUIntN(kLowBits)));
  }
  auto real = [&](Value whole) -> Value {
    return arith::SIToFPOp::create(in, in.getF64Type(), whole);
  };
  Value scale = arith::ConstantOp::create(
      in, in.getF64FloatAttr(std::ldexp(1, kLowBits)));
  Value scaled = arith::MulFOp::create(in, real(high), scale);
  return arith::AddFOp::create(in, scaled, real(low));
}

} // namespace hetero::passes
