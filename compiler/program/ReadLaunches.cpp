#include "compiler/program/ReadLaunches.h"

#include "compiler/program/LaunchRules.h"
#include "compiler/program/PoolConstants.h"
#include "compiler/source/ElementTypes.h"
#include "dialects/hetero/HeteroOps.h"
#include "dialects/hetero/StridedView.h"
#include "dialects/hetero/Views.h"
#include "dialects/tile/TileOps.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace hetero::compiler {
namespace {

static_assert(ir::kVectorBytes == runtime::kVectorBytes);
static_assert(llvm::to_underlying(tile::ArgumentKind::TensorMap) ==
              llvm::to_underlying(runtime::Argument::Kind::TensorMap));

std::vector<int> narrow(DenseI64ArrayAttr values) {
  if (!values)
    return {};
  return {values.asArrayRef().begin(), values.asArrayRef().end()};
}

double expectedBytes(Value tensor) {
  auto bytes = static_cast<double>(ir::elementBytes(tensor.getType()));
  for (int64_t axis : llvm::seq(cast<ShapedType>(tensor.getType()).getRank()))
    bytes *= static_cast<double>(ir::expectedSize(tensor, axis));
  return bytes;
}

LogicalResult refuseStrides(Value view) {
  return emitError(view.getLoc())
         << "the strides of the arguments or results do not allow this "
            "reshape in place, and the IR was lowered without a copy";
}

/// Whether launches write `tensor`, whole or part by part.
bool isLaunched(Value tensor) {
  return isa_and_present<tile::LaunchOp, tensor::InsertSliceOp>(
      tensor.getDefiningOp());
}

/// An insertion is no kernel, so the launch of its part must do its work.
LogicalResult checkInsertion(tensor::InsertSliceOp insert) {
  Value part = ir::stripReshapes(insert.getSource()), rest = insert.getDest();
  if (!isLaunched(part) || !rest.hasOneUse() ||
      !isa_and_present<tensor::EmptyOp, tensor::InsertSliceOp>(
          rest.getDefiningOp()) ||
      llvm::count_if(ir::usesThroughViews(part), [](OpOperand *use) {
        return isa<func::ReturnOp, tensor::InsertSliceOp>(use->getOwner());
      }) != 1)
    return insert.emitOpError("needs a part that a kernel computes for it "
                              "alone, and a tensor.empty to fill");
  return ir::locate(part).base == part ? refuseStrides(part) : success();
}

class LaunchReader {
public:
  LaunchReader(func::FuncOp function, runtime::Variant &variant)
      : function(function), variant(variant),
        launches(function.getOps<tile::LaunchOp>()) {}

  LogicalResult run();

private:
  void addBuffer(Value value) { buffers[value] = nextBuffer++; }
  FailureOr<runtime::Size> sizeOf(Value tensor, int64_t axis);
  LogicalResult addResults();
  LogicalResult addConstant(Value tensor);
  LogicalResult addTemporaries();
  LogicalResult addTemporary(Value tensor, int64_t unit, int64_t slot);
  LogicalResult addAssertion(ir::AssertOp op, int firstTemporary);
  LogicalResult addView(Value tensor);
  LogicalResult addLaunch(tile::LaunchOp op);

