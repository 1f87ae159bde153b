#include "bindings/loops/DeviceData.h"

// These are null in a program whose runtime lacks them.
extern "C" {
[[gnu::weak]] int acc_get_device_type();
[[gnu::weak]] void acc_wait_all();
[[gnu::weak]] void *acc_deviceptr(void *host);
[[gnu::weak]] int omp_get_num_devices();
[[gnu::weak]] int omp_get_default_device();
[[gnu::weak]] int omp_target_is_present(const void *host, int device);
}

namespace hetero::loops {

static bool hasDeviceCopy(DeviceRuntime runtime, void *host) {
  if (runtime == DeviceRuntime::OpenAcc) {
    void *copy = acc_deviceptr ? acc_deviceptr(host) : nullptr;
    return copy && copy != host;
  }
  if (!omp_target_is_present)
    return false;
  int device = omp_get_default_device();
  return device >= 0 && device < omp_get_num_devices() &&
         omp_target_is_present(host, device);
}

void refuseDeviceData(DeviceRuntime runtime,
                      const std::vector<BoundArray> &arrays,
                      std::vector<ByteRange> reads) {
  for (const BoundArray &array : arrays)
    array.appendRanges(reads);
  for (ByteRange range : reads)
    if (hasDeviceCopy(runtime, reinterpret_cast<void *>(range.begin)))
      throw Declined("a data clause has put an array on a device");
  // An asynchronous copy to the host may still be on its way. libgomp cannot
  // wait before some other call, such as those above, has started it.
  constexpr int kAccDeviceHost = 2;
  if (runtime == DeviceRuntime::OpenAcc && acc_get_device_type &&
      acc_get_device_type() != kAccDeviceHost)
    acc_wait_all();
}

} // namespace hetero::loops
