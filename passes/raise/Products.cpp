// A term is a contraction if its factors and masks can be dealt out to two
// operands. The two factors with the most axes decide what those span. A mask
// puts zeros into each operand that spans its axes. Any other term becomes a
// plain reduction.

#include "passes/raise/Products.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace hetero::raise {
namespace {

using arith::CmpFPredicate;
using arith::CmpIPredicate;

struct Operand {
  Vars axes;
  SmallVector<SummandFactor> factors;
  SmallVector<Field> masks;
  /// Whether one of `masks` is missing from the other operand.
  bool hasOwnMask = false;
};

bool spans(ArrayRef<Var> axes, const Field &field) {
  return unite(axes, field.axes).size() == axes.size();
}

Value convert(Body &body, Value value, Type type, bool isUnsigned = false) {
  return convertScalarToDtype(body.builder, body.builder.getLoc(), value, type,
                              isUnsigned);
}

Field convert(Output &output, const Field &field, Type type) {
  if (field.elementType() == type)
    return field;
  Body body(output);
  return body.finish(convert(body, body.read(field), type), field.axes);
}

template <typename FloatOp, typename IntegerOp>
Value apply(Body &body, Value x, Value y) {
  if (isa<FloatType>(x.getType()))
    return FloatOp::create(body.builder, x, y);
  return IntegerOp::create(body.builder, x, y);
}

Value add(Body &body, Value x, Value y, bool subtracts) {
  return subtracts ? apply<arith::SubFOp, arith::SubIOp>(body, x, y)
                   : apply<arith::AddFOp, arith::AddIOp>(body, x, y);
}

Value multiply(Body &body, ArrayRef<SummandFactor> factors, Type type) {
  Value product;
  for (const SummandFactor &factor : factors) {
    Value value =
        convert(body, body.read(factor.field), type, factor.isUnsigned);
    product = product
                  ? apply<arith::MulFOp, arith::MulIOp>(body, product, value)
                  : value;
  }
  return product;
}

Value selectIfAll(Body &body, ArrayRef<Field> masks, Value x, Value otherwise) {
  for (const Field &mask : masks)
    x = arith::SelectOp::create(body.builder, body.read(mask), x, otherwise);
  return x;
}

std::optional<std::array<Operand, 2>> dealOut(ArrayRef<SummandFactor> factors,
                                              ArrayRef<Field> masks,
                                              ArrayRef<Var> summed) {
  if (factors.size() < 2)
    return std::nullopt;
  std::array<Operand, 2> operands;
  std::array<size_t, 2> seeds = {factors.size(), factors.size()};
  for (int side : {0, 1}) {
    std::pair<size_t, size_t> best;
    for (auto [index, factor] : llvm::enumerate(factors)) {
      std::pair<size_t, size_t> score = {
          unite(unite(operands[0].axes, summed), factor.field.axes).size(),
          factor.field.axes.size() + 1};
      if (index != seeds[0] || side == 0)
        if (score > best)
          std::tie(best, seeds[side]) = std::pair(score, index);
    }
    operands[side].axes = unite(factors[seeds[side]].field.axes, summed);
  }
  if (seeds[0] > seeds[1]) {
    std::swap(seeds[0], seeds[1]);
    std::swap(operands[0], operands[1]);
  }
  // A factor that fits both stays with its neighbour in the source.
  for (auto [index, factor] : llvm::enumerate(factors)) {
    int side = index >= seeds[1] ? 1 : 0;
    if (!spans(operands[side].axes, factor.field))
      side = 1 - side;
    if (!spans(operands[side].axes, factor.field))
      return std::nullopt;
    operands[side].factors.push_back(factor);
  }
  for (const Field &mask : masks) {
    bool fits[] = {spans(operands[0].axes, mask),
                   spans(operands[1].axes, mask)};
    if (!fits[0] && !fits[1])
      return std::nullopt;
    for (int side : {0, 1})
      if (fits[side]) {
        operands[side].masks.push_back(mask);
        operands[side].hasOwnMask |= !fits[1 - side];
      }
  }
  return operands;
}

/// A single factor keeps its narrow type, and the contraction widens it.
SummandFactor buildOperand(Output &output, const Operand &operand, Type type) {
  SummandFactor result = operand.factors.front();
  if (operand.factors.size() == 1)
    type = result.field.elementType();
  Body body(output);
  Value value = multiply(body, operand.factors, type);
  if (!operand.masks.empty())
    value = selectIfAll(body, operand.masks, value, body.constant(type, 0));
  result.field = body.finish(value);
  return result;
}

Field contract(Output &output, const Field &start,
               ArrayRef<SummandFactor> operands, ArrayRef<Var> summed,
               bool subtracts = false) {
  Body body(output);
  return body.reduce(start, summed, [&](Value sum) {
    return add(body, sum, multiply(body, operands, sum.getType()), subtracts);
  });
}

/// -1, 0 or 1 as a byte: the sign of `x` where its magnitude exceeds `floor`.
Value signBeyond(Body &body, Value x, double floor) {
  Type byte = body.builder.getI8Type();
  auto is = [&](CmpFPredicate predicate, double bound) {
    Value limit = body.constant(x.getType(), bound);
    return convert(body,
                   arith::CmpFOp::create(body.builder, predicate, x, limit),
                   byte, /*isUnsigned=*/true);
  };
  bool isStrict = floor == 0;
  Value above = is(isStrict ? CmpFPredicate::OGT : CmpFPredicate::OGE, floor);
  Value below = is(isStrict ? CmpFPredicate::OLT : CmpFPredicate::OLE, -floor);
  return arith::SubIOp::create(body.builder, above, below);
}

/// A zero that a mask put into one operand must not meet an infinity or a NaN
/// in the other, as the loops never multiplied those. So they are replaced by
/// their signs, and two products of bytes find where they do count: the number
/// of such terms, and the sum of their signs. Where the two agree the result is
/// infinite, and otherwise it is NaN.
Field contractMasked(Output &output, const Field &start,
                     const std::array<Operand, 2> &operands,
                     const std::array<SummandFactor, 2> &raw,
                     ArrayRef<Var> summed, bool subtracts) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  Type type = start.elementType(), byte = output.builder.getI8Type();
  auto map = [&](const SummandFactor &x,
                 function_ref<Value(Body &, Value)> code) {
    Body body(output);
    return SummandFactor{body.finish(code(body, multiply(body, x, type)))};
  };
  auto isSpecial = [&](Body &body, Value x) -> Value {
    Value size = math::AbsFOp::create(body.builder, x);
    return arith::CmpFOp::create(body.builder, CmpFPredicate::UGE, size,
                                 body.constant(type, kInfinity));
  };
  std::array<SummandFactor, 2> finite = raw;
  for (int side : {0, 1})
    if (operands[1 - side].hasOwnMask)
      finite[side] = map(raw[side], [&](Body &body, Value x) {
        Value sign = convert(body, signBeyond(body, x, 0), type);
        return arith::SelectOp::create(body.builder, isSpecial(body, x), sign,
                                       x);
      });
  Field result = contract(output, start, finite, summed, subtracts);

