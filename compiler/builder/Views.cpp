// The builder's views, gathers and values that need no input.

#include "compiler/builder/Complex.h"
#include "compiler/builder/ExprNode.h"

#include <numeric>

namespace hetero {

using namespace compiler;
using Kind = ExprNode::Kind;
using runtime::refuse;

namespace {

Dim elementsOf(const Dims &shape) {
  return std::accumulate(shape.begin(), shape.end(), Dim(1),
                         std::multiplies<>());
}

bool isNegative(const Dim &size) { return size.value().value_or(0) < 0; }

/// Replaces a size of -1 by what the others leave of the elements of `x`.
Dims withRestFilledIn(const Expr &x, Dims shape) {
  auto rest = llvm::find(shape, Dim(-1));
  if (rest == shape.end())
    return shape;
  // Sizes that both shapes have cancel, whatever formulas they are.
  Dims own = x.shape(), others;
  for (const Dim &size : shape) {
    if (auto same = llvm::find(own, size); same != own.end() && size != 0)
      own.erase(same);
    else if (&size != &*rest)
      others.push_back(size);
  }
  if (elementsOf(others).value().value_or(1) <= 0)
    refuse("cannot reshape ", describe(x), " to ", toString(shape),
           ": the other sizes do not tell what -1 stands for");
  *rest = elementsOf(own) / elementsOf(others);
  return shape;
}

/// The view of that shape, if only axes of size 1 come and go.
std::optional<Expr> changeUnitAxes(const Expr &x, const Dims &shape) {
  std::vector<std::int64_t> axes;
  auto next = shape.begin();
  auto isLong = [](const Dim &size) { return size != 1; };
  for (const Dim &size : x.shape()) {
    if (size == 1) {
      axes.push_back(-1);
      continue;
    }
    next = std::find_if(next, shape.end(), isLong);
    if (next == shape.end() || *next != size)
      return std::nullopt;
    axes.push_back(next++ - shape.begin());
  }
  if (std::any_of(next, shape.end(), isLong))
    return std::nullopt;
  return rearrange(x, shape, axes);
}

/// The node's `integer` is the axis that the result lacks, or -1.
Expr sliceOf(const Expr &x, int axis, const Dim &begin, const Dim &count,
             std::int64_t step, bool dropsAxis) {
  if (isComplex(x))
    return onParts(x, [&](const Expr &part) {
      return sliceOf(part, axis, begin, count, step, dropsAxis);
    });
  ExprNode node{.kind = Kind::Slice,
                .operands = {x},
                .type = x.type(),
                .shape = x.shape(),
                .integer = dropsAxis ? axis : -1,
                .axes = std::vector<std::int64_t>(x.rank(), 1),
                .sizes = Dims(x.rank(), 0)};
  node.axes[axis] = step;
  node.sizes[axis] = begin;
  node.shape[axis] = count;
  if (dropsAxis)
    node.shape.erase(node.shape.begin() + axis);
  return ExprNode::make(std::move(node));
}

} // namespace

Expr compiler::rearrange(const Expr &x, const Dims &shape,
                         std::vector<std::int64_t> axes) {
  if (isComplex(x))
    return onParts(
        x, [&](const Expr &part) { return rearrange(part, shape, axes); });
  checkShape(shape, "a view of " + describe(x));
  const ExprNode &node = ExprNode::of(x);
  if (node.kind == Kind::Rearrange) {
    std::vector<std::int64_t> composed = node.axes;
    for (std::int64_t &axis : composed)
      axis = axis < 0 ? axis : axes[axis];
    return rearrange(node.operands.front(), shape, composed);
  }
  bool changesNothing = axes.size() == shape.size();
  for (auto [own, axis] : llvm::enumerate(axes))
    changesNothing = changesNothing && (std::cmp_equal(axis, own) ||
                                        (axis < 0 && shape[own] == 1));
  if (changesNothing)
    return x;
  return ExprNode::make({.kind = Kind::Rearrange,
                         .operands = {x},
                         .type = node.type,
                         .shape = shape,
                         .axes = std::move(axes)});
}

Expr compiler::asOperand(const Expr &x, const Dims &shape) {
  return x.rank() == 0 && ExprNode::of(x).isFree ? x : broadcast(x, shape);
}

Expr constant(const Tensor &elements) {
  Dims shape(elements.sizes().begin(), elements.sizes().end());
  ElementType type = elements.type();
  bool hasParts = runtime::isComplex(type);
  if (hasParts)
    shape.emplace_back(2);
  checkShape(shape, "a constant");
  std::string bytes(elements.elements() * runtime::bytesOf(type), '\0');
  elements.read(bytes.data(), bytes.size());
  Expr table =
      ExprNode::make({.kind = Kind::Table,
                      .type = hasParts ? runtime::storedTypeOf(type) : type,
                      .shape = shape,
                      .details = std::move(bytes)});
  return hasParts ? fromPairs(table) : table;
}

Expr valueOf(const Dim &size) {
  return ExprNode::make(
      {.kind = Kind::Size, .type = ElementType::I64, .sizes = {size}});
}

Expr iota(const Dims &shape, int axis) {
  checkShape(shape, "an iota");
  int rank = static_cast<int>(shape.size());
  if (axis < -rank || axis >= rank)
    refuse("an iota of shape ", toString(shape), " has no axis ", axis);
  return ExprNode::make({.kind = Kind::Position,
                         .type = ElementType::I32,
                         .shape = shape,
                         .integer = axis < 0 ? axis + rank : axis});
}

Expr transpose(const Expr &x) {
  if (x.rank() < 2)
    refuse(describe(x), " has no two axes to transpose");
  std::vector<int> axes(x.rank());
  std::iota(axes.begin(), axes.end(), 0);
  std::swap(axes.rbegin()[0], axes.rbegin()[1]);
  return permute(x, axes);
}

Expr permute(const Expr &x, const std::vector<int> &axes) {
  if (std::ssize(axes) != x.rank())
    refuse("a permutation of ", describe(x), " has ", x.rank(), " axes, not ",
           axes.size());
  Dims shape;
  std::vector<std::int64_t> followed(x.rank(), -1);
  for (int axis : axes) {
    std::int64_t &place = followed[checkedAxis(x, axis, x.rank())];
    if (place >= 0)
      refuse("a permutation of ", describe(x), " names axis ", axis, " twice");
    place = std::ssize(shape);
    shape.push_back(x.size(axis));
  }
  return rearrange(x, shape, followed);
}

Expr reshape(const Expr &x, const Dims &shape) {
  Dims to = withRestFilledIn(x, shape);
  checkShape(to, "a reshape of " + describe(x));
  Dim elements = elementsOf(x.shape());
  if (!mayBeEqual(elements, elementsOf(to)))
    refuse("cannot reshape ", describe(x), " to ", toString(shape), ": it has ",
           elements.str(), " elements, not ", elementsOf(to).str());
  if (std::optional<Expr> view = changeUnitAxes(x, to))
    return *view;
  if (isComplex(x)) {
    to.emplace_back(2);
    return fromPairs(reshape(toPairs(x), to));
  }
  return ExprNode::make(
      {.kind = Kind::Reshape, .operands = {x}, .type = x.type(), .shape = to});
}

Expr addAxis(const Expr &x, int axis) {
  Dims shape = x.shape();
  shape.insert(shape.begin() + checkedAxis(x, axis, x.rank() + 1), 1);
  return reshape(x, shape);
}

Expr broadcast(const Expr &x, const Dims &shape) {
  std::int64_t axis = std::ssize(shape) - x.rank();
  std::vector<std::int64_t> axes;
  for (const Dim &size : x.shape()) {
    if (axis < 0 || (size != 1 && !mayBeEqual(size, shape[axis])))
      refuse("cannot broadcast ", describe(x), " to ", toString(shape));
    axes.push_back(size == 1 && shape[axis] != 1 ? -1 : axis);
    ++axis;
  }
  return rearrange(x, shape, axes);
}

Expr slice(const Expr &x, int axis, const Dim &begin, const Dim &end,
           std::int64_t step) {
  int own = checkedAxis(x, axis, x.rank());
  if (step < 1 || isNegative(begin) || isNegative(end - begin) ||
      isNegative(x.size(own) - end))
    refuse("cannot slice axis ", axis, " of ", describe(x), " from ",
           begin.str(), " to ", end.str(), " in steps of ", step);
  return sliceOf(x, own, begin,
                 divideUp(end - begin, std::min(step, runtime::kMaxSize)), step,
                 /*dropsAxis=*/false);
}

Expr at(const Expr &x, int axis, const Dim &index) {
  int own = checkedAxis(x, axis, x.rank());
  if (isNegative(index) || isNegative(x.size(own) - index - 1))
    refuse(describe(x), " has no index ", index.str(), " along axis ", axis);
  return sliceOf(x, own, index, 1, 1, /*dropsAxis=*/true);
}

Expr concatenate(const std::vector<Expr> &parts, int axis) {
  if (parts.empty())
    refuse("cannot concatenate an empty list");
  const Expr &first = parts.front();
  int own = checkedAxis(first, axis, first.rank());
  Dims shape = first.shape();
  for (const Expr &part : llvm::drop_begin(parts)) {
    bool fits = part.type() == first.type() && part.rank() == first.rank();
    for (int other = 0; fits && other < first.rank(); ++other)
      fits = other == own || mayBeEqual(part.size(other), shape[other]);
    if (!fits)
      refuse("cannot concatenate ", describe(first), " and ", describe(part),
             " along axis ", axis, ": their types and other sizes must agree");
    shape[own] = shape[own] + part.size(own);
  }
  checkShape(shape, "a concatenation of " + describe(first));
  if (isComplex(first)) {
    std::vector<Expr> pairs;
    llvm::transform(parts, std::back_inserter(pairs), toPairs);
    return fromPairs(concatenate(pairs, own));
  }
  return ExprNode::make({.kind = Kind::Concatenation,
                         .operands = parts,
                         .type = first.type(),
                         .shape = shape,
                         .integer = own});
}

Expr pad(const Expr &x, const Dims &before, const Dims &after,
         const Expr &value) {
  if (std::ssize(before) != x.rank() || std::ssize(after) != x.rank() ||
      llvm::any_of(before, isNegative) || llvm::any_of(after, isNegative))
    refuse("cannot pad ", describe(x), " by ", toString(before), " and ",
           toString(after),
           ": each list needs a size of 0 or more for each axis");
  if (isComplex(x))
    return makeComplex(pad(real(x), before, after, real(value)),
                       pad(imag(x), before, after, imag(value)));
  if (value.rank() != 0 || !ExprNode::of(value).isFree)
    refuse("cannot pad with ", describe(value),
           ": it must be a constant or a scalar input");
  ExprNode node{.kind = Kind::Padding,
                .operands = {x, cast(value, x.type())},
                .type = x.type(),
                .sizes = before};
  llvm::append_range(node.sizes, after);
  for (auto [low, size, high] : llvm::zip(before, x.shape(), after))
    node.shape.push_back(low + size + high);
  checkShape(node.shape, "a padding of " + describe(x));
  return node.shape == x.shape() ? x : ExprNode::make(std::move(node));
}

Expr gather(const Expr &table, const std::vector<Expr> &indices) {
  if (std::ssize(indices) != table.rank())
    refuse("a gather from ", describe(table), " needs ", table.rank(),
           " indices, not ", indices.size());
  if (isComplex(table)) {
    Expr pairs = toPairs(table);
    auto part = [&](int number) {
      std::vector<Expr> all = indices;
      all.emplace_back(number);
      return gather(pairs, all);
    };
    return makeComplex(part(0), part(1));
  }
  ExprNode node{.kind = Kind::Gather,
                .operands = {table},
                .type = table.type(),
                .shape = commonShape(indices, "gather at")};
  for (const Expr &index : indices) {
    if (!runtime::isInteger(index.type()) || index.type() == ElementType::Bool)
      refuse("cannot gather from ", describe(table), " at ", describe(index),
             ": an index must be an integer");
    node.operands.push_back(asOperand(index, node.shape));
  }
  return indices.empty() ? table : ExprNode::make(std::move(node));
}

} // namespace hetero
