// The devices and queues of the process. All of it needs the GIL.

#ifndef HETERO_PYTHON_DEVICES_H
#define HETERO_PYTHON_DEVICES_H

#include "hetero/Queue.h"

namespace hetero::python {

std::vector<Device> allDevices();

/// As `Device::named`, but quick the second time.
const Device &deviceNamed(std::string_view name);
const Device &cudaDevice(int ordinal);

/// The queue over one of the caller's CUDA streams.
const Queue &streamQueue(const Device &device, void *stream);

/// A queue for one blocking call, so that threads do not wait for each other.
/// One whose work may have failed is simply not given back.
Queue takeIdleQueue(const Device &device);
void giveBack(Queue queue);

} // namespace hetero::python

#endif // HETERO_PYTHON_DEVICES_H
