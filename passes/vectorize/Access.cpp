#include "passes/vectorize/Access.h"

#include "dialects/hetero/Views.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

#include <numeric>

using namespace mlir;

namespace hetero::passes {
namespace {

/// XORs bits 4 and up of an element's byte offset with bits 7 and up, as
/// `!tile.buffer` describes. Bits 4 and up number the 16-byte chunks of a line.
Int applySwizzle(tile::BufferType type, Int index) {
  constexpr int64_t kBitDistance = 7 - 4;
  int64_t chunkElements = ir::kVectorBytes / ir::elementBytes(type.getTile());
  int64_t chunksPerLine = type.getSwizzle() / ir::kVectorBytes;
  int64_t chunkBits = (chunksPerLine - 1) * chunkElements;
  return index ^ ((index >> kBitDistance) & chunkBits);
}

} // namespace

Type Access::runType() const {
  Type element = getElementTypeOrSelf(memory);
  return width == 1 ? element : VectorType::get(width, element);
}

Value Access::loadRun(Value index) {
  if (width == 1)
    return memref::LoadOp::create(builder, memory, index);
  auto type = cast<VectorType>(runType());
  return vector::LoadOp::create(builder, type, memory, index,
                                /*nontemporal=*/false,
                                llvm::Align(width * ir::elementBytes(type)));
}

Value Access::loadRunOrZeros(Offset offset) {
  Value index = indexOf(offset);
  Value guard = guardOf(offset);
  if (!guard)
    return loadRun(index);
  auto load = [&](OpBuilder &, Location) {
    scf::YieldOp::create(builder, loadRun(index));
  };
  auto zeros = [&](OpBuilder &, Location) {
    scf::YieldOp::create(builder, zeroOf(builder, runType()));
  };
  return scf::IfOp::create(builder, guard, load, zeros).getResult(0);
}

Value Access::read(Offset offset) {
  for (int i : {0, 1})
    offset[i] = varies[i] ? offset[i] : 0;
  int64_t withinRun = offset[axis] % width;
  offset[axis] -= withinRun;

  SmallVector<Value> &elements = fetched[offset];
  if (elements.empty()) {
    Value run = loadRunOrZeros(offset);
    if (width == 1)
      elements = {run};
    else
      elements = vector::ToElementsOp::create(builder, run).getResults();
  }
  return elements[withinRun];
}

void Access::write(Offset offset, function_ref<Value(Offset)> element) {
  if (offset[axis] % width != 0)
    return;
  SmallVector<Value> elements;
  for (Offset next = offset; next[axis] < offset[axis] + width; ++next[axis])
    elements.push_back(element(next));
  Type type = runType();
  Value run = width == 1
                  ? elements[0]
                  : vector::FromElementsOp::create(builder, type, elements);
  Value index = indexOf(offset);
  emitIf(builder, guardOf(offset), [&] {
    if (width == 1)
      memref::StoreOp::create(builder, run, memory, index);
    else
      vector::StoreOp::create(builder, run, memory, index,
                              /*nontemporal=*/false,
                              llvm::Align(width * ir::elementBytes(type)));
  });
}

int64_t GlobalAccess::widestRun(const tile::Window &window) {
  tile::ViewType view = window.view.getType();
  ir::ViewAttr layout = view.getLayout();
  if (window.contiguousAxis() < 0 || !layout.getAligned())
    return 1;
  // A run must not cross the end of a line.
  int64_t widest = ir::kVectorBytes / ir::elementBytes(view.getTensor());
  int64_t size = view.getTensor().getDimSize(layout.getUnit());
  if (layout.getWhole())
    return widest;
  return ShapedType::isDynamic(size) ? 1 : std::gcd(widest, size);
}

GlobalAccess::GlobalAccess(const ThreadGroup &group, const tile::Window &window,
                           const ThreadLayout &layout, Value condition)
    : Access(group.builder), condition(condition) {
  Value view = window.view;
  RankedTensorType tensor = window.view.getType().getTensor();
  int64_t unit = window.view.getType().getLayout().getUnit();
  memory = tile::DataOp::create(
      builder, tile::globalMemRef(tensor.getElementType()), view);
  varies = {window.spans(0), window.spans(1)};
  if (window.contiguousAxis() >= 0) {
    axis = window.contiguousAxis();
    width =
        std::min({widestRun(window), layout.run[axis], group.schedule.vector});
  }

  auto strideOf = [&](int64_t viewAxis) {
    if (viewAxis == unit)
      return Int(builder, 1).toI64();
    return Int(builder,
               tile::StrideOp::create(builder, view, viewAxis).getResult());
  };
  auto sizeOf = [&](int64_t viewAxis) {
    if (!tensor.isDynamicDim(viewAxis))
      return Int(builder, tensor.getDimSize(viewAxis));
    return Int(builder,
               tile::DimOp::create(builder, view, viewAxis).getResult());
  };

  // The thread's first element is at `tileStart + threadStart`. The second term
  // is the same for every tile, so it can be hoisted out of loops.
  Int tileStart = Int(builder, 0).toI64(), threadStart = tileStart;
  // OpenCL has no pointers into a buffer, so a view there starts at an offset.
  if (group.target.opencl)
    tileStart =
        Int(builder, tile::StrideOp::create(builder, view, -1).getResult());
  for (auto [viewAxis, tileAxis] : llvm::enumerate(window.axes)) {
    Int origin(builder, window.origin[viewAxis]), stride = strideOf(viewAxis);
    tileStart = tileStart + origin.toI64() * stride;
    if (tileAxis < 0)
      continue;
    Value base = layout.base[tileAxis];
    threadStart = threadStart + Int(builder, base).toI64() * stride;
    // A diagonal moves along two of the view's axes at once.
    strides[tileAxis] = strides[tileAxis] ? stride + strides[tileAxis] : stride;
    if (!window.inBounds[viewAxis])
      limits.push_back({tileAxis, sizeOf(viewAxis) - base - origin});
  }
  start = threadStart + tileStart;
}

void GlobalAccess::clipRepeats(const ThreadLayout &layout,
                               ArrayRef<int64_t> shape) {
  for (int64_t i : {0, 1})
    if (!varies[i] && shape[i] > 1)
      limits.push_back({i, Int(builder, 1) - layout.base[i]});
}

Value GlobalAccess::indexOf(Offset offset) {
  // The step along the line comes last, where it folds into the address.
  Int index(builder, start);
  for (int64_t i : {1 - axis, axis})
    if (strides[i])
      index = index + Int(builder, strides[i]) * offset[i];
  return index.toIndex();
}

Value GlobalAccess::guardOf(Offset offset) {
  Value guard = condition;
  for (const Limit &limit : limits) {
    Int inside = limit.count.exceeds(offset[limit.axis]);
    guard = guard ? inside & guard : inside;
  }
  return guard;
}

Value GlobalAccess::restOfLine(Offset offset) {
  for (const Limit &limit : limits)
    if (limit.axis == axis)
      return limit.count - offset[axis];
  return {};
}

Value dataOf(Builder &builder, Value buffer) {
  auto type = cast<tile::BufferType>(buffer.getType());
  return tile::DataOp::create(
      builder, tile::sharedMemRef(type.getNumElements(), type.getElementType()),
      buffer);
}

Int unswizzledIndex(tile::BufferType type, std::array<Int, 2> place) {
  Int line = place[1 - type.getMinor()], along = place[type.getMinor()];
  int64_t pitch = type.getPitch();
  Int lineStart = line * pitch;
  if (pitch >= type.getLineLength())
    return lineStart + along;
  Int panelStart = along / pitch * (pitch * type.getNumLines());
  return panelStart + lineStart + along % pitch;
}

SharedAccess::SharedAccess(Builder &builder, Value buffer,
                           std::array<Value, 2> base, Offset run)
    : Access(builder), type(cast<tile::BufferType>(buffer.getType())),
      base(base) {
  memory = dataOf(builder, buffer);
  axis = type.getMinor();
  width = std::gcd(std::gcd(run[axis], type.getPitch()),
                   ir::kVectorBytes / ir::elementBytes(type.getTile()));
}

/// A swizzle repeats in every panel and after every 8 lines. So an offset is
/// split into whole periods, which add a constant, and a rest that needs
/// arithmetic. Many offsets have the same rest, and share that arithmetic.
Value SharedAccess::indexOf(Offset offset) {
  int64_t pitch = type.getPitch();
  Offset rest = {};
  if (type.getSwizzle()) {
    rest[axis] = offset[axis] % pitch;
    rest[1 - axis] = offset[1 - axis] % tile::kSwizzleLines;
  }
  int64_t skippedLines = offset[1 - axis] - rest[1 - axis];
  int64_t skippedElements = offset[axis] - rest[axis];
  // Moving on by a panel passes over that panel's part of every line.
  if (type.getSwizzle())
    skippedElements *= type.getNumLines();

  Value &index = known[rest];
  if (!index) {
    Int plain = unswizzledIndex(type, {Int(builder, base[0]) + rest[0],
                                       Int(builder, base[1]) + rest[1]});
    index = (type.getSwizzle() ? applySwizzle(type, plain) : plain).toIndex();
  }
  return Int(builder, index) + (skippedLines * pitch + skippedElements);
}

} // namespace hetero::passes
