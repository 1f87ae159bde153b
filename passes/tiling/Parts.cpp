// The map's code decides, so it does not matter whether a `concat`, a chain of
// `insert_slice`s or a `linalg.generic` wrote it. With x of 3 elements:
//
//   result[i] = i - 3 < size of y ? y[i - 3] : x[i]
//
//  1. A gather at the position, less an offset, reads its tensor in a box.
//  2. It is a part if the box lies inside the result, and the comparisons come
//     out so that the map yields that gather everywhere in the box.
//  3. Such boxes cannot overlap. So they cover the result if their volumes add
//     up to its own.

#include "passes/tiling/Parts.h"

#include "dialects/hetero/StridedView.h"
#include "dialects/hetero/Views.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace hetero::passes {
namespace {

using ir::SizeFormula;

/// Deeper arithmetic is no offset, and no test of one.
constexpr int kMaxDepth = 8;

/// The position along `axis`, unless that is negative, plus `shift`.
struct Shifted {
  int64_t axis = -1;
  SizeFormula shift; ///< Null for any other number.
};

class PartFinder {
public:
  explicit PartFinder(ir::MapOp map)
      : map(map), body(map.getBody().front()), sizes(sizesOf(map)) {}

  SmallVector<Part> run() const;

private:
  static SmallVector<SizeFormula> sizesOf(Value tensor) {
    return llvm::map_to_vector(ir::formulasOf(tensor), [&](SizeFormula size) {
      return ir::withStatedSizes(size, tensor);
    });
  }
  SizeFormula constant(int64_t value) const {
    return SizeFormula::ofConstant(map->getContext(), value);
  }
  Value inputOf(Value argument) const {
    return map->getOperand(cast<BlockArgument>(argument).getArgNumber());
  }

  Shifted readIndex(Value value, int depth = 0) const;
  std::optional<Part> findBox(ir::ExtractOp gather) const;
  std::optional<bool> isLess(Value x, Value y, bool isSigned,
                             const Part &box) const;
  std::optional<bool> decide(Value condition, const Part &box,
                             int depth = 0) const;
  Value findYielded(const Part &box) const;

