// Integer arithmetic on the sizes of a launch, such as batch x tokens.

#ifndef HETERO_RUNTIME_COST_FORMULA_H
#define HETERO_RUNTIME_COST_FORMULA_H

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace hetero::cost {

/// A constant, the size of an input along one axis, or, where the axis is
/// negative, the value of a scalar input.
struct SizeOperand {
  std::int64_t constant = 0;
  int input = -1; ///< Negative for a constant.
  int axis = 0;

  bool operator==(const SizeOperand &) const = default;
};

/// An operator such as `+`, or else an operand.
struct SizeStep {
  std::string op;
  SizeOperand size;

  bool operator==(const SizeStep &) const = default;
};

/// Steps in postfix order.
using Formula = std::vector<SizeStep>;

/// How many values the steps leave, or -1 if an operator is unknown or lacks
/// operands.
int countResults(const Formula &formula);

/// A value, and the step that gave it.
struct StepResult {
  std::int64_t value = 0;
  const SizeStep *step = nullptr;
};

/// The value of an operand that is no constant.
using OperandLookup = std::function<std::int64_t(const SizeOperand &)>;

/// The values that well-formed steps leave. There are none if a step divides by
/// zero or overflows 64 bits.
std::vector<StepResult> evaluate(const Formula &formula,
                                 const OperandLookup &lookup);

} // namespace hetero::cost

#endif // HETERO_RUNTIME_COST_FORMULA_H
