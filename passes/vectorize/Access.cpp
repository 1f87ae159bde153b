#include "passes/vectorize/Access.h"

#include "dialects/hetero/Views.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

#include <numeric>

using namespace mlir;

namespace hetero::passes {

Type Access::runType() const {
  Type element = getElementTypeOrSelf(memory);
  return width == 1 ? element : VectorType::get(width, element);
}

Value Access::read(Offset offset) {
  for (int i : {0, 1})
    offset[i] = varies[i] ? offset[i] : 0;
  int64_t within = offset[axis] % width;
  offset[axis] -= within;
  SmallVector<Value> &elements = fetched[offset];
  if (!elements.empty())
    return elements[within];

  Type type = runType();
  Value index = indexOf(offset), guard = guardOf(offset), run;
  auto load = [&]() -> Value {
    if (width == 1)
      return memref::LoadOp::create(builder, memory, index);
    return vector::LoadOp::create(builder, cast<VectorType>(type), memory,
                                  index, false,
                                  llvm::Align(width * ir::elementBytes(type)));
  };
  if (guard)
    run = scf::IfOp::create(
              builder, guard,
              [&](OpBuilder &, Location) {
                scf::YieldOp::create(builder, load());
              },
              [&](OpBuilder &, Location) {
                scf::YieldOp::create(builder, zeroOf(builder, type));
              })
              .getResult(0);
  else
    run = load();
  if (width == 1)
    elements = {run};
  else
    elements = vector::ToElementsOp::create(builder, run).getResults();
  return elements[within];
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
      vector::StoreOp::create(builder, run, memory, index, false,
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

GlobalAccess::GlobalAccess(const Team &team, const tile::Window &window,
                           const Share &share, Value condition)
    : Access(team.builder), condition(condition) {
  Value view = window.view;
  RankedTensorType tensor = window.view.getType().getTensor();
  int64_t unit = window.view.getType().getLayout().getUnit();
  memory = tile::DataOp::create(
      builder, tile::globalMemRef(tensor.getElementType()), view);
  varies = {window.spans(0), window.spans(1)};
  if (window.contiguousAxis() >= 0) {
    axis = window.contiguousAxis();
    width =
        std::min({widestRun(window), share.run[axis], team.schedule.vector});
  }

  auto strideOf = [&](int64_t viewAxis) {
    if (viewAxis == unit)
      return Int(builder, 1).toI64();
    return Int(builder,
               tile::StrideOp::create(builder, view, viewAxis).getResult());
  };
  // OpenCL has no pointers into a buffer, so a view there starts at an offset.
  Int fixed = Int(builder, 0).toI64(), own = fixed;
  if (team.target.opencl)
    fixed = Int(builder, tile::StrideOp::create(builder, view, -1).getResult());
  for (auto [viewAxis, tileAxis] : llvm::enumerate(window.axes)) {
    Int origin(builder, window.origin[viewAxis]), stride = strideOf(viewAxis);
    fixed = fixed + origin.toI64() * stride;
    if (tileAxis < 0)
      continue;
    own = own + Int(builder, share.base[tileAxis]).toI64() * stride;
    strides[tileAxis] = strides[tileAxis] ? stride + strides[tileAxis] : stride;
    if (window.inBounds[viewAxis])
      continue;
    Int size =
        tensor.isDynamicDim(viewAxis)
            ? Int(builder,
                  tile::DimOp::create(builder, view, viewAxis).getResult())
            : Int(builder, tensor.getDimSize(viewAxis));
    limits.push_back({tileAxis, size - share.base[tileAxis] - origin});
  }
  start = own + fixed;
}

void GlobalAccess::clipRepeats(const Share &share, ArrayRef<int64_t> shape) {
  for (int64_t i : {0, 1})
    if (!varies[i] && shape[i] > 1)
      limits.push_back({i, Int(builder, 1) - share.base[i]});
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

Value SharedAccess::indexOf(Offset offset) {
  // Whole periods of the swizzle add a constant, and only the rest of the
  // offset needs arithmetic, which many offsets share.
  int64_t pitch = type.getPitch(), line = offset[1 - axis],
          along = offset[axis];
  Offset rest = {};
  if (type.getSwizzle()) {
    rest[axis] = along % pitch;
    rest[1 - axis] = line % tile::kSwizzleLines;
  }
  int64_t constant =
      (line - rest[1 - axis]) * pitch +
      (along - rest[axis]) * (type.getSwizzle() ? type.getNumLines() : 1);

  Value &index = known[rest];
  if (!index) {
    Int place = unswizzledIndex(type, {Int(builder, base[0]) + rest[0],
                                       Int(builder, base[1]) + rest[1]});
    if (type.getSwizzle()) {
      int64_t chunk = ir::kVectorBytes / ir::elementBytes(type.getTile());
      int64_t mask = (type.getSwizzle() / ir::kVectorBytes - 1) * chunk;
      place = place ^ ((place >> 3) & mask);
    }
    index = place.toIndex();
  }
  return Int(builder, index) + constant;
}

} // namespace hetero::passes
