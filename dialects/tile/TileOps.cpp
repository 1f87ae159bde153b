#include "dialects/tile/TileOps.h"

#include "dialects/hetero/MatrixInstruction.h"
#include "dialects/hetero/Views.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace hetero::tile {
namespace {

ParseResult parseFragmentElements(OpAsmParser &parser, Type &type,
                                  SmallVectorImpl<Type> &elements) {
  FragmentType fragment;
  if (parser.parseType(fragment))
    return failure();
  if (fragment.getSize() < 1 || fragment.getSize() > 128)
    return parser.emitError(parser.getNameLoc(),
                            "a fragment has 1 to 128 elements");
  type = fragment;
  elements.assign(fragment.getSize(), fragment.getElementType());
  return success();
}

void printFragmentElements(OpAsmPrinter &printer, Operation *, Type type,
                           TypeRange) {
  printer << type;
}

Type registersOfA(MLIRContext *context) {
  return FragmentType::get(context, 4, IntegerType::get(context, 32));
}

ParseResult parsePlaceOfA(OpAsmParser &parser, Type &type) {
  type = succeeded(parser.parseOptionalKeyword("in_registers"))
             ? registersOfA(parser.getContext())
             : parser.getBuilder().getI64Type();
  return success();
}

void printPlaceOfA(OpAsmPrinter &printer, Operation *, Type type) {
  if (isa<FragmentType>(type))
    printer << " in_registers";
}

/// The type of a tile goes without saying, unless it has a layout.
ParseResult parseStoredTypes(OpAsmParser &parser, Type &value, Type &buffer) {
  if (parser.parseType(value))
    return failure();
  auto alone = dyn_cast<BufferType>(value);
  if (!alone)
    return failure(parser.parseKeyword("to") || parser.parseType(buffer));
  buffer = std::exchange(value, alone.getTile());
  return success();
}

void printStoredTypes(OpAsmPrinter &printer, Operation *, Type value,
                      Type buffer) {
  if (isa<RegistersType>(value))
    printer << value << " to ";
  printer << buffer;
}

LogicalResult verifyWindow(Operation *op, const Window &window,
                           ShapedType tile) {
  RankedTensorType tensor = window.view.getType().getTensor();
  size_t rank = tensor.getRank();
  if (window.origin.size() != rank || window.axes.size() != rank ||
      window.inBounds.size() != rank)
    return op->emitOpError("needs an origin, an axis and a bound for each of "
                           "the view's ")
           << rank << " axes";
  for (int64_t axis : window.axes)
    if (axis < -1 || axis > 1)
      return op->emitOpError("names axis ")
             << axis << " of its tile; it must be 0, 1 or -1";
  if (tile.getElementType() != tensor.getElementType())
    return op->emitOpError("moves ")
           << tile.getElementType() << ", but the view holds "
           << tensor.getElementType();
  return success();
}

LogicalResult verifySpace(Operation *op, ValueRange sizes,
                          ArrayRef<int64_t> shape) {
  if (sizes.size() != shape.size() || shape.size() < 2 ||
      llvm::any_of(shape, [](int64_t size) { return size < 1; }))
    return op->emitOpError(
        "needs a positive tile size for each of at least two sizes");
  return success();
}

LogicalResult verifySizes(Operation *op, ValueRange sizes) {
  if (op->getNumResults() == 0)
    return op->emitOpError("needs a result");
  size_t count = ir::countDynamicSizes(op->getResultTypes());
  if (sizes.size() == count)
    return success();
  return op->emitOpError("has ")
         << sizes.size() << " sizes for " << count << " dynamic axes";
}

} // namespace
} // namespace hetero::tile

#include "dialects/tile/TileDialect.cpp.inc"

#define GET_OP_CLASSES
#include "dialects/tile/TileOps.cpp.inc"

