// Programs unpack weights in many ways: by a shift that depends on k, by a
// select between a low and a high half, or through the index arithmetic that a
// concatenation and two reshapes leave behind. A list of patterns would miss
// most of them, so the code is run instead.
//
// Write k as period * t + j. For each j in turn the body is evaluated with t
// unknown. An integer is then a linear function of t, or consists of known bits
// of one gathered element, or is unknown. With a period of 32 and j = 5,
//
//   k / 2                           is  16 t + 2
//   bytes[n, k / 2]                 is  bits 0 to 7 of element 16 t + 2
//   that >> (k % 2 * 4) & 15        is  bits 4 to 7 of the same
//
// and so the last is field number 32 t + 5. A value is a bit field if it is a
// field for every j, and the field's number is k with its low bits permuted.

#include "passes/planning/BitFields.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"

#include <bit>
#include <variant>

using namespace mlir;

namespace hetero::passes {
namespace {

/// A longer period is needed where k is first split into groups.
constexpr int64_t kLeastPeriod = 32, kMostPeriod = 512;

/// `slope * t + offset`
struct LinearInPeriods {
  int64_t slope = 0, offset = 0;
  bool operator==(const LinearInPeriods &) const = default;
};

/// The position along an axis other than K.
struct OtherPosition {
  int64_t axis;
};

struct GatheredBits {
  static constexpr int8_t kZero = -1;

  ir::ExtractOp gather;
  size_t alongK;
  LinearInPeriods index;
  /// For each bit of the value, the bit of the element that it is.
  SmallVector<int8_t, 32> sources;
};

using KnownInteger =
    std::variant<std::monostate, LinearInPeriods, OtherPosition, GatheredBits>;

int64_t widthOf(Value value) {
  return value.getType().isIndex() ? 64
                                   : value.getType().getIntOrFloatBitWidth();
}

bool isCast(Operation *op) {
  return isa<arith::IndexCastOp, arith::IndexCastUIOp, arith::ExtSIOp,
             arith::ExtUIOp, arith::TruncIOp>(op);
}

/// For an `x` that is not negative, and a constant `y`.
KnownInteger applyToConstant(Operation *op, LinearInPeriods x, int64_t y) {
  bool isShift = isa<arith::ShLIOp, arith::ShRUIOp, arith::ShRSIOp>(op);
  if (y < 0 ||
      (isShift && y >= std::min<int64_t>(widthOf(op->getResult(0)), 31)))
    return {};
  y = isShift ? int64_t{1} << y : y;
  if (isa<arith::MulIOp, arith::ShLIOp>(op))
    return LinearInPeriods{x.slope * y, x.offset * y};
  // The bits below those of the slope are the offset's.
  if (isa<arith::AndIOp>(op) && x.slope % llvm::NextPowerOf2(y) == 0)
    return LinearInPeriods{0, x.offset & y};
  if (isa<arith::OrIOp, arith::XOrIOp>(op) &&
      x.slope % llvm::NextPowerOf2(y) == 0)
    return LinearInPeriods{x.slope,
                           isa<arith::OrIOp>(op) ? x.offset | y : x.offset ^ y};
  if (y == 0 || x.slope % y != 0)
    return {};
  if (isa<arith::DivUIOp, arith::DivSIOp, arith::FloorDivSIOp, arith::ShRUIOp,
          arith::ShRSIOp>(op))
    return LinearInPeriods{x.slope / y, x.offset / y};
  if (isa<arith::RemUIOp, arith::RemSIOp>(op))
    return LinearInPeriods{0, x.offset % y};
  return {};
}

KnownInteger applyToNumbers(Operation *op, LinearInPeriods x,
                            LinearInPeriods y) {
  if (isa<arith::AddIOp>(op))
    return LinearInPeriods{x.slope + y.slope, x.offset + y.offset};
  if (isa<arith::SubIOp>(op))
    return LinearInPeriods{x.slope - y.slope, x.offset - y.offset};
  if (op->hasTrait<OpTrait::IsCommutative>() && y.slope != 0)
    std::swap(x, y);
  if (x.offset < 0 || y.slope != 0)
    return {};
  return applyToConstant(op, x, y.offset);
}

KnownInteger applyToBits(Operation *op, GatheredBits x, int64_t y) {
  SmallVector<int8_t, 32> old = x.sources;
  int64_t width = std::ssize(old);
  bool isMask = isa<arith::AndIOp>(op), isLeft = isa<arith::ShLIOp>(op);
  if (!isMask && (!isa<arith::ShLIOp, arith::ShRUIOp, arith::ShRSIOp>(op) ||
                  y < 0 || y >= width))
    return {};
  int8_t above = isa<arith::ShRSIOp>(op) ? old.back() : GatheredBits::kZero;
  for (int64_t bit : llvm::seq(width)) {
    int64_t from = isMask ? (y >> bit & 1 ? bit : -1) : bit + (isLeft ? -y : y);
    x.sources[bit] = from < 0        ? GatheredBits::kZero
                     : from >= width ? above
                                     : old[from];
  }
  return x;
}

/// The body of a map, at one j.
class PeriodicRun {
public:
  PeriodicRun(ir::MapOp map, int64_t depthAxis, LinearInPeriods k);

