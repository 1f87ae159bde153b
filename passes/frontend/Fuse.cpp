// Visits the ops in order, and lets each take in what produces its inputs.
//
// A map goes into its reader if
//  1. neither adds up an axis, and the map has no schedule;
//  2. each of its elements is then still computed once, or it is cheap; and
//  3. the fused code stays within the limits below.
//
// A map becomes the epilogue of a gemm if it also
//  4. is that gemm's only reader, and reads each element at its own position.
//
// A value with two readers that meet again, as in `x * tanh(x)`, needs no rule
// of its own: the last map takes in the other, and is then the only reader.

#include "dialects/hetero/CodeSize.h"
#include "dialects/hetero/Limits.h"
#include "passes/frontend/Cleanup.h"
#include "passes/frontend/Passes.h"
#include "passes/frontend/ScalarCode.h"
#include "passes/frontend/Sizes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace hetero::passes {

#define GEN_PASS_DEF_FUSE
#include "passes/frontend/Passes.h.inc"

namespace {

/// Fused code is unrolled over a thread's elements, and each input costs
/// registers and kernel parameters.
constexpr size_t kMaxFusedOps = 256;
constexpr int64_t kMaxFusedSize = ir::kMaxCodeSize / 2;
constexpr size_t kMaxFusedInputs = 16;
/// So many simple ops cost less than a trip through memory.
constexpr size_t kMaxCheapOps = 8;

struct Read {
  Value input;
  ArrayRef<int64_t> axes;
};

template <typename Op>
SmallVector<Read> readsOfOp(Op op) {
  SmallVector<Read> reads;
  for (auto [index, input] : llvm::enumerate(op.getInputs()))
    reads.push_back({input, op.getAxesOfInput(index)});
  return reads;
}

/// The inputs of a map or an epilogue.
SmallVector<Read> readsOf(Operation *op) {
  auto map = dyn_cast<ir::MapOp>(op);
  return map ? readsOfOp(map) : readsOfOp(cast<ir::GemmOp>(op));
}

size_t countOps(Operation *op) {
  return llvm::range_size(op->getRegion(0).getOps());
}

bool addsUp(Operation *op) {
  return llvm::any_of(readsOf(op), [](const Read &read) {
    return llvm::is_contained(read.axes, ir::kSummedAxis);
  });
}

bool fitTogether(Operation *first, Operation *second) {
  return !addsUp(first) && !addsUp(second) &&
         countOps(first) + countOps(second) <= kMaxFusedOps &&
         ir::codeSize(first->getRegion(0)) +
                 ir::codeSize(second->getRegion(0)) <=
             kMaxFusedSize &&
         readsOf(first).size() + readsOf(second).size() <= kMaxFusedInputs + 1;
}

bool isCheap(ir::MapOp map) {
  auto isSlow = [](Operation &op) {
    return isa<math::MathDialect>(op.getDialect()) ||
           isa<arith::DivFOp, arith::RemFOp, arith::DivSIOp, arith::DivUIOp,
               arith::RemSIOp, arith::RemUIOp>(op);
  };
  return countOps(map) <= kMaxCheapOps &&
         llvm::none_of(map.getBody().front(), isSlow);
}

/// Whether all uses of `read.input` are this very read by `reader`.
bool isOnlyRead(const Read &read, Operation *reader) {
  auto isSame = [&](const Read &other) {
    return other.input == read.input && other.axes == read.axes;
  };
  return read.input.hasNUses(llvm::count_if(readsOf(reader), isSame));
}

/// The axes of `outer`'s reader that `inner`, a read by its producer, follows.
Axes compose(const Read &inner, const Read &outer) {
  return llvm::map_to_vector(inner.axes, [&](int64_t axis) {
    return axis == ir::kBroadcastAxis ? axis : outer.axes[axis];
  });
}

bool canInline(const Read &read, Operation *reader, bool isOnly) {
  auto map = read.input.getDefiningOp<ir::MapOp>();
  if (!map || map.getSchedule() || !fitTogether(map, reader))
    return false;
  size_t tensors = 0;
  for (const Read &inner : readsOf(map)) {
    tensors += inner.axes.empty() ? 0 : 1;
    for (auto [own, axis] : llvm::enumerate(compose(inner, read)))
      if (axis == ir::kBroadcastAxis &&
          tensorTypeOf(inner.input).isDynamicDim(own))
        return false;
  }
  // Each further reader would load all of the map's inputs in place of one.
  if (!isOnly)
    return isCheap(map) && tensors <= 1;
  RankedTensorType type = tensorTypeOf(reader->getResult(0));
  bool repeats = llvm::any_of(llvm::seq(type.getRank()), [&](int64_t axis) {
    return type.getDimSize(axis) != 1 && !llvm::is_contained(read.axes, axis);
  });
  return !repeats || isCheap(map);
}

/// Appends the code of the map that `read` reads, and returns its element.
Value inlineMap(ScalarCode &code, const Read &read) {
  auto map = read.input.getDefiningOp<ir::MapOp>();
  SmallVector<Value> arguments;
  for (const Read &inner : readsOf(map))
    arguments.push_back(code.read(inner.input, compose(inner, read)));
  return code.append(map.getBody().front(), arguments, read.axes);
}

/// Appends the code of `op`, with `element` for what `replaced` reads, and
/// returns what it yields. `sum` is for a gemm.
Value appendOp(ScalarCode &code, Operation *op, Value sum,
               const Read &replaced = {}, Value element = {}) {
  RankedTensorType type = tensorTypeOf(op->getResult(0));
  if (op->getRegion(0).empty())
    return ir::convertScalar(code.builder(), op->getLoc(), sum,
                             type.getElementType());
  SmallVector<Value> arguments;
  if (sum)
    arguments.push_back(sum);
  for (const Read &read : readsOf(op))
    arguments.push_back(read.input == replaced.input &&
                                read.axes == replaced.axes
                            ? element
                            : code.read(read.input, read.axes));
  return code.append(op->getRegion(0).front(), arguments,
                     identityAxes(type.getRank()));
}

/// Erases an op that was fused, unless it has another reader.
void eraseIfUnused(Value value) {
  if (value.use_empty())
    value.getDefiningOp()->erase();
}

/// Takes in the map behind `read`. Returns the op that replaces `reader`.
Operation *absorbMap(Operation *reader, const Read &read) {
  ScalarCode code(reader->getLoc());
  if (auto gemm = dyn_cast<ir::GemmOp>(reader)) {
    Value sum = code.addSum(gemm.getSumType());
    code.finishEpilogue(gemm,
                        appendOp(code, gemm, sum, read, inlineMap(code, read)));
  } else {
    auto map = cast<ir::MapOp>(reader);
    OpBuilder builder(map);
    Value value = appendOp(code, map, {}, read, inlineMap(code, read));
    ir::MapOp fused = code.finishMap(builder, value, buildSizes(builder, map));
    fused.setScheduleAttr(map.getScheduleAttr());
    map.replaceAllUsesWith(fused.getResult());
    map.erase();
    reader = fused;
  }
  eraseIfUnused(read.input);
  return reader;
}

/// Without beta, C is just one more term. If a map makes it, as from a bias,
/// the epilogue can compute it in place of loading it.
bool absorbC(ir::GemmOp gemm) {
  Axes axes = identityAxes(gemm.getType().getRank());
  Read read{gemm.getC(), axes};
  if (!read.input || gemm.getBeta() ||
      !canInline(read, gemm, read.input.hasOneUse()))
    return false;
  Location loc = gemm.getLoc();
  ScalarCode code(loc);
  Value sum = code.addSum(gemm.getSumType());
  Value term = inlineMap(code, read);
  term = ir::convertScalar(code.builder(), loc, term, sum.getType());
  if (sum.getType().isInteger())
    sum = arith::AddIOp::create(code.builder(), loc, sum, term);
  else
    sum = arith::AddFOp::create(code.builder(), loc, sum, term);
  code.finishEpilogue(gemm, appendOp(code, gemm, sum));
  gemm.getCMutable().clear();
  eraseIfUnused(read.input);
  return true;
}

/// The read of the last gemm whose epilogue `map` can become.
std::optional<Read> findGemmToJoin(ir::MapOp map) {
  std::optional<Read> best;
  for (const Read &read : readsOf(map)) {
    auto gemm = read.input.getDefiningOp<ir::GemmOp>();
    if (gemm && !gemm.getSlices() && !map.getSchedule() &&
        gemm->getBlock() == map->getBlock() && fitTogether(gemm, map) &&
        isOnlyRead(read, map) && isSamePosition(gemm, read.axes, map) &&
        (!best || best->input.getDefiningOp()->isBeforeInBlock(gemm)))
      best = read;
  }
  return best;
}

/// The gemm moves down to the map, where all of the map's inputs exist.
ir::GemmOp joinGemm(ir::MapOp map, const Read &read) {
  auto gemm = read.input.getDefiningOp<ir::GemmOp>();
  ScalarCode code(map.getLoc());
  Value element = appendOp(code, gemm, code.addSum(gemm.getSumType()));
  code.finishEpilogue(gemm, appendOp(code, map, {}, read, element));
  gemm->moveBefore(map);

  RankedTensorType own = gemm.getType();
  gemm.getResult().setType(map.getType());
  for (int64_t axis : llvm::seq(own.getRank()))
    if (!own.isDynamicDim(axis))
      setStaticSize({gemm, axis}, own.getDimSize(axis));
  map.replaceAllUsesWith(gemm.getResult());
  map.erase();
  return gemm;
}

/// Fuses one producer with `op`. Returns the fused op, or null if none can be.
Operation *fuseOnce(Operation *op) {
  for (const Read &read : readsOf(op))
    if (canInline(read, op, isOnlyRead(read, op)))
      return absorbMap(op, read);
  if (auto gemm = dyn_cast<ir::GemmOp>(op))
    return absorbC(gemm) ? op : nullptr;
  auto map = cast<ir::MapOp>(op);
  std::optional<Read> read = findGemmToJoin(map);
  return read ? joinGemm(map, *read) : nullptr;
}

/// Only ops up to the current one are ever replaced or erased.
bool fuseAll(Block &body) {
  bool changed = false;
  for (Operation &next : llvm::make_early_inc_range(body)) {
    if (auto gemm = dyn_cast<ir::GemmOp>(next))
      foldOperands(gemm);
    if (!isa<ir::GemmOp, ir::MapOp>(next))
      continue;
    for (Operation *op = &next; (op = fuseOnce(op));)
      changed = true;
  }
  eraseDeadOps(body);
  return changed;
}

struct FusePass : impl::FuseBase<FusePass> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      if (!function.getBody().hasOneBlock())
        continue;
      // Fusing a later reader can leave an earlier one as the only one.
      while (fuseAll(function.front())) {
      }
      cleanUp(function);
    }
  }
};

} // namespace
} // namespace hetero::passes