namespace hetero::tile {

void TileDialect::initialize() {
  registerTypesAndAttributes();
  addOperations<
#define GET_OP_LIST
#include "dialects/tile/TileOps.cpp.inc"
      >();
}

int64_t Window::contiguousAxis() const {
  int64_t unit = view.getType().getLayout().getUnit();
  // A diagonal moves along two of the view's axes at once.
  return unit >= 0 && llvm::count(axes, axes[unit]) == 1 ? axes[unit] : -1;
}

MemRefType globalMemRef(Type element) {
  return MemRefType::get(ShapedType::kDynamic, element, AffineMap(),
                         Builder(element.getContext()).getI64IntegerAttr(1));
}

MemRefType sharedMemRef(int64_t size, Type element) {
  return MemRefType::get(
      size, element, AffineMap(),
      gpu::AddressSpaceAttr::get(element.getContext(),
                                 gpu::AddressSpace::Workgroup));
}

bool isTile(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.getRank() == 2 : isa<RegistersType>(type);
}

VectorType tileTypeOf(Value value) {
  if (auto buffer = dyn_cast<BufferType>(value.getType()))
    return buffer.getTile();
  if (auto registers = dyn_cast<RegistersType>(value.getType()))
    return registers.getTile();
  return cast<VectorType>(value.getType());
}

SmallVector<LoadOp> findLoads(Value value) {
  SmallVector<LoadOp> loads;
  if (auto load = value.getDefiningOp<LoadOp>())
    loads.push_back(load);
  if (auto map = value.getDefiningOp<MapOp>())
    for (Value input : map.getInputs())
      loads.append(findLoads(input));
  return loads;
}

LayoutAttr layoutOf(Value value) {
  auto registers = dyn_cast<RegistersType>(value.getType());
  return registers ? registers.getLayout() : LayoutAttr();
}

bool readsRegisters(Value tile) {
  if (auto map = tile.getDefiningOp<MapOp>())
    return llvm::any_of(map.getInputs(), readsRegisters);
  return isa<RegistersType>(tile.getType());
}

LoadOp findLoad(Value value) {
  SmallVector<LoadOp> loads = findLoads(value);
  for (LoadOp load : loads)
    if (Window window = Window::of(load); window.spans(0) && window.spans(1))
      return load;
  return loads.empty() ? LoadOp() : loads.front();
}

int64_t findSideOfBuffer(Value ring, unsigned number) {
  int64_t side = -1;
  for (Operation *wait : ring.getUsers()) {
    if (!isa<WaitOp>(wait))
      continue;
    for (OpOperand &use : wait->getResult(number).getUses()) {
      if (!isa<MmaOp>(use.getOwner()))
        continue;
      if (side >= 0 && side != use.getOperandNumber())
        return -1;
      side = use.getOperandNumber();
    }
  }
  return side;
}

bool isInProducer(Operation *op) {
  auto roles = op->getParentOfType<WarpSpecializeOp>();
  return roles && roles.getProducer().isAncestor(op->getParentRegion());
}

LogicalResult KernelOp::verifyRegions() {
  SmallVector<Type> expected(getInputs().getTypes());
  llvm::append_range(expected, getResultTypes());
  if (getBody()->getNumArguments() != expected.size())
    return emitOpError("needs an argument for each input and for each result");
  for (auto [type, argument] : llvm::zip(expected, getBody()->getArguments())) {
    auto view = dyn_cast<ViewType>(argument.getType());
    Type described = view ? view.getTensor() : argument.getType();
    if (isa<TensorType>(argument.getType()) || described != type)
      return emitOpError("argument ")
             << argument.getArgNumber() << " does not stand for " << type;
  }
  return verifySizes(*this, getSizes());
}

SmallVector<int64_t> KernelOp::getUnits() {
  return llvm::map_to_vector(
      getBody()->getArguments().take_back(getNumResults()), [](Value view) {
        return cast<ViewType>(view.getType()).getLayout().getUnit();
      });
}

/// A launch's attributes number its inputs, and then its results.
static bool hasOperand(LaunchOp launch, int64_t operand) {
  return operand >= 0 &&
         operand < std::ssize(launch.getInputs()) + launch.getNumResults();
}

static bool hasAxis(LaunchOp launch, int64_t operand, int64_t axis) {
  if (!hasOperand(launch, operand))
    return false;
  int64_t result = operand - std::ssize(launch.getInputs());
  auto type = dyn_cast<RankedTensorType>(
      result >= 0 ? launch.getType(result)
                  : launch.getInputs()[operand].getType());
  return type && axis >= 0 && axis < type.getRank();
}

static bool canSupply(LaunchOp launch, ArgumentAttr argument) {
  switch (argument.getKind()) {
  case ArgumentKind::Size:
  case ArgumentKind::Stride:
    return hasAxis(launch, argument.getOperand(), argument.getAxis());
  case ArgumentKind::TensorMap:
    return hasOperand(launch, argument.getOperand()) && argument.getBox();
  default:
    return hasOperand(launch, argument.getOperand());
  }
}

static bool canSupply(LaunchOp launch, GridAxisAttr axis) {
  bool isConstant = axis.getOperand() < 0;
  return axis.getTile() >= 1 &&
         (isConstant || hasAxis(launch, axis.getOperand(), axis.getAxis()));
}

LogicalResult LaunchOp::verify() {
  for (auto argument : getArguments().getAsRange<ArgumentAttr>())
    if (!canSupply(*this, argument))
      return emitOpError("has nothing for ") << argument;
  for (auto axis : getGrid().getAsRange<GridAxisAttr>())
    if (!canSupply(*this, axis))
      return emitOpError("has nothing for ") << axis;
  if (getUnits().size() != getNumResults())
    return emitOpError("needs one of 'units' for each result");
  return verifySizes(*this, getSizes());
}

LogicalResult LaunchOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto kernel =
      symbols.lookupNearestSymbolFrom<gpu::GPUFuncOp>(*this, getKernel());
  // After a target conversion the kernel is no longer a gpu.func.
  if (kernel && kernel.getNumArguments() != getArguments().size())
    return emitOpError("passes ")
           << getArguments().size() << " arguments to a kernel that takes "
           << kernel.getNumArguments();
  return success();
}

