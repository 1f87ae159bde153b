#include "compiler/program/LaunchRules.h"

#include "dialects/hetero/Fused.h"
#include "dialects/hetero/SizeChecks.h"
#include "dialects/hetero/StridedView.h"
#include "passes/frontend/Signs.h"
#include "passes/tiling/Parts.h"

using namespace mlir;

namespace hetero::compiler {
namespace {

/// An updated memref is also an input, and the function may read it with a
/// sign.
void markOpenSigns(func::FuncOp function, runtime::Signature &signature) {
  passes::Signs signs(function);
  for (auto [output, result] :
       llvm::zip_equal(signature.outputs,
                       function.front().getTerminator()->getOperands())) {
    int updated = output.updatedInput;
    output.takesEitherSign =
        output.type == ElementType::I8 && !signs.isSigned(result) &&
        (updated < 0 || !signs.isSigned(function.getArgument(updated)));
    if (updated >= 0)
      signature.inputs[updated].takesEitherSign = output.takesEitherSign;
  }
}

/// Planning takes the same inputs out of the signature in the IR, but only
/// after the text that finds a tuning record has been read.
void protectOperandSources(func::FuncOp function,
                           runtime::Signature &signature) {
  for (runtime::Parameter &output : signature.outputs)
    std::erase_if(output.inPlaceInputs, [&](int input) {
      return input != output.updatedInput &&
             ir::feedsOperand(function.getArgument(input));
    });
}

runtime::Formula toFormula(const ir::SizeEquation &steps) {
  runtime::Formula formula;
  for (const auto &[op, size] : steps)
    formula.push_back({op.str(),
                       {size.constant, static_cast<int>(size.input),
                        static_cast<int>(size.axis)}});
  return formula;
}

LogicalResult addSizeChecks(func::FuncOp function,
                            runtime::Signature &signature) {
  auto checks = ir::readSizeChecks(function);
  auto assertions = ir::readAssertions(function);
  if (failed(checks) || failed(assertions))
    return failure();
  for (const auto &[condition, message] : *assertions)
    signature.assertions.push_back({toFormula(condition), message.str()});
  if (!signature.outputs.empty())
    for (const ir::SizeEquation &steps : *checks)
      signature.outputs.front().sizeChecks.push_back(toFormula(steps));
  return success();
}

/// The kernels that write the parts of a concatenation are not planned yet, so
/// they may come to join any of its axes.
void markJoinedAxes(ValueRange values,
                    std::vector<runtime::Parameter> &parameters) {
  for (auto [value, parameter] : llvm::zip_equal(values, parameters)) {
    auto map = ir::stripReshapes(value).getDefiningOp<ir::MapOp>();
    if (map && parameter.sizes.size() > 1 && !passes::findParts(map).empty())
      parameter.joinedAxes = (1 << (parameter.sizes.size() - 1)) - 1;
    else if (!parameter.isScalar)
      parameter.joinedAxes = static_cast<int>(ir::findJoinedAxes(value));
  }
}

} // namespace

runtime::Size toRuntimeSize(Attribute term) {
  ir::SizeEquation steps;
  ir::readTerm(term, steps);
  runtime::Formula formula = toFormula(steps);
  const auto &[constant, input, axis] = formula.front().size;
  if (formula.size() == 1 && axis >= 0)
    return {constant, input, axis};
  return {.formula = formula};
}

LogicalResult addLaunchRules(func::FuncOp function,
                             runtime::Signature &signature) {
  markOpenSigns(function, signature);
  markJoinedAxes(function.getArguments(), signature.inputs);
  markJoinedAxes(function.front().getTerminator()->getOperands(),
                 signature.outputs);
  protectOperandSources(function, signature);
  return addSizeChecks(function, signature);
}

} // namespace hetero::compiler
