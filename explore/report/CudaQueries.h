// The CUDA driver's queries that the runtime has no use for.

#ifndef HETERO_EXPLORE_REPORT_CUDAQUERIES_H
#define HETERO_EXPLORE_REPORT_CUDAQUERIES_H

#include "explore/peers/Library.h"
#include "hetero/Device.h"

#include <optional>

namespace hetero::explore {

inline bool isCuda(const std::optional<Device> &device) {
  return device && device->info().api == DeviceInfo::Api::Cuda;
}

/// All need a current context.
struct CudaQueries {
  // The values in cuda.h.
  static constexpr int kKilohertz = 13, kThreadsPerMultiprocessor = 39;
  static constexpr int kStaticShared = 1, kLocalBytes = 3, kRegisters = 4;
  static constexpr int kMaxDynamicShared = 8;

  PeerLibrary library{nullptr, {"libcuda.so.1"}};
  int (*currentDevice)(int *) = library["cuCtxGetDevice"];
  int (*deviceAttribute)(int *, int, int) = library["cuDeviceGetAttribute"];
  int (*load)(void **, const void *) = library["cuModuleLoadData"];
  int (*unload)(void *) = library["cuModuleUnload"];
  int (*find)(void **, void *, const char *) = library["cuModuleGetFunction"];
  int (*set)(void *, int, int) = library["cuFuncSetAttribute"];
  int (*get)(int *, int, void *) = library["cuFuncGetAttribute"];
  int (*occupancy)(int *, void *, int, std::size_t) =
      library["cuOccupancyMaxActiveBlocksPerMultiprocessor"];

  /// What `query` writes through its first parameter, unless it fails.
  template <typename Query, typename... Arguments>
  static std::optional<int> ask(Query query, Arguments... arguments) {
    int value = 0;
    return query(&value, arguments...) == 0 ? std::optional(value)
                                            : std::nullopt;
  }

  std::optional<int> askDevice(int attribute) const {
    return ask(deviceAttribute, attribute, ask(currentDevice).value_or(0));
  }
};

} // namespace hetero::explore

#endif // HETERO_EXPLORE_REPORT_CUDAQUERIES_H