LogicalResult DimOp::verify() {
  uint64_t rank = getView().getType().getTensor().getRank();
  if (getAxis() >= rank)
    return emitOpError("asks for axis ") << getAxis() << " at rank " << rank;
  return success();
}

static ViewType clipType(ViewType view, int64_t axis) {
  SmallVector<int64_t> shape(view.getTensor().getShape());
  shape[axis] = ShapedType::kDynamic;
  ir::ViewAttr layout = view.getLayout();
  if (layout.getUnit() == axis)
    layout = ir::ViewAttr::get(view.getContext(), -1, false, false, {});
  return ViewType::get(view.getContext(), view.getTensor().clone(shape),
                       layout);
}

void ClipOp::build(OpBuilder &builder, OperationState &state, Value view,
                   Value end, int64_t axis) {
  build(builder, state, clipType(cast<ViewType>(view.getType()), axis), view,
        end, axis);
}

LogicalResult ClipOp::verify() {
  ViewType view = getView().getType();
  if (uint64_t rank = view.getTensor().getRank(); getAxis() >= rank)
    return emitOpError("clips axis ") << getAxis() << " at rank " << rank;
  if (ViewType type = clipType(view, getAxisAttr().getInt()); type != getType())
    return emitOpError("must give ") << type;
  return success();
}

LogicalResult CountOp::verify() {
  return verifySpace(*this, getSizes(), getShape());
}

std::array<int64_t, 2> GridOp::getClusterShape() {
  if (std::optional<ArrayRef<int64_t>> cluster = getCluster())
    return {(*cluster)[0], (*cluster)[1]};
  return {1, 1};
}

int64_t GridOp::getClusterBlocks() {
  return getClusterShape()[0] * getClusterShape()[1];
}

LogicalResult GridOp::verify() {
  return verifySpace(*this, getSizes(), getShape());
}

LogicalResult OriginOp::verify() {
  if (getOrigin().size() != getSizes().size())
    return emitOpError("needs a result for each size");
  return verifySpace(*this, getSizes(), getShape());
}

LogicalResult LoadOp::verify() {
  return verifyWindow(*this, Window::of(*this), getType());
}

LogicalResult StoreOp::verify() {
  return verifyWindow(*this, Window::of(*this), getValue().getType());
}

LogicalResult CopyOp::verify() {
  BufferType buffer = getBuffer().getType();
  Window window = Window::of(*this);
  if (failed(verifyWindow(*this, window, buffer.getTile())))
    return failure();
  bool isAligned = getView().getType().getLayout().getAligned();
  bool hasSameLines = window.contiguousAxis() == buffer.getMinor() &&
                      llvm::count(window.axes, 1 - buffer.getMinor()) == 1;
  if (!isAligned || !hasSameLines)
    return emitOpError("needs an aligned view whose lines are the buffer's");
  if (!getBuffer().getDefiningOp<AcquireOp>())
    return emitOpError("can only fill a buffer that was acquired");
  return success();
}