  ir::MapOp map;
  Block &body;
  SmallVector<SizeFormula> sizes;
};

Shifted PartFinder::readIndex(Value value, int depth) const {
  if (depth > kMaxDepth ||
      !(value.getType().isIndex() || value.getType().isInteger(64)))
    return {};
  if (std::optional<int64_t> number = getConstantIntValue(value))
    return {.shift = constant(*number)};
  Operation *op = value.getDefiningOp();
  if (!op) {
    Value input = inputOf(value);
    if (isa<ShapedType>(input.getType()))
      return {};
    return {.shift = ir::withStatedSizes(ir::formulaOf(input), input)};
  }
  if (auto index = dyn_cast<ir::IndexOp>(op))
    return {index.getAxisAttr().getInt(), constant(0)};
  if (isa<arith::IndexCastOp, arith::IndexCastUIOp>(op))
    return readIndex(op->getOperand(0), depth + 1);
  if (!isa<arith::AddIOp, arith::SubIOp>(op))
    return {};
  Shifted x = readIndex(op->getOperand(0), depth + 1);
  Shifted y = readIndex(op->getOperand(1), depth + 1);
  bool adds = isa<arith::AddIOp>(op);
  if (y.axis >= 0 && (x.axis >= 0 || !adds))
    return {};
  return {std::max(x.axis, y.axis),
          adds ? x.shift + y.shift : x.shift - y.shift};
}

/// Rule 1, for a box inside the result.
std::optional<Part> PartFinder::findBox(ir::ExtractOp gather) const {
  Part box{.tensor = inputOf(gather.getTensor())};
  box.sizes = sizesOf(box.tensor);
  if (box.sizes.size() != sizes.size())
    return std::nullopt;
  for (auto [axis, index] : llvm::enumerate(gather.getIndices())) {
    Shifted shifted = readIndex(index);
    SizeFormula offset = constant(0) - shifted.shift;
    if (std::cmp_not_equal(shifted.axis, axis) || !offset.isNonNegative() ||
        !(sizes[axis] - offset - box.sizes[axis]).isNonNegative())
      return std::nullopt;
    box.offsets.push_back(offset);
  }
  return box;
}

/// Whether `x < y` all over the box, or nowhere in it.
std::optional<bool> PartFinder::isLess(Value x, Value y, bool isSigned,
                                       const Part &box) const {
  // Each number is at least `first`, and less than `end`.
  struct Range {
    SizeFormula first, end;
  };
  auto rangeOf = [&](Value value) -> Range {
    auto [axis, shift] = readIndex(value);
    if (axis < 0)
      return {shift, shift + constant(1)};
    SizeFormula first = box.offsets[axis] + shift;
    return {first, first + box.sizes[axis]};
  };
  Range left = rangeOf(x), right = rangeOf(y);
  if (!isSigned && !right.first.isNonNegative())
    return std::nullopt;
  // Without a sign, a negative number is greater than any of those.
  if (!isSigned && !left.first.isNonNegative())
    return (constant(0) - left.end).isNonNegative() ? std::optional(false)
                                                    : std::nullopt;
  if ((right.first - left.end).isNonNegative())
    return true;
  if ((left.first - right.end + constant(1)).isNonNegative())
    return false;
  return std::nullopt;
}

std::optional<bool> PartFinder::decide(Value condition, const Part &box,
                                       int depth) const {
  Operation *op = condition.getDefiningOp();
  if (isa_and_present<arith::AndIOp, arith::OrIOp>(op) && depth < kMaxDepth) {
    std::optional<bool> x = decide(op->getOperand(0), box, depth + 1);
    std::optional<bool> y = decide(op->getOperand(1), box, depth + 1);
    bool wins = isa<arith::OrIOp>(op);
    return x == wins || y == wins ? wins : x && y ? x : std::nullopt;
  }
  auto compare = dyn_cast_if_present<arith::CmpIOp>(op);
  if (!compare)
    return std::nullopt;
  using enum arith::CmpIPredicate;
  auto isOneOf = [&](std::initializer_list<arith::CmpIPredicate> list) {
    return llvm::is_contained(list, compare.getPredicate());
  };
  if (isOneOf({eq, ne}))
    return std::nullopt;
  unsigned first = isOneOf({sgt, ugt, sle, ule}) ? 1 : 0;
  std::optional<bool> less =
      isLess(op->getOperand(first), op->getOperand(1 - first),
             isOneOf({slt, sle, sgt, sge}), box);
  return less && isOneOf({sle, ule, sge, uge}) ? !*less : less;
}

/// Follows the selects that go one way all over the box.
Value PartFinder::findYielded(const Part &box) const {
  Value value = body.getTerminator()->getOperand(0);
  while (auto select = value.getDefiningOp<arith::SelectOp>()) {
    std::optional<bool> holds = decide(select.getCondition(), box);
    if (!holds)
      break;
    value = *holds ? select.getTrueValue() : select.getFalseValue();
  }
  return value;
}

SmallVector<Part> PartFinder::run() const {
  SmallVector<Part> parts;
  SizeFormula missing = ir::productOf(map->getContext(), sizes);
  for (auto gather : body.getOps<ir::ExtractOp>())
    if (std::optional<Part> box = findBox(gather);
        box && findYielded(*box) == gather) {
      missing = missing - ir::productOf(map->getContext(), box->sizes);
      parts.push_back(std::move(*box));
    }
  if (!missing.equals(0))
    parts.clear();
  return parts;
}

} // namespace

SmallVector<Part> findParts(ir::MapOp map) {
  Value yielded = map.getBody().front().getTerminator()->getOperand(0);
  if (!yielded.getDefiningOp<arith::SelectOp>() ||
      map.getBody().getOps<ir::ExtractOp>().empty())
    return {};
  return PartFinder(map).run();
}

} // namespace hetero::passes
