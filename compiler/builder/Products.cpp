// The builder's matrix products and convolutions.

#include "compiler/builder/Complex.h"
#include "compiler/builder/ExprNode.h"

#include <numeric>

namespace hetero {

using namespace compiler;
using enum ElementType;
using Kind = ExprNode::Kind;
using runtime::bytesOf;
using runtime::isFloat;
using runtime::refuse;

std::pair<Expr, Expr> compiler::toFactors(Expr a, Expr b) {
  bool hasFloat = isFloat(a.type()) || isFloat(b.type());
  for (Expr *factor : {&a, &b}) {
    ElementType type = factor->type();
    if (type == Bool || type == I4)
      *factor = cast(*factor, type == Bool ? U8 : I8);
    else if (hasFloat && !isFloat(type) && bytesOf(type) > 1)
      *factor = cast(*factor, bytesOf(type) == 2 ? F32 : F64);
  }
  return {a, b};
}

ElementType compiler::accumulatorOf(ElementType a, ElementType b) {
  for (ElementType type : {F64, U64, I64})
    if (a == type || b == type)
      return type;
  return isFloat(a) || isFloat(b) ? F32 : I32;
}

void compiler::checkPrecision(const Expr &a, const Expr &b,
                              Gemm::Precision precision) {
  if (precision == Gemm::Precision::Exact)
    return;
  for (const Expr &factor : {a, b})
    if (runtime::storedTypeOf(factor.type()) != F32)
      refuse("precision ", precision == Gemm::Precision::Tf32 ? "tf32" : "f32x",
             " is for f32 operands, not for ", describe(factor));
}

namespace {

/// As `toFactors`, with u32 summed in the i64 that it is computed in.
std::pair<Expr, Expr> toWholeFactors(const Expr &a, const Expr &b) {
  auto [x, y] = toFactors(a, b);
  auto widen = [](const Expr &z) { return z.type() == U32 ? cast(z, I64) : z; };
  return {widen(x), widen(y)};
}

Dims batchOf(const Expr &x) {
  return {x.shape().begin(), x.shape().end() - std::min(x.rank(), 2)};
}

/// The shape of `a @ b`.
Dims productShape(const Expr &a, const Expr &b) {
  auto refuseShapes = [&](const auto &...why) {
    refuse("cannot multiply ", describe(a), " by ", describe(b), ": ", why...);
  };
  if (a.rank() == 0 || b.rank() == 0)
    refuseShapes("each needs at least one axis");
  const Dim &depth = b.size(b.rank() == 1 ? 0 : -2);
  if (!mayBeEqual(a.size(-1), depth))
    refuseShapes("the inner sizes ", a.size(-1).str(), " and ", depth.str(),
                 " differ");
  Dims shape = batchOf(a), other = batchOf(b);
  if (shape.size() < other.size())
    std::swap(shape, other);
  for (auto [size, own] :
       llvm::zip(llvm::reverse(shape), llvm::reverse(other))) {
    if (size != 1 && own != 1 && !mayBeEqual(size, own))
      refuseShapes("the batch sizes ", size.str(), " and ", own.str(),
                   " differ");
    size = size == 1 ? own : size;
  }
  if (a.rank() > 1)
    shape.push_back(a.size(-2));
  if (b.rank() > 1)
    shape.push_back(b.size(-1));
  return shape;
}

Dim productOf(std::span<const Dim> sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), Dim(1),
                         std::multiplies<>());
}

Dims joined(std::span<const Dim> first, const Dims &rest) {
  Dims shape(first.begin(), first.end());
  llvm::append_range(shape, rest);
  return shape;
}

/// Gives `a` and `b` at most one batch axis, which is all that a GEMM has. The
/// last batch axes along which `b` does not vary become more rows of `a`, as
/// with the query heads that share a key head.
void mergeBatchAxes(Expr &a, Expr &b, const Dims &result) {
  a = a.rank() == 1 ? addAxis(a, 0) : a;
  b = b.rank() == 1 ? addAxis(b, 1) : b;
  Dim m = a.size(-2), k = a.size(-1), n = b.size(-1);
  auto batch = std::span(result).first(std::max(a.rank(), b.rank()) - 2);
  Dims ofB = batchOf(b);
  ofB.insert(ofB.begin(), batch.size() - ofB.size(), 1);
  while (!ofB.empty() && ofB.back() == 1)
    ofB.pop_back();
  auto outer = batch.first(ofB.size());
  Dims leading = outer.empty() ? Dims() : Dims{productOf(outer)};
  Dim rows = productOf(batch.subspan(outer.size())) * m;

  if (productOf(batchOf(a)) == 1 && rows == m)
    a = reshape(a, {m, k});
  else
    a = reshape(broadcast(a, joined(batch, {m, k})),
                joined(leading, {rows, k}));
  Dims matrix = {b.size(-2), n};
  b = broadcast(reshape(b, joined(ofB, matrix)), joined(outer, matrix));
  b = reshape(b, joined(leading, matrix));
}

