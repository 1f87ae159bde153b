// Evaluates the size checks of a signature.

#ifndef HETERO_RUNTIME_ARTIFACT_SIZECHECKS_H
#define HETERO_RUNTIME_ARTIFACT_SIZECHECKS_H

#include "hetero/Export.h"
#include "runtime/artifact/Artifact.h"

namespace hetero::runtime {

/// Whether `check` gives two sizes, by known operators from inputs that exist.
HETERO_API bool isWellFormed(const SizeCheck &check,
                             const Signature &signature);

/// Throws unless the two sizes of a well-formed `check` are equal. `valueOf`
/// gives the launch's value for the size of a step.
void runSizeCheck(const SizeCheck &check, const Signature &signature,
                  const std::function<std::int64_t(const Size &)> &valueOf);

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_ARTIFACT_SIZECHECKS_H
