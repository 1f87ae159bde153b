// Evaluates the sizes that a program computes, and its checks on sizes.

#ifndef HETERO_RUNTIME_ARTIFACT_SIZECHECKS_H
#define HETERO_RUNTIME_ARTIFACT_SIZECHECKS_H

#include "hetero/Export.h"
#include "runtime/artifact/Artifact.h"

namespace hetero::runtime {

/// Whether `formula` gives so many values, by known operators from inputs that
/// exist.
HETERO_API bool isWellFormed(const Formula &formula, const Signature &signature,
                             int results);

bool readsScalar(const Formula &formula);

/// The value of a well-formed `size` that is no number of slices. It may be
/// negative. Throws if its formula divides by zero or overflows.
HETERO_API std::int64_t evaluate(const Size &size, const OperandLookup &lookup);

/// The same for the size of a tensor. Throws unless a tensor can have it.
HETERO_API std::int64_t evaluateExtent(const Size &size,
                                       const OperandLookup &lookup);

/// Throws unless the assertions and then the size checks of `signature` hold.
/// Those that read a scalar input are left out unless `withScalars` is set.
HETERO_API void runSizeChecks(const Signature &signature,
                              const OperandLookup &lookup, bool withScalars);

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_ARTIFACT_SIZECHECKS_H
