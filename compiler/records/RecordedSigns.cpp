#include "compiler/records/RecordedSigns.h"

#include "dialects/hetero/HeteroOps.h"
#include "dialects/hetero/Signature.h"
#include "passes/frontend/Signs.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace hetero::tuning {

/// `code` is the body of a map, or an epilogue.
static bool endsUnsigned(Region &code) {
  if (code.empty())
    return false;
  Value yielded = code.front().getTerminator()->getOperand(0);
  if (auto narrow = yielded.getDefiningOp<arith::TruncIOp>())
    return isa_and_present<arith::MinUIOp, arith::FPToUIOp>(
        narrow.getIn().getDefiningOp());
  return isa_and_present<arith::FPToUIOp, arith::MinUIOp, arith::MaxUIOp,
                         arith::DivUIOp, arith::CeilDivUIOp, arith::RemUIOp,
                         arith::ShRUIOp>(yielded.getDefiningOp());
}

void useRecordedSigns(func::FuncOp function) {
  FailureOr<ir::FunctionSignature> signature =
      ir::FunctionSignature::fromAttribute(
          function->getAttr(ir::kSignatureAttrName),
          [&] { return function.emitOpError(); });
  if (failed(signature))
    return;
  passes::Signs signs(function);
  for (auto [output, result] :
       llvm::zip(signature->outputs,
                 function.front().getTerminator()->getOperands())) {
    Operation *op = result.getDefiningOp();
    if (!output.type.isUnsignedInteger() ||
        !isa_and_present<ir::GemmOp, ir::MapOp>(op) ||
        endsUnsigned(op->getRegion(0)) || signs.isReadAsUnsigned(result))
      continue;
    int64_t updated = output.updatedInput;
    if (updated >= 0 && signs.isReadAsUnsigned(function.getArgument(updated)))
      continue;
    output.type = IntegerType::get(function.getContext(), 8);
    if (updated >= 0)
      signature->inputs[updated].type = output.type;
  }
  function->setAttr(ir::kSignatureAttrName,
                    signature->toAttribute(function.getContext()));
}

} // namespace hetero::tuning