  func::FuncOp function;
  runtime::Variant &variant;
  SmallVector<tile::LaunchOp> launches;
  DenseMap<Value, int> buffers;
  DenseMap<Attribute, int> constantBuffers; ///< Equal ones have one buffer.
  int nextBuffer = 0;
  SmallVector<BlockArgument> slices; ///< The arguments that count them.
};

FailureOr<runtime::Size> LaunchReader::sizeOf(Value tensor, int64_t axis) {
  std::optional<ir::SizeSource> source = ir::traceSize(tensor, axis);
  if (!source)
    return emitError(tensor.getLoc())
           << "the size of axis " << axis << " is unknown";
  if (source->formula)
    return toRuntimeSize(source->formula.term());
  if (!source->argument)
    return runtime::Size{.constant = source->constant};
  if (std::optional<int64_t> most = ir::findMostSlices(source->argument))
    return runtime::Size{
        .constant = *most,
        .slices = static_cast<int>(llvm::find(slices, source->argument) -
                                   slices.begin())};
  return runtime::Size{.input =
                           static_cast<int>(source->argument.getArgNumber()),
                       .axis = static_cast<int>(source->axis)};
}

LogicalResult LaunchReader::addResults() {
  for (Value result : function.front().getTerminator()->getOperands()) {
    if (!isLaunched(ir::stripReshapes(result)) || buffers.contains(result))
      return emitError(result.getLoc())
             << "no kernel of its own computes this result; the pipeline needs "
                "hetero-tile, hetero-vectorize and hetero-map-to-gpu";
    if (ir::locate(result).base != result)
      return refuseStrides(result);
    addBuffer(result);
  }
  return success();
}

LogicalResult LaunchReader::addConstant(Value tensor) {
  ElementsAttr value;
  std::optional<int> entry;
  if (matchPattern(tensor, m_Constant(&value)))
    entry = pooledEntryOf(value);
  auto dense = dyn_cast_if_present<DenseIntOrFPElementsAttr>(Attribute(value));
  if (!entry && !dense)
    return emitError(tensor.getLoc()) << "a kernel reads this value, which is "
                                         "neither an argument, a dense "
                                         "constant nor a kernel's result";
  auto [known, isNew] = constantBuffers.try_emplace(value, nextBuffer);
  if (!isNew) {
    buffers[tensor] = known->second;
    return success();
  }
  ShapedType type = value.getShapedType();
  runtime::Constant constant{.type = toElementType(type.getElementType()),
                             .sizes = type.getShape().vec(),
                             .data = entry.value_or(-1)};
  if (dense) {
    ArrayRef<char> raw = dense.getRawData();
    for (int64_t i = dense.isSplat() ? type.getNumElements() : 1; i > 0; --i)
      constant.bytes.append(raw.begin(), raw.end());
  }
  variant.constants.push_back(std::move(constant));
  addBuffer(tensor);
  return success();
}

/// Each takes a slot whose last user has already been launched: the smallest
/// that is expected to hold it, or else the largest, which then grows.
LogicalResult LaunchReader::addTemporaries() {
  DenseMap<Value, size_t> lastUser;
  for (auto [index, launch] : llvm::enumerate(launches))
    for (Value operand :
         llvm::concat<Value>(launch.getInputs(), launch->getResults()))
      if (isa<RankedTensorType>(operand.getType()))
        lastUser[ir::locate(operand).base] = index;
  struct Slot {
    size_t busyUntil = 0;
    double bytes = 0;
  };
  SmallVector<Slot> slots;
  for (auto [index, launch] : llvm::enumerate(launches))
    for (auto [result, unit] :
         llvm::zip_equal(launch.getResults(), launch.getUnits())) {
      Value base = ir::locate(result).base;
      if (buffers.contains(base))
        continue;
      double bytes = expectedBytes(base);
      auto misfit = [&](const Slot &slot) {
        return std::pair(slot.bytes < bytes, std::abs(slot.bytes - bytes));
      };
      Slot *best = nullptr;
      for (Slot &slot : slots)
        if (slot.busyUntil < index && (!best || misfit(slot) < misfit(*best)))
          best = &slot;
      best = best ? best : &slots.emplace_back();
      *best = {lastUser.at(base), std::max(bytes, best->bytes)};
      if (failed(addTemporary(
              base, base == result ? unit : ir::viewOf(base).getUnit(),
              best - slots.begin())))
        return failure();
    }
  return success();
}

LogicalResult LaunchReader::addTemporary(Value tensor, int64_t unit,
                                         int64_t slot) {
  auto type = cast<RankedTensorType>(tensor.getType());
  runtime::Temporary temporary{.type = toElementType(type.getElementType()),
                               .unitAxis = static_cast<int>(unit),
                               .slot = static_cast<int>(slot),
                               .isDense = !ir::isTemporary(tensor)};
  for (int64_t axis : llvm::seq(type.getRank())) {
    FailureOr<runtime::Size> size = sizeOf(tensor, axis);
    if (failed(size))
      return failure();
    temporary.sizes.push_back(*size);
  }
  variant.temporaries.push_back(std::move(temporary));
  addBuffer(tensor);
  return success();
}

LogicalResult LaunchReader::addAssertion(ir::AssertOp op, int firstTemporary) {
  int temporary = buffers.lookup_or(op.getCode(), -1) - firstTemporary;
  if (temporary < 0)
    return op.emitOpError("needs a code that a kernel computes for it alone");
  runtime::ElementAssertion &assertion = variant.assertions.emplace_back();
  assertion.temporary = temporary;
  for (StringRef message : op.getMessages().getAsValueRange<StringAttr>())
    assertion.messages.push_back(message.str());
  return success();
}

/// For a kernel's operand that lies in the memory of another tensor.
LogicalResult LaunchReader::addView(Value tensor) {
  ir::StridedView view = ir::locate(tensor);
  if (view.isOfCopy || !buffers.contains(view.base))
    return refuseStrides(tensor);
  bool isKnown = true;
  auto convert = [&](ir::SizeFormula number) {
    isKnown &= bool(number);
    return number ? toRuntimeSize(number.term()) : runtime::Size();
  };
  runtime::BufferView &added = variant.views.emplace_back();
  added.buffer = buffers.at(view.base);
  for (const auto &[size, along, step] : view.axes)
    added.axes.push_back(
        {convert(size), static_cast<int>(along), convert(step)});
  llvm::transform(view.offsets, std::back_inserter(added.offsets), convert);
  addBuffer(tensor);
  if (!isKnown)
    return emitError(tensor.getLoc())
           << "a launch cannot work out this view's sizes and offsets";
  return success();
}

LogicalResult LaunchReader::addLaunch(tile::LaunchOp op) {
  SmallVector<Value> operands(op.getInputs());
  llvm::append_range(operands, op.getResults());
  runtime::Launch launch{
      .kernel = op.getKernel().getLeafReference().str(),
      .grid = {.resident = static_cast<int>(op.getResident())},
      .threads = static_cast<int>(op.getThreads()),
      .cluster = static_cast<int>(op.getCluster()),
      .sharedBytes = static_cast<int>(op.getSharedBytes()),
      .isDependentLaunch = op.getProgrammaticLaunch()};
  for (auto axis : op.getGrid().getAsRange<tile::GridAxisAttr>()) {
    FailureOr<runtime::Size> size =
        axis.getOperand() < 0
            ? runtime::Size{.constant = axis.getSize()}
            : sizeOf(operands[axis.getOperand()], axis.getAxis());
    if (failed(size))
      return failure();
    launch.grid.axes.push_back({*size, axis.getTile()});
  }
  for (auto source : op.getArguments().getAsRange<tile::ArgumentAttr>()) {
    runtime::Argument argument{
        .kind = static_cast<runtime::Argument::Kind>(source.getKind()),
        .buffer = buffers.lookup(operands[source.getOperand()]),
        .axis = static_cast<int>(source.getAxis())};
    if (tile::BoxAttr box = source.getBox())
      argument.recipe = {narrow(box.getAxes()),
                         narrow(box.getSizes()),
                         static_cast<int>(box.getSwizzle()),
                         box.getTf32(),
                         box.getClipped()
                             ? runtime::TensorMapRecipe::Clipping::ToRemainder
                             : runtime::TensorMapRecipe::Clipping::None,
                         narrow(box.getLower()),
                         narrow(box.getUpper()),
                         narrow(box.getSteps())};
    launch.arguments.push_back(std::move(argument));
  }
  variant.launches.push_back(std::move(launch));
  return success();
}

LogicalResult LaunchReader::run() {
  for (BlockArgument argument : function.getArguments())
    if (ir::findMostSlices(argument))
      slices.push_back(argument);
    else
      addBuffer(argument);
  for (auto insert : function.getOps<tensor::InsertSliceOp>())
    if (failed(checkInsertion(insert)))
      return failure();
  if (failed(addResults()))
    return failure();
  for (tile::LaunchOp launch : launches)
    for (Value input : launch.getInputs())
      if (Value source = ir::stripViews(input); !buffers.contains(source) &&
                                                !isLaunched(source) &&
                                                failed(addConstant(source)))
        return failure();
  int firstTemporary = nextBuffer;
  if (failed(addTemporaries()))
    return failure();
  for (auto assertion : function.getOps<ir::AssertOp>())
    if (failed(addAssertion(assertion, firstTemporary)))
      return failure();
  for (tile::LaunchOp launch : launches)
    for (Value operand :
         llvm::concat<Value>(launch.getInputs(), launch->getResults()))
      if (!buffers.contains(operand) && failed(addView(operand)))
        return failure();
  return success(llvm::all_of(launches, [&](tile::LaunchOp launch) {
    return succeeded(addLaunch(launch));
  }));
}

} // namespace

LogicalResult readLaunches(func::FuncOp function, runtime::Variant &variant) {
  return LaunchReader(function, variant).run();
}

} // namespace hetero::compiler
