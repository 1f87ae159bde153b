#include "passes/frontend/Importable.h"

#include "dialects/hetero/Limits.h"
#include "passes/frontend/SourceCode.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"

using namespace mlir;

namespace hetero::passes {

InFlightDiagnostic refuse(Operation *op) {
  return emitError(op->getLoc()) << "cannot import '" << op->getName() << "'";
}

InFlightDiagnostic refuseUnknown(Operation *op) {
  StringRef name = op->getName().getStringRef();
  if (op->getNumSuccessors() != 0 || name.starts_with("scf.") ||
      isa<RegionBranchOpInterface>(op) || name == "func.call_indirect")
    return refuse(op) << ": Hetero compiles no control flow";
  if (name == "tensor.scatter" || name == "tensor.insert")
    return refuse(op) << ": Hetero does not scatter";
  if (name.starts_with("ml_program.global_store"))
    return refuse(op) << ": a program keeps no state between launches; make "
                         "the global an argument and a result";
  return refuse(op);
}

InFlightDiagnostic refuseDataDependent(Operation *op) {
  return refuse(op) << ": its shape depends on data, or is too intricate; "
                       "sizes must be integer arithmetic on the arguments and "
                       "their sizes";
}

LogicalResult checkType(Type type, bool isParameter,
                        function_ref<InFlightDiagnostic()> emitError) {
  if (auto shaped = dyn_cast<ShapedType>(type)) {
    auto memref = dyn_cast<MemRefType>(type);
    auto tensor = dyn_cast<RankedTensorType>(type);
    if (memref ? !memref.isStrided() : !tensor || tensor.getEncoding())
      return emitError() << ": " << type
                         << " is no ranked dense tensor or strided memref";
    if (shaped.getRank() > ir::kMaxRank)
      return emitError() << ": it has rank " << shaped.getRank()
                         << ", and the limit is " << ir::kMaxRank;
  }
  Type element = getElementTypeOrSelf(type);
  bool mayConvert = !isParameter || type.isIndex();
  if (ir::isElementType(mayConvert ? ScalarCode::getStorageType(element)
                                   : element))
    return success();
  return emitError() << ": it uses " << element << ", and the types are "
                     << ir::kElementTypeNames;
}

bool isArithmetic(Operation *op) {
  return isa_and_present<arith::ArithDialect, math::MathDialect>(
      op->getDialect());
}

LogicalResult checkOp(Operation *op) {
  for (Type type : op->getResultTypes())
    if (failed(checkType(type, false, [&] { return refuse(op); })))
      return failure();
  auto isShaped = llvm::IsaPred<ShapedType>;
  for (Region &region : op->getRegions())
    for (Operation &nested : region.getOps()) {
      if (isa<cf::AssertOp>(nested) && isa<linalg::LinalgOp>(op))
        continue;
      bool indexes =
          isa<ir::ExtractOp>(nested) ||
          (!isa<ir::HeteroDialect>(op->getDialect()) && isIndexingOp(&nested));
      if (!indexes && !isArithmetic(&nested) &&
          !isa<ir::IndexOp, ir::YieldOp, linalg::IndexOp, linalg::YieldOp,
               tensor::YieldOp>(nested))
        return refuse(&nested) << ": elementwise code is limited to arith, "
                                  "math and tensor.extract";
      if (!indexes && (llvm::any_of(nested.getOperandTypes(), isShaped) ||
                       llvm::any_of(nested.getResultTypes(), isShaped)))
        return refuse(&nested) << ": elementwise code is limited to scalars";
      if (failed(checkOp(&nested)))
        return failure();
    }
  return success();
}

} // namespace hetero::passes
