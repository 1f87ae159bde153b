#include "passes/tiling/KernelBuilder.h"

#include "dialects/hetero/Fused.h"
#include "dialects/hetero/Limits.h"
#include "dialects/hetero/Views.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "passes/planning/Rewrites.h"

using namespace mlir;

namespace hetero::passes {
namespace {

using ViewValue = TypedValue<tile::ViewType>;

tile::ViewType viewType(Value tensor, bool padded) {
  MLIRContext *context = tensor.getContext();
  ir::ViewAttr layout = ir::viewOf(tensor);
  bool whole = layout.getWhole() ||
               (padded && ir::isTemporary(tensor) && layout.getUnit() >= 0);
  return tile::ViewType::get(context, cast<RankedTensorType>(tensor.getType()),
                             ir::ViewAttr::get(context, layout.getUnit(),
                                               layout.getAligned(), whole, {}));
}

tile::Window windowAt(Builder &builder, ViewValue view,
                      ArrayRef<Coordinate> at) {
  for (auto [axis, coordinate] : llvm::enumerate(at))
    if (coordinate.end && coordinate.tileAxis >= 0)
      view = tile::ClipOp::create(builder, view, coordinate.end, axis);
  tile::Window window{view};
  for (auto [size, coordinate] :
       llvm::zip_equal(view.getType().getTensor().getShape(), at)) {
    window.origin.push_back(coordinate.origin);
    window.axes.push_back(coordinate.tileAxis);
    window.inBounds.push_back(
        coordinate.tileAxis < 0 ||
        (!ShapedType::isDynamic(size) && size % coordinate.extent == 0));
  }
  return window;
}

} // namespace

KernelBuilder::KernelBuilder(Operation *op, const ir::Schedule &schedule)
    : builder(op->getLoc(), op), op(op) {
  SmallVector<Value> sizes;
  for (Value tensor : op->getResults()) {
    FailureOr<SmallVector<Value>> own = ir::createDynamicSizes(builder, tensor);
    failed |= mlir::failed(own);
    sizes.append(own.value_or(SmallVector<Value>()));
  }
  kernel =
      tile::KernelOp::create(builder, op->getResultTypes(), ValueRange(), sizes,
                             ir::ScheduleAttr::get(op->getContext(), schedule));
  Block *body = builder.createBlock(&kernel.getRegion());
  for (Value tensor : op->getResults())
    results.push_back(cast<ViewValue>(
        body->addArgument(viewType(tensor, true), op->getLoc())));
}

Value KernelBuilder::addInput(Value value, Type type) {
  Block *body = kernel.getBody();
  for (auto [input, argument] :
       llvm::zip(kernel.getInputs(), body->getArguments()))
    if (input == value && argument.getType() == type)
      return argument;
  kernel.getInputsMutable().append(value);
  return body->insertArgument(body->getNumArguments() - results.size(), type,
                              value.getLoc());
}

ViewValue KernelBuilder::view(Value tensor, bool padded) {
  return cast<ViewValue>(addInput(tensor, viewType(tensor, padded)));
}

/// Whether a kernel can compute the results of `op` from its operands.
static bool isScalarCode(Operation *op) {
  return isMemoryEffectFree(op) && op->getNumRegions() == 0 &&
         llvm::none_of(op->getOperandTypes(), llvm::IsaPred<ShapedType>);
}

/// One step of `scalar`. The operands of scalar code have been copied.
Value KernelBuilder::copyScalar(Value value) {
  Operation *source = value.getDefiningOp();
  if (!source)
    return addInput(value, value.getType());
  if (isScalarCode(source)) {
    builder.clone(*source, scalars);
    return scalars.lookup(value);
  }
  std::optional<ir::SizeSource> from =
      isa<tensor::DimOp>(source) ? ir::traceSize(value) : std::nullopt;
  if (!from || from->formula) {
    source->emitOpError("computes a scalar that a kernel needs, and cannot be "
                        "moved into the kernel");
    failed = true;
    return zeroOf(builder, value.getType());
  }
  Int extent = from->argument ? size(view(from->argument, false), from->axis)
                              : Int(builder, from->constant);
  return extent.toIndex();
}

Value KernelBuilder::scalar(Value value) {
  if (isa<RankedTensorType>(value.getType()))
    return view(value, /*padded=*/false);
  OpBuilder::InsertionGuard guard(builder);
  if (grid)
    builder.setInsertionPoint(grid);
  // A chain of scalar ops can be too long to follow by recursion.
  SmallVector<Value> pending = {value};
  while (!pending.empty()) {
    Value next = pending.back();
    size_t count = pending.size();
    if (Operation *source = next.getDefiningOp();
        source && isScalarCode(source))
      for (Value operand : llvm::reverse(source->getOperands()))
        if (!scalars.contains(operand))
          pending.push_back(operand);
    if (pending.size() > count)
      continue;
    if (!scalars.contains(next))
      scalars.map(next, copyScalar(next));
    pending.pop_back();
  }
  return scalars.lookup(value);
}

Int KernelBuilder::size(ViewValue view, int64_t axis) {
  RankedTensorType tensor = view.getType().getTensor();
  if (!tensor.isDynamicDim(axis))
    return {builder, tensor.getDimSize(axis)};
  return {builder, tile::DimOp::create(builder, view, axis).getResult()};
}

Int KernelBuilder::sizeOfTensor(Value tensor, int64_t axis) {
  auto map = tensor.getDefiningOp<ir::MapOp>();
  if (!map || !ir::isFusedValue(tensor))
    return size(view(tensor, /*padded=*/false), axis);
  if (!map.getType().isDynamicDim(axis))
    return {builder, map.getType().getDimSize(axis)};
  for (auto [index, input] : llvm::enumerate(map.getInputs())) {
    ArrayRef<int64_t> axes = map.getAxesOfInput(index);
    if (const int64_t *found = llvm::find(axes, axis); found != axes.end())
      return sizeOfTensor(input, found - axes.begin());
  }
  Value stated = map.getSizes()[map.getType().getDynamicDimIndex(axis)];
  return Int(builder, scalar(stated)).to(builder.getI32Type());
}

tile::GridOp KernelBuilder::createGrid(ValueRange sizes,
                                       ArrayRef<int64_t> shape) {
  auto tiles = tile::GridOp::create(builder, sizes, shape, 0, nullptr);
  grid = tiles;
  return tiles;
}

void KernelBuilder::forEachTile(ValueRange sizes, ArrayRef<int64_t> shape,
                                function_ref<void(ValueRange)> body) {
  tile::GridOp tiles = createGrid(sizes, shape);
  emitFor(builder, tiles.getFirst(), tiles.getCount(), tiles.getStep(), {},
          [&](Int number, ValueRange) {
            body(tile::OriginOp::create(builder, sizes.getTypes(), number,
                                        sizes, shape)
                     .getOrigin());
            return SmallVector<Value>();
          });
}

Value KernelBuilder::load(ViewValue view, ArrayRef<Coordinate> at,
                          ArrayRef<int64_t> shape, Value condition) {
  tile::Window window = windowAt(builder, view, at);
  for (const Coordinate &coordinate : at)
    if (coordinate.end && coordinate.tileAxis < 0) {
      Int isInside = Int(builder, coordinate.origin) < coordinate.end;
      condition = condition ? isInside & condition : isInside;
    }
  auto type =
      VectorType::get(shape, view.getType().getTensor().getElementType());
  return tile::LoadOp::create(builder, type, window.view, window.origin,
                              window.axes, window.inBounds, condition);
}

void KernelBuilder::store(Value value, ArrayRef<Coordinate> at, size_t result) {
  tile::Window window = windowAt(builder, results[result], at);
  tile::StoreOp::create(builder, value, window.view, window.origin, window.axes,
                        window.inBounds, Value());
}

SmallVector<Value> KernelBuilder::loadInput(Value input, ArrayRef<int64_t> axes,
                                            ArrayRef<Coordinate> at,
                                            ArrayRef<int64_t> shape) {
  auto type = dyn_cast<RankedTensorType>(input.getType());
  if (!type || ir::isGathered(axes))
    return {};
  if (Value tile = defined.lookup(input))
    return {tile};
  int64_t steps = 1;
  // Where the launch chooses the number of split-K slices, the code is unrolled
  // for the largest number, and the loads of absent slices give zeros.
  std::optional<Int> slices;
  if (const int64_t *summed = llvm::find(axes, ir::kSummedAxis);
      summed != axes.end()) {
    int64_t axis = summed - axes.begin();
    steps = type.getDimSize(axis);
    if (auto source = ir::traceSize(input, axis); source && source->argument) {
      steps = ir::findMostSlices(source->argument).value_or(0);
      slices = size(view(input, true), axis);
    }
  }
  if (steps < 1 || steps > ir::kMaxSlices ||
      llvm::count(axes, ir::kSummedAxis) > 1) {
    op->emitOpError("can sum only one axis of an input, of 1 to ")
        << ir::kMaxSlices << " elements";
    failed = true;
    steps = 1;
  }
  SmallVector<Value> tiles;
  for (int64_t step = 0; step < steps; ++step) {
    SmallVector<Coordinate> place;
    for (int64_t axis : axes)
      place.push_back(
          axis >= 0
              ? at[axis]
              : Coordinate{Int(builder, axis == ir::kSummedAxis ? step : 0)});
    Value isThere = slices ? slices->exceeds(step).get() : Value();
    auto map = input.getDefiningOp<ir::MapOp>();
    tiles.push_back(map && ir::isFusedValue(input)
                        ? computeMap(map, place, shape)
                        : load(view(input, true), place, shape, isThere));
  }
  return tiles;
}

SmallVector<size_t> KernelBuilder::loadInputs(ValueRange inputs, ArrayAttr axes,
                                              ArrayRef<Coordinate> at,
                                              ArrayRef<int64_t> shape,
                                              SmallVector<Value> &tiles) {
  SmallVector<size_t> counts;
  for (auto [index, input] : llvm::enumerate(inputs)) {
    SmallVector<Value> loaded =
        loadInput(input, cast<DenseI64ArrayAttr>(axes[index]), at, shape);
    counts.push_back(loaded.size());
    tiles.append(loaded);
  }
  return counts;
}

/// A scalar is passed as it is. Tensor `i` takes the next `counts[i]` elements,
/// and adds them up; there are several only along a `sum` axis.
SmallVector<Value> KernelBuilder::gatherElements(ValueRange inputs,
                                                 ArrayRef<size_t> counts,
                                                 ValueRange elements) {
  SmallVector<Value> gathered;
  for (auto [input, count] : llvm::zip_equal(inputs, counts)) {
    Value element = count ? elements.front() : scalar(input);
    for (size_t i = 1; i < count; ++i)
      element = addScaled(builder, element, {}, elements[i]);
    elements = elements.drop_front(count);
    gathered.push_back(element);
  }
  return gathered;
}

Value KernelBuilder::computeMap(ir::MapOp map, ArrayRef<Coordinate> at,
                                ArrayRef<int64_t> shape, OpOperand *one) {
  SmallVector<Value> inputs(map.getInputs());
  SmallVector<Attribute> axes(map.getInputAxes().getValue());
  if (one) {
    inputs.erase(inputs.begin() + one->getOperandNumber());
    axes.erase(axes.begin() + one->getOperandNumber());
  }
  SmallVector<Value> tiles;
  SmallVector<size_t> counts =
      loadInputs(inputs, builder.getArrayAttr(axes), at, shape, tiles);
  auto type = VectorType::get(shape, map.getType().getElementType());
  return this->map(tiles, type, [&](ValueRange x) {
    SmallVector<Value> arguments = gatherElements(inputs, counts, x);
    if (!one)
      return inlineCode(map.getBody().front(), arguments, at);
    // The input's only user widens it, so that is where the 1 goes.
    Value unread = zeroOf(builder, getElementTypeOrSelf(one->get()));
    arguments.insert(arguments.begin() + one->getOperandNumber(), unread);
    Value scale = inlineCode(map.getBody().front(), arguments, at);
    Operation *cast = *unread.user_begin();
    Value wide = arith::ConstantOp::create(
        builder, builder.getOneAttr(cast->getResult(0).getType()));
    scale = scale == cast->getResult(0) ? wide : scale;
    cast->getResult(0).replaceAllUsesWith(wide);
    cast->erase();
    unread.getDefiningOp()->erase();
    return scale;
  });
}

Value KernelBuilder::map(ValueRange tiles, VectorType type,
                         function_ref<Value(ValueRange)> body) {
  auto map = tile::MapOp::create(builder, type, tiles);
  OpBuilder::InsertionGuard guard(builder);
  Block *block = builder.createBlock(&map.getRegion());
  block->addArgument(builder.getI32Type(), builder.getLoc());
  block->addArgument(builder.getI32Type(), builder.getLoc());
  for (Value input : tiles)
    block->addArgument(getElementTypeOrSelf(input), builder.getLoc());
  tile::YieldOp::create(builder, body(block->getArguments().drop_front(2)));
  // The body is copied for each element, so its constants are better outside.
  for (Operation &inner : llvm::make_early_inc_range(*block))
    if (inner.hasTrait<OpTrait::ConstantLike>())
      inner.moveBefore(map);
  return map;
}

Value KernelBuilder::inlineCode(Block &code, ValueRange arguments,
                                ArrayRef<Coordinate> at) {
  IRMapping mapping;
  mapping.map(code.getArguments(), arguments);
  for (Operation &inner : code.without_terminator()) {
    if (auto extract = dyn_cast<ir::ExtractOp>(inner)) {
      SmallVector<Value> operands = llvm::map_to_vector(
          inner.getOperands(), [&](Value old) { return mapping.lookup(old); });
      mapping.map(extract.getResult(),
                  tile::ExtractOp::create(builder, extract.getType(),
                                          operands.front(),
                                          ArrayRef(operands).drop_front()));
      continue;
    }
    auto index = dyn_cast<ir::IndexOp>(inner);
    if (!index) {
      builder.clone(inner, mapping);
      continue;
    }
    const Coordinate &coordinate = at[index.getAxis()];
    Int position(builder, coordinate.origin);
    if (coordinate.tileAxis >= 0)
      position =
          position +
          Int(builder, builder.getBlock()->getArgument(coordinate.tileAxis)) *
              coordinate.step;
    mapping.map(index.getResult(), position.toIndex().get());
  }
  return mapping.lookup(code.getTerminator()->getOperand(0));
}

LogicalResult KernelBuilder::finish() {
  if (failed) {
    kernel.erase();
    return failure();
  }
  op->replaceAllUsesWith(kernel);
  op->erase();
  return success();
}

} // namespace hetero::passes
