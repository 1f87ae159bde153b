#include "runtime/artifact/SizeChecks.h"

#include "runtime/support/Errors.h"

#include <algorithm>

namespace hetero::runtime {
namespace {

/// No operator overflows this on operands of 64 bits.
__extension__ using Wide = __int128;

struct Operator {
  std::string_view name;
  Wide (*apply)(Wide, Wide);
};

Wide divisor(Wide y) {
  if (y == 0)
    refuse("a size that the program computes has a division by zero");
  return y;
}

Wide floorDivide(Wide x, Wide y) {
  return x / divisor(y) - (x % y != 0 && (x < 0) != (y < 0) ? 1 : 0);
}

constexpr std::string_view kSelect = "select";
constexpr Operator kBinaryOperators[] = {
    {"+", [](Wide x, Wide y) { return x + y; }},
    {"-", [](Wide x, Wide y) { return x - y; }},
    {"*", [](Wide x, Wide y) { return x * y; }},
    {"/", [](Wide x, Wide y) { return x / divisor(y); }},
    {"%", [](Wide x, Wide y) { return x % divisor(y); }},
    {"floordiv", floorDivide},
    {"ceildiv", [](Wide x, Wide y) { return -floorDivide(-x, y); }},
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

bool exists(const Size &size, const Signature &signature) {
  if (size.input < 0)
    return true;
  if (size.input >= std::ssize(signature.inputs))
    return false;
  const Parameter &input = signature.inputs[size.input];
  return size.axis < 0 ? input.isScalar : size.axis < std::ssize(input.sizes);
}

/// A size, and the step that gave it.
struct Operand {
  std::int64_t value = 0;
  const SizeStep *step = nullptr;
};

std::string describe(Operand operand) {
  const auto &[op, size] = *operand.step;
  if (!op.empty())
    return concat("a size that it computes (", operand.value, ")");
  if (size.input < 0)
    return concat(operand.value);
  return concat(size.axis < 0 ? "" : concat("axis ", size.axis, " of "),
                "input ", size.input, " (", operand.value, ")");
}

} // namespace

bool isWellFormed(const SizeCheck &check, const Signature &signature) {
  std::int64_t depth = 0;
  for (const auto &[op, size] : check) {
    int operands = op.empty() ? 0 : op == kSelect ? 3 : 2;
    if (depth < operands || (operands == 0 && !exists(size, signature)) ||
        (operands == 2 && !findOperator(op)))
      return false;
    depth += 1 - operands;
  }
  return depth == 2;
}

void runSizeCheck(const SizeCheck &check, const Signature &signature,
                  const std::function<std::int64_t(const Size &)> &valueOf) {
  std::vector<Operand> stack;
  stack.reserve(check.size());
  auto pop = [&] {
    std::int64_t value = stack.back().value;
    stack.pop_back();
    return value;
  };
  for (const SizeStep &step : check) {
    std::int64_t value = 0;
    if (step.op.empty()) {
      value = valueOf(step.size);
    } else if (std::int64_t y = pop(), x = pop(); step.op == kSelect) {
      value = pop() != 0 ? x : y;
    } else {
      value = static_cast<std::int64_t>(findOperator(step.op)->apply(x, y));
    }
    stack.push_back({value, &step});
  }
  if (stack[0].value != stack[1].value)
    refuse(signature.name, " needs two sizes to be equal, but one is ",
           describe(stack[0]), " and the other ", describe(stack[1]));
}

} // namespace hetero::runtime
