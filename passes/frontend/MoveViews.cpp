// A map can work in another shape, if its inputs are reshaped to suit:
//
//   %h = gemm %x, %w : 24x40                %h = gemm %x, %w : 24x40
//   %e = expand_shape %h : 2x12x40    ->    %r = collapse_shape %skip : 24x40
//   %y = map (%e, %bias[2], %skip)          %m = map (%h, %bias[1], %r)
//                                           %y = expand_shape %m : 2x12x40
//
// Now `%m` can become the epilogue of `%h`. Splitting a map's axes always
// works. Joining them works if each input runs along all of them, in order, or
// along none. The rounds are:
//
//  1. A map that only adds or drops axes of size 1 becomes a reshape.
//  2. A slice of a map becomes a map of slices.
//  3. Two maps with a reshape between them get the same shape.
//  4. A map that reads a reshaped product gets the product's shape.
//  5. A map that a product reads through a reshape gets that shape. If it
//     decodes quantised weights, it gathers the scales of their groups.
//  6. So does a map that unpacks the codes for that one. It gathers their
//     words.
//  7. A cheap map moves into the map that gathers from it (FuseGathers.cpp).
//  8. Codes in blocks get one axis along K (PackedAxes.cpp).
//
// Each round runs once. A move puts new reshapes on the map's other inputs, so
// to repeat until nothing changes could move a map back and forth for ever.

#include "passes/frontend/MoveViews.h"

#include "dialects/hetero/StridedView.h"
#include "dialects/hetero/Views.h"
#include "passes/frontend/Cleanup.h"
#include "passes/frontend/FuseGathers.h"
#include "passes/frontend/PackedAxes.h"
#include "passes/frontend/Reshapes.h"
#include "passes/frontend/ScalarCode.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace hetero::passes {
namespace {

using ir::SizeFormula;

/// Whether a map gathers from an input, or adds up one of its axes.
bool isIndirect(ArrayRef<int64_t> axes) {
  return ir::isGathered(axes) || llvm::is_contained(axes, ir::kSummedAxis);
}

/// Those of `axes` along which `tensor` may have more than one element.
Axes longAxes(Value tensor, ArrayRef<int64_t> axes) {
  return llvm::filter_to_vector(axes, [&](int64_t axis) {
    return axis >= 0 && tensorTypeOf(tensor).getDimSize(axis) != 1;
  });
}

/// Whether `map` reads each element of an input once, in row-major order.
bool readsInOrder(ir::MapOp map, unsigned input) {
  ArrayRef<int64_t> axes = map.getAxesOfInput(input);
  return isa<RankedTensorType>(map.getInputs()[input].getType()) &&
         !isIndirect(axes) &&
         longAxes(map, axes) == longAxes(map, identityAxes(rankOf(map)));
}

/// Whether `map` only transposes or broadcasts.
bool isCopy(ir::MapOp map) {
  return map.getInputs().size() == 1 &&
         llvm::hasSingleElement(map.getBody().front());
}

/// Whether nothing reads `source` but the op that reads `view` of it.
bool isOnlyView(Value view, Value source) {
  Operation *reader = nullptr;
  return llvm::all_of(ir::usesThroughViews(source), [&](OpOperand *use) {
    reader = reader ? reader : use->getOwner();
    return use->get() == view && use->getOwner() == reader;
  });
}

/// Whether `map` depends on a reduction through a few other maps. It must then
/// keep its shape, so that all of them can be one row kernel.
bool followsReduction(ir::MapOp map) {
  constexpr size_t kMaxVisited = 64;
  SetVector<Operation *> visited;
  visited.insert(map);
  for (size_t next = 0; next < std::min(visited.size(), kMaxVisited); ++next)
    for (Value input : visited[next]->getOperands()) {
      Operation *op = input.getDefiningOp();
      if (isa_and_present<ir::MapOp>(op))
        visited.insert(op);
      else if (op && op->getNumRegions() != 0 && !isa<ir::GemmOp>(op))
        return true;
    }
  return false;
}

/// The map behind `view`, if it may change its shape for `view`'s reader.
ir::MapOp findReshapedMap(Value view) {
  Value source = ir::stripReshapes(view);
  auto map = source.getDefiningOp<ir::MapOp>();
  bool isFree =
      map && source != view && !map.getSchedule() && isOnlyView(view, source);
  return isFree ? map : nullptr;
}

/// An input of a map that is being built.
struct MovedInput {
  Value value;
  Axes axes;
  /// `axes` are the old map's, and the new one gathers at those positions.
  bool isGathered = false;
};

/// Whether `map` makes floats of narrow integers.
bool decodesIntegers(ir::MapOp map) {
  return isa<FloatType>(map.getType().getElementType()) &&
         llvm::any_of(map.getInputs(), [](Value input) {
           auto type = dyn_cast<RankedTensorType>(input.getType());
           return type && type.getRank() >= 2 &&
                  type.getElementType().isInteger() &&
                  type.getElementTypeBitWidth() <= 32;
         });
}

class ViewMover {
public:
  ViewMover(Block &body, SizeClasses &classes)
      : body(body), classes(classes), builder(body.getParent()->getContext()) {}

