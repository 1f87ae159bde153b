#include "Devices.h"

#include "Interpreter.h"

#include <map>

namespace hetero::python {
namespace {

using StreamQueues = std::map<std::pair<const DeviceInfo *, void *>, Queue>;

/// It is never destroyed. A queue's destructor waits for its stream, which the
/// caller may have destroyed long ago, and for its thread, which a forked child
/// lacks. A queue that is merely kept touches neither.
struct Registry {
  int forks = forkDepth();
  bool hasDrivers = false;
  bool hasInheritedDrivers = false;
  std::map<std::string, Device, std::less<>> devices;
  std::map<int, const Device *> gpus;
  /// A new stream that gets a dead one's handle gets its queue too. That is
  /// sound, since such a queue has neither memory nor work of its own.
  StreamQueues streams;
  std::map<const DeviceInfo *, std::vector<Queue>> idle;
};

Registry &registry() {
  static auto *current = new Registry;
  if (current->forks != forkDepth())
    current = new Registry{.hasDrivers = current->hasDrivers,
                           .hasInheritedDrivers = current->hasDrivers};
  return *current;
}

/// No driver survives a fork: CUDA fails, and OpenCL waits for ever.
void useDrivers() {
  if (registry().hasInheritedDrivers)
    throw Error(Error::Code::Unsupported,
                "this process was forked after a driver had started, so "
                "it can use only the host; start it with multiprocessing's "
                "'spawn' method");
  registry().hasDrivers = true;
}

} // namespace

std::vector<Device> allDevices() {
  if (registry().hasInheritedDrivers)
    return {deviceNamed("host")};
  useDrivers();
  return withoutGil(Device::all);
}

const Device &deviceNamed(std::string_view name) {
  auto &devices = registry().devices;
  if (auto found = devices.find(name); found != devices.end())
    return found->second;
  if (name != "host")
    useDrivers();
  Device device = withoutGil([&] { return Device::named(name); });
  return devices.emplace(name, device).first->second;
}

const Device &cudaDevice(int ordinal) {
  const Device *&device = registry().gpus[ordinal];
  if (!device)
    device = &deviceNamed(message("cuda:", ordinal));
  return *device;
}

const Queue &streamQueue(const Device &device, void *stream) {
  // This handle means another stream on each thread, which ends with it.
  constexpr std::uintptr_t kPerThreadStream = 2;
  thread_local StreamQueues perThread;
  StreamQueues &streams =
      reinterpret_cast<std::uintptr_t>(stream) == kPerThreadStream
          ? perThread
          : registry().streams;
  std::pair key(&device.info(), stream);
  auto found = streams.find(key);
  if (found == streams.end())
    found = streams.emplace(key, Queue::wrap(device, stream)).first;
  return found->second.current();
}

Queue takeIdleQueue(const Device &device) {
  std::vector<Queue> &idle = registry().idle[&device.info()];
  if (!idle.empty()) {
    Queue queue = std::move(idle.back());
    idle.pop_back();
    return queue;
  }
  // Running on the calling thread saves waking another.
  bool isHost = device.info().api == DeviceInfo::Api::Host;
  return isHost ? Queue::wrap(device, nullptr) : Queue(device);
}

void giveBack(Queue queue) {
  registry().idle[&queue.device().info()].push_back(std::move(queue));
}

} // namespace hetero::python
