// The last defence against LLVM ending the caller's process.

#ifndef HETERO_CODEGEN_LLVM_FATALERRORS_H
#define HETERO_CODEGEN_LLVM_FATALERRORS_H

#include "llvm/ADT/STLFunctionalExtras.h"

#include <optional>
#include <string>

namespace hetero::codegen {

/// Runs `work`, and gives the message if LLVM meets a fatal error in it. No
/// destructor in `work` runs then, and the caller must abandon all that it
/// touched. That leaks, so Supported.h refuses what is known to end here.
std::optional<std::string> catchFatalError(llvm::function_ref<void()> work);

} // namespace hetero::codegen

#endif // HETERO_CODEGEN_LLVM_FATALERRORS_H
