// The builder's reductions. All are cases of `reduce`.

#include "compiler/builder/Complex.h"
#include "compiler/builder/ExprNode.h"

#include "llvm/ADT/SetVector.h"

namespace hetero {

using namespace compiler;
using enum ElementType;
using Kind = ExprNode::Kind;
using Exprs = std::vector<Expr>;
using runtime::refuse;

namespace {

/// Whether `expr` is made of constants and `allowed` alone.
bool usesOnly(const Expr &expr, const Exprs &allowed) {
  llvm::SetVector<const ExprNode *> nodes;
  nodes.insert(&ExprNode::of(expr));
  for (std::size_t next = 0; next < nodes.size(); ++next) {
    const ExprNode &node = *nodes[next];
    auto isNode = [&](const Expr &x) { return &ExprNode::of(x) == &node; };
    if (!node.isFree || !node.shape.empty() ||
        (node.operands.empty() && !node.isConstant() &&
         llvm::none_of(allowed, isNode)))
      return false;
    for (const Expr &operand : node.operands)
      nodes.insert(&ExprNode::of(operand));
  }
  return true;
}

Expr castIfNeeded(const Expr &x, ElementType type) {
  return x.type() == type ? x : cast(x, type);
}

Expr reduceOne(const Expr &x, const std::vector<int> &axes, KeepAxes keep,
               const Expr &identity,
               Expr (*combine)(const Expr &, const Expr &)) {
  auto combineLists = [&](const Exprs &left, const Exprs &right) {
    return Exprs{combine(left.front(), right.front())};
  };
  return reduce({x}, axes, {identity}, combineLists, keep).front();
}

/// The least or the greatest value of the type of `x`.
Expr extremeOf(const Expr &x, bool isLeast) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  ElementType type = x.type();
  if (type == Bool)
    return isLeast ? 0 : 1;
  if (!runtime::isInteger(type))
    return isLeast ? -kInfinity : kInfinity;
  int bits = type == I4 ? 4 : 8 * static_cast<int>(runtime::bytesOf(type));
  if (runtime::isUnsigned(type))
    return isLeast ? 0 : llvm::maxUIntN(bits);
  return isLeast ? llvm::minIntN(bits) : llvm::maxIntN(bits);
}

Expr indexOfExtreme(const Expr &x, int axis, KeepAxes keep, bool isMax) {
  // Every real index is below this one, and so wins a tie with it.
  constexpr std::int32_t kNone = INT32_MAX;
  auto combine = [&](const Exprs &left, const Exprs &right) {
    const Expr &old = left[0], &next = right[0];
    // NOLINTBEGIN(misc-redundant-expression): only NaN differs from itself.
    Expr isOldNaN = old != old, isNextNaN = next != next;
    // NOLINTEND(misc-redundant-expression)
    Expr isBetter = (isMax ? next > old : next < old) | (isNextNaN & !isOldNaN);
    Expr isTie = (next == old) | (isNextNaN & isOldNaN);
    Expr wins = isBetter | (isTie & (right[1] < left[1]));
    return Exprs{select(wins, next, old), select(wins, right[1], left[1])};
  };
  Expr indices = iota(x.shape(), checkedAxis(x, axis, x.rank()));
  Expr index =
      reduce({x, indices}, {axis}, {extremeOf(x, isMax), kNone}, combine, keep)
          .back();
  return cast(select(index == kNone, -1, index), I64);
}

} // namespace

