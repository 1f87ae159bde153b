// An element's index along K is a base, which depends on the thread or on a
// loop, plus a constant offset. The two have no bit in common, and `order` only
// moves bits. So the element's word and its shift are each the sum of a part
// for the base and a constant, and elements that share a word share its load.
//
// On tensor cores a lane has k = 2 q + (0, 1, 8, 9, 16, ...), where q is its
// place in a quad. Weights that Hetero has packed have just those in word q of
// every four. The shifts are then constants, and `ldmatrix` gives each lane its
// words.
//
// On a CPU the 16 weights that a group's codes can stand for fill one vector of
// AVX-512. They are computed once for the group, and each further vector of
// weights then takes a shift and a permutation.

#include "passes/vectorize/Unpack.h"

#include "dialects/hetero/Views.h"
#include "passes/vectorize/DecodePairs.h"
#include "passes/vectorize/InstructionLowering.h"

using namespace mlir;

namespace hetero::passes {
namespace {

/// The lanes that share a line of an operand, and the lines of a warp.
constexpr int64_t kQuad = 4, kLines = 8;

/// `UnpackOp::locate` for a run-time index, which has only the bits in `mask`.
std::array<Int, 2> locate(Builder &builder, tile::UnpackOp unpack, Int index,
                          int64_t mask) {
  Int zero = Int(builder, 0).to(index.get().getType());
  int64_t factor = unpack.getFactor();
  if (!unpack.getOrder())
    return {mask < factor ? zero : index / factor, zero};
  int64_t period = std::max(factor, int64_t{1} << unpack.getOrder()->size());
  Int word = mask < period ? zero : index / period * (period / factor);
  Int shift = zero;
  for (int64_t bit = 1; bit < period; bit *= 2) {
    if ((mask & bit) == 0)
      continue;
    auto [words, bits] = unpack.locate(bit);
    Int &sum = words ? word : shift;
    sum = sum + (index / bit & 1) * (words + bits);
  }
  return {word, shift};
}

/// The low `bits` of each element of `word`.
Value keepLowBits(Builder &builder, Value word, int64_t bits) {
  Type element = getElementTypeOrSelf(word);
  if (bits == element.getIntOrFloatBitWidth())
    return word;
  Value mask = Int(builder, (int64_t{1} << bits) - 1).to(element);
  if (isa<VectorType>(word.getType()))
    mask = builder.createOrFold<vector::BroadcastOp>(word.getType(), mask);
  return arith::AndIOp::create(builder, word, mask);
}

/// Reads the elements of one unpack that a lane of tensor cores needs.
class LaneUnpacker {
public:
  LaneUnpacker(const ThreadGroup &group, tile::UnpackOp unpack,
               const ThreadLayout &layout);

  Value at(Offset offset) {
    return keepLowBits(builder, shiftedAt(offset), unpack.getFieldBits());
  }
  /// The field at `offset` and the next, in the two halves of an i32.
  Value pairAt(Offset offset);

private:
  Value shiftedAt(Offset offset);
  Value wordAt(Offset place);

