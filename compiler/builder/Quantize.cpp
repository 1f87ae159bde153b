// Quantised weights in Hetero's own packing.
//
// A lane of tensor cores holds the elements k = 2 q + (0, 1, 8, 9, 16, ...) of
// a line of A, where q is its place among four lanes. So of every four words,
// word q has just those. The first of each pair is in its low half and the
// second in its high half, where one shift and one mask reach both. With four
// bits:
//
//   bits      31-28  27-24  23-20  19-16  15-12  11-8  7-4  3-0
//   word 0    25     17     9      1      24     16    8    0
//   word 1    27     19     11     3      26     18    10   2
//
// The compiler is told none of this. It finds the order in the code that
// `dequantize` writes, as it would in any other.

#include "compiler/builder/Quantize.h"

#include "compiler/builder/ExprNode.h"

#include <bit>
#include <cmath>

namespace hetero {

using namespace compiler;
using enum ElementType;
using Format = Quantization::Format;
using runtime::refuse;

std::vector<std::int64_t>
compiler::fixedSizesOf(const Expr &x, std::string_view name, int rank) {
  if (x.rank() != rank)
    refuse(name, " must have ", rank, rank == 1 ? " axis" : " axes",
           ", but has the shape ", toString(x.shape()));
  std::vector<std::int64_t> sizes;
  for (const Dim &size : x.shape()) {
    if (!size.value())
      refuse(name, " has the shape ", toString(x.shape()),
             ", but the sizes of quantised weights must be numbers");
    sizes.push_back(size.value().value_or(0));
  }
  return sizes;
}

void compiler::checkWeightType(ElementType type, std::string_view name) {
  checkType(type);
  if (type != F16 && type != BF16 && type != F32 && type != F64)
    refuse("the type of ", name, " is ", runtime::nameOf(type),
           "; it must be f16, bf16, f32 or f64");
}

namespace {

constexpr int kWordBits = 32, kHalfBits = 16, kQuad = 4;

/// The numbers of one format's packing.
struct CodePacking {
  explicit CodePacking(Format format) : bits(format == Format::Int8 ? 8 : 4) {}

  [[nodiscard]] std::int64_t wordsFor(std::int64_t rows) const {
    return (rows + period - 1) / period * kQuad;
  }

