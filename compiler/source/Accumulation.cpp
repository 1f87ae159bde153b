#include "compiler/source/Accumulation.h"

#include "compiler/source/ExprNode.h"
#include "runtime/support/Elements.h"

#include "llvm/ADT/SetVector.h"

#include <algorithm>

namespace hetero::compiler {
namespace {

using runtime::isFloat;

/// Three limbs of 11 bits keep the sums of the longest K below 2^53.
constexpr int kMaxLimbs = 3;

int bitsOf(ElementType type) { return 8 * runtime::bytesOf(type); }

struct IntegerRange {
  std::int64_t least, most;
};

IntegerRange rangeOf(ElementType type) {
  std::int64_t half = std::int64_t{1} << (bitsOf(type) - 1);
  return type == ElementType::U8 ? IntegerRange{0, 2 * half - 1}
                                 : IntegerRange{-half, half - 1};
}

std::int64_t longestSumInI32(const Gemm &gemm) {
  IntegerRange a = rangeOf(gemm.a), b = rangeOf(gemm.b);
  IntegerRange sum = rangeOf(ElementType::I32);
  std::int64_t most = std::max(a.least * b.least, a.most * b.most);
  std::int64_t least = std::min(a.least * b.most, a.most * b.least);
  return least == 0 ? sum.most / most
                    : std::min(sum.most / most, sum.least / least);
}

Limbs cut(ElementType type, int count) {
  return {count, (bitsOf(type) + count - 1) / count};
}

std::int64_t largestMagnitude(ElementType type, Limbs limbs) {
  if (limbs.count > 1)
    return (std::int64_t{1} << limbs.bits) - 1;
  return std::max(-rangeOf(type).least, rangeOf(type).most);
}

Accumulation inLimbs(const Gemm &gemm, int ofA, int ofB) {
  constexpr std::int64_t kExactInF64 = std::int64_t{1} << 53;
  Limbs a = cut(gemm.a, ofA), b = cut(gemm.b, ofB);
  std::int64_t term = largestMagnitude(gemm.a, a) * largestMagnitude(gemm.b, b);
  return {true, true, {a, b}, std::min(kExactInF64 / term, runtime::kMaxSize)};
}

Accumulation inFewestLimbs(const Gemm &gemm, std::int64_t k) {
  auto products = [](const Accumulation &way) {
    return way.limbs[0].count * way.limbs[1].count;
  };
  Accumulation best = inLimbs(gemm, kMaxLimbs, kMaxLimbs);
  for (int ofA = 1; ofA <= kMaxLimbs; ++ofA)
    for (int ofB = 1; ofB <= kMaxLimbs; ++ofB)
      if (Accumulation way = inLimbs(gemm, ofA, ofB);
          way.maxK >= k && products(way) < products(best))
        best = way;
  return best;
}

bool castsToInteger(const Expr &epilogue) {
  llvm::SetVector<const ExprNode *> nodes;
  nodes.insert(&ExprNode::of(epilogue));
  for (size_t next = 0; next < nodes.size(); ++next)
    for (const Expr &operand : nodes[next]->operands)
      nodes.insert(&ExprNode::of(operand));
  return llvm::any_of(nodes, [](const ExprNode *node) {
    return node->kind == ExprNode::Kind::Cast && !isFloat(node->type);
  });
}

} // namespace

bool needsWholeIntegerSums(const Gemm &gemm) {
  // `hetero.gemm` refuses a factor of i64, with a message of its own.
  auto isInteger = [](ElementType type) {
    return !isFloat(type) && type != ElementType::I64;
  };
  return isInteger(gemm.a) && isInteger(gemm.b) && !isInteger(gemm.result);
}

Accumulation chooseAccumulation(const Gemm &gemm, std::int64_t k) {
  if (!needsWholeIntegerSums(gemm)) {
    auto isNarrow = [](ElementType type) { return bitsOf(type) < 64; };
    return {.isInF64 =
                isNarrow(gemm.a) && isNarrow(gemm.b) && !isNarrow(gemm.result)};
  }
  if (std::int64_t longest = longestSumInI32(gemm); k <= longest)
    return {.maxK = longest};
  if (isFloat(gemm.result) && !castsToInteger(gemm.epilogue))
    return {.isInF64 = true};
  return inFewestLimbs(gemm, k);
}

} // namespace hetero::compiler
