// Visits the ops in order, and lets each take in what produces its inputs:
//
//   %h = gemm %x, %w
//   %t = map (%h) { tanh }        %h has two readers, so %t stays for now.
//   %y = map (%h, %t) { mulf }    Takes in %t. It is then the only reader of
//                                 %h, and becomes the epilogue of that GEMM.
//
// A map goes into its reader if
//  1. neither adds up an axis, and the map has no schedule;
//  2. each of its elements is then still computed once, or it is cheap; and
//  3. the fused code stays within the limits in SplitCode.h.
//
// A map becomes the epilogue of a GEMM if it also
//  4. is that GEMM's only reader, and reads each element at its own position.
//
// Code that has more inputs than a kernel may take is split beforehand.

#include "dialects/hetero/CodeSize.h"
#include "passes/frontend/Cleanup.h"
#include "passes/frontend/MoveViews.h"
#include "passes/frontend/Passes.h"
#include "passes/frontend/ScalarCode.h"
#include "passes/frontend/SizeClasses.h"
#include "passes/frontend/SplitCode.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace hetero::passes {

#define GEN_PASS_DEF_FUSE
#include "passes/frontend/Passes.h.inc"

namespace {

/// So many simple ops cost less than a trip through memory.
constexpr int64_t kMaxCheapOps = 8;

/// An input of a map or an epilogue, and the result's axes that it follows.
struct InputRead {
  Value input;
  ArrayRef<int64_t> axes;

