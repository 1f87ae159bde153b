#include "runtime/cost/Formula.h"

#include <algorithm>
#include <string_view>

namespace hetero::cost {
namespace {

/// No operator overflows this on operands of 64 bits.
__extension__ using Wide = __int128;

struct Operator {
  std::string_view name;
  Wide (*apply)(Wide, Wide);
  bool divides = false;
};

Wide floorDivide(Wide x, Wide y) {
  return x / y - (x % y != 0 && (x < 0) != (y < 0) ? 1 : 0);
}

constexpr std::string_view kSelect = "select";
constexpr Operator kBinaryOperators[] = {
    {"+", [](Wide x, Wide y) { return x + y; }},
    {"-", [](Wide x, Wide y) { return x - y; }},
    {"*", [](Wide x, Wide y) { return x * y; }},
    {"/", [](Wide x, Wide y) { return x / y; }, true},
    {"%", [](Wide x, Wide y) { return x % y; }, true},
    {"floordiv", floorDivide, true},
    {"ceildiv", [](Wide x, Wide y) { return -floorDivide(-x, y); }, true},
    {"min", [](Wide x, Wide y) { return std::min(x, y); }},
    {"max", [](Wide x, Wide y) { return std::max(x, y); }},
    {"<<", [](Wide x, Wide y) { return x << (y & 63); }},
    {">>", [](Wide x, Wide y) { return x >> (y & 63); }},
    {"&", [](Wide x, Wide y) { return x & y; }},
    {"|", [](Wide x, Wide y) { return x | y; }},
    {"^", [](Wide x, Wide y) { return x ^ y; }},
    {"==", [](Wide x, Wide y) { return Wide{x == y}; }},
    {"!=", [](Wide x, Wide y) { return Wide{x != y}; }},
    {"<", [](Wide x, Wide y) { return Wide{x < y}; }},
    {"<=", [](Wide x, Wide y) { return Wide{x <= y}; }},
    {">", [](Wide x, Wide y) { return Wide{x > y}; }},
    {">=", [](Wide x, Wide y) { return Wide{x >= y}; }},
};

const Operator *findOperator(std::string_view name) {
  const auto *found =
      std::ranges::find(kBinaryOperators, name, &Operator::name);
  return found == std::end(kBinaryOperators) ? nullptr : found;
}

} // namespace

int countResults(const Formula &formula) {
  int depth = 0;
  for (const SizeStep &step : formula) {
    int operands = step.op.empty() ? 0 : step.op == kSelect ? 3 : 2;
    if (depth < operands || (operands == 2 && !findOperator(step.op)))
      return -1;
    depth += 1 - operands;
  }
  return depth;
}

std::vector<StepResult> evaluate(const Formula &formula,
                                 const OperandLookup &lookup) {
  std::vector<StepResult> stack;
  stack.reserve(formula.size());
  auto pop = [&] {
    std::int64_t value = stack.back().value;
    stack.pop_back();
    return value;
  };
  for (const SizeStep &step : formula) {
    Wide value = 0;
    if (step.op.empty()) {
      value = step.size.input < 0 ? step.size.constant : lookup(step.size);
    } else if (std::int64_t y = pop(), x = pop(); step.op == kSelect) {
      value = pop() != 0 ? x : y;
    } else {
      const Operator *op = findOperator(step.op);
      if (op->divides && y == 0)
        return {};
      value = op->apply(x, y);
    }
    if (value != static_cast<std::int64_t>(value))
      return {};
    stack.push_back({static_cast<std::int64_t>(value), &step});
  }
  return stack;
}

} // namespace hetero::cost
