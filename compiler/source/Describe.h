// From a C++ description of a GEMM to a module.

#ifndef HETERO_COMPILER_SOURCE_DESCRIBE_H
#define HETERO_COMPILER_SOURCE_DESCRIBE_H

#include "compiler/source/Session.h"
#include "hetero/Gemm.h"

#include <vector>

namespace hetero::compiler {

struct DescribedModule {
  OwningModule module;
  /// The types of the function's arguments, with the signs that MLIR drops.
  std::vector<ElementType> inputTypes;
  int64_t maxK; ///< As in `Accumulation`.
};

/// Where K is dynamic, the module is the cheapest that is right at `leastK`.
DescribedModule buildModule(Session &session, const Gemm &gemm, int64_t leastK);

} // namespace hetero::compiler

#endif // HETERO_COMPILER_SOURCE_DESCRIBE_H
