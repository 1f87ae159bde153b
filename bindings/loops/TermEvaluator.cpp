#include "bindings/loops/TermEvaluator.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace hetero::loops {

std::int64_t TermEvaluator::load(CType type, std::int64_t address) {
  if (reads)
    reads->push_back({address, address + type.bytes()});
  auto read = [&](auto value) {
    std::memcpy(&value, reinterpret_cast<const void *>(address), sizeof value);
    return value;
  };
  if (type.isFloat() && type.bits == 32)
    return std::bit_cast<std::int64_t>(static_cast<double>(read(0.0F)));
  switch (type.bytes()) {
  case 1:
    return wrap(type, read(std::uint8_t{}));
  case 2:
    return wrap(type, read(std::uint16_t{}));
  case 4:
    return wrap(type, read(std::uint32_t{}));
  default:
    return read(std::int64_t{});
  }
}

std::string_view TermEvaluator::rootBytes() const {
  std::int64_t count = 0;
  for (const Term &term : plan.terms)
    if (term.op == Op::Root)
      count = std::max(count, term.value + 1);
  return {static_cast<const char *>(roots),
          static_cast<std::size_t>(count) * 8};
}

std::int64_t TermEvaluator::evaluate(TermId id) {
  const Term &term = plan.terms[id];
  auto [a, b, c] = term.operands;
  switch (term.op) {
  case Op::Constant:
    return term.value;
  case Op::Root: {
    std::int64_t bits = 0;
    std::memcpy(&bits, static_cast<const char *>(roots) + term.value * 8, 8);
    return bits;
  }
  case Op::Counter:
    return counters[term.value];
  case Op::Load:
    return load(term.type, evaluate(a));
  case Op::Cast:
  case Op::Index:
  case Op::Copy:
    return wrap(term.type, evaluate(a));
  case Op::Select:
    return evaluate(evaluate(a) ? b : c);
  default:
    if (auto result =
            apply(term.op, plan.terms[a].type, evaluate(a), evaluate(b)))
      return *result;
    throw Declined("a subscript or a bound has no defined value");
  }
}

bool TermEvaluator::measureLoops() {
  // Below this, no sum of a few bounds can overflow.
  constexpr std::int64_t kLargest = std::int64_t{1} << 48;
  for (std::size_t loop = 0; loop < plan.loops.size(); ++loop) {
    const LoopRange &range = plan.loops[loop];
    std::int64_t step = evaluate(range.step);
    if (step <= 0 || step > kLargest)
      return false;
    std::int64_t origin = evaluate(range.origin);
    std::int64_t end = evaluate(range.end);
    if (end <= origin || origin < -kLargest || end > kLargest)
      return false;
    ranges[loop] = {origin, step, (end - origin + step - 1) / step};
    counters[loop] = origin;
  }
  return true;
}

double TermEvaluator::rowCount(const Footprint &where) const {
  double count = 1;
  for (std::size_t axis = 0; axis + where.hasLine < where.loops.size(); ++axis)
    count *= static_cast<double>(tripCount(where.loops[axis]));
  return count;
}

std::int64_t TermEvaluator::rowLength(const Footprint &where) const {
  return where.hasLine ? tripCount(where.loops.back()) : 1;
}

void TermEvaluator::moveTo(int loop, std::int64_t position) {
  counters[loop] = ranges[loop].origin + position * ranges[loop].step;
}

std::int64_t TermEvaluator::evaluateAt(TermId id, const Footprint &where,
                                       std::int64_t position) {
  if (where.hasLine)
    moveTo(where.loops.back(), position);
  return evaluate(id);
}

std::optional<Row> TermEvaluator::clip(const Footprint &where,
                                       const std::vector<Constraint> &piece) {
  Row row{0, 0, rowLength(where) - 1};
  std::int64_t step = where.hasLine ? ranges[where.loops.back()].step : 0;
  for (const Constraint &constraint : piece) {
    std::int64_t start = evaluateAt(constraint.term, where, 0);
    std::int64_t slope = constraint.slope * step;
    if (start < 0 && slope <= 0)
      return std::nullopt;
    if (start < 0)
      row.first = std::max(row.first, (slope - 1 - start) / slope);
    else if (slope < 0)
      row.last = std::min(row.last, start / -slope);
  }
  return row.first <= row.last ? std::optional(row) : std::nullopt;
}

void TermEvaluator::forEachRow(const Footprint &where,
                               const std::function<void(const Row &)> &visit) {
  auto rows = static_cast<std::int64_t>(rowCount(where));
  int outerAxes = static_cast<int>(where.loops.size()) - where.hasLine;
  for (std::int64_t number = 0; number < rows; ++number) {
    std::int64_t rest = number;
    for (int axis = outerAxes - 1; axis >= 0; --axis) {
      int loop = where.loops[axis];
      moveTo(loop, rest % tripCount(loop));
      rest /= tripCount(loop);
    }
    Row hull{number, rowLength(where), -1};
    for (const std::vector<Constraint> &piece : where.pieces) {
      if (std::optional<Row> row = clip(where, piece)) {
        hull.first = std::min(hull.first, row->first);
        hull.last = std::max(hull.last, row->last);
      }
    }
    if (hull.first <= hull.last)
      visit(hull);
  }
}

} // namespace hetero::loops
