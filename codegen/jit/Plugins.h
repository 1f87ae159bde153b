// Runs passes in hetero-opt. The library's own copy of MLIR is hidden, so it
// cannot load a plugin itself.

#ifndef HETERO_CODEGEN_JIT_PLUGINS_H
#define HETERO_CODEGEN_JIT_PLUGINS_H

#include "codegen/jit/Session.h"

namespace hetero::codegen {

/// Each of `steps` is one pass, as `name` or `name{options}`.
void runWithPlugins(Session &session, OwningModule &module,
                    llvm::ArrayRef<std::string> steps,
                    llvm::ArrayRef<std::string> plugins);

} // namespace hetero::codegen

#endif // HETERO_CODEGEN_JIT_PLUGINS_H
