// The form of every error that comes from CUDA, Vulkan or OpenCL.

#ifndef HETERO_RUNTIME_SUPPORT_DRIVERERROR_H
#define HETERO_RUNTIME_SUPPORT_DRIVERERROR_H

#include "runtime/support/Errors.h"

namespace hetero::runtime {

/// What a driver's status means to the user, and what to do about it.
struct Diagnosis {
  Error::Code code = Error::Code::Driver;
  std::string_view remedy;
};

inline constexpr Diagnosis kNoMemory{
    Error::Code::OutOfMemory,
    "free some buffers or tensors, or use smaller ones"};
inline constexpr Diagnosis kLostDevice{
    Error::Code::DeviceLost,
    "the device is lost: check that wrapped memory is valid and large enough, "
    "and restart the process"};
inline constexpr Diagnosis kFailedBuild{
    Error::Code::Driver,
    "try another schedule or a newer driver, and report this to Hetero"};
inline constexpr Diagnosis kKernelTooLarge{
    Error::Code::Driver,
    "choose a schedule with smaller tiles or fewer threads"};

/// Throws `CALL failed with STATUS: SUBJECT; REMEDY`, with the log below it.
[[noreturn]] inline void failCall(std::string_view call,
                                  std::string_view status,
                                  const Diagnosis &diagnosis,
                                  std::string_view subject,
                                  std::string_view log) {
  auto part = [](std::string_view separator, std::string_view text) {
    return text.empty() ? "" : concat(separator, text);
  };
  fail(diagnosis.code, call, " failed with ", status, part(": ", subject),
       part("; ", diagnosis.remedy), part("\n", log));
}

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_SUPPORT_DRIVERERROR_H