  Builder &builder;
  tile::UnpackOp unpack;
  int64_t axis;
  Value laneShift;
  std::optional<Evaluator> source;
  std::optional<SharedAccess> matrices;
  std::map<Offset, SmallVector<Value>> squares;
};

LaneUnpacker::LaneUnpacker(const ThreadGroup &group, tile::UnpackOp unpack,
                           const ThreadLayout &layout)
    : builder(group.builder), unpack(unpack),
      axis(unpack.getAxisAttr().getInt()) {
  int64_t run = layout.run[axis];
  auto [word, shift] =
      locate(builder, unpack, {builder, layout.base[axis]}, (kQuad - 1) * run);
  ThreadLayout narrow{.base = layout.base};
  narrow.base[axis] = word;
  narrow.run[axis] =
      unpack.getFactor() == 1 && unpack.locate(run).first == run ? run : 1;
  source.emplace(group, narrow);
  if (unpack.getOrder())
    laneShift = shift.to(unpack.getType().getElementType());

  auto buffer = dyn_cast<tile::BufferType>(unpack.getSource().getType());
  using Place = std::pair<int64_t, int64_t>;
  if (!buffer || !buffer.getElementType().isInteger(32) ||
      !buffer.getSwizzle() || buffer.getMinor() != axis ||
      unpack.locate(run) != Place(1, 0) ||
      unpack.locate(2 * run) != Place(2, 0))
    return;
  std::array<Int, 2> line = matrixLineOf(group.lane(), buffer, 1 - axis);
  line[1 - axis] =
      line[1 - axis] + layout.base[1 - axis] - group.lane() / kQuad;
  matrices.emplace(builder, unpack.getSource(),
                   std::array<Value, 2>{line[0], line[1]});
}

/// One `ldmatrix` reads eight words of each of 16 lines.
Value LaneUnpacker::wordAt(Offset place) {
  if (!matrices)
    return source->at(unpack.getSource(), place);
  int64_t lower = place[1 - axis] / kLines % 2, right = place[axis] / kQuad % 2;
  place[1 - axis] -= lower * kLines;
  place[axis] -= right * kQuad;
  SmallVector<Value> &words = squares[place];
  if (words.empty())
    words = tile::LdMatrixOp::create(builder, matrices->getMemory(),
                                     matrices->indexOf(place), false)
                .getResults();
  return words[lower + 2 * right];
}

Value LaneUnpacker::shiftedAt(Offset offset) {
  int64_t shift = 0;
  std::tie(offset[axis], shift) = unpack.locate(offset[axis]);
  Value word = wordAt(offset);
  return laneShift ? (Int(builder, word) >> laneShift >> shift).get() : word;
}

Value LaneUnpacker::pairAt(Offset offset) {
  constexpr int64_t kHalf = 16;
  Type i32 = builder.getI32Type();
  int64_t mask = (int64_t{1} << unpack.getFieldBits()) - 1;
  if (unpack.locate(1) == std::pair<int64_t, int64_t>(0, kHalf))
    return Int(builder, shiftedAt(offset)).to(i32) & (mask << kHalf | mask);
  Int low = Int(builder, at(offset)).to(i32);
  ++offset[axis];
  return arith::OrIOp::create(builder, low,
                              Int(builder, at(offset)).to(i32) << kHalf);
}

void holdMap(const ThreadGroup &group, tile::MapOp map,
             const ThreadLayout &layout, HeldTiles &held) {
  std::optional<PairDecoder> decoder;
  if (group.target.isCuda())
    decoder = PairDecoder::match(map);
  if (!decoder || layout.run[decoder->getCodes().getAxis()] != 2) {
    for (Value input : map.getInputs())
      holdUnpacked(group, input, layout, held);
    return;
  }
  for (Value input : map.getInputs())
    if (input != decoder->getCodes())
      holdUnpacked(group, input, layout, held);
  LaneUnpacker codes(group, decoder->getCodes(), layout);
  Evaluator others(group, layout, &held);
  HeldTile tile{.layout = &layout};
  // The two elements of a register follow each other among the offsets.
  for (size_t first = 0; first < layout.offsets.size(); first += 2) {
    Offset offset = layout.offsets[first];
    tile.fragments.append(
        decoder->emit(group.builder, codes.pairAt(offset), others, offset));
  }
  held[map] = std::move(tile);
}

Value constantLanes(Builder &builder, Type element, ArrayRef<int64_t> numbers) {
  auto lanes = llvm::map_to_vector(numbers, [&](int64_t number) -> Attribute {
    return builder.getIntegerAttr(element, number);
  });
  return arith::ConstantOp::create(
      builder, DenseElementsAttr::get(
                   VectorType::get(std::ssize(lanes), element), lanes));
}

/// For each lane of a `run` along the stretched axis, the source's element. The
/// run's place is already the source's.
Value spreadWords(const CpuTiles &tiles, tile::UnpackOp unpack, Run run) {
  SmallVector<int64_t> words;
  for (int64_t lane : llvm::seq(run.lanes))
    words.push_back(unpack.locate(lane).first);
  int64_t count = *llvm::max_element(words) + 1;
  if (count <= run.lanes && llvm::isPowerOf2_64(count)) {
    Value read =
        tiles.evaluate(unpack.getSource(), {run.place, run.axis, count});
    if (count == 1)
      return tiles.broadcast(read, run.lanes);
    return tiles.builder.createOrFold<vector::ShuffleOp>(read, read, words);
  }
  SmallVector<Value> lanes;
  for (int64_t word : words) {
    Place place = run.place;
    place[run.axis] = place[run.axis] + word;
    lanes.push_back(tiles.evaluate(unpack.getSource(), {place}));
  }
  return pack(tiles.builder, VectorType::get(run.lanes, lanes[0].getType()),
              lanes);
}

/// Whether nothing but the `codes` makes the lanes of a run of `tile` differ.
bool dependsOnCodesAlone(Value tile, tile::UnpackOp codes, const Run &run) {
  if (auto unpack = tile.getDefiningOp<tile::UnpackOp>())
    return unpack == codes ||
           (!unpack.getOrder() && unpack.getFactor() % run.lanes == 0);
  auto map = tile.getDefiningOp<tile::MapOp>();
  if (!map || tile::findUnpacks(tile).empty())
    return !variesAlong(tile, run.axis);
  Block &body = *map.getBody();
  return body.getArgument(0).use_empty() && body.getArgument(1).use_empty() &&
         CpuTiles::takesVectors(body) &&
         llvm::all_of(map.getInputs(), [&](Value input) {
           return dependsOnCodesAlone(input, codes, run);
         });
}

/// The run of `tile` as it would be if each lane's code were the lane's number.
Value tabulate(const CpuTiles &tiles, Value tile, tile::UnpackOp codes,
               const Run &run) {
  if (tile == codes)
    return constantLanes(tiles.builder, codes.getType().getElementType(),
                         llvm::to_vector(llvm::seq(run.lanes)));
  auto map = tile.getDefiningOp<tile::MapOp>();
  if (!map || tile::findUnpacks(tile).empty())
    return tiles.evaluate(tile, {run.place, run.axis});
  IRMapping mapping;
  for (auto [argument, input] :
       llvm::zip(map.getBody()->getArguments().drop_front(2), map.getInputs()))
    mapping.map(argument, tabulate(tiles, input, codes, run));
  return tiles.runOnLanes(*map.getBody(), mapping, run.lanes).front();
}

/// A run of `unpack`, with whatever lies above each field still there.
Value shiftFields(const CpuTiles &tiles, tile::UnpackOp unpack,
                  const Run &run) {
  Builder &builder = tiles.builder;
  int64_t axis = unpack.getAxisAttr().getInt();
  int64_t lanes = run.axis == axis ? run.lanes : 1;
  int64_t last = unpack.getType().getDimSize(axis) - 1;
  auto [word, shift] =
      locate(builder, unpack, run.place[axis],
             (static_cast<int64_t>(llvm::NextPowerOf2(last)) - 1) & -lanes);
  Run narrow = run;
  narrow.place[axis] = word;
  Value words = lanes > 1 ? spreadWords(tiles, unpack, narrow)
                          : tiles.evaluate(unpack.getSource(), narrow);
  if (!unpack.getOrder())
    return words;
  Type element = unpack.getType().getElementType();
  Int shifts(builder, tiles.broadcast(shift.to(element), run.lanes));
  if (lanes > 1)
    shifts =
        shifts +
        constantLanes(builder, element,
                      llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) {
                        return unpack.locate(lane).second;
                      }));
  return Int(builder, words) >> shifts;
}

} // namespace

