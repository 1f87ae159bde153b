// The exception that Hetero throws. As in the standard library, a call that
// cannot allocate its own small objects throws std::bad_alloc instead.

#ifndef HETERO_ERROR_H
#define HETERO_ERROR_H

#include "hetero/Export.h"

#include <cstdint>
#include <stdexcept>
#include <string>

namespace hetero {

class HETERO_API Error : public std::runtime_error {
public:
  enum class Code : std::uint8_t {
    InvalidArgument, ///< A wrong count, type, shape or view; an overlap.
    InvalidProgram,  ///< Bad IR, or a schedule that cannot be met.
    DeviceNotFound,
    Unsupported, ///< A valid request that this device cannot serve.
    OutOfMemory,
    Driver, ///< A call into CUDA, Vulkan or OpenCL failed.
    Internal,
    DeviceLost, ///< All work on the device fails until the process restarts.
  };

  Error(Code code, const std::string &message)
      : std::runtime_error(message), errorCode(code) {}

  [[nodiscard]] Code code() const noexcept { return errorCode; }

private:
  Code errorCode;
};

} // namespace hetero

#endif // HETERO_ERROR_H