  for (int side : {0, 1}) {
    if (!operands[1 - side].hasOwnMask)
      continue;
    Body zeros(output), ones(output), fix(output);
    Field zero = zeros.finish(zeros.constant(fix.builder.getI32Type(), 0));
    Value one = ones.constant(byte, 1);
    SummandFactor counted = {ones.finish(selectIfAll(
        ones, operands[1 - side].masks, one, ones.constant(byte, 0)))};
    SummandFactor special = map(raw[side], [&](Body &body, Value x) {
      return convert(body, isSpecial(body, x), byte, /*isUnsigned=*/true);
    });
    SummandFactor signs = map(raw[1 - side], [](Body &body, Value x) {
      return signBeyond(body, x, 0);
    });
    SummandFactor infinities = map(raw[side], [&](Body &body, Value x) {
      return signBeyond(body, x, kInfinity);
    });
    Value count = fix.read(contract(output, zero, {counted, special}, summed));
    Value balance =
        fix.read(contract(output, zero, {signs, infinities}, summed));

    ImplicitLocOpBuilder &at = fix.builder;
    Value agree = arith::CmpIOp::create(at, CmpIPredicate::eq, count,
                                        math::AbsIOp::create(at, balance));
    Value sign = convert(fix, balance, type);
    Value none = fix.constant(type, 0);
    Value chosen = arith::SelectOp::create(at, agree, sign, none);
    Value extra =
        arith::MulFOp::create(at, chosen, fix.constant(type, kInfinity));
    Value sum = fix.read(result), changed = add(fix, sum, extra, subtracts);
    Value any = arith::CmpIOp::create(at, CmpIPredicate::ne, count,
                                      fix.constant(count.getType(), 0));
    result =
        fix.finish(arith::SelectOp::create(at, any, changed, sum), result.axes);
  }
  return result;
}

