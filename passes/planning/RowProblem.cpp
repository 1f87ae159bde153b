#include "passes/planning/RowProblem.h"

#include "dialects/hetero/CodeSize.h"
#include "dialects/hetero/Fused.h"
#include "dialects/hetero/Views.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;

namespace hetero::passes {
namespace {

/// A dimension that is shorter fills a tile badly.
constexpr int64_t kShortSize = 16;

/// The tensors outside the kernel that have a value for each element, each with
/// its dimensions. Those that are read come first.
llvm::MapVector<Value, Dimensions> listElementTensors(const RowSpace &space) {
  llvm::MapVector<Value, Dimensions> tensors;
  for (Operation *op : space.getOps())
    for (const RowSpace::Read &read : space.readsOf(op))
      if (!space.contains(read.tensor) && space.spansRow(read.dimensions))
        tensors.insert({read.tensor, read.dimensions});
  for (Value result : space.findResults())
    if (space.isPerElement(result))
      tensors.insert({storedAs(result), space.dimensionsOf(result)});
  return tensors;
}

int64_t unitDimensionOf(Value tensor, const Dimensions &dimensions) {
  int64_t unit = ir::viewOf(tensor).getUnit();
  return unit < 0 ? -1 : dimensions[unit];
}

bool isShort(const RowSpace &space, int64_t dimension) {
  int64_t size = space.getShape().getType().getDimSize(dimension);
  return ShapedType::isStatic(size) && size < kShortSize;
}

/// The last of `dimensions` that is not short, or else the longest. The choice
/// rests on static sizes, so that it is the same for every entry of a menu.
int64_t findLong(const RowSpace &space, ArrayRef<int64_t> dimensions) {
  RankedTensorType type = space.getShape().getType();
  int64_t longest = -1;
  for (int64_t dimension : llvm::reverse(dimensions)) {
    if (!isShort(space, dimension))
      return dimension;
    if (longest < 0 || type.getDimSize(dimension) > type.getDimSize(longest))
      longest = dimension;
  }
  return longest;
}

bool gathers(const RowSpace &space) {
  return llvm::any_of(space.getOps(), [&](Operation *op) {
    return llvm::any_of(space.readsOf(op), [](const RowSpace::Read &read) {
      return read.isGathered;
    });
  });
}

/// The dimension along which most of the memory is contiguous, or -1.
int64_t findContiguous(const RowSpace &space) {
  int64_t last = findLong(space, space.getReduced());
  bool hasShortRows =
      !space.getKept().empty() && (last < 0 || isShort(space, last));
  // A short row that is gathered is a window. Its weights, which many rows
  // share, are little memory beside the image.
  auto kept = std::ssize(space.getKept());
  ptrdiff_t mostDimensions = hasShortRows && gathers(space)
                                 ? kept + std::ssize(space.getReduced()) - 1
                                 : std::min<ptrdiff_t>(kept, 1);
  int64_t best = -1;
  for (const auto &[tensor, dimensions] : listElementTensors(space)) {
    ptrdiff_t count =
        llvm::count_if(dimensions, [](int64_t each) { return each >= 0; });
    if (int64_t unit = unitDimensionOf(tensor, dimensions);
        unit >= 0 && count > mostDimensions) {
      best = unit;
      mostDimensions = count;
    }
  }
  if (best >= 0)
    return best;
  // The elements are gathered. With windows, as in pooling, neighbouring
  // results read neighbouring elements.
  if (!hasShortRows)
    return last;
  Value result = space.findResults().front();
  int64_t unit = unitDimensionOf(storedAs(result), space.dimensionsOf(result));
  return unit >= 0 && !isShort(space, unit) ? unit
                                            : findLong(space, space.getKept());
}

void chooseDimensions(const RowSpace &space, RowProblem &problem) {
  int64_t contiguous = findContiguous(space);
  problem.isTransposed = llvm::is_contained(space.getKept(), contiguous);
  problem.across =
      problem.isTransposed ? contiguous : findLong(space, space.getKept());
  if (!problem.isUnordered && !space.getReduced().empty())
    problem.along = space.getReduced().back();
  else if (llvm::is_contained(space.getReduced(), contiguous))
    problem.along = contiguous;
  else
    problem.along = findLong(space, space.getReduced());

  auto multiplyIn = [&](int64_t &product, int64_t dimension) {
    product = llvm::SaturatingMultiply<uint32_t>(
        product, ir::expectedSize(space.getShape(), dimension));
  };
  for (int64_t each : space.getKept())
    multiplyIn(each == problem.across ? problem.rows : problem.batch, each);
  for (int64_t each : space.getReduced())
    multiplyIn(each == problem.along ? problem.length : problem.segments, each);
  problem.hasSegments = space.getReduced().size() > 1;
}

void countBuffers(const RowSpace &space, RowProblem &problem) {
  // The kernel has code for a row that fits a tile, and for one that does not.
  for (int64_t phase = -1; phase <= space.countPhases(); ++phase) {
    std::optional<int64_t> pass;
    if (phase >= 0)
      pass = phase;
    for (Value value : findKept(space, findConsumed(space, pass), true))
      problem.bufferBytes += ir::elementBytes(value.getType());
  }
  constexpr int64_t kBuffersOfRowValue = 5;
  for (Operation *op : space.getOps())
    for (Value result : op->getResults())
      if (!space.isPerElement(result))
        problem.rowBufferBytes +=
            kBuffersOfRowValue * ir::elementBytes(result.getType());
}

bool isCheap(Operation *map) {
  constexpr int64_t kMaxCheapSize = 12;
  return ir::expandedSize(map->getRegion(0)) <= kMaxCheapSize &&
         map->getRegion(0).getOps<arith::DivFOp>().empty();
}

} // namespace

bool isUnordered(const RowSpace &space) {
  return llvm::all_of(space.getOps(), [](Operation *op) {
    auto reduce = dyn_cast<ir::ReduceOp>(op);
    return !reduce || reduce.getUnordered();
  });
}

bool canSplit(const RowSpace &space) {
  auto isInPlace = [&](Operation *op) {
    bool isFirst =
        isa<ir::ReduceOp>(op) || space.isPerElement(op->getResult(0));
    return space.phaseOf(op) == (isFirst ? 0 : 1);
  };
  return isUnordered(space) && !space.getSlices() &&
         llvm::all_of(space.getOps(), isInPlace) &&
         findConsumed(space, space.countPhases()).empty();
}

SmallVector<Value> findConsumed(const RowSpace &space,
                                std::optional<int64_t> phase) {
  SmallVector<Value> consumed;
  for (Operation *op : space.getOps())
    if (auto reduce = dyn_cast<ir::ReduceOp>(op);
        reduce && (!phase || space.phaseOf(op) == *phase))
      llvm::append_range(consumed, reduce.getInputs());
  if (!phase || *phase == space.countPhases())
    for (Value result : space.findResults())
      if (space.isPerElement(result))
        consumed.push_back(result);
  return consumed;
}

DenseSet<Value> findKept(const RowSpace &space, ArrayRef<Value> consumed,
                         bool isCpu) {
  DenseMap<Value, int64_t> uses;
  for (Value value : consumed)
    ++uses[value];
  for (Operation *op : llvm::reverse(space.getOps()))
    if (uses.contains(op->getResult(0)) && space.isPerElement(op->getResult(0)))
      for (const RowSpace::Read &read : space.readsOf(op))
        uses[read.tensor] += space.spansRow(read.dimensions) ? 1 : 0;

  DenseSet<Value> kept;
  for (auto [value, count] : uses) {
    // Only a map of tensors from outside is redone, since a chain of such maps
    // would multiply the work.
    bool isRedone =
        isCpu && (!space.contains(value) ||
                  (isCheap(value.getDefiningOp()) &&
                   llvm::none_of(space.readsOf(value.getDefiningOp()),
                                 [&](const RowSpace::Read &read) {
                                   return read.isGathered ||
                                          (space.contains(read.tensor) &&
                                           space.isPerElement(read.tensor));
                                 })));
    if (count > 1 && !isRedone)
      kept.insert(value);
  }
  // A result may overwrite an input that another result is computed from.
  SmallVector<Value> stored = findConsumed(space, space.countPhases());
  if (stored.size() > 1 && llvm::is_contained(consumed, stored.front()))
    kept.insert_range(llvm::drop_begin(stored));
  return kept;
}

RowProblem RowProblem::of(const RowSpace &space) {
  RowProblem problem{.isUnordered = passes::isUnordered(space),
                     .canSplit = passes::canSplit(space)};
  chooseDimensions(space, problem);
  countBuffers(space, problem);
  problem.passes = space.countPhases() +
                   (findConsumed(space, space.countPhases()).empty() ? 0 : 1);
  for (const auto &[tensor, dimensions] : listElementTensors(space)) {
    int64_t bytes = ir::elementBytes(tensor.getType());
    ++problem.tensors;
    problem.movedBytes += bytes;
    problem.elementBytes = std::max(problem.elementBytes, bytes);
    problem.aligned &= ir::viewOf(tensor).getWhole() || ir::isTemporary(tensor);
  }
  for (Operation *op : space.getOps()) {
    problem.codeSize += ir::expandedSize(op->getRegion(0));
    if (isa<ir::ReduceOp>(op))
      for (Type type : op->getResultTypes()) {
        ++problem.reductions;
        problem.widestBytes =
            std::max(problem.widestBytes, ir::elementBytes(type));
      }
  }
  return problem;
}

} // namespace hetero::passes
