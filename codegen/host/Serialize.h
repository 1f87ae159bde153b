// Object files for the host, which the runtime links (see LinkObject.h).

#ifndef HETERO_CODEGEN_HOST_SERIALIZE_H
#define HETERO_CODEGEN_HOST_SERIALIZE_H

#include "codegen/llvm/Compile.h"

namespace hetero::codegen {

/// Compiles a `gpu.module` that `hetero-convert-to-host` has converted, for
/// `processor` or, if that is empty, for the one that runs the compiler.
mlir::FailureOr<std::string> serializeToObject(mlir::Operation *module,
                                               llvm::StringRef processor,
                                               OutputKind output);

} // namespace hetero::codegen

#endif // HETERO_CODEGEN_HOST_SERIALIZE_H
