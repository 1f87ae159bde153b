// Converting each weight to a float, scaling it in f32 and rounding it takes
// about six instructions, and a multiprocessor then cannot keep up with memory.
// This takes two for each weight. The bf16 with the bits 0x4300 + c is 128 + c,
// since the last place of such a number is worth 1. So for two codes at once:
//
//   pair = (word >> 4) & 0x000f000f | 0x43004300
//   weights = (pair - (128 + zero point)) * scale
//
// The difference is exact, and the product is rounded once, just as it is by
// way of f32. The map may be written in any way, as long as
//
//  1. it has a float, the *level*, that is a function of the code alone, or
//     such a function less an integer zero point. The function is recognised
//     by its table of values: consecutive integers, or those of fp4;
//  2. the level and all steps towards it are exact in the result's type; and
//  3. all else that it reads is the same for both elements of a pair.
//
// If the rest of the map is not just one multiplication by a scale of the
// result's type, that rest runs as it is, on each of the two levels.

#include "passes/vectorize/DecodePairs.h"

#include "dialects/hetero/HeteroOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "passes/planning/ScalarSources.h"

#include <cmath>

using namespace mlir;

namespace hetero::passes {
namespace {

/// The magnitudes of OCP's E2M1. Bit 3 of a code is the sign.
constexpr std::array<double, 8> kFp4 = {0, 0.5, 1, 1.5, 2, 3, 4, 6};

int64_t inBothHalves(int64_t bits) {
  return static_cast<int32_t>(static_cast<uint32_t>(bits * 0x10001));
}

int64_t fractionBits(FloatType type) { return type.getFPMantissaWidth() - 1; }

/// The value of `value` where `code` is the constant `number`.
Attribute foldAt(OpBuilder &scratch, Value value, IRMapping &constants) {
  Attribute result;
  Operation *op = value.getDefiningOp();
  if (matchPattern(constants.lookupOrDefault(value), m_Constant(&result)) ||
      !op)
    return result;
  if (op->getNumResults() != 1 ||
      !llvm::all_of(op->getOperands(), [&](Value operand) {
        return foldAt(scratch, operand, constants);
      }))
    return {};
  SmallVector<Value> folded;
  if (failed(scratch.tryFold(scratch.clone(*op, constants), folded)) ||
      folded.empty())
    return {};
  constants.map(value, folded.front());
  matchPattern(folded.front(), m_Constant(&result));
  return result;
}

Value withoutExtensions(Value value) {
  while (auto extension = value.getDefiningOp<arith::ExtFOp>())
    value = extension.getIn();
  return value;
}

/// Looks through extensions. `isSigned` says how `value` is read, and is
/// changed to say it of the result.
Value narrowestInteger(Value value, bool &isSigned) {
  for (Operation *op = value.getDefiningOp();
       isa_and_present<arith::ExtUIOp>(op) ||
       (isSigned && isa_and_present<arith::ExtSIOp>(op));
       op = value.getDefiningOp()) {
    isSigned = isa<arith::ExtSIOp>(op);
    value = op->getOperand(0);
  }
  return value;
}

} // namespace

PairDecoder::PairDecoder(tile::MapOp map, tile::UnpackOp codes, Value code)
    : map(map), codes(codes), code(code),
      type(cast<FloatType>(map.getType().getElementType())) {}

/// Whether `value` does not depend on the code.
bool PairDecoder::isShared(Value value) const {
  return !findSources(value).contains(code);
}

/// An integer `value` counts as signed.
std::optional<PairDecoder::CodeMeaning>
PairDecoder::tabulate(Value value) const {
  int64_t count = int64_t{1} << codes.getFieldBits();
  SmallVector<double> table;
  for (int64_t number : llvm::seq(count)) {
    Block block;
    OpBuilder scratch(map.getContext());
    scratch.setInsertionPointToEnd(&block);
    IRMapping constants;
    APInt bits(code.getType().getIntOrFloatBitWidth(), number);
    constants.map(code, arith::ConstantOp::create(
                            scratch, map.getLoc(),
                            IntegerAttr::get(code.getType(), bits)));
    Attribute result = foldAt(scratch, value, constants);
    if (auto real = dyn_cast_if_present<FloatAttr>(result))
      table.push_back(real.getValueAsDouble());
    else if (auto whole = dyn_cast_if_present<IntegerAttr>(result))
      table.push_back(static_cast<double>(whole.getValue().getSExtValue()));
    else
      return std::nullopt;
  }
  auto isTable = [&](auto entry) {
    return llvm::all_of(llvm::seq(count), [&](int64_t c) {
      return table[c] == entry(c) &&
             std::signbit(table[c]) == std::signbit(entry(c));
    });
  };
  if (count == 2 * std::ssize(kFp4) &&
      isTable([](int64_t c) { return c < 8 ? kFp4[c] : -kFp4[c - 8]; }))
    return CodeMeaning{.isFp4 = true};
  for (int64_t flip : {int64_t{0}, count / 2})
    for (int64_t bias : {int64_t{0}, -count / 2})
      if (isTable([&](int64_t c) {
            return static_cast<double>((c ^ flip) + bias);
          }))
        return CodeMeaning{.flip = flip, .bias = bias};
  return std::nullopt;
}

/// Rules 1 and 2, for a subtraction of integers or of floats.
bool PairDecoder::matchZeroPoint(Operation *difference) {
  Value subtracted = difference->getOperand(1);
  std::optional<CodeMeaning> found = tabulate(difference->getOperand(0));
  if (!found || found->isFp4 || !isShared(subtracted))
    return false;
  bool isSigned = true;
  Type wide = subtracted.getType();
  if (auto real = dyn_cast<FloatType>(wide)) {
    Operation *cast = withoutExtensions(subtracted).getDefiningOp();
    if (!isa_and_present<arith::SIToFPOp, arith::UIToFPOp>(cast) ||
        cast->getResult(0).getType().getIntOrFloatBitWidth() < 16)
      return false;
    isSigned = isa<arith::SIToFPOp>(cast);
    subtracted = cast->getOperand(0);
  }
  subtracted = narrowestInteger(subtracted, isSigned);
  if (!subtracted.getType().isInteger(8) || wide.getIntOrFloatBitWidth() < 16)
    return false;

  // Every integer up to 256 is exact in both 16-bit floats.
  int64_t count = int64_t{1} << codes.getFieldBits();
  int64_t least = isSigned ? INT8_MIN : 0,
          most = isSigned ? INT8_MAX : UINT8_MAX;
  int64_t limit = int64_t{2} << fractionBits(type);
  int64_t subtrahend =
      most - found->bias + (count <= limit / 2 ? limit / 2 : -count / 2);
  if (std::max(count - 1 + found->bias - least, most - found->bias) > 256 ||
      subtrahend > limit)
    return false;
  meaning = *found;
  zeroPoint = subtracted;
  isZeroPointSigned = isSigned;
  return true;
}

bool PairDecoder::matchLevel(Value value) {
  if (!isa<FloatType>(value.getType()) || isShared(value) ||
      value.getType().getIntOrFloatBitWidth() < 16)
    return false;
  if (std::optional<CodeMeaning> found = tabulate(value)) {
    meaning = *found;
    return true;
  }
  if (auto cast = value.getDefiningOp<arith::SIToFPOp>()) {
    auto difference = cast.getIn().getDefiningOp<arith::SubIOp>();
    return difference && matchZeroPoint(difference);
  }
  auto difference = value.getDefiningOp<arith::SubFOp>();
  return difference && matchZeroPoint(difference);
}

/// The product of two 16-bit floats is exact in f32, if one is a level.
void PairDecoder::matchScale() {
  Value result = map.getBody()->getTerminator()->getOperand(0);
  if (auto rounding = result.getDefiningOp<arith::TruncFOp>();
      rounding && !rounding.getRoundingmode())
    result = rounding.getIn();
  auto product = result.getDefiningOp<arith::MulFOp>();
  if (!product || (result.getType() != type &&
                   result.getType().getIntOrFloatBitWidth() < 32))
    return;
  for (unsigned side : {0, 1})
    if (Value other = withoutExtensions(product.getOperand(1 - side));
        withoutExtensions(product.getOperand(side)) ==
            withoutExtensions(level) &&
        other.getType() == type && isShared(other))
      scale = other;
}

std::optional<PairDecoder> PairDecoder::match(tile::MapOp map) {
  auto codes = map.getInputs().empty()
                   ? tile::UnpackOp()
                   : map.getInputs().front().getDefiningOp<tile::UnpackOp>();
  Block &body = *map.getBody();
  if (!codes || codes.getFieldBits() > 8 ||
      !codes.getType().getElementType().isInteger() ||
      !isa<Float16Type, BFloat16Type>(map.getType().getElementType()) ||
      !body.getArgument(0).use_empty() || !body.getArgument(1).use_empty())
    return std::nullopt;
  for (Value input : map.getInputs().drop_front()) {
    auto groups = input.getDefiningOp<tile::UnpackOp>();
    if (tile::tileTypeOf(input).getShape() != map.getType().getShape() ||
        (groups ? groups.getOrder() || groups.getFactor() % 2 != 0
                : variesAlong(input, codes.getAxisAttr().getInt())))
      return std::nullopt;
  }

  PairDecoder decoder(map, codes, body.getArgument(2));
  for (Operation &op : llvm::reverse(body.without_terminator()))
    if (op.getNumResults() == 1 && decoder.matchLevel(op.getResult(0))) {
      decoder.level = op.getResult(0);
      break;
    }
  if (!decoder.level)
    return std::nullopt;
  // The code must reach the result only by way of the level.
  if (findSources(yieldedWith(decoder.code), decoder.level)
          .contains(decoder.code))
    return std::nullopt;
  decoder.matchScale();
  return decoder;
}

/// Copies the ops of the body that lead to `value`, and that `mapping` lacks.
Value PairDecoder::evaluate(Builder &builder, Value value,
                            IRMapping &mapping) const {
  if (Operation *op = value.getDefiningOp();
      op && op->getBlock() == map.getBody() && !mapping.contains(value)) {
    for (Value operand : op->getOperands())
      evaluate(builder, operand, mapping);
    builder.clone(*op, mapping);
  }
  return mapping.lookupOrDefault(value);
}

Value PairDecoder::emitLevels(Builder &builder, Int pair,
                              IRMapping &shared) const {
  auto pairs = VectorType::get(2, type);
  auto asFloats = [&](Value bits) -> Value {
    Value word = vector::BroadcastOp::create(
        builder, VectorType::get(1, bits.getType()), bits);
    return vector::BitCastOp::create(builder, pairs, word);
  };
  auto constant = [&](double number) -> Value {
    return arith::ConstantOp::create(
        builder,
        DenseElementsAttr::get(pairs, builder.getFloatAttr(type, number)));
  };
  int64_t fraction = fractionBits(type);
  int64_t exponentBias =
      APFloat::semanticsMaxExponent(type.getFloatSemantics());
  if (meaning.isFp4) {
    // Its exponent and fraction go where the lowest and the highest of those
    // bits are. Only the exponent's bias is then wrong, even for a subnormal.
    Int sign = (pair << 12) & inBothHalves(0x8000);
    Int rest = (pair << (fraction - 1)) & inBothHalves(7 << (fraction - 1));
    return arith::MulFOp::create(
        builder, asFloats(sign ^ rest),
        constant(std::ldexp(1, static_cast<int>(exponentBias) - 1)));
  }

  int64_t magic = (exponentBias + fraction) << fraction;
  int64_t count = int64_t{1} << codes.getFieldBits(),
          offset = int64_t{1} << fraction;
  Value sum = asFloats(pair ^ inBothHalves(magic ^ meaning.flip));
  if (count > offset) {
    // A byte is too long for bf16's fraction. But its highest bit falls on the
    // exponent's lowest, and so turns 128 into 256.
    Int low = (pair & inBothHalves(offset - 1)) ^ inBothHalves(magic);
    Int high = (pair & inBothHalves(offset)) ^
               inBothHalves(magic ^ meaning.flip ^ offset);
    sum = arith::SubFOp::create(builder, asFloats(low), asFloats(high));
    offset = -offset;
  }
  offset -= meaning.bias;
  if (!zeroPoint)
    return offset ? arith::SubFOp::create(builder, sum,
                                          constant(static_cast<double>(offset)))
                  : sum;
  // The level's own place in the mapping keeps this for the other pairs.
  if (!shared.contains(level)) {
    Location loc = builder.getLoc();
    Int whole(builder, ir::convertScalar(
                           builder, loc, evaluate(builder, zeroPoint, shared),
                           builder.getI32Type(), !isZeroPointSigned));
    Value real =
        arith::SIToFPOp::create(builder, builder.getF32Type(), whole + offset);
    real = arith::TruncFOp::create(builder, type, real);
    shared.map(level,
               vector::BroadcastOp::create(builder, pairs, real).getResult());
  }
  return arith::SubFOp::create(builder, sum, shared.lookup(level));
}

SmallVector<Value> PairDecoder::emit(Builder &builder, Value pair,
                                     Evaluator &inputs, Offset offset) {
  SmallVector<Value> elements;
  SmallVector<void *> key;
  for (Value input : map.getInputs().drop_front()) {
    elements.push_back(inputs.at(input, offset));
    key.push_back(elements.back().getAsOpaquePointer());
  }
  IRMapping &shared = computed[key];
  shared.map(map.getBody()->getArguments().drop_front(3), elements);
  Value levels = emitLevels(builder, {builder, pair}, shared);
  if (scale) {
    Value both = vector::BroadcastOp::create(builder, levels.getType(),
                                             evaluate(builder, scale, shared));
    return unpack(builder, arith::MulFOp::create(builder, levels, both));
  }
  SmallVector<Value> results = unpack(builder, levels);
  for (Value &element : results) {
    IRMapping own = shared;
    own.map(level, ir::convertScalar(builder, builder.getLoc(), element,
                                     level.getType()));
    element =
        evaluate(builder, map.getBody()->getTerminator()->getOperand(0), own);
  }
  return results;
}

} // namespace hetero::passes