  /// Calls `move` on each op of its kind, and says whether any changed. A move
  /// erases no op after the one that it is given.
  template <typename Op>
  bool runRound(bool (ViewMover::*move)(Op)) {
    bool changed = false;
    for (Op op : llvm::to_vector(body.getOps<Op>())) {
      builder.setInsertionPoint(op);
      changed |= (this->*move)(op);
    }
    eraseDeadOps(body);
    return changed;
  }

  template <typename Op>
  bool composeReshapes(Op op);
  bool turnIntoReshape(ir::MapOp map);
  bool sliceInputs(tensor::ExtractSliceOp slice);
  bool alignMaps(ir::MapOp map);
  bool alignWithProduct(ir::MapOp map);
  bool alignOperands(ir::GemmOp gemm);
  bool alignCodes(ir::GemmOp gemm);

private:
  /// Gives the old map's position along an axis, in the new map's code.
  using PositionBuilder = function_ref<Value(ScalarCode &, int64_t axis)>;

  Value reshape(Value tensor, ArrayRef<SizeFormula> sizes) {
    return buildReshape(builder, tensor.getLoc(), tensor, sizes, &classes);
  }
  Value readNumber(ScalarCode &code, SizeFormula number, Location loc);
  Value rebuild(ir::MapOp map, ArrayRef<MovedInput> inputs,
                ArrayRef<SizeFormula> sizes, PositionBuilder position);
  std::optional<MovedInput> reshapeInput(ir::MapOp map, unsigned index,
                                         ArrayRef<AxisGroup> groups,
                                         ArrayRef<SizeFormula> sizes);
  bool reshapeMap(ir::MapOp map, ArrayRef<SizeFormula> sizes,
                  bool mayGather = false);
  bool reshapeProducer(OpOperand &use);

