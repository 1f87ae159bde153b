// Each reduction starts a kernel, which takes in the maps that feed it and then
// grows down the function. Softmax becomes one kernel in three steps:
//
//   %max = reduce %x            starts it
//   %e   = map exp(%x - %max)   joins, since it reads the kernel's %max
//   %sum = reduce %e            joins
//   %y   = map %e / %sum        joins
//   gemm %y, %v                 reads %y and cannot join, which ends the kernel
//
// A reduction also joins if it only shares an input. The ops sink to the place
// of the last one. An op joins only if afterwards
//
//  1. all ops fit one space (RowSpace.h), and the limits on a kernel;
//  2. a kernel of a few long rows is still one that hetero-split-k can share
//     among blocks; and
//  3. each result may still overwrite the arguments that the signature says.

#include "passes/planning/RowFusion.h"

#include "dialects/hetero/CodeSize.h"
#include "dialects/hetero/Fused.h"
#include "dialects/hetero/Limits.h"
#include "dialects/hetero/Signature.h"
#include "dialects/hetero/StridedView.h"
#include "passes/planning/RowProblem.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace hetero::passes {
namespace {

using Ops = SmallVector<Operation *>;

constexpr size_t kMaxRowOps = 24;
/// OpenCL promises room for 128.
constexpr int64_t kMaxRowParameters = 120;
/// A kernel that has not grown for so many ops is complete.
constexpr int64_t kMaxDistance = 64;
constexpr int64_t kUnknownSize = int64_t{1} << 40;

int64_t productOf(const RowSpace &space, ArrayRef<int64_t> dimensions) {
  uint64_t product = 1;
  for (int64_t dimension : dimensions) {
    int64_t size = space.getShape().getType().getDimSize(dimension);
    product = llvm::SaturatingMultiply<uint64_t>(
        product, ShapedType::isDynamic(size) ? kUnknownSize : size);
  }
  return static_cast<int64_t>(std::min<uint64_t>(product, kUnknownSize));
}

/// Whether whole rows would leave most of a device idle for long. A block takes
/// dozens of rows at once if they run across the last axis.
bool hasFewLongRows(const RowSpace &space) {
  int64_t rows = productOf(space, space.getKept());
  int64_t length = productOf(space, space.getReduced());
  if (length == kUnknownSize && rows == 1)
    return true;
  if (rows > 1 && length > 1 &&
      space.getKept().back() > space.getReduced().back())
    return rows < 2048 && length > 4096;
  return rows < 32 && length > 65536 && length != kUnknownSize;
}

bool isWithinLimits(const RowSpace &space) {
  SetVector<Value> outside;
  outside.insert_range(space.findResults());
  int64_t size = 0, parameters = 0;
  for (Operation *op : space.getOps()) {
    size += ir::expandedSize(op->getRegion(0));
    for (Value operand : op->getOperands())
      if (!space.contains(operand))
        outside.insert(operand);
  }
  // A pointer, an offset, and a stride and a size for each axis.
  for (Value value : outside) {
    auto type = dyn_cast<RankedTensorType>(value.getType());
    parameters += type ? 2 + type.getRank() + type.getNumDynamicDims() : 1;
  }
  return space.getOps().size() <= kMaxRowOps && size <= ir::kMaxCodeSize &&
         parameters <= kMaxRowParameters;
}

/// A tile spans one reduced axis, so a few rows that end in a short one would
/// make small tiles. Such a reduction first reduces that axis alone, which
/// gives many rows.
void reduceLastAxisFirst(ir::ReduceOp reduce) {
  constexpr int64_t kFewRows = 1024, kLongAxis = 2048, kLongRow = 16384;
  RowSpace space = RowSpace::ofKernel(reduce);
  ArrayRef<int64_t> reduced = space.getReduced();
  if (!reduce.getUnordered() || reduce.getSlices() || reduced.size() < 2 ||
      productOf(space, space.getKept()) >= kFewRows ||
      productOf(space, reduced) <= kLongRow ||
      space.getShape().getType().getDimSize(reduced.back()) >= kLongAxis)
    return;
  OpBuilder builder(reduce);
  auto first =
      ir::ReduceOp::create(builder, reduce.getLoc(), reduce.getInputs(),
                           reduce.getInits(), reduced.back());
  first.setUnordered(true);
  first.getBody().front().erase();
  IRMapping mapping;
  reduce.getBody().cloneInto(&first.getBody(), mapping);
  SmallVector<int64_t> rest;
  for (int64_t axis : reduce.getAxes())
    if (axis != reduced.back())
      rest.push_back(axis < reduced.back() ? axis : axis - 1);
  reduce.getInputsMutable().assign(first.getResults());
  reduce.setAxes(rest);
  reduceLastAxisFirst(reduce);
}

class RowFuser {
public:
  explicit RowFuser(func::FuncOp function);
  void growFrom(ir::ReduceOp seed);

private:
  bool mayOverwrite(Value result, Value tensor) const;
  bool keepsOverwritesSafe(const RowSpace &space) const;
  bool isLegal(ArrayRef<Operation *> ops) const;
  bool tryToAdd(Ops &ops, Operation *op) const;

