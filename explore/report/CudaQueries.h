// Asks the CUDA driver for figures that the report can do without.

#ifndef HETERO_EXPLORE_REPORT_CUDAQUERIES_H
#define HETERO_EXPLORE_REPORT_CUDAQUERIES_H

#include "hetero/Device.h"
#include "runtime/cuda/Driver.h"

#include <optional>

namespace hetero::explore {

namespace cuda = runtime::cuda;

inline bool isCuda(const std::optional<Device> &device) {
  return device && device->info().api == DeviceInfo::Api::Cuda;
}

/// What `query` writes through its first parameter, unless it fails.
template <typename Query, typename... Values>
std::optional<int> askCuda(const Query &query, Values... values) {
  int answer = 0;
  if (query.unchecked(&answer, values...) != cuda::kSuccess)
    return std::nullopt;
  return answer;
}

/// An attribute of the current context's device.
inline std::optional<int> askCudaDevice(int attribute) {
  const cuda::CudaDriver &cu = cuda::driver();
  std::optional<int> device = askCuda(cu.CtxGetDevice);
  return device ? askCuda(cu.DeviceGetAttribute, attribute, *device)
                : std::nullopt;
}

} // namespace hetero::explore

#endif // HETERO_EXPLORE_REPORT_CUDAQUERIES_H
