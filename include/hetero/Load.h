// Makes a kernel of an artifact that was compiled ahead of time.

#ifndef HETERO_LOAD_H
#define HETERO_LOAD_H

#include "hetero/Device.h"
#include "hetero/Kernel.h"

#include <cstddef>
#include <span>
#include <string>

namespace hetero {

/// Takes what `hetero compile --emit artifact` wrote, and copies what it needs.
/// Each launch runs the first variant that suits the device and the arguments.
/// Throws `InvalidProgram` for damaged bytes, and `Unsupported` if they are
/// from a newer release or have no code for the device.
///
/// An artifact is machine code: load only those that you would run.
HETERO_API Kernel load(const Device &device,
                       std::span<const std::byte> artifact);

HETERO_API Kernel loadFile(const Device &device, const std::string &path);

} // namespace hetero

#endif // HETERO_LOAD_H
