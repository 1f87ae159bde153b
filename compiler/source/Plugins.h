// Runs passes in hetero-opt. The library's own copy of MLIR is hidden, so it
// cannot load a plugin itself.

#ifndef HETERO_COMPILER_SOURCE_PLUGINS_H
#define HETERO_COMPILER_SOURCE_PLUGINS_H

#include "compiler/source/Session.h"

namespace hetero::compiler {

/// Each of `steps` is one pass, as `name` or `name{options}`. `warn` gets all
/// that they print, with their remarks and warnings.
void runWithPlugins(Session &session, OwningModule &module,
                    llvm::ArrayRef<std::string> steps,
                    llvm::ArrayRef<std::string> plugins,
                    const std::function<void(const std::string &)> &warn);

} // namespace hetero::compiler

#endif // HETERO_COMPILER_SOURCE_PLUGINS_H
