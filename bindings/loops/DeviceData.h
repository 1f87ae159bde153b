// Respects the data regions of a compiler that offloads by itself.

#ifndef HETERO_BINDINGS_LOOPS_DEVICEDATA_H
#define HETERO_BINDINGS_LOOPS_DEVICEDATA_H

#include "bindings/loops/BoundArray.h"

namespace hetero::loops {

/// Throws if a data clause has given an array, or some of `reads`, a copy on a
/// device. The nest is to work on that copy, and to leave the host's alone,
/// which only the original does.
void refuseDeviceData(DeviceRuntime runtime,
                      const std::vector<BoundArray> &arrays,
                      std::vector<ByteRange> reads);

} // namespace hetero::loops

#endif // HETERO_BINDINGS_LOOPS_DEVICEDATA_H
