// Lets the runtime end a host kernel in the middle of a block.

#ifndef HETERO_CODEGEN_HOST_POLLS_H
#define HETERO_CODEGEN_HOST_POLLS_H

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace hetero::codegen {

/// Makes the outer loops of `kernel` count down `poll`, which points at a
/// `runtime::HostPoll`, and return when that says so.
void addPolls(mlir::LLVM::LLVMFuncOp kernel, mlir::Value poll);

} // namespace hetero::codegen

#endif // HETERO_CODEGEN_HOST_POLLS_H