void holdUnpacked(const ThreadGroup &group, Value tile,
                  const ThreadLayout &layout, HeldTiles &held) {
  if (tile::findUnpacks(tile).empty())
    return;
  if (auto map = tile.getDefiningOp<tile::MapOp>())
    return holdMap(group, map, layout, held);
  LaneUnpacker unpacker(group, tile.getDefiningOp<tile::UnpackOp>(), layout);
  HeldTile elements{.layout = &layout};
  for (Offset offset : layout.offsets)
    elements.fragments.push_back(unpacker.at(offset));
  held[tile] = std::move(elements);
}

Value evaluateUnpack(const CpuTiles &tiles, tile::UnpackOp unpack,
                     const Run &run) {
  return keepLowBits(tiles.builder, shiftFields(tiles, unpack, run),
                     unpack.getFieldBits());
}

Value lookUpWeights(const CpuTiles &tiles, tile::MapOp map, const Run &run) {
  constexpr int64_t kBits = 4, kLanes = 16;
  SmallVector<tile::UnpackOp> unpacks = tile::findUnpacks(map);
  if (unpacks.empty() || tiles.target.kind != ir::Target::Kind::Host ||
      tiles.target.simdBytes < kLanes * ir::elementBytes(map.getType()) ||
      !map.getType().getElementType().isF32() || run.lanes != kLanes)
    return {};
  tile::UnpackOp codes = unpacks.front();
  if (!codes.getOrder() || codes.getFieldBits() != kBits ||
      std::cmp_not_equal(codes.getAxis(), run.axis) ||
      !dependsOnCodesAlone(map, codes, run))
    return {};
  Value table = tabulate(tiles, map, codes, run),
        fields = shiftFields(tiles, codes, run);
  auto words = VectorType::get(kLanes, tiles.builder.getI32Type());
  if (codes.getType().getElementTypeBitWidth() < 32)
    fields = arith::ExtUIOp::create(tiles.builder, words, fields);
  else if (fields.getType() != words)
    fields = arith::TruncIOp::create(tiles.builder, words, fields);
  return tile::LookUpOp::create(tiles.builder, table, fields);
}

} // namespace hetero::passes
