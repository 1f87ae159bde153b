// The runtime's way into the opaque public classes.

#ifndef HETERO_RUNTIME_SUPPORT_HANDLES_H
#define HETERO_RUNTIME_SUPPORT_HANDLES_H

#include "hetero/Queue.h"

namespace hetero::runtime {

struct Handles {
  template <typename Handle, typename... Parts>
  static Handle make(Parts &&...parts) {
    return Handle(std::forward<Parts>(parts)...);
  }
  static const auto &impl(const auto &handle) { return handle.impl; }
  static const auto &value(const Input &input) { return input.value; }
  static std::size_t start(const Buffer &buffer) { return buffer.start; }

  static Event event(std::shared_ptr<Timeline> timeline, std::uint64_t position,
                     std::shared_ptr<Timing> timing = nullptr) {
    Event event;
    event.timeline = std::move(timeline);
    event.position = position;
    event.timing = std::move(timing);
    return event;
  }
  static const auto &timeline(const Event &event) { return event.timeline; }
  static std::uint64_t position(const Event &event) { return event.position; }
};

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_SUPPORT_HANDLES_H
