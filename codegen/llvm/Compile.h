// LLVM's optimiser and back ends, with their messages as MLIR diagnostics.

#ifndef HETERO_CODEGEN_LLVM_COMPILE_H
#define HETERO_CODEGEN_LLVM_COMPILE_H

#include "mlir/IR/Operation.h"
#include "llvm/Support/CodeGen.h"

#include <string>

namespace llvm {
class Module;
} // namespace llvm

namespace hetero::codegen {

/// How LLVM is set up for one target.
struct MachineSpec {
  std::string triple;
  std::string processor;
  std::string features;
  /// The optimiser's passes, as `opt -passes` spells them.
  std::string passes;
  /// If set, runs between the optimiser and the back end.
  void (*prepare)(llvm::Module &) = nullptr;
  /// Passes of the back end to leave out, as `llc` spells them.
  llvm::ArrayRef<llvm::StringLiteral> skippedPasses;
  llvm::CodeGenOptLevel level = llvm::CodeGenOptLevel::Default;
  llvm::CodeGenFileType fileType = llvm::CodeGenFileType::ObjectFile;
  /// The back end keeps data about a machine function, under its address, for
  /// the life of the process. No later one may then have the same address.
  bool remembersAddresses = false;
};

/// Only the host has an `Assembly` that differs from its `Code`.
enum class OutputKind : uint8_t { LlvmText, Code, Assembly };

/// Compiles a `gpu.module` in the LLVM dialect. The machine's back end must
/// have been initialised.
mlir::FailureOr<std::string>
compile(mlir::Operation *module, const MachineSpec &machine, OutputKind output);

} // namespace hetero::codegen

#endif // HETERO_CODEGEN_LLVM_COMPILE_H
