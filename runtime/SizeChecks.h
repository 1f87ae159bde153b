// Evaluates the size checks of a signature.

#ifndef HETERO_RUNTIME_SIZECHECKS_H
#define HETERO_RUNTIME_SIZECHECKS_H

#include "runtime/Allocation.h"

namespace hetero::runtime {

/// Whether `check` gives two sizes, by known operators from inputs that exist.
HETERO_API bool isWellFormed(const SizeCheck &check,
                             const Signature &signature);

/// Throws unless the two sizes of a well-formed `check` are equal.
void runSizeCheck(const SizeCheck &check, const Signature &signature,
                  std::span<const Binding> bindings);

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_SIZECHECKS_H
