// Reshapes and slices, which a launch makes by computing strides and offsets.

#ifndef HETERO_RUNTIME_LAUNCH_BUFFERVIEWS_H
#define HETERO_RUNTIME_LAUNCH_BUFFERVIEWS_H

#include "runtime/device/Backend.h"

namespace hetero::runtime {

/// The layout of `view`, and its offset from its buffer's first element.
/// `bindings` has the layouts of the arguments and of that buffer. Throws if
/// the view would reach outside it.
Binding planView(const BufferView &view, std::span<const Binding> bindings);

/// Whether each axis in the mask `joinedAxes` continues where the next axis
/// ends, as in a dense tensor. Axes of size 1 have no say, but for `unitAxis`,
/// which kernels take to have a stride of 1.
bool axesAreNested(const Layout &layout, int joinedAxes, int unitAxis);

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_LAUNCH_BUFFERVIEWS_H
