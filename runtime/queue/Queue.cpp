// Creating and finishing queues, and recording their work for benchmarks.

#include "runtime/Internal.h"
#include "runtime/queue/QueueState.h"
#include "runtime/support/Handles.h"
#include "runtime/support/Stack.h"

#include <chrono>

namespace hetero {

using namespace runtime;

namespace {

std::shared_ptr<QueueState> makeQueue(const Device &device,
                                      std::optional<void *> stream) {
  Handles::impl(device)->requireUsable();
  // The first queue on a GPU creates the driver's context.
  QueueState *state = withStack(kLaunchStackBytes, [&] {
    return new QueueState(Handles::impl(device), stream);
  });
  return {state, [](QueueState *queue) {
            if (!queue->birthplace().isInherited())
              delete queue;
          }};
}

} // namespace

Queue::Queue(const Device &device) : impl(makeQueue(device, std::nullopt)) {}

Queue Queue::wrap(const Device &device, void *stream) {
  return Queue(makeQueue(device, stream));
}

const Queue &Queue::current() const {
  if (!impl->wrapped)
    return *this;
  Partition partition = impl->backend()->partitionOf(*impl->wrapped);
  if (partition == impl->stream().partition)
    return *this;
  std::scoped_lock lock(impl->siblingMutex);
  for (const Queue &sibling : impl->siblings)
    if (partition == sibling.impl->stream().partition)
      return sibling;
  return impl->siblings.emplace_back(wrap(device(), *impl->wrapped));
}

Device Queue::device() const { return Handles::make<Device>(impl->backend()); }

void Queue::finish() const {
  impl->finish();
  std::vector<Queue> siblings;
  {
    std::scoped_lock lock(impl->siblingMutex);
    siblings.assign(impl->siblings.begin(), impl->siblings.end());
  }
  for (const Queue &sibling : siblings)
    sibling.finish();
}

void *runtime::nativeStream(const Queue &queue) {
  return Handles::impl(queue.current())->expose().handle;
}

std::function<double()> runtime::record(const Queue &given,
                                        std::function<void()> enqueue) {
  const Queue &queue = given.current();
  QueueState &state = *Handles::impl(queue);
  Stream &stream = state.expose();
  queue.finish();
  if (auto replay = stream.capture([&] {
        enqueue();
        state.expose();
      }))
    return [queue, replay = std::move(replay)] {
      Handles::impl(queue)->expose();
      return replay();
    };
  return [queue, enqueue = std::move(enqueue)] {
    using Clock = std::chrono::steady_clock;
    queue.finish();
    Clock::time_point start = Clock::now();
    enqueue();
    queue.finish();
    return std::chrono::duration<double>(Clock::now() - start).count();
  };
}

} // namespace hetero
