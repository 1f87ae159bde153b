// `HETERO_TRACE=1`, which prints one line on standard error for each launch.

#ifndef HETERO_RUNTIME_LAUNCH_TRACE_H
#define HETERO_RUNTIME_LAUNCH_TRACE_H

#include "runtime/launch/Call.h"

namespace hetero::runtime {

/// Like `hetero: launch gemm on cuda:0: 64x32xf32, 32x8xf32 -> 64x8xf32`.
void traceLaunch(const Signature &signature, const Backend &device,
                 const Call &call);

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_LAUNCH_TRACE_H
