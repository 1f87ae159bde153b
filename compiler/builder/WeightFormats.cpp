// Reads the codes, scales and zero points of other programs' quantised weights.
// The layouts are those that AutoGPTQ, AutoAWQ, ggml and OCP's Microscaling
// Formats define, and the tests hold them to data that those packages wrote.

#include "compiler/builder/ExprNode.h"
#include "compiler/builder/Quantize.h"

#include <bit>
#include <cmath>

namespace hetero {
namespace {

using namespace compiler;
using enum ElementType;
using Format = Quantization::Format;
using runtime::refuse;

constexpr std::int64_t kWordBits = 32;
/// The weights in a block of GGUF or of MXFP4, and the bytes for their nibbles.
constexpr std::int64_t kBlock = 32, kBlockBytes = 16;

std::vector<std::int64_t> sizesOfIntegers(const Expr &x, std::string_view name,
                                          int bytes, int rank = 2) {
  if (!runtime::isInteger(x.type()) || x.type() == Bool || x.type() == I4 ||
      runtime::bytesOf(x.type()) != bytes)
    refuse(name, " must hold integers of ", 8 * bytes, " bits, not ",
           runtime::nameOf(x.type()));
  return fixedSizesOf(x, name, rank);
}

void checkFits(const Expr &x, std::string_view name, const Dims &shape,
               const Expr &other, std::string_view otherName) {
  if (x.shape() != shape)
    refuse(name, " has the shape ", toString(x.shape()), ", but ", otherName,
           " of shape ", toString(other.shape()), " needs ", toString(shape));
}

/// Field `number` of `word`, counted from its lowest bits.
Expr fieldOf(const Expr &word, const Expr &number, std::int64_t bits) {
  return word >> number * bits & ((1 << bits) - 1);
}

/// AWQ's words have the columns 0, 2, 4, 6, 1, 3, 5, 7 of every eight.
Expr unpackAwq(const Expr &words, const Dims &shape) {
  Expr n = iota(shape, 1);
  return fieldOf(gather(words, {iota(shape, 0), n >> 3}),
                 (n & 1) * 4 + (n >> 1 & 3), 4);
}

/// E8M0 is an exponent alone. Its least value is subnormal in f32.
Expr decodeE8m0(const Expr &byte, ElementType type) {
  constexpr std::int32_t kLeast = 1 << 22;
  checkWeightType(type, "quantised weights");
  Expr exponent = byte & 255;
  return cast(
      select(exponent == 255, NAN, bitcast(max(exponent << 23, kLeast), F32)),
      type == F64 ? F32 : type);
}

/// GPTQ's last group may be short, so the shapes need not tell the group size:
/// 960 rows make 8 groups of 120, and also of the usual 128.
void checkGroupIsPlain(std::int64_t rows, std::int64_t groups) {
  if (groups < 2 || rows % groups != 0)
    return;
  std::int64_t even = rows / groups;
  auto power = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(even));
  if (power != even && power * (groups - 1) < rows)
    refuse("the ", rows, " rows of qweight make ", groups, " groups of ", even,
           " or of ", power, "; give the group size");
}

} // namespace

QuantizedExpr fromGptq(const Expr &qweight, const Expr &qzeros,
                       const Expr &scales, const GptqOptions &options) {
  std::vector<std::int64_t> sizes = sizesOfIntegers(qweight, "qweight", 4);
  std::int64_t groups = sizesOfIntegers(qzeros, "qzeros", 4)[0],
               columns = sizes[1];
  checkFits(scales, "scales", {groups, columns}, qzeros, "qzeros");
  std::int64_t zeroBits = kWordBits * qzeros.size(1).value().value_or(0);
  std::int64_t bits = columns == 0 ? 4 : zeroBits / columns;
  if (bits * columns != zeroBits || (bits != 2 && bits != 4 && bits != 8))
    refuse("qzeros has ", zeroBits, " bits in a row, for the ", columns,
           " columns of qweight; there must be 2, 4 or 8 for each");
  std::int64_t fields = kWordBits / bits;

  Dims shape = {sizes[0] * fields, columns};
  if (options.group == 0)
    checkGroupIsPlain(sizes[0] * fields, groups);
  Expr k = iota(shape, 0);
  std::optional<Expr> rowOrder;
  if (options.rowOrder) {
    if (!runtime::isInteger(options.rowOrder->type()))
      refuse("the row order must hold integers, not ",
             runtime::nameOf(options.rowOrder->type()));
    checkFits(*options.rowOrder, "the row order", {shape[0]}, qweight,
              "qweight");
    rowOrder = cast(*options.rowOrder, I32);
    k = broadcast(addAxis(*rowOrder, 1), shape);
  }
  Expr codes =
      fieldOf(gather(qweight, {floorDivide(k, fields), iota(shape, 1)}),
              k & (fields - 1), bits);
  Expr n = iota(scales.shape(), 1);
  Expr zeros =
      fieldOf(gather(qzeros, {iota(scales.shape(), 0), floorDivide(n, fields)}),
              n & (fields - 1), bits);
  if (!options.isVersion2)
    zeros = (zeros + 1) & ((1 << bits) - 1);
  QuantizedExpr weights = fromCodes(bits == 8 ? Format::Int8 : Format::Int4,
                                    codes, scales, zeros, options.group);
  weights.rowOrder = rowOrder;
  weights.form.hasRowOrder = rowOrder.has_value();
  return weights;
}

