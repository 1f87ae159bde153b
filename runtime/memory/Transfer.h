// Blocking copies of strided views between a device and the host.

#ifndef HETERO_RUNTIME_MEMORY_TRANSFER_H
#define HETERO_RUNTIME_MEMORY_TRANSFER_H

#include "runtime/device/Backend.h"

namespace hetero::runtime {

/// Each region has the same shape as the other; `host` is in the null space.
/// Only a region's own elements change.
void download(Memory &memory, const Region &device, const Region &host);

/// To save calls, this may read the gaps between the device's elements and
/// write them back, so they must be logged as written. If they are only
/// padding, it overwrites them.
void upload(Memory &memory, const Region &device, const Region &host,
            bool gapsArePadding);

/// The host's pointer to the element at index 0.
std::byte *pointerTo(const Region &host);

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_MEMORY_TRANSFER_H