  template <typename Kind>
  const Kind *get(Value value) const {
    auto found = known.find(value);
    return found == known.end() ? nullptr : std::get_if<Kind>(&found->second);
  }

private:
  std::optional<int64_t> constantOf(Value value) const;
  /// The least and the greatest that `value` is, for any position.
  std::optional<std::array<int64_t, 2>> rangeOf(Value value) const;
  KnownInteger evaluate(Operation *op) const;
  KnownInteger evaluateCast(Operation *op) const;
  KnownInteger compare(arith::CmpIOp op) const;
  std::optional<int64_t> lookUp(ir::ExtractOp op) const;
  KnownInteger gather(ir::ExtractOp op) const;
  bool fits(LinearInPeriods x, Value value) const;

  RankedTensorType type;
  int64_t depthAxis;
  LinearInPeriods k;
  int64_t lastPeriod;
  DenseMap<Value, KnownInteger> known;
};

int64_t lastPosition(RankedTensorType type, int64_t axis) {
  return (type.isDynamicDim(axis) ? INT32_MAX : type.getDimSize(axis)) - 1;
}

PeriodicRun::PeriodicRun(ir::MapOp map, int64_t depthAxis, LinearInPeriods k)
    : type(map.getType()), depthAxis(depthAxis), k(k),
      lastPeriod(
          std::max<int64_t>(lastPosition(type, depthAxis) - k.offset, 0) /
          k.slope) {
  for (Operation &op : map.getBody().front()) {
    if (op.getNumResults() != 1 || !op.getResult(0).getType().isIntOrIndex())
      continue;
    KnownInteger result = evaluate(&op);
    if (const auto *x = std::get_if<LinearInPeriods>(&result);
        !x || fits(*x, op.getResult(0)))
      known[op.getResult(0)] = std::move(result);
  }
}

/// Whether `x` never wraps in the type of `value`. A true i1 is 1 here. The
/// limit of 32 bits keeps this file's own arithmetic from overflowing.
bool PeriodicRun::fits(LinearInPeriods x, Value value) const {
  auto bits = static_cast<unsigned>(std::clamp<int64_t>(widthOf(value), 2, 32));
  return x.slope >= 0 && llvm::isInt<32>(x.slope) &&
         llvm::isIntN(bits, x.offset) &&
         llvm::isIntN(bits, x.offset + x.slope * lastPeriod) &&
         (widthOf(value) > 1 || (x.slope == 0 && x.offset >= 0));
}

std::optional<int64_t> PeriodicRun::constantOf(Value value) const {
  const auto *x = get<LinearInPeriods>(value);
  return x && x->slope == 0 ? std::optional(x->offset) : std::nullopt;
}

std::optional<std::array<int64_t, 2>> PeriodicRun::rangeOf(Value value) const {
  if (const auto *x = get<LinearInPeriods>(value))
    return {{x->offset, x->offset + x->slope * lastPeriod}};
  if (const auto *x = get<OtherPosition>(value))
    return {{0, lastPosition(type, x->axis)}};
  return std::nullopt;
}

/// An order between a range and a constant holds if it does at both ends.
KnownInteger PeriodicRun::compare(arith::CmpIOp op) const {
  using enum arith::CmpIPredicate;
  std::optional<std::array<int64_t, 2>> range = rangeOf(op.getLhs());
  std::optional<int64_t> bound = constantOf(op.getRhs());
  if (!range || !bound || widthOf(op.getLhs()) == 1)
    return {};
  auto [low, high] = *range;
  if (low != high &&
      (low < 0 || llvm::is_contained({eq, ne}, op.getPredicate())))
    return {};
  auto holdsAt = [&](int64_t x) {
    return arith::applyCmpPredicate(op.getPredicate(), APInt(64, x, true),
                                    APInt(64, *bound, true));
  };
  if (holdsAt(low) != holdsAt(high))
    return {};
  return LinearInPeriods{0, holdsAt(low)};
}

/// A known element of a constant tensor, such as a table of shifts.
std::optional<int64_t> PeriodicRun::lookUp(ir::ExtractOp op) const {
  auto input = cast<BlockArgument>(op.getTensor()).getArgNumber();
  DenseIntElementsAttr table;
  if (!matchPattern(op->getParentOp()->getOperand(input), m_Constant(&table)))
    return std::nullopt;
  SmallVector<uint64_t> place;
  for (Value index : op.getIndices())
    place.push_back(constantOf(index).value_or(-1));
  if (!ElementsAttr::isValidIndex(table, place))
    return std::nullopt;
  return table.getValues<APInt>()[place].getSExtValue();
}

KnownInteger PeriodicRun::gather(ir::ExtractOp op) const {
  if (std::optional<int64_t> element = lookUp(op))
    return LinearInPeriods{0, *element};
  std::optional<GatheredBits> bits;
  for (auto [axis, index] : llvm::enumerate(op.getIndices())) {
    if (get<OtherPosition>(index))
      continue;
    const auto *along = get<LinearInPeriods>(index);
    if (!along || bits)
      return {};
    bits = {op, axis, *along};
    for (int64_t bit : llvm::seq(widthOf(op)))
      bits->sources.push_back(static_cast<int8_t>(bit));
  }
  return bits ? KnownInteger(*bits) : KnownInteger();
}

KnownInteger PeriodicRun::evaluateCast(Operation *op) const {
  Value from = op->getOperand(0);
  bool keepsSign = isa<arith::IndexCastOp, arith::ExtSIOp>(op);
  int64_t width = widthOf(op->getResult(0));
  if (const auto *x = get<LinearInPeriods>(from);
      x && x->offset >= 0 && !(keepsSign && widthOf(from) == 1))
    return *x;
  if (const auto *x = get<OtherPosition>(from); x && width >= 32)
    return *x;
  const auto *x = get<GatheredBits>(from);
  if (!x)
    return {};
  GatheredBits bits = *x;
  bits.sources.resize(width,
                      keepsSign ? x->sources.back() : GatheredBits::kZero);
  return bits;
}

KnownInteger PeriodicRun::evaluate(Operation *op) const {
  if (std::optional<int64_t> constant = getConstantIntValue(op->getResult(0)))
    return LinearInPeriods{0, widthOf(op->getResult(0)) == 1 ? *constant & 1
                                                             : *constant};
  if (auto position = dyn_cast<ir::IndexOp>(op)) {
    auto axis = static_cast<int64_t>(position.getAxis());
    return axis == depthAxis ? KnownInteger(k) : OtherPosition{axis};
  }
  if (auto extract = dyn_cast<ir::ExtractOp>(op))
    return gather(extract);
  if (auto comparison = dyn_cast<arith::CmpIOp>(op))
    return compare(comparison);
  if (isa<arith::SelectOp>(op)) {
    std::optional<int64_t> condition = constantOf(op->getOperand(0));
    return condition ? known.lookup(op->getOperand(*condition ? 1 : 2))
                     : KnownInteger();
  }
  if (isCast(op))
    return evaluateCast(op);
  if (op->getNumOperands() != 2)
    return {};
  Value x = op->getOperand(0), y = op->getOperand(1);
  if (op->hasTrait<OpTrait::IsCommutative>() && get<GatheredBits>(y))
    std::swap(x, y);
  const auto *right = get<LinearInPeriods>(y);
  if (const auto *left = get<LinearInPeriods>(x); left && right)
    return applyToNumbers(op, *left, *right);
  if (const auto *bits = get<GatheredBits>(x); bits && right && !right->slope)
    return applyToBits(op, *bits, right->offset);
  return {};
}

/// A value that has been a field for each j so far, and those fields' numbers.
struct FieldTrail {
  BitField field;
  SmallVector<int64_t> numbers;
};

/// The form of the field that `bits` are, without its order, and its number.
std::optional<FieldTrail> asField(Value value, const GatheredBits *bits,
                                  int64_t period) {
  if (!bits || bits->sources.front() < 0)
    return std::nullopt;
  ArrayRef<int8_t> sources = bits->sources;
  int64_t low = static_cast<uint8_t>(sources.front()), width = 1;
  while (width < std::ssize(sources) && sources[width] == low + width)
    ++width;
  ArrayRef<int8_t> rest = sources.drop_front(width);
  bool isSigned = !rest.empty() && rest.front() == sources[width - 1];
  ir::ExtractOp gather = bits->gather;
  int64_t count = widthOf(gather) / width;
  if (!llvm::isPowerOf2_64(width) || width > 8 || low % width != 0 ||
      bits->index.slope * count != period || !llvm::all_equal(rest) ||
      (!rest.empty() && !isSigned && rest.front() != GatheredBits::kZero))
    return std::nullopt;
  return FieldTrail{{value, gather, bits->alongK, count, isSigned},
                    {bits->index.offset * count + low / width}};
}

/// Two gathers that differ only along K.
bool haveOneSource(const BitField &x, const BitField &y) {
  ir::ExtractOp first = x.gather, second = y.gather;
  if (first.getTensor() != second.getTensor() || x.alongK != y.alongK)
    return false;
  return llvm::all_of(llvm::seq(first.getIndices().size()), [&](size_t axis) {
    return axis == x.alongK ||
           first.getIndices()[axis] == second.getIndices()[axis];
  });
}

/// Works out the field's order, and says whether there is one.
bool findOrder(FieldTrail &trail) {
  SmallVector<int64_t> &order = trail.field.order;
  size_t period = trail.numbers.size();
  for (size_t j = 1; j < period; j *= 2)
    order.push_back(std::countr_zero<uint64_t>(trail.numbers[j]));
  if (!std::ranges::is_permutation(
          order, llvm::to_vector(llvm::seq(std::ssize(order)))))
    return false;
  for (auto [j, number] : llvm::enumerate(trail.numbers)) {
    int64_t expected = 0;
    for (auto [bit, place] : llvm::enumerate(order))
      expected |= static_cast<int64_t>(j >> bit & 1) << place;
    if (number != expected)
      return false;
  }
  while (!order.empty() && order.back() + 1 == std::ssize(order))
    order.pop_back();
  return true;
}

SmallVector<BitField> findWithPeriod(ir::MapOp map, int64_t depthAxis,
                                     int64_t period) {
  SmallVector<FieldTrail> trails;
  PeriodicRun first(map, depthAxis, {period, 0});
  for (Operation &op : llvm::reverse(map.getBody().front()))
    for (Value value : op.getResults())
      if (auto trail = asField(value, first.get<GatheredBits>(value), period))
        trails.push_back(*trail);
  for (int64_t j = 1; j < period && !trails.empty(); ++j) {
    PeriodicRun run(map, depthAxis, {period, j});
    for (auto &[field, numbers] : trails)
      if (auto next =
              asField(field.value, run.get<GatheredBits>(field.value), period);
          next && next->field.count == field.count &&
          next->field.isSigned == field.isSigned &&
          haveOneSource(next->field, field))
        numbers.append(next->numbers);
    llvm::erase_if(trails, [&](const FieldTrail &trail) {
      return std::ssize(trail.numbers) <= j;
    });
  }
  SmallVector<BitField> fields;
  for (FieldTrail &trail : trails)
    if (findOrder(trail))
      fields.push_back(trail.field);
  return fields;
}

} // namespace

SmallVector<BitField> findBitFields(ir::MapOp map, int64_t depthAxis) {
  auto givesInteger = [](ir::ExtractOp op) { return op.getType().isInteger(); };
  if (llvm::none_of(map.getBody().getOps<ir::ExtractOp>(), givesInteger))
    return {};
  for (int64_t period = kLeastPeriod; period <= kMostPeriod; period *= 2)
    if (auto fields = findWithPeriod(map, depthAxis, period); !fields.empty())
      return fields;
  return {};
}

} // namespace hetero::passes
