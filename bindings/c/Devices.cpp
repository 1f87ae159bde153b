#include "bindings/c/Boundary.h"

using namespace hetero;
using namespace hetero::capi;

hetero_status hetero_device_best(hetero_device **device) {
  return create(__func__, device, [] { return Device::best(); });
}

hetero_status hetero_device_named(const char *name, hetero_device **device) {
  return create(__func__, device,
                [&] { return Device::named(nonNull(name, "name")); });
}

hetero_status hetero_device_count(size_t *count) {
  return guarded(__func__,
                 [&] { *nonNull(count, "count") = Device::all().size(); });
}

hetero_status hetero_device_at(size_t index, hetero_device **device) {
  return create(__func__, device, [&] {
    std::vector<Device> all = Device::all();
    if (index >= all.size())
      runtime::fail(Error::Code::DeviceNotFound, "there is no device ", index,
                    "; the last is ", all.size() - 1);
    return all[index];
  });
}

hetero_status hetero_device_describe(const hetero_device *device,
                                     const hetero_device_info **info) {
  return guarded(__func__, [&] {
    *nonNull(info, "info") = &nonNull(device, "device")->info;
  });
}

hetero_status hetero_queue_create(const hetero_device *device,
                                  hetero_queue **queue) {
  return create(__func__, queue,
                [&] { return Queue(unwrap(device, "device")); });
}

hetero_status hetero_queue_wrap(const hetero_device *device, void *stream,
                                hetero_queue **queue) {
  return create(__func__, queue,
                [&] { return Queue::wrap(unwrap(device, "device"), stream); });
}

hetero_status hetero_queue_finish(const hetero_queue *queue) {
  return guarded(__func__, [&] { unwrap(queue, "queue").finish(); });
}

hetero_status hetero_event_wait(const hetero_event *event) {
  return guarded(__func__, [&] { unwrap(event, "event").wait(); });
}

void hetero_device_release(hetero_device *device) { delete device; }
void hetero_queue_release(hetero_queue *queue) { delete queue; }
void hetero_event_release(hetero_event *event) { delete event; }