QuantizedExpr fromAwq(const Expr &qweight, const Expr &qzeros,
                      const Expr &scales) {
  std::vector<std::int64_t> sizes = sizesOfIntegers(qweight, "qweight", 4);
  std::int64_t groups = sizesOfIntegers(qzeros, "qzeros", 4)[0],
               columns = 8 * sizes[1];
  checkFits(qzeros, "qzeros", {groups, sizes[1]}, qweight, "qweight");
  checkFits(scales, "scales", {groups, columns}, qzeros, "qzeros");
  return fromCodes(Format::Int4, unpackAwq(qweight, {sizes[0], columns}),
                   scales, unpackAwq(qzeros, scales.shape()));
}

/// A block is a scale and then its codes. Byte j of 16 has the elements j and
/// j + 16.
QuantizedExpr fromGguf(const Expr &blocks, GgufType format, ElementType type) {
  if (format > GgufType::Mxfp4)
    refuse(static_cast<int>(format), " is no type of GGUF that Hetero reads");
  checkWeightType(type, "quantised weights");
  std::vector<std::int64_t> sizes = sizesOfIntegers(blocks, "a GGUF tensor", 1);
  bool hasBytes = format == GgufType::Q8_0, isFp4 = format == GgufType::Mxfp4;
  std::int64_t head = isFp4 ? 1 : 2,
               length = head + (hasBytes ? kBlock : kBlockBytes);
  if (sizes[1] % length != 0)
    refuse("a row of the GGUF tensor has ", sizes[1],
           " bytes, which is no whole number of blocks of ", length);
  Dims groups = {sizes[1] / length, sizes[0]},
       shape = {groups[0] * kBlock, sizes[0]};
  auto headByte = [&](int index) {
    return gather(blocks, {iota(groups, 1), iota(groups, 0) * length + index}) &
           255;
  };
  Expr scales = isFp4 ? decodeE8m0(headByte(0), type)
                      : bitcast(cast(headByte(0) | headByte(1) << 8, U16), F16);

  Expr k = iota(shape, 0);
  Expr byte = gather(blocks, {iota(shape, 1), (k >> 5) * length + head +
                                                  (k & (length - head - 1))});
  QuantizedExpr weights = fromCodes(
      hasBytes ? Format::Int8
      : isFp4  ? Format::Fp4
               : Format::Int4,
      hasBytes ? byte ^ 128 : fieldOf(byte, k >> 4 & 1, 4), scales, {}, kBlock);
  weights.form.type = type;
  return weights;
}

QuantizedExpr fromMxfp4(const Expr &blocks, const Expr &scales,
                        ElementType type) {
  std::vector<std::int64_t> sizes = sizesOfIntegers(scales, "scales", 1);
  bool isFlat = blocks.rank() == 2;
  sizesOfIntegers(blocks, "blocks", 1, isFlat ? 2 : 3);
  checkFits(blocks, "blocks",
            isFlat ? Dims{sizes[0], sizes[1] * kBlockBytes}
                   : Dims{sizes[0], sizes[1], kBlockBytes},
            scales, "scales");
  Dims shape = {sizes[1] * kBlock, sizes[0]};
  Expr k = iota(shape, 0), n = iota(shape, 1);
  Expr byte = isFlat ? gather(blocks, {n, k >> 1})
                     : gather(blocks, {n, k >> 5, k >> 1 & (kBlockBytes - 1)});
  QuantizedExpr weights =
      fromCodes(Format::Fp4, fieldOf(byte, k & 1, 4),
                decodeE8m0(transpose(scales), type), {}, kBlock);
  weights.form.type = type;
  return weights;
}

} // namespace hetero