/// The "1m" method: one real product, with twice the depth and twice the
/// columns. A and the result are only viewed as real, and each element of B
/// becomes a block of 2 x 2:
///
///   [ar ai] [ br bi]  =  [ar br - ai bi,  ar bi + ai br]
///           [-bi br]
Expr multiplyComplex(const Expr &a, const Expr &b, const Dims &result,
                     Gemm::Precision precision) {
  Expr matrix = b.rank() == 1 ? addAxis(b, 1) : b;
  Dims blocks =
      joined(batchOf(matrix), {matrix.size(-2) * 2, matrix.size(-1) * 2});
  std::vector<Expr> place;
  place.reserve(matrix.rank() + 1);
  for (int axis = 0; axis < matrix.rank(); ++axis)
    place.push_back(iota(blocks, axis));
  Expr row = place.rbegin()[1] & 1, column = place.back() & 1;
  for (Expr &index : std::span(place).last(2))
    index = floorDivide(index, 2);
  if (b.rank() == 1)
    place.pop_back();
  place.push_back(row ^ column);
  Expr part = gather(toPairs(b), place);

  Dims rows = a.shape();
  rows.back() = rows.back() * 2;
  Expr sums = matmul(reshape(toPairs(a), rows),
                     select(row > column, -part, part), precision);
  return fromPairs(reshape(sums, joined(result, {2})));
}

/// One number for each spatial axis.
std::vector<std::int64_t> perAxis(const std::vector<std::int64_t> &given,
                                  std::string_view name, int axes,
                                  std::int64_t least) {
  if (!given.empty() && std::ssize(given) != axes)
    refuse("a convolution over ", axes, " axes needs ", axes, " numbers in ",
           name, ", not ", given.size());
  for (std::int64_t number : given)
    if (number < least || number > runtime::kMaxSize)
      refuse("a convolution has ", number, " in ", name, "; those go from ",
             least, " to ", runtime::kMaxSize);
  return given.empty() ? std::vector<std::int64_t>(axes, least) : given;
}

/// Splits `axis` into so many groups and the rest.
Expr inGroups(const Expr &x, int axis, std::int64_t groups) {
  Dims shape = x.shape();
  if (shape[axis].value().value_or(0) % groups != 0)
    refuse("cannot split axis ", axis, " of ", describe(x), " into ", groups,
           " groups");
  shape[axis] = shape[axis] / groups;
  shape.insert(shape.begin() + axis, groups);
  return reshape(x, shape);
}

/// As a type that `hetero.gemm` takes, in the same order.
Expr toEnds(const Expr &ends) {
  ElementType type = ends.type();
  if (ends.rank() != 1 || isFloat(type) || isComplex(ends) || type == Bool)
    refuse("the ends of groups must be a vector of integers, not ",
           describe(ends));
  if (type == U64)
    return cast(min(ends, runtime::kMaxSize), I64);
  return cast(ends, computedTypeOf(type));
}

} // namespace

Expr groupedMatmul(const Expr &a, const Expr &b, const Expr &ends,
                   Gemm::Precision precision) {
  if (a.rank() != 2 || b.rank() != 3)
    refuse("cannot multiply ", describe(a), " by the groups of ", describe(b),
           ": they need 2 axes and 3");
  Dims result = {a.size(0), productShape(a, b).back()};
  Expr whole = toEnds(ends);
  if (!mayBeEqual(ends.size(0), b.size(0)))
    refuse(describe(ends), " must have one end for each matrix of ",
           describe(b));
  checkPrecision(a, b, precision);
  if (isComplex(a) || isComplex(b))
    return multiplyParts(a, b, [&](const Expr &x, const Expr &y) {
      return groupedMatmul(x, y, whole, precision);
    });
  auto [x, y] = toWholeFactors(a, b);
  return ExprNode::make(
      {.kind = Kind::Product,
       .operands = {x, y, whole},
       .type = accumulatorOf(x.type(), y.type()),
       .shape = result,
       .details = ProductForm{.precision = precision, .hasEnds = true}});
}

