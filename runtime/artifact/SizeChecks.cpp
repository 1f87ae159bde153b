#include "runtime/artifact/SizeChecks.h"

#include "runtime/support/Errors.h"

#include <algorithm>

namespace hetero::runtime {
namespace {

bool exists(const SizeOperand &size, const Signature &signature) {
  if (size.input < 0)
    return true;
  if (size.input >= std::ssize(signature.inputs))
    return false;
  const Parameter &input = signature.inputs[size.input];
  return size.axis < 0 ? input.isScalar : size.axis < std::ssize(input.sizes);
}

std::string describe(cost::StepResult result) {
  const auto &[op, size] = *result.step;
  if (!op.empty())
    return concat("a size that it computes (", result.value, ")");
  if (size.input < 0)
    return concat(result.value);
  return concat(size.axis < 0 ? "" : concat("axis ", size.axis, " of "),
                "input ", size.input, " (", result.value, ")");
}

std::vector<cost::StepResult> run(const Formula &formula,
                                  const OperandLookup &lookup) {
  std::vector<cost::StepResult> results = cost::evaluate(formula, lookup);
  if (results.empty())
    refuse("a size that the program computes has a division by zero, or "
           "overflows");
  return results;
}

} // namespace

bool readsScalar(const Formula &formula) {
  return std::ranges::any_of(formula, [](const SizeStep &step) {
    return step.op.empty() && step.size.input >= 0 && step.size.axis < 0;
  });
}

bool isWellFormed(const Formula &formula, const Signature &signature,
                  int results) {
  return cost::countResults(formula) == results &&
         std::ranges::all_of(formula, [&](const SizeStep &step) {
           return !step.op.empty() || exists(step.size, signature);
         });
}

std::int64_t evaluate(const Size &size, const OperandLookup &lookup) {
  if (!size.formula.empty())
    return run(size.formula, lookup).front().value;
  return size.input < 0 ? size.constant
                        : lookup({.input = size.input, .axis = size.axis});
}

std::int64_t evaluateExtent(const Size &size, const OperandLookup &lookup) {
  std::int64_t extent = evaluate(size, lookup);
  if (!size.formula.empty() && (extent < 0 || extent > kMaxSize))
    refuse("a size that the program computes is ", extent,
           "; sizes go from 0 to ", kMaxSize);
  return extent;
}

void runSizeChecks(const Signature &signature, const OperandLookup &lookup,
                   bool withScalars) {
  auto applies = [&](const Formula &formula) {
    return withScalars || !readsScalar(formula);
  };
  for (const auto &[condition, message] : signature.assertions)
    if (applies(condition) && run(condition, lookup).front().value == 0)
      refuse("the arguments of ", signature.name,
             " fail an assertion: ", message);
  for (const Parameter &output : signature.outputs)
    for (const SizeCheck &check : output.sizeChecks) {
      if (!applies(check))
        continue;
      std::vector<cost::StepResult> sizes = run(check, lookup);
      if (sizes[0].value != sizes[1].value)
        refuse(signature.name, " needs two sizes to be equal, but one is ",
               describe(sizes[0]), " and the other ", describe(sizes[1]));
    }
}

} // namespace hetero::runtime