  bool operator==(const InputRead &other) const {
    return input == other.input && axes == other.axes;
  }
};

template <typename Op>
SmallVector<InputRead> readsOfOp(Op op) {
  SmallVector<InputRead> reads;
  for (auto [index, input] : llvm::enumerate(op.getInputs()))
    reads.push_back({input, op.getAxesOfInput(index)});
  return reads;
}

SmallVector<InputRead> readsOf(Operation *op) {
  auto map = dyn_cast<ir::MapOp>(op);
  return map ? readsOfOp(map) : readsOfOp(cast<ir::GemmOp>(op));
}

/// The axes of `outer`'s reader that `inner`, a read by its producer, follows.
Axes compose(const InputRead &inner, const InputRead &outer) {
  return llvm::map_to_vector(inner.axes, [&](int64_t axis) {
    return axis < 0 ? axis : outer.axes[axis];
  });
}

//===----------------------------------------------------------------------===//
// What may be fused
//===----------------------------------------------------------------------===//

/// Stops just past the limit, so that each reader of a huge map is quick.
int64_t countOps(Operation *op) {
  int64_t count = 0;
  for ([[maybe_unused]] Operation &scalar : op->getRegion(0).getOps())
    if (++count > kMaxFusedOps)
      break;
  return count;
}

bool addsUp(Operation *op) {
  return llvm::any_of(readsOf(op), [](const InputRead &read) {
    return llvm::is_contained(read.axes, ir::kSummedAxis);
  });
}

/// Rule 3, and the first half of rule 1.
bool fitTogether(Operation *producer, Operation *reader) {
  if (addsUp(producer) || addsUp(reader) ||
      countOps(producer) + countOps(reader) > kMaxFusedOps)
    return false;
  int64_t size =
      ir::codeSize(producer->getRegion(0)) + ir::codeSize(reader->getRegion(0));
  // The producer's result is no input any more.
  int64_t inputs =
      std::ssize(readsOf(producer)) + std::ssize(readsOf(reader)) - 1;
  return size <= kMaxFusedSize && inputs <= kMaxFusedInputs;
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
bool isOnlyRead(const InputRead &read, Operation *reader) {
  return read.input.hasNUses(llvm::count(readsOf(reader), read));
}

/// Whether inlining `map` would broadcast an axis whose size is not static.
bool broadcastsDynamicAxis(ir::MapOp map, const InputRead &read) {
  for (const InputRead &inner : readsOf(map))
    for (auto [own, axis] : llvm::enumerate(compose(inner, read)))
      if (axis == ir::kBroadcastAxis &&
          tensorTypeOf(inner.input).isDynamicDim(own))
        return true;
  return false;
}

/// Whether `reader` reads an element of `read.input` more than once.
bool repeatsElements(const InputRead &read, Operation *reader) {
  RankedTensorType type = tensorTypeOf(reader->getResult(0));
  return llvm::any_of(llvm::seq(type.getRank()), [&](int64_t axis) {
    return type.getDimSize(axis) != 1 && !llvm::is_contained(read.axes, axis);
  });
}

/// Rules 1 to 3. `isOnly` says that `read` is the only use of its input.
bool canInline(const InputRead &read, Operation *reader, bool isOnly) {
  auto map = read.input.getDefiningOp<ir::MapOp>();
  if (!map || map.getSchedule() || ir::isGathered(read.axes) ||
      !fitTogether(map, reader) || broadcastsDynamicAxis(map, read))
    return false;
  if (isOnly)
    return !repeatsElements(read, reader) || isCheap(map);
  // Each further reader would load all of the map's inputs in place of one.
  auto isTensor = [](const InputRead &inner) { return !inner.axes.empty(); };
  return isCheap(map) && llvm::count_if(readsOf(map), isTensor) <= 1;
}

/// Rule 4.
bool canBecomeEpilogue(ir::MapOp map, const InputRead &read) {
  auto gemm = read.input.getDefiningOp<ir::GemmOp>();
  return gemm && !gemm.getSlices() && !map.getSchedule() &&
         gemm->getBlock() == map->getBlock() && fitTogether(gemm, map) &&
         isOnlyRead(read, map) && isSamePosition(gemm, read.axes, map);
}

//===----------------------------------------------------------------------===//
// Fusing
//===----------------------------------------------------------------------===//

/// Appends the code of the map that `read` reads, and returns its element.
Value inlineMap(ScalarCode &code, const InputRead &read) {
  auto map = read.input.getDefiningOp<ir::MapOp>();
  SmallVector<Value> arguments;
  for (const InputRead &inner : readsOf(map))
    arguments.push_back(code.read(inner.input, compose(inner, read)));
  return code.append(map.getBody().front(), arguments, read.axes);
}

/// Appends the code of `op`, with `element` for what `replaced` reads, and
/// returns what it yields. `accumulator` is null for a map.
Value appendOp(ScalarCode &code, Operation *op, Value accumulator,
               const InputRead &replaced = {}, Value element = {}) {
  RankedTensorType type = tensorTypeOf(op->getResult(0));
  if (op->getRegion(0).empty())
    return ir::convertScalar(code.builder(), op->getLoc(), accumulator,
                             type.getElementType());
  SmallVector<Value> arguments;
  if (accumulator)
    arguments.push_back(accumulator);
  for (const InputRead &read : readsOf(op))
    arguments.push_back(read == replaced ? element
                                         : code.read(read.input, read.axes));
  return code.append(op->getRegion(0).front(), arguments,
                     identityAxes(type.getRank()));
}

/// One sweep over a function. It replaces and erases only ops up to the current
/// one.
class Sweep {
public:
  /// Returns whether anything was fused.
  bool run(Block &body);

private:
  Operation *fuseOnce(Operation *op);
  Operation *absorbMap(Operation *reader, const InputRead &read);
  bool absorbC(ir::GemmOp gemm);
  std::optional<InputRead> findGemmToJoin(ir::MapOp map) const;
  ir::GemmOp joinGemm(ir::MapOp map, const InputRead &read);
  void eraseIfUnused(Value value);

  SizeTracer sizes;
  /// The order of the GEMMs. `isBeforeInBlock` would number the whole block
  /// again each time that one has moved.
  DenseMap<Value, int64_t> positions;
  int64_t position = 0;
};

/// Erases an op that was fused, unless it has another reader.
void Sweep::eraseIfUnused(Value value) {
  if (!value.use_empty())
    return;
  sizes.forget(value);
  value.getDefiningOp()->erase();
}

/// Takes in the map behind `read`. Returns the op that replaces `reader`.
Operation *Sweep::absorbMap(Operation *reader, const InputRead &read) {
  ScalarCode code(reader->getLoc());
  if (auto gemm = dyn_cast<ir::GemmOp>(reader)) {
    Value accumulator = code.addAccumulator(gemm.getAccumulatorType());
    Value element = inlineMap(code, read);
    code.finishEpilogue(gemm, appendOp(code, gemm, accumulator, read, element));
  } else {
    auto map = cast<ir::MapOp>(reader);
    OpBuilder builder(map);
    Value element = inlineMap(code, read);
    Value value = appendOp(code, map, {}, read, element);
    ir::MapOp fused =
        code.finishMap(builder, value, sizes.buildSizes(builder, map));
    fused.setScheduleAttr(map.getScheduleAttr());
    map.replaceAllUsesWith(fused.getResult());
    eraseIfUnused(map);
    reader = fused;
  }
  eraseIfUnused(read.input);
  return reader;
}

/// Without beta, C is just one more term. If a map makes it, as from a bias,
/// the epilogue can compute it in place of loading it.
bool Sweep::absorbC(ir::GemmOp gemm) {
  Axes axes = identityAxes(gemm.getType().getRank());
  InputRead read{gemm.getC(), axes};
  if (!read.input || gemm.getBeta() ||
      !canInline(read, gemm, read.input.hasOneUse()))
    return false;
  Location loc = gemm.getLoc();
  ScalarCode code(loc);
  Value accumulator = code.addAccumulator(gemm.getAccumulatorType());
  Value term = inlineMap(code, read);
  term = ir::convertScalar(code.builder(), loc, term, accumulator.getType());
  if (accumulator.getType().isInteger())
    accumulator = arith::AddIOp::create(code.builder(), loc, accumulator, term);
  else
    accumulator = arith::AddFOp::create(code.builder(), loc, accumulator, term);
  code.finishEpilogue(gemm, appendOp(code, gemm, accumulator));
  gemm.getCMutable().clear();
  eraseIfUnused(read.input);
  return true;
}

/// The read of the last GEMM whose epilogue `map` can become.
std::optional<InputRead> Sweep::findGemmToJoin(ir::MapOp map) const {
  std::optional<InputRead> last;
  for (const InputRead &read : readsOf(map))
    if (canBecomeEpilogue(map, read) &&
        (!last || positions.at(last->input) < positions.at(read.input)))
      last = read;
  return last;
}

/// The GEMM moves down to the map, where all of the map's inputs exist.
ir::GemmOp Sweep::joinGemm(ir::MapOp map, const InputRead &read) {
  auto gemm = read.input.getDefiningOp<ir::GemmOp>();
  ScalarCode code(map.getLoc());
  Value element =
      appendOp(code, gemm, code.addAccumulator(gemm.getAccumulatorType()));
  code.finishEpilogue(gemm, appendOp(code, map, {}, read, element));
  gemm->moveBefore(map);
  positions[gemm] = ++position;

  RankedTensorType own = gemm.getType();
  gemm.getResult().setType(map.getType());
  for (int64_t axis : llvm::seq(own.getRank()))
    if (!own.isDynamicDim(axis))
      setStaticSize({gemm, axis}, own.getDimSize(axis));
  map.replaceAllUsesWith(gemm.getResult());
  eraseIfUnused(map);
  return gemm;
}

/// Fuses one producer with `op`. Returns the fused op, or null if none can be.
Operation *Sweep::fuseOnce(Operation *op) {
  for (const InputRead &read : readsOf(op))
    if (canInline(read, op, isOnlyRead(read, op)))
      return absorbMap(op, read);
  if (auto gemm = dyn_cast<ir::GemmOp>(op))
    return absorbC(gemm) ? op : nullptr;
  auto map = cast<ir::MapOp>(op);
  std::optional<InputRead> read = findGemmToJoin(map);
  return read ? joinGemm(map, *read) : nullptr;
}

bool Sweep::run(Block &body) {
  bool changed = false;
  for (Operation &next : llvm::make_early_inc_range(body)) {
    if (auto gemm = dyn_cast<ir::GemmOp>(next)) {
      foldOperands(gemm);
      positions[gemm] = ++position;
    }
    if (!isa<ir::GemmOp, ir::MapOp>(next))
      continue;
    for (Operation *op = &next; (op = fuseOnce(op));)
      changed = true;
  }
  eraseDeadOps(body);
  return changed;
}

void splitWideCode(Block &body) {
  SizeTracer sizes;
  auto countsOnce = [](Value) -> int64_t { return 1; };
  SmallVector<Operation *> wide;
  for (Operation &op : body)
    if (isa<ir::GemmOp, ir::MapOp>(op) &&
        std::ssize(readsOf(&op)) > ir::kMaxCodeInputs)
      wide.push_back(&op);
  for (Operation *op : wide)
    splitCode(op, {countsOnce, kMaxFusedInputs}, sizes);
}

LogicalResult fuse(func::FuncOp function) {
  SizeClasses sizes;
  if (failed(sizes.addFunction(function)) ||
      failed(sizes.addRecorded(function)))
    return failure();
  splitWideCode(function.front());
  // Fusing a later reader can leave an earlier one as the only one.
  auto sweep = [&] {
    while (Sweep().run(function.front())) {
    }
  };
  sweep();
  if (failed(fuseThroughViews(function.front(), sizes, sweep)))
    return failure();
  cleanUp(function);
  return sizes.recordLost(function);
}

struct FusePass : impl::FuseBase<FusePass> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (function.getBody().hasOneBlock() && failed(fuse(function)))
        return signalPassFailure();
  }
};

} // namespace
} // namespace hetero::passes
