// Finding and describing the devices that kernels run on.

#ifndef HETERO_DEVICE_H
#define HETERO_DEVICE_H

#include "hetero/Export.h"

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace hetero {

namespace runtime {
class Backend;
struct Handles;
} // namespace runtime

struct DeviceInfo {
  enum class Api : std::uint8_t { Cuda, OpenCL, Host, Vulkan };
  enum class Kind : std::uint8_t { Gpu, Cpu, Other };

  std::string name;   ///< `cuda:0`, `vulkan:0`, `opencl:1`, `host`.
  std::string model;  ///< As its maker calls it.
  std::string driver; ///< Name and version.
  std::string target; ///< What is compiled for it: `sm_90a`, `spirv-cpu`...
  Api api = Api::Host;
  Kind kind = Kind::Cpu;
  std::int64_t computeUnits = 0; ///< Multiprocessors, or processor threads.
  std::int64_t memoryBytes = 0;
  std::int64_t maxBufferBytes = 0;
  bool hasF64 = true;
  /// Why Hetero cannot use the device, and what to do about it. Both are empty
  /// for a device that works.
  std::string problem, remedy;
  /// The same for all devices that are one piece of hardware, reached through
  /// different APIs: a GPU's UUID, or `cpu`. It is empty if the driver does not
  /// tell.
  std::string hardware;
};

/// A handle: copies refer to the same device. So do copies of every other class
/// in this API, and all of them may be used from any thread.
class HETERO_API Device {
public:
  /// Every device that was found, also those whose `info().problem` is set.
  static std::vector<Device> all();

  /// One working device for each piece of hardware: the fastest of those that
  /// have the same `info().hardware`.
  static std::vector<Device> distinct();
  /// The device that `HETERO_DEVICE` names, or else the fastest.
  static Device best();

  /// The working device with the highest score; a negative one rules it out.
  static Device best(const std::function<double(const DeviceInfo &)> &score);

  /// `cuda:N`, `vulkan:N`, `opencl:N`, `host`, or the fastest of `cuda`,
  /// `vulkan`, `opencl`, `gpu` or `cpu`.
  static Device named(std::string_view name);

  /// A `cl_device_id` in the caller's `cl_context`, whose queues and buffers
  /// can then be wrapped. CUDA needs no such call: Hetero shares the primary
  /// context.
  static Device wrapOpenCL(void *context, void *device);

  [[nodiscard]] const DeviceInfo &info() const;
  [[nodiscard]] const std::string &name() const { return info().name; }

  bool operator==(const Device &) const = default;

private:
  friend runtime::Handles;
  explicit Device(std::shared_ptr<runtime::Backend> impl)
      : impl(std::move(impl)) {}
  std::shared_ptr<runtime::Backend> impl;
};

} // namespace hetero

#endif // HETERO_DEVICE_H