  int bits;
  int mask = (1 << bits) - 1, middle = 1 << (bits - 1);
  int pairs = kHalfBits / bits;
  int period = kQuad * kWordBits / bits; ///< The rows that four words hold.
};

std::int64_t groupsOf(const Quantization &form) {
  return (form.rows + form.group - 1) / form.group;
}

void checkGroup(std::int64_t group) {
  if (group < 1 || group > runtime::kMaxSize)
    refuse("the group size is ", group, "; it must be from 1 to ",
           runtime::kMaxSize);
}

void checkForm(const Quantization &form) {
  if (form.format > Format::Fp4)
    refuse(static_cast<int>(form.format), " is no format of quantised weights");
  checkShape({form.rows, form.columns}, "quantised weights");
  checkGroup(form.group);
  checkWeightType(form.type, "quantised weights");
  checkWeightType(form.scaleType, "the scales");
  if (form.format == Format::Fp4 && form.hasZeroPoints)
    refuse("fp4 has no zero points");
}

void checkPart(const Quantization &form, const std::optional<Expr> &part,
               std::string_view name, ElementType type, const Dims &shape) {
  if (!part || part->type() != type || part->shape() != shape)
    refuse("weights of ", form.rows, " x ", form.columns, " in groups of ",
           form.group, " need ", name, " of ", runtime::nameOf(type),
           toString(shape), ", but have ",
           part ? runtime::concat(runtime::nameOf(part->type()),
                                  toString(part->shape()))
                : "none");
}

void check(const QuantizedExpr &weights) {
  const Quantization &form = weights.form;
  checkForm(form);
  checkPart(form, weights.codes, "codes", I32,
            {form.columns, CodePacking(form.format).wordsFor(form.rows)});
  checkPart(form, weights.scales, "scales", form.scaleType,
            {groupsOf(form), form.columns});
  if (form.hasZeroPoints)
    checkPart(form, weights.zeroPoints, "zero points", I8,
              weights.scales.shape());
  if (form.hasRowOrder)
    checkPart(form, weights.rowOrder, "a row order", I32, {form.rows});
  if (form.hasZeroPoints != weights.zeroPoints.has_value() ||
      form.hasRowOrder != weights.rowOrder.has_value())
    refuse("the weights have zero points or a row order, but their form says "
           "that they do not");
}

/// From K x N codes. Past the end of K, a gather gives zeros.
Expr packCodes(const Expr &codes, const Quantization &form) {
  CodePacking packing(form.format);
  Dims shape = {form.columns, packing.wordsFor(form.rows)};
  Expr n = iota(shape, 0), word = iota(shape, 1), bytes = cast(codes, U8),
       packed = 0;
  Expr first = (word >> 2) * packing.period + (word & (kQuad - 1)) * 2;
  for (int half : {0, 1})
    for (int pair = 0; pair < packing.pairs; ++pair) {
      Expr code = gather(bytes, {first + (2 * kQuad * pair + half), n});
      packed = packed | (code & packing.mask)
                            << (half * kHalfBits + pair * packing.bits);
    }
  return packed;
}

/// E2M1 has a sign, two bits of exponent and one of fraction. Its values are 0,
/// 0.5, 1, 1.5, 2, 3, 4 and 6.
Expr decodeFp4(const Expr &code) {
  constexpr auto kOneHalf = std::bit_cast<std::int32_t>(0.5F);
  Expr size = code & 7;
  Expr bits = select(size < 2, (size & 1) * kOneHalf, (size << 22) + kOneHalf);
  return bitcast(bits | (code & 8) << 28, F32);
}

/// To the nearest value; a tie goes to the even code.
Expr encodeFp4(const Expr &x) {
  Expr size = abs(x), code = select(x < 0, 8, 0);
  for (double tieDown : {0.25, 1.25, 2.5, 5.0})
    code = code + (size > tieDown);
  for (double tieUp : {0.75, 1.75, 3.5})
    code = code + (size >= tieUp);
  return code;
}

/// The elements in the stored rows `k` and the columns `n`.
Expr decodeAt(const QuantizedExpr &weights, const Expr &k, const Expr &n) {
  const Quantization &form = weights.form;
  CodePacking packing(form.format);
  Expr word = (k >> std::countr_zero<unsigned>(packing.period)) * kQuad +
              (k >> 1 & (kQuad - 1));
  Expr shift =
      (k & 1) * kHalfBits + (k >> 3 & (packing.pairs - 1)) * packing.bits;
  Expr level = gather(weights.codes, {n, word}) >> shift & packing.mask;
  auto ofGroup = [&](const Expr &table) {
    return groupsOf(form) == 1 ? table
                               : gather(table, {floorDivide(k, form.group), n});
  };
  if (form.format == Format::Fp4)
    level = decodeFp4(level);
  else if (form.format == Format::Int8 || !weights.zeroPoints)
    level = level - packing.middle;
  if (weights.zeroPoints)
    level = level - ofGroup(*weights.zeroPoints);
  return cast(level * ofGroup(weights.scales), form.type);
}

Expr decodeStored(const QuantizedExpr &weights) {
  Dims shape = {weights.form.rows, weights.form.columns};
  return decodeAt(weights, iota(shape, 0), iota(shape, 1));
}

/// A scale that was rounded down would leave the largest weights out of reach.
Expr roundUp(const Expr &scale, ElementType type) {
  Expr nearest = cast(scale, type);
  if (type == F32)
    return nearest;
  return bitcast(cast(bitcast(nearest, U16) + (nearest < scale), U16), type);
}

/// A number that stays finite in `type` after a few roundings in f32.
double safeLimitOf(ElementType type) {
  return type == F16 ? 65504 : type == BF16 ? 0x1.FEp127 : 0x1.FFFFFp127;
}

/// The power of two that puts the `largest` weight between 4 and 8.
Expr scaleOfFp4(const Expr &largest, ElementType type) {
  constexpr std::int32_t kExponentBits = 0x7f800000;
  Expr power = bitcast(bitcast(largest, I32) & kExponentBits, F32);
  Expr scale = max(power * 0.25, std::ldexp(1.0, type == F16 ? -24 : -126));
  return cast(select(largest < INFINITY, scale, NAN), type);
}

} // namespace

QuantizedExpr addInputs(ProgramBuilder &program, const std::string &name,
                        const Quantization &form) {
  checkForm(form);
  Dims groups = {groupsOf(form), form.columns};
  QuantizedExpr weights{
      form,
      program.input(
          name + "_codes", I32,
          {form.columns, CodePacking(form.format).wordsFor(form.rows)}),
      program.input(name + "_scales", form.scaleType, groups)};
  if (form.hasZeroPoints)
    weights.zeroPoints = program.input(name + "_zero_points", I8, groups);
  if (form.hasRowOrder)
    weights.rowOrder = program.input(name + "_row_order", I32, {form.rows});
  return weights;
}

void addOutputs(ProgramBuilder &program, const QuantizedExpr &weights) {
  check(weights);
  program.output(weights.codes);
  program.output(weights.scales);
  for (const std::optional<Expr> &part : {weights.zeroPoints, weights.rowOrder})
    if (part)
      program.output(*part);
}

Expr dequantize(const QuantizedExpr &weights) {
  check(weights);
  if (!weights.rowOrder)
    return decodeStored(weights);
  Dims square = {weights.form.rows, weights.form.rows};
  Dims shape = {weights.form.rows, weights.form.columns};
  Expr stored = argMax(*weights.rowOrder == iota(square, 0), 1, KeepAxes::Yes);
  return decodeAt(weights, broadcast(cast(stored, I32), shape), iota(shape, 1));
}

Expr matmul(const Expr &x, const QuantizedExpr &weights,
            Gemm::Precision precision) {
  check(weights);
  if (x.rank() == 0 || !mayBeEqual(x.size(-1), weights.form.rows))
    refuse("cannot multiply ", describe(x), " by quantised weights of ",
           weights.form.rows, " x ", weights.form.columns);
  // Tensor cores take a matrix of one row, but no vector.
  if (x.rank() == 1)
    return reshape(matmul(addAxis(x, 0), weights, precision),
                   {weights.form.columns});
  Expr w = decodeStored(weights);
  if (x.type() == F16 || x.type() == BF16)
    w = cast(w, x.type());
  if (!weights.rowOrder)
    return matmul(x, w, precision);
  // The activations are the smaller operand, so they are the ones to reorder.
  std::vector<Expr> place;
  place.reserve(x.rank());
  for (int axis = 0; axis + 1 < x.rank(); ++axis)
    place.push_back(iota(x.shape(), axis));
  place.push_back(broadcast(*weights.rowOrder, x.shape()));
  return matmul(gather(x, place), w, precision);
}

QuantizedExpr fromCodes(Format format, const Expr &codes, const Expr &scales,
                        const std::optional<Expr> &zeroPoints,
                        std::int64_t group) {
  // NVFP4 has scales of eight bits. In bf16 they and its weights are exact.
  if (runtime::isFloat(scales.type()) && runtime::bytesOf(scales.type()) == 1)
    return fromCodes(format, codes, cast(scales, BF16), zeroPoints, group);
  std::vector<std::int64_t> sizes = fixedSizesOf(codes, "codes", 2);
  std::int64_t rows = sizes[0], groups = fixedSizesOf(scales, "scales", 2)[0];
  if (group == 0 && (groups == 0 ? rows != 0 : rows % groups != 0))
    refuse("scales has the shape ", toString(scales.shape()), ", but ", rows,
           " rows of weights make no ", groups, " groups of one size");
  Quantization form{.rows = rows,
                    .columns = sizes[1],
                    .group = group != 0  ? group
                             : rows == 0 ? 1
                                         : rows / groups,
                    .format = format,
                    .type = scales.type(),
                    .scaleType = scales.type(),
                    .hasZeroPoints = zeroPoints.has_value()};
  checkWeightType(scales.type(), "the scales");
  checkForm(form);
  for (const Expr &integers : {codes, zeroPoints.value_or(codes)})
    if (!runtime::isInteger(integers.type()))
      refuse("codes and zero points must be integers, not ",
             describe(integers));
  QuantizedExpr weights{form, packCodes(codes, form), scales};
  if (zeroPoints)
    weights.zeroPoints =
        cast(*zeroPoints - (format == Format::Int8 ? 128 : 0), I8);
  check(weights);
  return weights;
}

QuantizedExpr quantize(const Expr &w, Format format, std::int64_t group,
                       bool symmetric) {
  std::vector<std::int64_t> sizes =
      fixedSizesOf(w, "the matrix to quantise", 2);
  checkWeightType(w.type(), "the matrix to quantise");
  checkGroup(group);
  if (sizes[0] % group != 0)
    refuse("the group size ", group, " does not divide the ", sizes[0],
           " rows of the matrix to quantise");
  Dims groups = {sizes[0] / group, sizes[1]};
  Expr x = cast(reshape(w, {groups[0], group, groups[1]}), F32);
  Expr low = min(reduceMin(x, {1}), 0), high = max(reduceMax(x, {1}), 0);
  ElementType scaleType = w.type() == F64 ? F32 : w.type();
  CodePacking packing(format);
  bool hasZeroPoints = format != Format::Fp4 && !symmetric;
  Expr largest = max(-low, high);
  // The range is halved first, so that it cannot overflow.
  Expr half = hasZeroPoints ? high * 0.5 - low * 0.5 : largest;
  Expr scales = format == Format::Fp4
                    ? scaleOfFp4(largest, scaleType)
                    : roundUp(half / (packing.mask * 0.5), scaleType);

  Expr divisor = select(scales == 0, 1, scales);
  Expr zero = hasZeroPoints ? clamp(rint(-low / divisor), 0, packing.mask)
                            : Expr(packing.middle);
  Expr levels = x / addAxis(divisor, 1);
  // A finite weight is not rounded to a level that its type cannot hold.
  Expr reach = addAxis(floor(safeLimitOf(scaleType) / cast(divisor, F32)), 1);
  Expr codes = format == Format::Fp4
                   ? encodeFp4(levels)
                   : clamp(clamp(rint(levels), -reach, reach) +
                               (hasZeroPoints ? addAxis(zero, 1) : zero),
                           0, packing.mask);
  QuantizedExpr weights = fromCodes(
      format, reshape(cast(codes, U8), w.shape()), scales,
      hasZeroPoints ? std::optional(cast(zero, U8)) : std::nullopt, group);
  weights.form.type = w.type();
  return weights;
}

} // namespace hetero
