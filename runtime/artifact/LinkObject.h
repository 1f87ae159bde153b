// Links a host image into the running program, with no LLVM. x86-64 only.

#ifndef HETERO_RUNTIME_ARTIFACT_LINKOBJECT_H
#define HETERO_RUNTIME_ARTIFACT_LINKOBJECT_H

#include "hetero/Export.h"
#include "runtime/artifact/Artifact.h"

namespace hetero::runtime {

/// Sets the `lookup` of an object image, or throws. Its symbols are its own, so
/// they clash with no others. The code stays until the last `lookup` goes.
HETERO_API void linkObject(Image &image);

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_ARTIFACT_LINKOBJECT_H