Field reducePlainly(Output &output, const Field &start, const Summand &term,
                    ArrayRef<SummandFactor> factors, ArrayRef<Field> masks,
                    ArrayRef<Var> summed) {
  Body body(output);
  return body.reduce(start, summed, [&](Value sum) -> Value {
    Value value = multiply(body, factors, term.type);
    if (!term.combiner) {
      Value nothing = body.constant(term.type, term.isNegated ? 0.0 : -0.0);
      return add(body, sum, selectIfAll(body, masks, value, nothing),
                 term.isNegated);
    }
    IRMapping mapping;
    mapping.map(term.joined, sum);
    mapping.map(term.factors.front(), value);
    if (auto select = dyn_cast<arith::SelectOp>(term.combiner))
      body.builder.clone(*select.getCondition().getDefiningOp(), mapping);
    Operation *joined = body.builder.clone(*term.combiner, mapping);
    return selectIfAll(body, masks, joined->getResult(0), sum);
  });
}

} // namespace

Field accumulate(Output &output, const Field &start, const Summand &term,
                 ArrayRef<SummandFactor> factors, ArrayRef<Field> masks,
                 ArrayRef<Var> summed) {
  Field sum = convert(output, start, term.type);
  SmallVector<Field> inner, outer;
  for (const Field &mask : masks)
    (unite(mask.axes, summed).size() < mask.axes.size() + summed.size() ? inner
                                                                        : outer)
        .push_back(mask);

  std::optional<std::array<Operand, 2>> operands;
  if (!summed.empty())
    operands = dealOut(factors, inner, summed);
  bool isMasked = operands && isa<FloatType>(term.type) &&
                  ((*operands)[0].hasOwnMask || (*operands)[1].hasOwnMask);
  // With a vector as one operand, a reduction is as fast, and needs no care.
  if (!operands || (isMasked && llvm::any_of(*operands, [&](const Operand &x) {
                      return x.axes.size() == summed.size();
                    }))) {
    sum = reducePlainly(output, sum, term, factors, inner, summed);
  } else {
    std::array<SummandFactor, 2> built = {
        buildOperand(output, (*operands)[0], term.type),
        buildOperand(output, (*operands)[1], term.type)};
    sum = isMasked ? contractMasked(output, sum, *operands, built, summed,
                                    term.isNegated)
                   : contract(output, sum, built, summed, term.isNegated);
  }
  sum = convert(output, sum, start.elementType());
  if (outer.empty())
    return sum;
  Body body(output);
  Value changed = body.read(sum);
  return body.finish(selectIfAll(body, outer, changed, body.read(start)));
}

} // namespace hetero::raise
