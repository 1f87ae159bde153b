// Runs passes in hetero-opt. The library's own copy of MLIR is hidden, so it
// cannot load a plugin itself.

#ifndef HETERO_COMPILER_SOURCE_PLUGINS_H
#define HETERO_COMPILER_SOURCE_PLUGINS_H

#include "compiler/source/Session.h"

namespace hetero::compiler {

/// Each of `steps` is one pass, as `name` or `name{options}`.
void runWithPlugins(Session &session, OwningModule &module,
                    llvm::ArrayRef<std::string> steps,
                    llvm::ArrayRef<std::string> plugins);

} // namespace hetero::compiler

#endif // HETERO_COMPILER_SOURCE_PLUGINS_H
