// For each k, a thread adds the outer product of its rows of A and its columns
// of B to its accumulators. With two rows and one vector of four columns:
//
//   b = B[k, col : col + 4]
//   acc0 = fma(broadcast(A[row0, k]), b, acc0)
//   acc1 = fma(broadcast(A[row1, k]), b, acc1)

#include "passes/vectorize/Multiply.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

#include <numeric>

using namespace mlir;

namespace hetero::passes {

Value multiplyAdd(Builder &builder, Value x, Value y, Value acc) {
  if (getElementTypeOrSelf(acc).isInteger())
    return arith::AddIOp::create(builder, acc,
                                 arith::MulIOp::create(builder, x, y));
  if (isa<VectorType>(acc.getType()))
    return vector::FMAOp::create(builder, x, y, acc);
  return math::FmaOp::create(builder, x, y, acc);
}

Fragments multiplyWithFma(const ThreadGroup &group, tile::MmaOp mma,
                          const ThreadLayout &layout, Fragments accumulators) {
  Builder &builder = group.builder;
  int64_t depth = tile::tileTypeOf(mma.getA()).getDimSize(1);
  int64_t runOfK = std::gcd(depth, group.schedule.vector);
  Value zero = Int(builder, 0);
  Evaluator a(group,
              {.base = {layout.base[0], zero}, .run = {layout.run[0], runOfK}});
  Evaluator b(group,
              {.base = {zero, layout.base[1]}, .run = {runOfK, layout.run[1]}});

  Type type = accumulators.front().getType();
  int64_t length = lengthOf(type);
  auto readA = [&](int64_t row, int64_t k) -> Value {
    Value element = a.at(mma.getA(), {row, k});
    if (length == 1)
      return element;
    return vector::BroadcastOp::create(builder, type, element);
  };
  auto readB = [&](int64_t k, int64_t column) {
    SmallVector<Value> elements;
    for (int64_t i = 0; i < length; ++i)
      elements.push_back(b.at(mma.getB(), {k, column + i}));
    return pack(builder, type, elements);
  };

  for (int64_t k = 0; k < depth; ++k) {
    // Each operand is read just before its first use.
    DenseMap<int64_t, Value> ofRow, ofColumn;
    for (auto [index, acc] : llvm::enumerate(accumulators)) {
      auto [row, column] = layout.offsets[index * length];
      if (!ofRow.contains(row))
        ofRow[row] = readA(row, k);
      if (!ofColumn.contains(column))
        ofColumn[column] = readB(k, column);
      acc = multiplyAdd(builder, ofRow[row], ofColumn[column], acc);
    }
  }
  return accumulators;
}

} // namespace hetero::passes
