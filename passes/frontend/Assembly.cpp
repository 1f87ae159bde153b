// Each of these ops becomes a map that chooses, for every position, which part
// to gather from. A `concat` of x, with 3 elements, and y is
//
//   result[i] = i < 3 ? x[i] : y[i - 3]
//
// Fusion can take that map into its reader, and a gather reads through it. So
// the padded input of a convolution is never written out.

#include "passes/frontend/Assembly.h"

#include "passes/Int.h"
#include "passes/frontend/Cleanup.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace hetero::passes {
namespace {

/// Writes the map that stands for one op.
class Assembler {
public:
  Assembler(const ImportContext &context, Location loc)
      : context(context), code(loc), outer(loc, context.builder),
        inner(loc, code.builder()) {}

  OpFoldResult add(OpFoldResult x, OpFoldResult y) {
    return getAsOpFoldResult(
        outer.createOrFold<arith::AddIOp>(valueOf(x), valueOf(y)));
  }
  SmallVector<OpFoldResult> sizesOf(Value tensor) {
    return context.sizes.buildSizes(outer, tensor);
  }

  // These three build inside the map.
  Int read(OpFoldResult size) {
    return {inner, code.readAs(outer.getIndexType(), valueOf(size), {})};
  }
  Int position(int64_t axis) { return {inner, code.position(axis)}; }
  /// Runs a region whose arguments are the position.
  Value generate(Block &body);

  Value finish(Value element, ArrayRef<OpFoldResult> sizes) {
    return lookThroughCopy(code.finishMap(outer, element, sizes));
  }

  const ImportContext &context;
  ScalarCode code;
  Builder outer, inner;

private:
  Value valueOf(OpFoldResult size) {
    return getValueOrCreateConstantIndexOp(outer, outer.getLoc(), size);
  }
};

Value Assembler::generate(Block &body) {
  SourceCode source(context, code);
  for (BlockArgument index : body.getArguments())
    source.map(index, position(index.getArgNumber()));
  for (Operation &op : body.without_terminator())
    source.copy(&op);
  Value element = source.lookup(body.getTerminator()->getOperand(0));
  return ir::convertScalar(inner, inner.getLoc(), element,
                           ScalarCode::getStorageType(element.getType()),
                           /*isUnsigned=*/true);
}

/// A part of the result, as one position of the result sees it.
struct Part {
  SmallVector<Value> indices;
  Value holdsPosition; ///< Null if it always does.

  void require(Int condition) {
    holdsPosition = holdsPosition ? condition & holdsPosition : condition;
  }
  Value choose(Builder &builder, Value own, Value other) const {
    return holdsPosition
               ? arith::SelectOp::create(builder, holdsPosition, own, other)
               : own;
  }
};

} // namespace

FailureOr<Value> importAssembly(const ImportContext &context,
                                tensor::PadOp op) {
  Value source = context.lookup(op.getSource());
  if (llvm::all_of(op.getMixedLowPad(), isZeroInteger) &&
      llvm::all_of(op.getMixedHighPad(), isZeroInteger))
    return source;
  Assembler map(context, op.getLoc());
  SmallVector<OpFoldResult> sizes = map.sizesOf(source);
  Part part;
  for (auto [axis, size, oldLow, oldHigh] :
       llvm::enumerate(sizes, op.getMixedLowPad(), op.getMixedHighPad())) {
    OpFoldResult low = context.lookupSize(oldLow);
    OpFoldResult high = context.lookupSize(oldHigh);
    // The comparison is unsigned, so it also fails for a negative index.
    Int index = map.position(axis) - map.read(low);
    part.indices.push_back(index);
    if (!isZeroInteger(low) || !isZeroInteger(high))
      part.require(index < map.read(size));
    size = map.add(size, map.add(low, high));
  }
  if (failed(context.checkSizes(op, sizes)))
    return failure();
  Value padding = map.generate(op.getRegion().front());
  // A gather gives zero outside its tensor by itself.
  if (matchPattern(padding, m_PosZeroFloat()) ||
      matchPattern(padding, m_Zero()))
    return map.finish(map.code.gather(source, part.indices), sizes);
  return map.finish(part.choose(map.inner,
                                map.code.gatherInside(source, part.indices),
                                padding),
                    sizes);
}

