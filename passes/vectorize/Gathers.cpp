// A single element is one guarded load. The lanes of a CPU's vector often lie
// side by side, as a row of an embedding or of a convolution's windows does.
// They are then loaded as a vector, and those outside the tensor set to zero:
//
//   %run = they lie so, within the tensor's memory ? vectors : a load a lane
//   %result = %inside ? %run : 0
//
//  1. The indices' slope says how far apart the lanes should be (Slope.h).
//  2. Where a division may break the run, as at the end of an image's row, it
//     is loaded as two pieces: that of its first lane, and that of its last.
//     The code tests that these have all the lanes.
//  3. That test leaves out the terms that all lanes share. It is thus the same
//     for each tap of a window, and LLVM takes it out of a loop over them.

#include "passes/vectorize/Gathers.h"

#include "passes/planning/Slope.h"
#include "passes/vectorize/CpuTiles.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace hetero::passes {
namespace {

/// The scalar that `value` has in every lane, or null.
Value findShared(Builder &builder, Value value) {
  if (auto broadcast = value.getDefiningOp<vector::BroadcastOp>();
      broadcast && !isa<VectorType>(broadcast.getSourceType()))
    return broadcast.getSource();
  if (SplatElementsAttr splat; matchPattern(value, m_Constant(&splat)))
    return arith::ConstantOp::create(builder, splat.getSplatValue<TypedAttr>());
  return {};
}

/// From one lane to the next.
std::optional<Slope> slopeOfLeaf(Value value) {
  if (!isa<VectorType>(value.getType()))
    return Slope{0};
  if (DenseIntElementsAttr lanes; matchPattern(value, m_Constant(&lanes))) {
    SmallVector<int64_t> steps;
    for (auto [last, next] : llvm::zip(lanes, llvm::drop_begin(lanes)))
      steps.push_back((next - last).getSExtValue());
    return llvm::all_equal(steps) && llvm::isInt<16>(steps.front())
               ? Slope{steps.front()}
               : Slope();
  }
  Operation *op = value.getDefiningOp();
  bool keepsLanes = op && (op->hasTrait<OpTrait::Elementwise>() ||
                           isa<vector::BroadcastOp>(op));
  return keepsLanes ? std::nullopt : std::optional(Slope());
}

class GatherLowering {
public:
  GatherLowering(tile::ExtractOp op, const ir::Target &target)
      : op(op), builder(op.getLoc(), op), view(op.getView()),
        type(op.getType()), lanes(dyn_cast<VectorType>(type)),
        memory(tile::DataOp::create(
            builder, tile::globalMemRef(getElementTypeOrSelf(type)), view)),
        // OpenCL has no pointers into a buffer, so a view there has an offset.
        start(target.opencl ? strideOf(-1) : index(0)) {}

  Value run() { return lanes ? loadRun() : loadElement(); }

private:
  /// The lanes' offsets are `shared` plus, for each term, a vector of indices
  /// times a stride.
  struct Offsets {
    Int shared;
    SmallVector<std::pair<Value, Int>> terms;
  };

  Int index(int64_t value) { return Int(builder, value).toIndex(); }
  Int sizeOf(int64_t axis);
  Int strideOf(int64_t axis);
  /// `scalar` in every lane.
  Int spread(Value scalar);
  Int laneOf(Value vector, int64_t lane) {
    return {builder, builder.createOrFold<vector::ExtractOp>(vector, lane)};
  }
  Int holdsInAnyLane(Value conditions);
  Value choose(Value condition, function_ref<Value()> yes,
               function_ref<Value()> no);

  Value loadElement();
  Value loadRun();
  void addTerms(Offsets &offsets, Value indices, Int stride, int depth = 0);
  Int sumTerms(const Offsets &offsets);
  Int isInMemory(Int first, int64_t count);
  Value loadPiece(Int first, int64_t step);
  Value loadLanes(const Offsets &offsets, Int inside);

