#include "passes/vectorize/CpuTiles.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"
#include "passes/planning/Slope.h"
#include "passes/vectorize/Access.h"
#include "passes/vectorize/Evaluator.h"
#include "passes/vectorize/Unpack.h"

using namespace mlir;

namespace hetero::passes {
namespace {

Type runType(Type element, int64_t lanes) {
  return lanes == 1 ? element : VectorType::get(lanes, element);
}

bool isVector(Value value) { return isa<VectorType>(value.getType()); }

Place moved(Place place, int64_t axis, int64_t distance) {
  place[axis] = place[axis] + distance;
  return place;
}

/// Builds a run lane by lane.
Value gather(Builder &builder, const Run &run,
             function_ref<Value(Run)> element) {
  SmallVector<Value> elements;
  for (int64_t lane : llvm::seq(run.lanes))
    elements.push_back(element({moved(run.place, run.axis, lane), run.axis}));
  return vector::FromElementsOp::create(
      builder, VectorType::get(run.lanes, elements[0].getType()), elements);
}

/// Whether a gather behind `tile` divides its position along `axis`.
bool dividesAlong(Value tile, int64_t axis) {
  auto map = tile.getDefiningOp<tile::MapOp>();
  if (!map)
    return false;
  auto ofLeaf = [&](Value value) -> std::optional<Slope> {
    if (value.getDefiningOp())
      return std::nullopt;
    return Slope{value == map.getBody()->getArgument(axis) ? 1 : 0};
  };
  for (auto gather : map.getBody()->getOps<tile::ExtractOp>())
    for (Value index : gather.getIndices())
      if (slopeOf(index, ofLeaf).run != Slope::kEndless)
        return true;
  return llvm::any_of(map.getInputs(),
                      [&](Value input) { return dividesAlong(input, axis); });
}

} // namespace

Value laneNumbers(Builder &builder, VectorType type) {
  auto numbers = llvm::map_to_vector(
      llvm::seq(type.getNumElements()), [&](int64_t lane) -> Attribute {
        return builder.getIntegerAttr(type.getElementType(), lane);
      });
  return arith::ConstantOp::create(builder,
                                   DenseElementsAttr::get(type, numbers));
}

/// Each round exchanges the two off-diagonal quarters of every block of one
/// size, which is one shuffle for each vector.
void transpose(Builder &builder, MutableArrayRef<Value> rows) {
  int64_t lanes = std::ssize(rows);
  for (int64_t half = 1; half < lanes; half *= 2) {
    SmallVector<int64_t> upper, lower;
    for (int64_t lane : llvm::seq(lanes)) {
      upper.push_back((lane & half) != 0 ? lanes + lane - half : lane);
      lower.push_back(upper.back() + half);
    }
    for (int64_t row : llvm::seq(lanes)) {
      if ((row & half) != 0)
        continue;
      Value first = rows[row], second = rows[row + half];
      rows[row] = vector::ShuffleOp::create(builder, first, second, upper);
      rows[row + half] =
          vector::ShuffleOp::create(builder, first, second, lower);
    }
  }
}

TileMemory::TileMemory(Builder &builder, const tile::Window &window,
                       bool hasOffset)
    : builder(builder), contiguous(window.contiguousAxis()) {
  tile::ViewType type = window.view.getType();
  memory = tile::DataOp::create(
      builder, tile::globalMemRef(type.getTensor().getElementType()),
      window.view);
  auto strideOf = [&](int64_t axis) {
    return Int(builder,
               tile::StrideOp::create(builder, window.view, axis).getResult())
        .toIndex();
  };
  Int first = hasOffset ? strideOf(-1) : Int(builder, 0).toIndex();
  for (auto [viewAxis, tileAxis] : llvm::enumerate(window.axes)) {
    auto axis = static_cast<int64_t>(viewAxis);
    Int stride = axis == type.getLayout().getUnit() ? Int(builder, 1).toIndex()
                                                    : strideOf(axis);
    first = first + Int(builder, window.origin[axis]).toIndex() * stride;
    if (tileAxis >= 0)
      strides[tileAxis] =
          strides[tileAxis] ? stride + strides[tileAxis] : stride;
  }
  start = first;
}

TileMemory::TileMemory(Builder &builder, Value buffer)
    : builder(builder), memory(dataOf(builder, buffer)),
      contiguous(cast<tile::BufferType>(buffer.getType()).getMinor()),
      bufferType(cast<tile::BufferType>(buffer.getType())) {}

Int TileMemory::indexOf(Place place) const {
  if (bufferType)
    return unswizzledIndex(bufferType, place);
  // The step along the line comes last, since it changes most often.
  Int index(builder, start);
  for (int64_t axis : {contiguous == 0 ? 1 : 0, contiguous == 0 ? 0 : 1})
    if (strides[axis])
      index = index + place[axis] * strides[axis];
  return index;
}

Value TileMemory::read(const Run &run, int64_t skip) const {
  if (run.lanes == 1)
    return memref::LoadOp::create(builder, memory,
                                  (indexOf(run.place) + skip).get());
  auto type = VectorType::get(run.lanes, getElementTypeOrSelf(memory));
  if (run.axis == contiguous)
    return vector::LoadOp::create(builder, type, memory,
                                  (indexOf(run.place) + skip).get());
  if (!bufferType && !strides[run.axis])
    return vector::BroadcastOp::create(builder, type, read({run.place}));
  return gather(builder, run, [&](Run lane) { return read(lane); });
}

void TileMemory::write(const Run &run, Value value, Int::Operand skip) const {
  if (run.lanes == 1)
    memref::StoreOp::create(builder, value, memory,
                            (indexOf(run.place) + skip).get());
  else if (run.axis == contiguous)
    vector::StoreOp::create(builder, value, memory,
                            (indexOf(run.place) + skip).get());
  else
    for (int64_t lane : llvm::seq(run.lanes))
      write({moved(run.place, run.axis, lane)},
            vector::ExtractOp::create(builder, value, lane));
}

void TileMemory::prefetch(Place place) const {
  constexpr uint32_t kSecondLevel = 2;
  memref::PrefetchOp::create(builder, memory, indexOf(place).get(),
                             /*isWrite=*/false, kSecondLevel,
                             /*isDataCache=*/true);
}

Int CpuTiles::index(int64_t value) const {
  return {builder, arith::ConstantIndexOp::create(builder, value).getResult()};
}

void CpuTiles::loop(Int begin, Int end, int64_t step,
                    function_ref<void(Int)> body) const {
  std::optional<int64_t> first = getConstantIntValue(begin.get());
  if (first && first == getConstantIntValue(end.get()))
    return;
  emitFor(builder, begin, end, index(step), {}, [&](Int counter, ValueRange) {
    body(counter);
    return SmallVector<Value>();
  });
}

Place CpuTiles::extentOf(const tile::Window &window,
                         ArrayRef<int64_t> shape) const {
  Place extent = {index(window.spans(0) ? shape[0] : 1),
                  index(window.spans(1) ? shape[1] : 1)};
  RankedTensorType tensor = window.view.getType().getTensor();
  for (auto [axis, tileAxis] : llvm::enumerate(window.axes)) {
    if (tileAxis < 0 || window.inBounds[axis])
      continue;
    Int size =
        tensor.isDynamicDim(axis)
            ? Int(builder,
                  tile::DimOp::create(builder, window.view, axis).getResult())
            : Int(builder, tensor.getDimSize(axis));
    extent[tileAxis] =
        (size - window.origin[axis]).toIndex().min(extent[tileAxis]);
  }
  return extent;
}

Value CpuTiles::broadcast(Value value, int64_t lanes) const {
  if (lanes == 1 || isVector(value))
    return value;
  return builder.createOrFold<vector::BroadcastOp>(
      VectorType::get(lanes, value.getType()), value);
}

Value CpuTiles::add(Value a, Value b) const {
  if (getElementTypeOrSelf(a).isInteger())
    return arith::AddIOp::create(builder, a, b);
  return arith::AddFOp::create(builder, a, b);
}

void CpuTiles::accumulate(tile::MmaOp mma, Place corner, int64_t vectors,
                          ArrayRef<Value> sums) const {
  TileMemory accumulators(builder, buffers.at(mma));
  int64_t lanes = schedule.vector;
  for (auto [number, value] : llvm::enumerate(sums)) {
    auto position = static_cast<int64_t>(number);
    Run run{{corner[0] + position / vectors, corner[1]}, 1, lanes};
    int64_t skip = position % vectors * lanes;
    accumulators.write(run, add(accumulators.read(run, skip), value), skip);
  }
}

bool CpuTiles::canEvaluate(Value tile) const {
  if (auto map = tile.getDefiningOp<tile::MapOp>())
    return llvm::all_of(map.getInputs(),
                        [&](Value input) { return canEvaluate(input); });
  if (auto unpack = tile.getDefiningOp<tile::UnpackOp>())
    return canEvaluate(unpack.getSource());
  return buffers.contains(tile) || tile.getDefiningOp<tile::LoadOp>() ||
         splatOf(tile);
}

Value CpuTiles::evaluate(Value tile, const Run &wanted) const {
  // A tile is broadcast along an axis of size 1.
  Run run = wanted;
  for (int64_t axis : {0, 1})
    if (tile::tileTypeOf(tile).getDimSize(axis) == 1) {
      run.place[axis] = index(0);
      if (axis == run.axis && run.lanes > 1)
        return broadcast(evaluate(tile, {run.place}), run.lanes);
    }
  if (Value buffer = buffers.lookup(tile))
    tile = buffer;
  if (isa<tile::BufferType>(tile.getType()))
    return TileMemory(builder, tile).read(run);
  if (auto load = tile.getDefiningOp<tile::LoadOp>())
    return evaluateLoad(load, run);
  if (auto map = tile.getDefiningOp<tile::MapOp>())
    return evaluateMap(map, run);
  if (auto unpack = tile.getDefiningOp<tile::UnpackOp>())
    return evaluateUnpack(*this, unpack, run);
  return broadcast(arith::ConstantOp::create(builder, splatOf(tile)),
                   run.lanes);
}

Value CpuTiles::evaluateLoad(tile::LoadOp load, const Run &run) const {
  TileMemory memory = memoryOf(tile::Window::of(load));
  if (!load.getCondition())
    return memory.read(run);
  Type type = runType(load.getType().getElementType(), run.lanes);
  return scf::IfOp::create(
             builder, load.getCondition(),
             [&](OpBuilder &, Location) {
               scf::YieldOp::create(builder, memory.read(run));
             },
             [&](OpBuilder &, Location) {
               scf::YieldOp::create(builder, zeroOf(builder, type));
             })
      .getResult(0);
}

Value CpuTiles::evaluateMap(tile::MapOp map, const Run &run) const {
  if (Value weights = lookUpWeights(*this, map, run))
    return weights;
  Block &body = *map.getBody();
  if (run.lanes > 1 && !takesVectors(body))
    return gather(builder, run,
                  [&](Run lane) { return evaluateMap(map, lane); });

  IRMapping mapping;
  for (int64_t axis : {0, 1}) {
    if (body.getArgument(axis).use_empty())
      continue;
    Int coordinate = run.place[axis].to(builder.getI32Type());
    if (axis == run.axis && run.lanes > 1) {
      auto type = VectorType::get(run.lanes, builder.getI32Type());
      coordinate = Int(builder, broadcast(coordinate, run.lanes));
      coordinate = coordinate + laneNumbers(builder, type);
    }
    mapping.map(body.getArgument(axis), coordinate.get());
  }
  for (auto [argument, input] :
       llvm::zip(body.getArguments().drop_front(2), map.getInputs()))
    mapping.map(argument, evaluate(input, run));
  return runOnLanes(body, mapping, run.lanes).front();
}

bool CpuTiles::takesVectors(Block &body) {
  return llvm::all_of(body.without_terminator(), [](Operation &op) {
    return op.hasTrait<OpTrait::Vectorizable>() || op.getNumOperands() == 0 ||
           isa<tile::ExtractOp>(op);
  });
}

SmallVector<Value> CpuTiles::runOnLanes(Block &body, IRMapping &mapping,
                                        int64_t lanes) const {
  // An op on scalars alone is the same in every lane, and stays as it is.
  for (Operation &op : body.without_terminator()) {
    Operation *copy = op.clone(mapping);
    if (llvm::any_of(copy->getOperands(), isVector)) {
      for (OpOperand &operand : copy->getOpOperands())
        if (!isa<tile::ViewType>(operand.get().getType()))
          operand.set(broadcast(operand.get(), lanes));
      for (Value result : copy->getResults())
        result.setType(VectorType::get(lanes, result.getType()));
    }
    builder.insert(copy);
  }
  return llvm::map_to_vector(
      body.getTerminator()->getOperands(), [&](Value yielded) {
        return broadcast(mapping.lookupOrDefault(yielded), lanes);
      });
}

/// A map has the axis of its first input that spans both and is contiguous
/// along one.
int64_t CpuTiles::contiguousAxisOf(Value tile) const {
  if (Value buffer = buffers.lookup(tile))
    return cast<tile::BufferType>(buffer.getType()).getMinor();
  if (auto load = tile.getDefiningOp<tile::LoadOp>()) {
    tile::Window window = tile::Window::of(load);
    return window.spans(0) && window.spans(1) ? window.contiguousAxis() : -1;
  }
  if (auto unpack = tile.getDefiningOp<tile::UnpackOp>())
    return contiguousAxisOf(unpack.getSource());
  if (auto map = tile.getDefiningOp<tile::MapOp>())
    for (Value input : map.getInputs())
      if (int64_t axis = contiguousAxisOf(input);
          axis >= 0 &&
          tile::tileTypeOf(input).getShape() == map.getType().getShape())
        return axis;
  return -1;
}

/// Moves the square whose first line in the source is `first`.
void CpuTiles::transposeBlock(Value tile, const TileMemory &destination,
                              const Run &first) const {
  int64_t across = 1 - first.axis;
  SmallVector<Value> lines;
  for (int64_t line : llvm::seq(first.lanes))
    lines.push_back(evaluate(
        tile, {moved(first.place, across, line), first.axis, first.lanes}));
  transpose(builder, lines);
  for (int64_t line : llvm::seq(first.lanes))
    destination.write(
        {moved(first.place, first.axis, line), across, first.lanes},
        lines[line]);
}

/// The tile is covered in three parts, each of which may be empty:
///
/// 1. If the source and the destination are contiguous along different axes,
///    squares of `lanes` vectors are transposed in registers.
/// 2. The remaining lines move in whole vectors. If a gather divides positions
///    along a line, the inner loop goes across the lines, which share those
///    divisions.
/// 3. The ends of all lines, which fill no vector, move as scalars. The inner
///    loop goes across the lines, because LLVM would turn a loop of a few steps
///    into a masked store, which takes dozens of cycles on some processors.
void CpuTiles::transfer(Value tile, const TileMemory &destination,
                        Place extent) const {
  // The inner loop follows the source, whose misses cost more than a write's.
  int64_t to = destination.contiguousAxis(), inner = contiguousAxisOf(tile);
  if (inner < 0)
    inner = to < 0 ? 1 : to;
  int64_t outer = 1 - inner, lanes = schedule.vector;
  auto at = [&](Int line, Int along) {
    return inner == 1 ? Place{line, along} : Place{along, line};
  };
  auto move = [&](Int line, Int along, int64_t width) {
    Run run{at(line, along), inner, width};
    destination.write(run, evaluate(tile, run));
  };

  // A transposition repeats the map's body for each lane, so it must be short.
  constexpr int64_t kMaxTransposedOps = 8;
  auto map = tile.getDefiningOp<tile::MapOp>();
  bool isShort =
      !map || map.getBody()->getOperations().size() <= kMaxTransposedOps;
  bool transposes = to == outer && lanes > 1 && isShort;

  Int zero = index(0), vectorsEnd = extent[inner] & -lanes;
  Int squaresEnd = transposes ? extent[outer] & -lanes : zero;
  loop(zero, squaresEnd, lanes, [&](Int line) {
    loop(zero, vectorsEnd, lanes, [&](Int along) {
      transposeBlock(tile, destination, {at(line, along), inner, lanes});
    });
  });
  if (dividesAlong(tile, inner))
    loop(zero, vectorsEnd, lanes, [&](Int along) {
      loop(squaresEnd, extent[outer], 1,
           [&](Int line) { move(line, along, lanes); });
    });
  else
    loop(squaresEnd, extent[outer], 1, [&](Int line) {
      loop(zero, vectorsEnd, lanes,
           [&](Int along) { move(line, along, lanes); });
    });
  if (lanes > 1)
    loop(vectorsEnd, extent[inner], 1, [&](Int along) {
      loop(zero, extent[outer], 1, [&](Int line) { move(line, along, 1); });
    });
}

} // namespace hetero::passes
