// From what `hetero-map-to-gpu` leaves to code that a device can load.
//
// Every function here reads the module's `hetero.target`, rewrites the module
// in place, and reports problems as diagnostics on its context. Threads may
// call them at the same time, on different modules.

#ifndef HETERO_CODEGEN_BACKEND_H
#define HETERO_CODEGEN_BACKEND_H

#include "runtime/artifact/Artifact.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/DialectRegistry.h"

#include <string>

namespace hetero::codegen {

/// Adds the dialects and interfaces that the conversions need.
void registerBackendDialects(mlir::DialectRegistry &registry);

/// Registers the `hetero-convert-to-*` passes for a tool's command line.
void registerConversionPasses();

/// Legalises and converts the module's `gpu.module`, and runs LLVM's optimiser
/// and back end on it. The host function is left as it is. Host code is for
/// `processor`, as LLVM names it, or else for this machine's.
mlir::FailureOr<runtime::Image> emitImage(mlir::ModuleOp module,
                                          llvm::StringRef processor = {});

/// The optimised LLVM IR that `emitImage` would hand to the back end.
mlir::FailureOr<std::string> emitLlvmText(mlir::ModuleOp module);

/// What `emitImage` would return for the host, as assembly.
mlir::FailureOr<std::string> emitAssembly(mlir::ModuleOp module);

/// The disassembly of what `emitImage` would return, for a SPIR-V target.
mlir::FailureOr<std::string> emitSpirvText(mlir::ModuleOp module);

} // namespace hetero::codegen

#endif // HETERO_CODEGEN_BACKEND_H
