// Sorting arguments into the classes that variants are compiled for.

#ifndef HETERO_RUNTIME_LAUNCH_CLASSIFY_H
#define HETERO_RUNTIME_LAUNCH_CLASSIFY_H

#include "runtime/device/Backend.h"

namespace hetero::runtime {

ViewClass classifyView(const Layout &layout, std::int64_t address);

/// Overwrites `guard`, keeping its memory, with the class of the arguments and
/// their sizes. Only the alignment of their offsets matters, so `handle` is not
/// read. Axes of size 1 get a stride that suits their class.
void classify(const Signature &signature, std::span<Binding> arguments,
              Guard &guard);

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_LAUNCH_CLASSIFY_H
