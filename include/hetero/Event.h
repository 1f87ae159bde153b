// The completion of work that was handed to a queue.

#ifndef HETERO_EVENT_H
#define HETERO_EVENT_H

#include "hetero/Export.h"

#include <cstdint>
#include <memory>

namespace hetero {

namespace runtime {
class Timeline;
struct Timing;
struct Handles;
} // namespace runtime

/// A position in a queue. It costs nothing until it is waited on or queried.
class HETERO_API Event {
public:
  /// An event that is already done.
  Event() = default;

  /// Blocks until the work is done, and throws its error if it failed.
  void wait() const;
  [[nodiscard]] bool isDone() const;

  /// Waits, and gives the time that a `timed` launch took on the device.
  [[nodiscard]] double seconds() const;

private:
  friend runtime::Handles;
  std::shared_ptr<runtime::Timeline> timeline;
  std::uint64_t position = 0;
  std::shared_ptr<runtime::Timing> timing;
};

} // namespace hetero

#endif // HETERO_EVENT_H
