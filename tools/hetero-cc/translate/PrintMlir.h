// Writes a nest as `scf` loops on memrefs, loop for loop and load for load.

#ifndef HETERO_TOOLS_HETERO_CC_TRANSLATE_PRINTMLIR_H
#define HETERO_TOOLS_HETERO_CC_TRANSLATE_PRINTMLIR_H

#include "tools/hetero-cc/translate/Views.h"

#include <functional>

namespace hetero::cc {

struct MlirFunction {
  std::string text;
  /// Its arguments after the views.
  std::vector<TermId> scalars;
};

/// `locate` gives the `loc(...)` of an offset in the source.
MlirFunction printMlir(const Dataflow &flow, const DataUses &uses,
                       IterationSpace &space, const Views &views, Terms &terms,
                       const std::function<std::string(std::size_t)> &locate);

} // namespace hetero::cc

#endif // HETERO_TOOLS_HETERO_CC_TRANSLATE_PRINTMLIR_H
