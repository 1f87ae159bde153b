// What LLVM's back ends can take.
//
// A back end that meets something it cannot select aborts the process, so this
// must be known beforehand, while there is still a location to report.

#ifndef HETERO_CODEGEN_LLVM_SUPPORTED_H
#define HETERO_CODEGEN_LLVM_SUPPORTED_H

#include "dialects/hetero/Target.h"

#include "mlir/IR/Operation.h"

namespace hetero::codegen {

/// Reports the first op in the converted `module` that `target` cannot run.
mlir::LogicalResult checkSupported(mlir::Operation *module,
                                   const ir::Target &target);

} // namespace hetero::codegen

#endif // HETERO_CODEGEN_LLVM_SUPPORTED_H