  Block &body;
  SizeClasses &classes;
  OpBuilder builder;
};

Value ViewMover::readNumber(ScalarCode &code, SizeFormula number,
                            Location loc) {
  return code.read(getValueOrCreateConstantIndexOp(builder, loc,
                                                   number.build(builder, loc)));
}

Value ViewMover::rebuild(ir::MapOp map, ArrayRef<MovedInput> inputs,
                         ArrayRef<SizeFormula> sizes,
                         PositionBuilder position) {
  ScalarCode code(map.getLoc());
  Block &old = map.getBody().front();
  IRMapping mapping;
  auto positionOf = [&](int64_t axis) {
    return axis < 0 ? code.position(axis) : position(code, axis);
  };
  for (auto [argument, input] : llvm::zip_equal(old.getArguments(), inputs))
    mapping.map(argument,
                input.isGathered
                    ? code.gather(input.value,
                                  llvm::map_to_vector(input.axes, positionOf))
                    : code.read(input.value, input.axes));
  for (Operation &op : old.without_terminator()) {
    if (auto index = dyn_cast<ir::IndexOp>(op))
      mapping.map(index.getResult(),
                  position(code, static_cast<int64_t>(index.getAxis())));
    else
      code.builder().clone(op, mapping);
  }
  return code.finishMap(builder,
                        mapping.lookup(old.getTerminator()->getOperand(0)),
                        buildAll(builder, map.getLoc(), sizes));
}

/// `groups` hold no axes of size 1.
std::optional<MovedInput> ViewMover::reshapeInput(ir::MapOp map, unsigned index,
                                                  ArrayRef<AxisGroup> groups,
                                                  ArrayRef<SizeFormula> sizes) {
  MovedInput moved{map.getInputs()[index], Axes(map.getAxesOfInput(index))};
  if (moved.axes.empty() || isIndirect(moved.axes))
    return moved;
  Axes followed = longAxes(map, std::exchange(moved.axes, {}));
  if (readsInOrder(map, index))
    moved.axes = identityAxes(std::ssize(sizes));
  else
    for (ArrayRef<int64_t> rest = followed; !rest.empty();) {
      const AxisGroup *group = llvm::find_if(groups, [&](const AxisGroup &g) {
        return llvm::is_contained(g.from, rest.front());
      });
      if (!llvm::equal(rest.take_front(group->from.size()), group->from))
        return std::nullopt;
      rest = rest.drop_front(group->from.size());
      moved.axes.append(group->to);
    }
  Value old = moved.value;
  moved.value = reshape(old, llvm::map_to_vector(moved.axes, [&](int64_t axis) {
                          return sizes[axis];
                        }));
  if (ir::locate(moved.value).isOfCopy && !ir::locate(old).isOfCopy)
    return std::nullopt;
  return moved;
}

/// Replaces `map` by a reshape of a map of `sizes`, if that needs no copy.
bool ViewMover::reshapeMap(ir::MapOp map, ArrayRef<SizeFormula> sizes,
                           bool mayGather) {
  if (map.getSchedule() || rankOf(map) == 0 || sizes.empty())
    return false;
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPoint(map);
  Formulas own = ir::formulasOf(map);
  SmallVector<AxisGroup> groups = matchAxes(own, sizes, &classes);
  SmallVector<const AxisGroup *> groupOf(own.size());
  for (AxisGroup &group : groups) {
    group.from = longAxes(map, group.from);
    llvm::erase_if(group.to,
                   [&](int64_t axis) { return sizes[axis].equals(1); });
    for (int64_t axis : group.from)
      groupOf[axis] = &group;
  }
  // A position along joined axes takes divisions, which need constant divisors
  // to be cheap.
  auto hasCheapPosition = [&](int64_t along) {
    const AxisGroup *group = along < 0 ? nullptr : groupOf[along];
    return !group ||
           llvm::all_of(llvm::drop_begin(group->from), [&](int64_t axis) {
             return own[axis].asConstant().value_or(0) > 0;
           });
  };
  for (auto index : map.getBody().getOps<ir::IndexOp>())
    if (!hasCheapPosition(index.getAxisAttr().getInt()))
      return false;
  SmallVector<MovedInput> inputs;
  for (unsigned index : llvm::seq<unsigned>(map.getInputs().size())) {
    std::optional<MovedInput> input = reshapeInput(map, index, groups, sizes);
    if (ArrayRef<int64_t> axes = map.getAxesOfInput(index);
        !input && mayGather && llvm::all_of(axes, hasCheapPosition))
      input = {map.getInputs()[index], Axes(axes), /*isGathered=*/true};
    if (!input)
      return false;
    inputs.push_back(std::move(*input));
  }

  Location loc = map.getLoc();
  auto position = [&](ScalarCode &code, int64_t axis) {
    const AxisGroup *group = groupOf[axis];
    if (!group || group->to.empty())
      return code.position(ir::kBroadcastAxis);
    Value at = code.position(group->to.front());
    for (int64_t part : llvm::drop_begin(group->to)) {
      at = arith::MulIOp::create(code.builder(), loc, at,
                                 readNumber(code, sizes[part], loc));
      at = arith::AddIOp::create(code.builder(), loc, at, code.position(part));
    }
    for (int64_t later : group->from)
      if (later > axis)
        at = arith::DivUIOp::create(code.builder(), loc, at,
                                    readNumber(code, own[later], loc));
    if (axis != group->from.front())
      at = arith::RemUIOp::create(code.builder(), loc, at,
                                  readNumber(code, own[axis], loc));
    return at;
  };
  map.replaceAllUsesWith(reshape(rebuild(map, inputs, sizes, position), own));
  map.erase();
  return true;
}

/// Gives the map behind a reshaped operand that operand's shape.
bool ViewMover::reshapeProducer(OpOperand &use) {
  Value view = use.get();
  ir::MapOp producer = findReshapedMap(view);
  bool isFactor = isa<ir::GemmOp>(use.getOwner()) && use.getOperandNumber() < 2;
  return producer && !followsReduction(producer) &&
         reshapeMap(producer, ir::formulasOf(view),
                    isFactor && decodesIntegers(producer));
}

template <typename Op>
bool ViewMover::composeReshapes(Op op) {
  if (!ir::isReshapeOp(op->getOperand(0).getDefiningOp()))
    return false;
  op.getResult().replaceAllUsesWith(reshape(op, ir::formulasOf(op)));
  return true;
}

/// Round 1. A result needs its copy, unless a kernel can write it.
bool ViewMover::turnIntoReshape(ir::MapOp map) {
  if (map.getSchedule() || !isCopy(map) || !readsInOrder(map, 0))
    return false;
  Value input = map.getInputs().front();
  Operation *source = ir::stripReshapes(input).getDefiningOp();
  bool isComputed = source && source->getNumRegions() != 0;
  if (ir::findReturn(map) &&
      (!isComputed || isSamePosition(input, map.getAxesOfInput(0), map)))
    return false;
  map.replaceAllUsesWith(reshape(input, ir::formulasOf(map)));
  return true;
}

/// Round 2.
bool ViewMover::sliceInputs(tensor::ExtractSliceOp slice) {
  auto map = slice.getSource().getDefiningOp<ir::MapOp>();
  if (!map || map.getSchedule() || rankOf(slice) != rankOf(map) ||
      !(isCopy(map) || map->hasOneUse()))
    return false;
  Location loc = slice.getLoc();
  Formulas sizes = ir::formulasOf(slice);
  SmallVector<SliceRange> ranges;
  for (auto [offset, size, step] :
       llvm::zip_equal(toFormulas(slice.getMixedOffsets()), sizes,
                       toFormulas(slice.getMixedStrides())))
    ranges.push_back({offset, size, step});
  SizeFormula zero = SizeFormula::ofConstant(loc.getContext(), 0);
  SizeFormula one = SizeFormula::ofConstant(loc.getContext(), 1);

  SmallVector<MovedInput> inputs;
  for (auto [index, input] : llvm::enumerate(map.getInputs())) {
    MovedInput &moved =
        inputs.emplace_back(MovedInput{input, Axes(map.getAxesOfInput(index))});
    if (moved.axes.empty() || isIndirect(moved.axes))
      continue;
    auto own = llvm::map_to_vector(moved.axes, [&](int64_t axis) {
      return axis < 0 ? SliceRange{zero, one, one} : ranges[axis];
    });
    moved.value = buildSlice(builder, loc, input, own, &classes);
  }
  auto position = [&](ScalarCode &code, int64_t axis) {
    Value at = code.position(axis);
    if (!ranges[axis].step.equals(1))
      at = arith::MulIOp::create(code.builder(), loc, at,
                                 readNumber(code, ranges[axis].step, loc));
    if (!ranges[axis].offset.equals(0))
      at = arith::AddIOp::create(code.builder(), loc, at,
                                 readNumber(code, ranges[axis].offset, loc));
    return at;
  };
  slice.replaceAllUsesWith(rebuild(map, inputs, sizes, position));
  return true;
}

/// Round 3. The map of lower rank is the first to be tried.
bool ViewMover::alignMaps(ir::MapOp map) {
  bool changed = false;
  for (auto [index, use] : llvm::enumerate(map.getInputsMutable())) {
    ir::MapOp producer = findReshapedMap(use.get());
    if (!producer || isIndirect(map.getAxesOfInput(index)))
      continue;
    bool isLower = rankOf(producer) <= rankOf(use.get());
    if (isLower && reshapeProducer(use)) {
      changed = true;
      continue;
    }
    if (readsInOrder(map, index) && !followsReduction(map) &&
        reshapeMap(map, ir::formulasOf(producer)))
      return true;
    changed |= !isLower && reshapeProducer(use);
  }
  return changed;
}

/// Round 4.
bool ViewMover::alignWithProduct(ir::MapOp map) {
  for (auto [index, input] : llvm::enumerate(map.getInputs())) {
    Value product = ir::stripReshapes(input);
    if (!product.getDefiningOp<ir::GemmOp>() || !readsInOrder(map, index) ||
        !isOnlyView(input, product) ||
        (input == product &&
         isSamePosition(input, map.getAxesOfInput(index), map)))
      continue;
    if (reshapeMap(map, ir::formulasOf(product)))
      return true;
  }
  return false;
}

/// Round 5.
bool ViewMover::alignOperands(ir::GemmOp gemm) {
  bool changed = false;
  for (OpOperand &use : gemm->getOpOperands())
    changed |= reshapeProducer(use);
  return changed;
}

/// Round 6.
bool ViewMover::alignCodes(ir::GemmOp gemm) {
  bool changed = false;
  for (Value factor : {gemm.getA(), gemm.getB()})
    if (auto decoder = factor.getDefiningOp<ir::MapOp>())
      for (auto [index, view] : llvm::enumerate(decoder.getInputs()))
        if (ir::MapOp codes = findReshapedMap(view);
            codes && readsInOrder(decoder, index) && unpacksBits(codes) &&
            !followsReduction(codes))
          changed |=
              reshapeMap(codes, ir::formulasOf(view), /*mayGather=*/true);
  return changed;
}

} // namespace

LogicalResult fuseThroughViews(Block &body, SizeClasses &classes,
                               function_ref<void()> fuse) {
  ViewMover mover(body, classes);
  auto run = [&](auto move) {
    if (!mover.runRound(move))
      return;
    mover.runRound(&ViewMover::composeReshapes<tensor::CollapseShapeOp>);
    mover.runRound(&ViewMover::composeReshapes<tensor::ExpandShapeOp>);
    fuse();
  };
  run(&ViewMover::turnIntoReshape);
  run(&ViewMover::sliceInputs);
  run(&ViewMover::alignMaps);
  run(&ViewMover::alignWithProduct);
  run(&ViewMover::alignOperands);
  run(&ViewMover::alignCodes);
  if (fuseIntoGathers(body))
    fuse();
  for (ir::GemmOp gemm : body.getOps<ir::GemmOp>())
    joinPackedAxes(gemm, classes);
  run(&ViewMover::turnIntoReshape);
  return refreshViews(body);
}

} // namespace hetero::passes
