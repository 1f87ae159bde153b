// For each k, a thread adds the outer product of its rows of A and its columns
// of B to its sums.

#include "passes/vectorize/Multiply.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

#include <numeric>

using namespace mlir;

namespace hetero::passes {

Value multiplyAdd(Builder &builder, Value x, Value y, Value sum) {
  if (getElementTypeOrSelf(sum).isInteger())
    return arith::AddIOp::create(builder, sum,
                                 arith::MulIOp::create(builder, x, y));
  if (isa<VectorType>(sum.getType()))
    return vector::FMAOp::create(builder, x, y, sum);
  return math::FmaOp::create(builder, x, y, sum);
}

Pieces multiplyWithFma(const Team &team, tile::MmaOp mma, const Share &share,
                       Pieces sums) {
  Builder &builder = team.builder;
  int64_t depth = tile::tileTypeOf(mma.getA()).getDimSize(1);
  int64_t runOfK = std::gcd(depth, team.schedule.vector);
  Value zero = Int(builder, 0);
  Evaluator a(team,
              {.base = {share.base[0], zero}, .run = {share.run[0], runOfK}});
  Evaluator b(team,
              {.base = {zero, share.base[1]}, .run = {runOfK, share.run[1]}});

  Type type = sums.front().getType();
  int64_t length = lengthOf(type);
  for (int64_t k = 0; k < depth; ++k) {
    DenseMap<int64_t, Value> rows, columns;
    for (auto [index, sum] : llvm::enumerate(sums)) {
      auto [row, column] = share.offsets[index * length];
      Value &x = rows[row], &y = columns[column];
      if (!x) {
        x = a.at(mma.getA(), {row, k});
        if (length > 1)
          x = vector::BroadcastOp::create(builder, type, x);
      }
      if (!y) {
        SmallVector<Value> elements;
        for (int64_t i = 0; i < length; ++i)
          elements.push_back(b.at(mma.getB(), {k, column + i}));
        y = pack(builder, type, elements);
      }
      sum = multiplyAdd(builder, x, y, sum);
    }
  }
  return sums;
}

} // namespace hetero::passes