LogicalResult MapOp::verifyRegions() {
  SmallVector<Type> expected(2, IntegerType::get(getContext(), 32));
  for (Value input : getInputs()) {
    if (!llvm::equal(
            tileTypeOf(input).getShape(), getType().getShape(),
            [](int64_t own, int64_t size) { return own == size || own == 1; }))
      return emitOpError("needs inputs of its result's shape, or of size 1");
    expected.push_back(getElementTypeOrSelf(input));
  }
  if (!llvm::equal(getBody()->getArgumentTypes(), expected))
    return emitOpError("needs a body that takes a row, a column and an "
                       "element of each input");
  auto yield = dyn_cast<YieldOp>(getBody()->back());
  if (!yield || yield.getNumOperands() != 1 ||
      yield.getOperand(0).getType() != getType().getElementType())
    return emitOpError("must yield ") << getType().getElementType();
  return success();
}

LogicalResult ExtractOp::verify() {
  int64_t rank = getView().getType().getTensor().getRank();
  if (std::ssize(getIndices()) != rank)
    return emitOpError("has ")
           << getIndices().size() << " indices for a view of rank " << rank;
  return success();
}

ir::Instruction MmaOp::resolveInstruction() {
  if (InstructionAttr own = getInstructionAttr())
    return own.getValue();
  auto kernel = (*this)->getParentOfType<KernelOp>();
  return (kernel ? kernel.getSchedule().getValue() : ir::Schedule())
      .instruction;
}

LogicalResult MmaOp::verify() {
  VectorType a = tileTypeOf(getA()), b = tileTypeOf(getB()),
             acc = tileTypeOf(getAcc());
  if (a.getDimSize(0) != acc.getDimSize(0) ||
      a.getDimSize(1) != b.getDimSize(0) ||
      b.getDimSize(1) != acc.getDimSize(1))
    return emitOpError("cannot add the product of ")
           << a << " and " << b << " to " << acc;
  if (getAsync() && getPromoteAcc())
    return emitOpError(
        "cannot promote an accumulator that it does not wait for");
  if (a.getElementType().isInteger() && acc.getElementType().isFloat() &&
      !getPromoteAcc())
    return emitOpError("adds integers to floats only with promote_acc");
  if (getScale() &&
      (!getPromoteAcc() || tileTypeOf(getScale()) != acc ||
       !acc.getElementType().isF32() ||
       !ir::MatrixInstruction::of(resolveInstruction()).usesTensorCores))
    return emitOpError("takes a scale only on tensor cores, with promote_acc, "
                       "and if it is an f32 tile like the accumulator");
  // The schedule's workers are those of its own instruction.
  if (auto kernel = (*this)->getParentOfType<KernelOp>())
    if (const ir::Schedule &schedule = kernel.getSchedule().getValue();
        schedule.instruction != resolveInstruction())
      return emitOpError("uses ")
             << ir::MatrixInstruction::of(resolveInstruction()).keyword
             << ", but the workers of its kernel's schedule are those of "
             << schedule.mma().keyword;
  return success();
}

LogicalResult WarpSpecializeOp::verifyRegions() {
  TypeRange types = getConsumers().getArgumentTypes();
  if (getProducer().getNumArguments() != 0 || types.size() != 1 ||
      !types[0].isInteger(32))
    return emitOpError("gives its consumers one i32, and its producer nothing");
  return success();
}

LogicalResult ConvertLayoutOp::verify() {
  if (tileTypeOf(getValue()) != getType().getTile())
    return emitOpError("changes only the layout, but turns ")
           << tileTypeOf(getValue()) << " into " << getType().getTile();
  return success();
}

LogicalResult LocalStoreOp::verify() {
  if (tileTypeOf(getValue()) != tileTypeOf(getBuffer()))
    return emitOpError("writes ")
           << tileTypeOf(getValue()) << " to a buffer of "
           << tileTypeOf(getBuffer());
  return success();
}

LogicalResult WgmmaOp::verify() {
  if (isa<FragmentType>(getA().getType()) &&
      (getA().getType() != registersOfA(getContext()) || getTransposedA()))
    return emitOpError(
        "takes A as four i32 registers, and cannot transpose them");
  return success();
}

LogicalResult MmaSyncOp::verify() {
  if (getA().size() != 4 || getB().size() != 2)
    return emitOpError("takes four registers of A and two of B");
  return success();
}

} // namespace hetero::tile