Expr groupOfRows(const Expr &ends, const Dim &rows) {
  Expr whole = toEnds(ends);
  Dims pairs = {rows, ends.size(0)};
  return reduceMin(select(iota(pairs, 0) < whole, iota(pairs, 1), INT32_MAX),
                   {1});
}

Expr matmul(const Expr &a, const Expr &b, Gemm::Precision precision) {
  Dims result = productShape(a, b);
  checkPrecision(a, b, precision);
  if (isComplex(a) && isComplex(b))
    return multiplyComplex(a, b, result, precision);
  if (isComplex(a) || isComplex(b))
    return multiplyParts(a, b, [&](const Expr &x, const Expr &y) {
      return matmul(x, y, precision);
    });

  auto [x, y] = toWholeFactors(a, b);
  bool broadcastsBatch =
      x.rank() == 3 && y.rank() == 3 && (x.size(0) == 1) != (y.size(0) == 1);
  if (x.rank() > 3 || y.rank() > 3 || broadcastsBatch)
    mergeBatchAxes(x, y, result);
  return reshape(ExprNode::make({.kind = Kind::Product,
                                 .operands = {x, y},
                                 .type = accumulatorOf(x.type(), y.type()),
                                 .shape = productShape(x, y),
                                 .details = ProductForm{precision}}),
                 result);
}

Expr convolve(const Expr &x, const Expr &weights,
              const ConvolutionOptions &options) {
  if (isComplex(x) || isComplex(weights))
    return multiplyParts(x, weights, [&](const Expr &a, const Expr &b) {
      return convolve(a, b, options);
    });
  auto refuseShapes = [&](const auto &...why) {
    refuse("cannot convolve ", describe(x), " with ", describe(weights), ": ",
           why...);
  };
  int rank = x.rank(), axes = rank - 2;
  if (axes < 1 || axes > 2 || weights.rank() != rank)
    refuseShapes("both need 3 axes, or both 4");
  if (options.groups < 1 || options.groups > runtime::kMaxSize)
    refuseShapes("there are ", options.groups, " groups");
  bool isLast = options.channelsLast;
  int channels = isLast ? rank - 1 : 1, filters = isLast ? rank - 1 : 0;
  Dim expected = weights.size(isLast ? -2 : 1) * options.groups;
  if (!mayBeEqual(x.size(channels), expected))
    refuseShapes("the weights are for ", expected.str(), " channels, not ",
                 x.size(channels).str());

  ConvolutionForm form{perAxis(options.strides, "strides", axes, 1),
                       perAxis(options.dilations, "dilations", axes, 1),
                       isLast};
  auto low = perAxis(options.padding, "padding", axes, 0);
  auto high = options.paddingAfter.empty()
                  ? low
                  : perAxis(options.paddingAfter, "paddingAfter", axes, 0);
  Dims before(rank, 0), after(rank, 0), result = x.shape();
  for (int axis = 0; axis < axes; ++axis) {
    int own = axis + (isLast ? 1 : 2);
    before[own] = low[axis];
    after[own] = high[axis];
    Dim reach = (weights.size(isLast ? axis : own) - 1) * form.dilations[axis];
    Dim last = x.size(own) + low[axis] + high[axis] - reach - 1;
    if (last.value().value_or(0) < 0)
      refuseShapes("the window is larger than the padded image");
    result[own] = last / form.strides[axis] + 1;
  }
  result[channels] = weights.size(filters);

  auto [image, window] = toWholeFactors(x, weights);
  window = inGroups(window, filters, options.groups);
  Dims grouped = result;
  grouped[channels] = window.size(filters + 1);
  grouped.insert(grouped.begin() + channels, options.groups);
  image = inGroups(pad(image, before, after), channels, options.groups);
  return reshape(
      ExprNode::make({.kind = Kind::Convolution,
                      .operands = {image, window},
                      .type = accumulatorOf(image.type(), window.type()),
                      .shape = grouped,
                      .details = std::move(form)}),
      result);
}

} // namespace hetero
