#include "compiler/program/LaunchRules.h"

#include "dialects/hetero/SizeChecks.h"
#include "passes/frontend/Signs.h"
#include "runtime/artifact/SizeChecks.h"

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

LogicalResult addSizeChecks(func::FuncOp function,
                            runtime::Signature &signature) {
  FailureOr<SmallVector<ir::SizeEquation>> checks =
      ir::readSizeChecks(function);
  if (failed(checks))
    return failure();
  for (const ir::SizeEquation &steps : *checks) {
    runtime::SizeCheck check;
    for (auto [op, size] : steps)
      check.push_back({op.str(),
                       {size.constant, static_cast<int>(size.input),
                        static_cast<int>(size.axis)}});
    if (signature.outputs.empty() || !runtime::isWellFormed(check, signature))
      return emitError(function.getLoc())
             << ir::kSizeChecksAttrName
             << " has an operator that is unknown or lacks operands";
    signature.outputs.front().sizeChecks.push_back(std::move(check));
  }
  return success();
}

} // namespace

LogicalResult addLaunchRules(func::FuncOp function,
                             runtime::Signature &signature) {
  markOpenSigns(function, signature);
  return addSizeChecks(function, signature);
}

} // namespace hetero::compiler
