#include "compiler/builder/Accumulation.h"

#include "compiler/builder/ExprNode.h"
#include "runtime/support/Elements.h"

namespace hetero::compiler {
namespace {

using runtime::isInteger;

/// Of one part, for a complex number.
int bitsOf(ElementType type) {
  return 8 * runtime::bytesOf(runtime::storedTypeOf(type));
}

bool isNarrowInteger(ElementType type) {
  return isInteger(type) && bitsOf(type) < 64;
}

passes::IntegerRange rangeOf(ElementType type) {
  return passes::IntegerRange::ofType(bitsOf(type), runtime::isUnsigned(type));
}

/// Where the sum of integer factors goes, after any integer arithmetic on it.
class SumUses {
public:
  explicit SumUses(const Gemm &gemm) {
    cast(visit(ExprNode::of(gemm.epilogue)), gemm.result);
  }

  bool becomesFloat = false, isCastToInteger = false;

private:
  /// Of several operands the last in this order wins.
  enum class Holds : std::uint8_t { OtherInteger, Sum, Float };

  Holds cast(Holds from, ElementType to) {
    if (from == Holds::Sum)
      (isInteger(to) ? isCastToInteger : becomesFloat) = true;
    if (!isInteger(to))
      return Holds::Float;
    return from == Holds::Sum && bitsOf(to) == 64 ? Holds::Sum
                                                  : Holds::OtherInteger;
  }

  Holds derive(const ExprNode &node) {
    using Kind = ExprNode::Kind;
    if (node.kind == Kind::Acc)
      return Holds::Sum;
    if (!node.isOpen)
      return isInteger(node.type) ? Holds::OtherInteger : Holds::Float;
    if (node.kind == Kind::Bitcast)
      return cast(Holds::OtherInteger, node.type);
    if (node.kind == Kind::Cast)
      return cast(visit(ExprNode::of(node.operands.front())), node.type);
    bool isReal = node.isEpilogueInput()
                      ? !isInteger(node.type)
                      : node.kind == Kind::Complex || node.needsReals();
    Holds holds = isReal ? Holds::Float : Holds::OtherInteger;
    bool readsSum = false;
    for (const Expr &operand : node.operands) {
      Holds each = visit(ExprNode::of(operand));
      readsSum |= each == Holds::Sum;
      holds = std::max(holds, each);
    }
    becomesFloat |= readsSum && holds == Holds::Float;
    return node.compares() ? Holds::OtherInteger : holds;
  }

  Holds visit(const ExprNode &node) {
    if (auto found = known.find(&node); found != known.end())
      return found->second;
    Holds holds = derive(node);
    return known[&node] = holds;
  }

  llvm::DenseMap<const ExprNode *, Holds> known;
};

} // namespace

Accumulation chooseAccumulation(const Gemm &gemm, std::int64_t k) {
  Accumulation inF64{.isInF64 = true,
                     .limbs = {{{.isUnsigned = runtime::isUnsigned(gemm.a)},
                                {.isUnsigned = runtime::isUnsigned(gemm.b)}}}};
  if (!isInteger(gemm.a) || !isInteger(gemm.b)) {
    bool widens =
        bitsOf(gemm.a) < 64 && bitsOf(gemm.b) < 64 && bitsOf(gemm.result) == 64;
    return widens ? inF64 : Accumulation();
  }
  SumUses uses(gemm);
  if (!isNarrowInteger(gemm.a) || !isNarrowInteger(gemm.b))
    return uses.becomesFloat ? inF64 : Accumulation();
  if (isNarrowInteger(gemm.result) && !uses.becomesFloat)
    return {};

  passes::IntegerRange a = rangeOf(gemm.a), b = rangeOf(gemm.b);
  if (std::int64_t longest = passes::longestSumInI32(a, b); k <= longest) {
    // A quantised layer of bytes keeps the op's own alpha and C.
    bool isQuantised = bitsOf(gemm.a) == 8 && bitsOf(gemm.b) == 8 &&
                       isNarrowInteger(gemm.result);
    return {.scalesInEpilogue = !isQuantised, .maxK = longest};
  }
  passes::LimbPlan plan = passes::chooseLimbs(a, b, k);
  return {.isInF64 = true,
          .givesI64 = uses.isCastToInteger,
          .scalesInEpilogue = true,
          .limbs = plan.limbs,
          .maxK = std::min(plan.maxK, runtime::kMaxSize)};
}

} // namespace hetero::compiler