  tile::ExtractOp op;
  Builder builder;
  TypedValue<tile::ViewType> view;
  Type type;
  VectorType lanes; ///< Null for a single element.
  Value memory;
  Int start;
};

Int GatherLowering::sizeOf(int64_t axis) {
  RankedTensorType tensor = view.getType().getTensor();
  if (!tensor.isDynamicDim(axis))
    return index(tensor.getDimSize(axis));
  return Int(builder, tile::DimOp::create(builder, view, axis).getResult())
      .toIndex();
}

Int GatherLowering::strideOf(int64_t axis) {
  if (axis >= 0 && axis == view.getType().getLayout().getUnit())
    return index(1);
  return Int(builder, tile::StrideOp::create(builder, view, axis).getResult())
      .toIndex();
}

Int GatherLowering::spread(Value scalar) {
  return {builder, builder.createOrFold<vector::BroadcastOp>(
                       lanes.clone(scalar.getType()), scalar)};
}

Int GatherLowering::holdsInAnyLane(Value conditions) {
  Int bytes = Int(builder, conditions)
                  .select(spread(Int(builder, 1).to(builder.getI8Type())),
                          zeroOf(builder, lanes.clone(builder.getI8Type())));
  return laneOf(combineLanes<arith::OrIOp>(builder, bytes), 0).differs(0);
}

Value GatherLowering::choose(Value condition, function_ref<Value()> yes,
                             function_ref<Value()> no) {
  return scf::IfOp::create(
             builder, condition,
             [&](OpBuilder &, Location) {
               scf::YieldOp::create(builder, yes());
             },
             [&](OpBuilder &, Location) {
               scf::YieldOp::create(builder, no());
             })
      .getResult(0);
}

Value GatherLowering::loadElement() {
  Int offset = start, inside = Int(builder, 0).equals(0);
  for (auto [axis, own] : llvm::enumerate(op.getIndices())) {
    // The comparison is unsigned, so it also fails for a negative index.
    Int size = sizeOf(axis), position(builder, own);
    inside = inside & (position < size);
    offset = offset + position * strideOf(axis);
  }
  return choose(
      inside,
      [&] { return memref::LoadOp::create(builder, memory, offset.get()); },
      [&] { return zeroOf(builder, type); });
}

/// Adds `indices` times `stride`, and sorts its terms for rule 3.
void GatherLowering::addTerms(Offsets &offsets, Value indices, Int stride,
                              int depth) {
  constexpr int kMaxDepth = 4;
  Operation *sum = indices.getDefiningOp();
  if (Value shared = findShared(builder, indices)) {
    offsets.shared = offsets.shared + stride * shared;
  } else if (isa_and_present<arith::AddIOp, arith::SubIOp>(sum) &&
             depth < kMaxDepth) {
    addTerms(offsets, sum->getOperand(0), stride, depth + 1);
    addTerms(offsets, sum->getOperand(1),
             isa<arith::AddIOp>(sum) ? stride : index(0) - stride, depth + 1);
  } else {
    offsets.terms.emplace_back(indices, stride);
  }
}

Int GatherLowering::sumTerms(const Offsets &offsets) {
  Int sum = spread(index(0));
  for (auto [indices, stride] : offsets.terms)
    sum = sum + spread(stride) * indices;
  return sum;
}

/// Whether `count` elements from `first` on lie between the tensor's lowest and
/// highest element.
Int GatherLowering::isInMemory(Int first, int64_t count) {
  Int lowest = start, span = index(1), hasElements = Int(builder, 0).equals(0);
  for (int64_t axis : llvm::seq(std::ssize(op.getIndices()))) {
    Int last = sizeOf(axis) - 1;
    Int reach = last * strideOf(axis), rises = reach.exceeds(0);
    lowest = lowest + rises.select(index(0), reach);
    span = span + rises.select(reach, index(0) - reach);
    hasElements = hasElements & sizeOf(axis).differs(0);
  }
  Int places = span - (count - 1);
  places = (hasElements & places.exceeds(0)).select(places, 0);
  return first - lowest < places;
}

Value GatherLowering::loadPiece(Int first, int64_t step) {
  if (step == 0)
    return spread(memref::LoadOp::create(builder, memory, first.get()));
  Value low = vector::LoadOp::create(builder, lanes, memory, first.get());
  if (step == 1)
    return low;
  // The two vectors have one element in common, so that none is past the end.
  int64_t count = lanes.getNumElements();
  Value high = vector::LoadOp::create(builder, lanes, memory,
                                      (first + (count - 1)).get());
  return vector::ShuffleOp::create(
      builder, low, high,
      llvm::map_to_vector(llvm::seq(count), [&](int64_t lane) {
        return 2 * lane < count ? 2 * lane : 2 * lane + 1;
      }));
}

/// A lane that is outside reads the tensor's first element.
Value GatherLowering::loadLanes(const Offsets &offsets, Int inside) {
  return choose(
      holdsInAnyLane(inside),
      [&] {
        Int all = sumTerms(offsets);
        all = inside.select(all + spread(offsets.shared), spread(start));
        SmallVector<Value> elements;
        for (int64_t lane : llvm::seq(lanes.getNumElements()))
          elements.push_back(
              memref::LoadOp::create(builder, memory, laneOf(all, lane).get()));
        return vector::FromElementsOp::create(builder, lanes, elements);
      },
      [&] { return zeroOf(builder, type); });
}

Value GatherLowering::loadRun() {
  Offsets offsets{start};
  Int allInside = Int(builder, 0).equals(0), inside = spread(allInside);
  for (auto [axis, indices] : llvm::enumerate(op.getIndices())) {
    addTerms(offsets, indices, strideOf(axis));
    Int size = sizeOf(axis);
    if (Value shared = findShared(builder, indices))
      allInside = allInside & (Int(builder, shared) < size);
    else
      inside = inside & (Int(builder, indices) < spread(size));
  }
  auto keepInside = [&](Value loaded, Value conditions) -> Value {
    return builder.createOrFold<arith::SelectOp>(conditions, loaded,
                                                 zeroOf(builder, type));
  };
  auto loadEach = [&] {
    Int conditions = inside & spread(allInside);
    return keepInside(loadLanes(offsets, conditions), conditions);
  };
  Slope slope = slopeInMemory(
      op.getIndices(), view.getType().getLayout().getUnit(), slopeOfLeaf);
  // Indices that are clamped or loaded often count up too.
  if (!slope.step)
    slope = {.step = 1, .run = 1};
  if (!suitsVectors(slope))
    return loadEach();

  // A piece starts where its lane 0 would be.
  int64_t step = slope.step.value_or(0), last = lanes.getNumElements() - 1;
  auto startOfPiece = [&](int64_t lane) {
    Int first = index(0) - step * lane;
    for (auto [indices, stride] : offsets.terms)
      first = first + laneOf(indices, lane) * stride;
    return first;
  };
  SmallVector<Int, 2> pieces = {startOfPiece(0)};
  Int isWhole = allInside;
  Value isOfFirst;
  if (slope.run != Slope::kEndless) {
    pieces.push_back(startOfPiece(last));
    Int starts = sumTerms(offsets);
    starts =
        starts - spread(index(step)) *
                     laneNumbers(builder, lanes.clone(builder.getIndexType()));
    isOfFirst = starts.equals(spread(pieces[0]));
    Int isOfNone = starts.differs(spread(pieces[0]));
    isOfNone = isOfNone & starts.differs(spread(pieces[1]));
    isWhole = isWhole & holdsInAnyLane(isOfNone).equals(0);
  }
  for (Int &first : pieces) {
    first = first + offsets.shared;
    isWhole = isWhole & isInMemory(first, step * last + 1);
  }
  return choose(
      isWhole,
      [&] {
        Value loaded = loadPiece(pieces[0], step);
        if (isOfFirst)
          loaded = arith::SelectOp::create(builder, isOfFirst, loaded,
                                           loadPiece(pieces[1], step));
        return keepInside(loaded, inside);
      },
      loadEach);
}

} // namespace

void lowerGathers(tile::KernelOp kernel) {
  kernel.walk([&](tile::ExtractOp op) {
    op.replaceAllUsesWith(GatherLowering(op, *ir::findTarget(op)).run());
    op.erase();
  });
}

} // namespace hetero::passes
