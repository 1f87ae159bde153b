// With room for three inputs, the map `y = a + b + c + d * e` becomes
//
//   t = a + b + c
//   y = t + d * e
//
// The *slice* of a scalar op is all that it needs of the body, back to the
// inputs and the temporaries made so far. The ops are visited in order:
//
//  1. While an op's slice is too large for one map, its largest operand becomes
//     a temporary, which a map of its own computes from that operand's slice.
//  2. A value that several slices share, and that is no temporary, is computed
//     in each. So one result for each map is always enough.
//  3. A temporary has the type of its value, so no rounding step is added.
//
// Cutting the body in program order would be simpler, but any number of values
// can be live across such a cut.

#include "passes/frontend/SplitCode.h"

#include "dialects/hetero/CodeSize.h"
#include "passes/frontend/Cleanup.h"
#include "passes/frontend/ScalarCode.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace hetero::passes {
namespace {

/// Makes `gemm` return its accumulator, and its epilogue a map that reads it.
ir::MapOp detachEpilogue(ir::GemmOp gemm) {
  RankedTensorType type = gemm.getType();
  SmallVector<Value> inputs = {gemm};
  SmallVector<Axes> axes = {identityAxes(type.getRank())};
  for (auto [index, input] : llvm::enumerate(gemm.getInputs())) {
    inputs.push_back(input);
    axes.emplace_back(gemm.getAxesOfInput(index));
  }
  OpBuilder builder(gemm.getContext());
  builder.setInsertionPointAfter(gemm);
  auto map = ir::MapOp::create(builder, gemm.getLoc(), type, inputs, axes);
  map.getBody().takeBody(gemm.getEpilogue());
  map->setDiscardableAttrs(gemm->getDiscardableAttrDictionary());

  gemm.getResult().replaceAllUsesExcept(map, map);
  gemm.getResult().setType(type.clone(gemm.getAccumulatorType()));
  gemm.getInputsMutable().clear();
  gemm.setInputAxesAttr(builder.getArrayAttr({}));
  gemm->setDiscardableAttrs(builder.getDictionaryAttr({}));
  return map;
}

class Splitter {
public:
  Splitter(ir::MapOp map, const InputBudget &budget, SizeTracer &tracer)
      : map(map), body(map.getBody().front()), budget(budget), builder(map),
        sizes(tracer.buildSizes(builder, map)) {}

  SmallVector<ir::MapOp> run();

private:
  /// How a value of the body is read from outside.
  struct Read {
    Value input;
    Axes axes;
    int64_t cost = 0;
  };
  struct Slice {
    SmallVector<Value> leaves; ///< The values that are read.
    SmallVector<Operation *> ops;
    int64_t cost = 0, codeSize = 0;
  };

  void addRead(Value value, Value input, ArrayRef<int64_t> axes) {
    reads[value] = {input, Axes(axes), budget.costOf(input)};
  }
  Slice sliceOf(Value value) const;
  bool fits(const Slice &slice) const;
  Value findLargestOperand(Value value) const;
  void shrinkSlice(Value value);
  ir::MapOp buildMap(Value value);

  ir::MapOp map;
  Block &body;
  const InputBudget &budget;
  OpBuilder builder;
  SmallVector<OpFoldResult> sizes;
  DenseMap<Value, Read> reads;
  SmallVector<ir::MapOp> pieces;
};

Splitter::Slice Splitter::sliceOf(Value value) const {
  Slice slice;
  DenseSet<Operation *> visited;
  SetVector<Value> values;
  values.insert(value);
  for (size_t next = 0; next < values.size(); ++next) {
    Operation *op = values[next].getDefiningOp();
    if (auto read = reads.find(values[next]); read != reads.end()) {
      slice.leaves.push_back(values[next]);
      slice.cost += read->second.cost;
    } else if (visited.insert(op).second) {
      slice.ops.push_back(op);
      slice.codeSize += ir::expandedSize(op);
      values.insert_range(op->getOperands());
    }
  }
  return slice;
}

bool Splitter::fits(const Slice &slice) const {
  return slice.cost <= budget.limit && std::ssize(slice.ops) <= kMaxFusedOps &&
         slice.codeSize <= kMaxFusedSize;
}

/// Null if every operand is read from outside or needs nothing, as a constant.
Value Splitter::findLargestOperand(Value value) const {
  Value largest;
  std::pair<int64_t, int64_t> largestSize;
  for (Value operand : value.getDefiningOp()->getOperands()) {
    if (reads.contains(operand) ||
        operand.getDefiningOp()->getNumOperands() == 0)
      continue;
    Slice slice = sliceOf(operand);
    std::pair size(slice.cost, slice.codeSize);
    if (!largest || size > largestSize)
      std::tie(largest, largestSize) = std::pair(operand, size);
  }
  return largest;
}

/// Rule 1.
void Splitter::shrinkSlice(Value value) {
  while (!reads.contains(value) && !fits(sliceOf(value))) {
    Value operand = findLargestOperand(value);
    if (!operand)
      return;
    addRead(operand, buildMap(operand), identityAxes(std::ssize(sizes)));
  }
}

ir::MapOp Splitter::buildMap(Value value) {
  // A new temporary can add an input to a slice that did fit.
  shrinkSlice(value);
  Slice slice = sliceOf(value);
  ScalarCode code(map.getLoc());
  IRMapping mapping;
  llvm::sort(slice.ops, std::mem_fn(&Operation::isBeforeInBlock));
  for (Value leaf : slice.leaves) {
    const Read &read = reads.at(leaf);
    mapping.map(leaf, code.readAs(leaf.getType(), read.input, read.axes));
  }
  for (Operation *op : slice.ops)
    code.builder().clone(*op, mapping);
  return pieces.emplace_back(
      code.finishMap(builder, mapping.lookup(value), sizes));
}

SmallVector<ir::MapOp> Splitter::run() {
  eraseDeadOps(body);
  for (auto [index, input] : llvm::enumerate(map.getInputs()))
    addRead(body.getArgument(index), input, map.getAxesOfInput(index));
  for (Operation &op : body)
    for (Value result : op.getResults())
      shrinkSlice(result);

  ir::MapOp last = buildMap(body.getTerminator()->getOperand(0));
  last.setScheduleAttr(map.getScheduleAttr());
  last->setDiscardableAttrs(map->getDiscardableAttrDictionary());
  map.replaceAllUsesWith(last.getResult());
  return pieces;
}

} // namespace

SmallVector<ir::MapOp> splitCode(Operation *op, const InputBudget &budget,
                                 SizeTracer &sizes) {
  auto gemm = dyn_cast<ir::GemmOp>(op);
  ir::MapOp map = gemm ? detachEpilogue(gemm) : cast<ir::MapOp>(op);
  SmallVector<ir::MapOp> pieces = Splitter(map, budget, sizes).run();
  sizes.forget(map);
  map.erase();
  return pieces;
}

} // namespace hetero::passes