Exprs reduce(const Exprs &values, const std::vector<int> &axes,
             const Exprs &identities, const Combiner &combine, KeepAxes keep) {
  if (values.empty() || identities.size() != values.size() || !combine)
    refuse("a reduction needs values, an identity for each and a combiner, but "
           "has ",
           values.size(), " values and ", identities.size(), " identities");
  Dims shape = commonShape(values, "reduce");
  ExprNode node{.kind = Kind::Reduction};
  for (const Expr &value : values) {
    if (isComplex(value))
      refuse("cannot reduce ", describe(value), " in this way: it is complex");
    node.operands.push_back(
        broadcast(castIfNeeded(value, computedTypeOf(value.type())), shape));
  }
  const Exprs inputs = node.operands;
  Dims kept = shape;
  for (int axis : axes) {
    int own = checkedAxis(values.front(), axis, inputs.front().rank());
    if (llvm::is_contained(node.axes, own))
      refuse("a reduction of ", describe(values.front()), " names axis ", axis,
             " twice");
    node.axes.push_back(own);
    kept[own] = 1;
  }
  if (axes.empty())
    return node.operands;
  llvm::sort(node.axes);
  for (auto [axis, size] : llvm::enumerate(shape))
    if (!llvm::is_contained(node.axes, static_cast<std::int64_t>(axis)))
      node.shape.push_back(size);

  for (auto [identity, input] : llvm::zip(identities, inputs)) {
    if (!usesOnly(identity, {}))
      refuse("the identity of a reduction of ", describe(input),
             " must be a real constant");
    node.operands.push_back(cast(identity, input.type()));
  }
  Exprs partials;
  for (std::size_t number = 0; number < 2 * inputs.size(); ++number)
    partials.push_back(
        ExprNode::make({.kind = Kind::Partial,
                        .type = inputs[number % inputs.size()].type(),
                        .integer = static_cast<std::int64_t>(number)}));
  auto middle = partials.begin() + std::ssize(inputs);
  Exprs combined =
      combine({partials.begin(), middle}, {middle, partials.end()});
  if (combined.size() != inputs.size())
    refuse("the combiner of a reduction of ", inputs.size(), " values gives ",
           combined.size());
  for (auto [value, input] : llvm::zip(combined, inputs)) {
    if (!usesOnly(value, partials))
      refuse("the combiner of a reduction of ", describe(input),
             " may use only its arguments and constants");
    node.operands.push_back(cast(value, input.type()));
  }

  Dims reduced = node.shape;
  Expr reduction = ExprNode::make(std::move(node));
  Exprs results;
  for (const Expr &input : inputs) {
    Expr result = ExprNode::make({.kind = Kind::Reduced,
                                  .operands = {reduction},
                                  .type = input.type(),
                                  .shape = reduced,
                                  .integer = std::ssize(results)});
    results.push_back(keep == KeepAxes::Yes ? reshape(result, kept) : result);
  }
  return results;
}

Expr reduceSum(const Expr &x, const std::vector<int> &axes, KeepAxes keep) {
  if (isComplex(x))
    return onParts(
        x, [&](const Expr &part) { return reduceSum(part, axes, keep); });
  return reduceOne(x, axes, keep, 0, operator+);
}

Expr reduceProduct(const Expr &x, const std::vector<int> &axes, KeepAxes keep) {
  return reduceOne(x, axes, keep, 1, operator*);
}

Expr reduceMean(const Expr &x, const std::vector<int> &axes, KeepAxes keep) {
  Expr sum =
      reduceSum(runtime::isInteger(x.type()) ? cast(x, F32) : x, axes, keep);
  Dim count = 1;
  for (int axis : axes)
    count = count * x.size(axis);
  return sum / valueOf(count);
}

Expr reduceMax(const Expr &x, const std::vector<int> &axes, KeepAxes keep) {
  return castIfNeeded(
      reduceOne(x, axes, keep, extremeOf(x, /*isLeast=*/true), max), x.type());
}

Expr reduceMin(const Expr &x, const std::vector<int> &axes, KeepAxes keep) {
  return castIfNeeded(
      reduceOne(x, axes, keep, extremeOf(x, /*isLeast=*/false), min), x.type());
}

Expr argMax(const Expr &x, int axis, KeepAxes keep) {
  return indexOfExtreme(x, axis, keep, /*isMax=*/true);
}

Expr argMin(const Expr &x, int axis, KeepAxes keep) {
  return indexOfExtreme(x, axis, keep, /*isMax=*/false);
}

Expr softmax(const Expr &x, int axis) {
  Expr wide = isComplex(x) || x.type() == F64 ? x : castIfNeeded(x, F32);
  Expr powers = exp(wide - reduceMax(wide, {axis}, KeepAxes::Yes));
  return powers / reduceSum(powers, {axis}, KeepAxes::Yes);
}

} // namespace hetero
