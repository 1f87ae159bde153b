// Handing work to a device.

#ifndef HETERO_QUEUE_H
#define HETERO_QUEUE_H

#include "hetero/Event.h"
#include "hetero/Kernel.h"

#include <optional>

namespace hetero {

namespace runtime {
class QueueState;
} // namespace runtime

struct LaunchOptions {
  /// Events to wait for, besides those that the arguments imply.
  std::vector<Event> after;
  /// Scratch memory in place of the queue's own. If it is smaller than
  /// `Kernel::workspaceBytes`, a variant that needs less runs.
  std::optional<Buffer> workspace;
  /// Measure the kernels, for `Event::seconds`.
  bool timed = false;
};

/// Runs work in order, and asynchronously. The last handle waits for all of it
/// when it is destroyed.
class HETERO_API Queue {
public:
  explicit Queue(const Device &device);

  /// Uses the caller's `CUstream` (null is the default stream) or in-order
  /// `cl_command_queue`, which must outlive this queue. When a call returns,
  /// its work is in that stream. On the host `stream` must be null, and the
  /// calling thread runs the kernels.
  static Queue wrap(const Device &device, void *stream);

  /// The queue that takes this one's work at present, and lives as long. It is
  /// this queue itself unless it wraps a handle that means another stream here,
  /// as CUDA's default stream does inside a green context.
  [[nodiscard]] const Queue &current() const;

  [[nodiscard]] Device device() const;

  /// For a function on memrefs, `outputs` may be left empty: it then updates
  /// its inputs.
  Event launch(const Kernel &kernel, List<Input> inputs, List<Tensor> outputs,
               const LaunchOptions &options = {}) const;

  /// These move `bytes` at the start of a buffer (see `Buffer::slice`). The
  /// host memory must stay until the event is done.
  Event write(const Buffer &to, const void *from, std::size_t bytes,
              List<Event> after = {}) const;
  Event read(const Buffer &from, void *to, std::size_t bytes,
             List<Event> after = {}) const;

  /// Copies all of `from`, which may be on another device, to the start of
  /// `to`.
  Event copy(const Buffer &to, const Buffer &from,
             List<Event> after = {}) const;

  /// Repeats a value of 1, 2, 4 or 8 bytes over the whole buffer.
  template <typename T>
    requires std::is_arithmetic_v<T>
  Event fill(const Buffer &buffer, T value, List<Event> after = {}) const {
    return fillBytes(buffer, &value, sizeof(T), after);
  }

  /// Waits for all work, and throws the first error that it met.
  void finish() const;

private:
  friend runtime::Handles;
  explicit Queue(std::shared_ptr<runtime::QueueState> impl)
      : impl(std::move(impl)) {}
  Event fillBytes(const Buffer &buffer, const void *pattern, std::size_t bytes,
                  List<Event> after) const;
  std::shared_ptr<runtime::QueueState> impl;
};

} // namespace hetero

#endif // HETERO_QUEUE_H
