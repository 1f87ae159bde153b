// The kernels of a task, as a queue sees them.

#ifndef HETERO_RUNTIME_QUEUE_RUNNABLE_H
#define HETERO_RUNTIME_QUEUE_RUNNABLE_H

#include "runtime/device/Backend.h"

namespace hetero::runtime {

/// All that varies from one run of an executable to the next.
struct Dispatch {
  std::vector<Binding> bindings;    ///< One for each of the program's buffers.
  std::vector<std::int64_t> blocks; ///< One count for each launch.
};

class Runnable : public Resource {
public:
  /// Adds each kernel to the stream.
  virtual void run(Stream &stream, const Dispatch &dispatch) const = 0;
};

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_QUEUE_RUNNABLE_H