  func::ReturnOp end;
  /// For each of the function's results, the arguments that it may overwrite.
  SmallVector<SmallVector<Value>> overwritten;
};

RowFuser::RowFuser(func::FuncOp function)
    : end(dyn_cast<func::ReturnOp>(function.front().getTerminator())) {
  if (!end)
    return;
  ir::FunctionSignature signature = ir::statedSignatureOf(function);
  for (const auto &output : signature.outputs) {
    SmallVector<Value> &arguments = overwritten.emplace_back();
    for (int64_t input : output.inPlaceInputs)
      if (input < function.getNumArguments())
        arguments.push_back(function.getArgument(input));
  }
}

/// Whether `result` may be written over `tensor`.
bool RowFuser::mayOverwrite(Value result, Value tensor) const {
  for (auto [index, arguments] : llvm::enumerate(overwritten))
    if (index < end->getNumOperands() &&
        ir::stripViews(end->getOperand(index)) == result &&
        llvm::is_contained(arguments, ir::stripViews(tensor)))
      return true;
  return false;
}

/// Rule 3. The kernel stores last of all, and each thread where it has read. A
/// row's value, though, is read by many threads and stored by one.
bool RowFuser::keepsOverwritesSafe(const RowSpace &space) const {
  Operation *last = space.getOps().back();
  SmallVector<Value> results = space.findResults();
  for (Operation *op : space.getOps())
    for (const RowSpace::Read &read : space.readsOf(op)) {
      if (!isa<BlockArgument>(ir::stripViews(read.tensor)))
        continue;
      for (Operation *next = op; next != last; next = next->getNextNode())
        for (Value passed : next->getResults())
          if (!space.contains(passed) && mayOverwrite(passed, read.tensor))
            return false;
      for (Value result : results)
        if (mayOverwrite(result, read.tensor) &&
            (!isa<BlockArgument>(read.tensor) || read.isGathered ||
             read.dimensions != space.dimensionsOf(result) ||
             !(space.isPerElement(result) ||
               (op == result.getDefiningOp() && result.hasOneUse()))))
          return false;
    }
  return true;
}

bool RowFuser::isLegal(ArrayRef<Operation *> ops) const {
  std::optional<RowSpace> space = RowSpace::of(ops);
  return space && isWithinLimits(*space) && keepsOverwritesSafe(*space) &&
         (!hasFewLongRows(*space) || canSplit(*space) || !isUnordered(*space));
}

Ops with(Ops ops, ArrayRef<Operation *> more) {
  for (Operation *op : more)
    if (!llvm::is_contained(ops, op))
      ops.push_back(op);
  llvm::sort(ops, std::mem_fn(&Operation::isBeforeInBlock));
  return ops;
}

bool isFreeMap(Operation *op) {
  auto map = dyn_cast_if_present<ir::MapOp>(op);
  return map && !map.getSchedule() &&
         llvm::none_of(map.getInputAxes().getAsRange<DenseI64ArrayAttr>(),
                       [](DenseI64ArrayAttr axes) {
                         return llvm::is_contained(axes.asArrayRef(),
                                                   ir::kSummedAxis);
                       });
}

/// The maps that feed `reader`, and that can sink to the last of `ops`.
Ops findProducers(Operation *reader, ArrayRef<Operation *> ops) {
  Block *block = reader->getBlock();
  auto isNotPassed = [&](Operation *user) {
    return llvm::is_contained(ops, user) ||
           ops.back()->isBeforeInBlock(block->findAncestorOpInBlock(*user));
  };
  Ops producers;
  for (Value operand : reader->getOperands())
    if (Operation *source = operand.getDefiningOp();
        isFreeMap(source) && !llvm::is_contained(ops, source) &&
        llvm::all_of(source->getUsers(), isNotPassed))
      producers.push_back(source);
  return producers;
}

/// Adds `op`, and then as many of the maps behind the kernel as it can.
bool RowFuser::tryToAdd(Ops &ops, Operation *op) const {
  Ops grown = with(ops, op);
  // A reduction may have no neighbour in the kernel but through its maps.
  Ops fed = with(grown, findProducers(op, grown));
  if (isa<ir::ReduceOp>(op) && isLegal(fed))
    grown = fed;
  else if (!ops.empty() && !isLegal(grown))
    return false;
  auto addsProducerOf = [&](Operation *reader) {
    return llvm::any_of(findProducers(reader, grown), [&](Operation *source) {
      Ops larger = with(grown, source);
      return isLegal(larger) && (grown = larger, true);
    });
  };
  while (llvm::any_of(Ops(grown), addsProducerOf)) {
  }
  ops = grown;
  return true;
}

void RowFuser::growFrom(ir::ReduceOp seed) {
  Ops ops;
  tryToAdd(ops, seed);
  int64_t distance = 0;
  for (Operation *op = seed->getNextNode(); op && distance < kMaxDistance;
       op = op->getNextNode(), ++distance) {
    bool readsKernel = llvm::any_of(ops, [&](Operation *member) {
      return llvm::any_of(member->getUsers(), [&](Operation *user) {
        return op->isAncestor(user);
      });
    });
    bool mayJoin = isa<ir::ReduceOp>(op) || (readsKernel && isFreeMap(op));
    if (mayJoin && tryToAdd(ops, op))
      distance = 0;
    else if (readsKernel)
      break;
  }
  ir::fuseOps(ops);
}

} // namespace

void fuseRows(func::FuncOp function) {
  if (!function.getBody().hasOneBlock() ||
      function.getOps<ir::ReduceOp>().empty())
    return;
  for (auto reduce : llvm::to_vector(function.getOps<ir::ReduceOp>()))
    reduceLastAxisFirst(reduce);
  RowFuser fuser(function);
  for (auto reduce : llvm::to_vector(function.getOps<ir::ReduceOp>()))
    if (reduce->getParentOp() == function)
      fuser.growFrom(reduce);
}

} // namespace hetero::passes