FailureOr<Value> importAssembly(const ImportContext &context,
                                tensor::ConcatOp op) {
  Assembler map(context, op.getLoc());
  auto along = static_cast<int64_t>(op.getDim());
  Value first = context.lookup(op.getInputs().front()), element;
  SmallVector<OpFoldResult> sizes = map.sizesOf(first);
  sizes[along] = map.outer.getIndexAttr(0);
  for (Value old : op.getInputs()) {
    Value input = context.lookup(old);
    Part part;
    for (int64_t axis : llvm::seq(rankOf(input))) {
      part.indices.push_back(map.position(axis));
      if (axis != along && failed(context.classes.requireEqual(
                               {first, axis}, {input, axis}, op.getLoc())))
        return failure();
    }
    OpFoldResult length = map.sizesOf(input)[along];
    Int index = map.position(along) - map.read(sizes[along]);
    part.indices[along] = index;
    if (element)
      part.require(index < map.read(length));
    element = part.choose(map.inner, map.code.gatherInside(input, part.indices),
                          element);
    sizes[along] = map.add(sizes[along], length);
  }
  return map.finish(element, sizes);
}

/// `axes` has, for each axis of the part, the destination's that it lies along.
static Value insertAlong(const ImportContext &context, Location loc,
                         Value source, Value destination,
                         ArrayRef<int64_t> axes, ArrayRef<OpFoldResult> offsets,
                         ArrayRef<OpFoldResult> strides) {
  Assembler map(context, loc);
  SmallVector<OpFoldResult> own = map.sizesOf(source);
  Part part;
  for (int64_t axis : llvm::seq(rankOf(destination))) {
    Int index = map.position(axis) - map.read(offsets[axis]);
    if (!isOneInteger(strides[axis])) {
      Int distance = index, stride = map.read(strides[axis]);
      index = {map.inner,
               arith::DivSIOp::create(map.inner, distance, stride).getResult()};
      part.require(distance.equals(index * stride));
    }
    if (!llvm::is_contained(axes, axis)) {
      part.require(index.equals(0));
      continue;
    }
    part.require(index < map.read(own[part.indices.size()]));
    part.indices.push_back(index);
  }
  Value inserted = map.code.gatherInside(source, part.indices);
  Value kept = map.code.read(destination, identityAxes(rankOf(destination)));
  return map.finish(part.choose(map.inner, inserted, kept),
                    map.sizesOf(destination));
}

Value buildInsertion(const ImportContext &context, Location loc, Value part,
                     Value destination, ArrayRef<OpFoldResult> offsets,
                     ArrayRef<OpFoldResult> strides) {
  return insertAlong(context, loc, part, destination,
                     identityAxes(rankOf(part)), offsets, strides);
}

FailureOr<Value> importAssembly(const ImportContext &context,
                                tensor::InsertSliceOp op) {
  auto lookupAll = [&](ArrayRef<OpFoldResult> olds) {
    return llvm::map_to_vector(
        olds, [&](OpFoldResult old) { return context.lookupSize(old); });
  };
  Value source = context.lookup(op.getSource());
  llvm::SmallBitVector dropped = op.getDroppedDims();
  Axes axes;
  for (auto [axis, size] : llvm::enumerate(lookupAll(op.getMixedSizes()))) {
    if (dropped[axis])
      continue;
    if (failed(context.classes.requireSize({source, std::ssize(axes)}, size,
                                           op.getLoc())))
      return failure();
    axes.push_back(static_cast<int64_t>(axis));
  }
  return insertAlong(context, op.getLoc(), source, context.lookup(op.getDest()),
                     axes, lookupAll(op.getMixedOffsets()),
                     lookupAll(op.getMixedStrides()));
}

FailureOr<Value> importAssembly(const ImportContext &context,
                                tensor::GenerateOp op) {
  Assembler map(context, op.getLoc());
  SmallVector<OpFoldResult> sizes = getMixedValues(
      op.getType().getShape(), op.getDynamicExtents(), map.outer);
  for (OpFoldResult &size : sizes)
    size = context.lookupSize(size);
  if (failed(context.checkSizes(op, sizes)))
    return failure();
  return map.finish(map.generate(op.getBody().front()), sizes);
}

} // namespace hetero::passes
