// The OpenCL functions that Hetero uses, from the ICD loader at run time.

#ifndef HETERO_RUNTIME_OPENCL_DRIVER_H
#define HETERO_RUNTIME_OPENCL_DRIVER_H

#include "runtime/support/Fork.h"
#include "runtime/support/Stack.h"

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace hetero::runtime::opencl {

/// All are in OpenCL 1.2. X(name without "cl")
#define HETERO_OPENCL_FUNCTIONS(X)                                             \
  X(GetPlatformIDs)                                                            \
  X(GetPlatformInfo)                                                           \
  X(GetExtensionFunctionAddressForPlatform)                                    \
  X(GetDeviceIDs)                                                              \
  X(GetDeviceInfo)                                                             \
  X(CreateContext)                                                             \
  X(GetContextInfo)                                                            \
  X(RetainContext)                                                             \
  X(ReleaseContext)                                                            \
  X(CreateCommandQueue)                                                        \
  X(GetCommandQueueInfo)                                                       \
  X(RetainCommandQueue)                                                        \
  X(ReleaseCommandQueue)                                                       \
  X(Flush)                                                                     \
  X(Finish)                                                                    \
  X(CreateBuffer)                                                              \
  X(GetMemObjectInfo)                                                          \
  X(RetainMemObject)                                                           \
  X(ReleaseMemObject)                                                          \
  X(EnqueueReadBuffer)                                                         \
  X(EnqueueWriteBuffer)                                                        \
  X(EnqueueCopyBuffer)                                                         \
  X(EnqueueFillBuffer)                                                         \
  X(EnqueueMapBuffer)                                                          \
  X(EnqueueUnmapMemObject)                                                     \
  X(CreateProgramWithBinary)                                                   \
  X(BuildProgram)                                                              \
  X(GetProgramInfo)                                                            \
  X(GetProgramBuildInfo)                                                       \
  X(ReleaseProgram)                                                            \
  X(CreateKernel)                                                              \
  X(SetKernelArg)                                                              \
  X(ReleaseKernel)                                                             \
  X(EnqueueNDRangeKernel)                                                      \
  X(EnqueueMarkerWithWaitList)                                                 \
  X(EnqueueBarrierWithWaitList)                                                \
  X(WaitForEvents)                                                             \
  X(GetEventInfo)                                                              \
  X(GetEventProfilingInfo)                                                     \
  X(ReleaseEvent)

/// Throws an error that names the call, the cause and, if known, the remedy,
/// unless `status` is good.
void check(const char *call, cl_int status, std::string_view subject = "",
           std::string_view log = "");

/// The same for a status that tells how earlier commands ended. After one has
/// failed, the specification promises nothing of its queue and context.
void checkOutcome(const char *call, cl_int status);

/// A driver function, with one checked way to call it for each of OpenCL's
/// conventions.
template <typename Function>
struct OpenCLEntry {
  /// Gives whatever it returns. A driver may compile in any call.
  template <typename... Arguments>
  auto unchecked(Arguments... arguments) const {
    return withStack(kLaunchStackBytes, [&] { return address(arguments...); });
  }

  /// It returns a status.
  template <typename... Arguments>
  void operator()(Arguments... arguments) const {
    check(name, unchecked(arguments...));
  }

  /// It returns an object, and a status through its last parameter.
  template <typename... Arguments>
  auto create(Arguments... arguments) const {
    cl_int status = CL_SUCCESS;
    auto object = unchecked(arguments..., &status);
    check(name, status);
    return object;
  }

  /// It answers a query with one value, with an array, or with a string.
  template <typename T, typename... Arguments>
  [[nodiscard]] T get(Arguments... arguments) const {
    T value{};
    // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a handle.
    (*this)(arguments..., sizeof(T), static_cast<void *>(&value), nullptr);
    return value;
  }
  template <typename T, typename... Arguments>
  [[nodiscard]] std::vector<T> list(Arguments... arguments) const {
    std::size_t bytes = 0;
    (*this)(arguments..., 0, nullptr, &bytes);
    // NOLINTNEXTLINE(bugprone-sizeof-expression)
    std::vector<T> values(bytes / sizeof(T));
    if (bytes != 0)
      (*this)(arguments..., bytes, static_cast<void *>(values.data()), nullptr);
    return values;
  }
  template <typename... Arguments>
  [[nodiscard]] std::string text(Arguments... arguments) const {
    std::vector<char> characters = list<char>(arguments...);
    characters.push_back('\0');
    return characters.data();
  }

  const char *name;
  Function *address = nullptr;
};

struct OpenCLDriver {
#define HETERO_DECLARE(name) OpenCLEntry<decltype(cl##name)> name{"cl" #name};
  HETERO_OPENCL_FUNCTIONS(HETERO_DECLARE)
  /// From OpenCL 2.1, so the loader may lack it.
  HETERO_DECLARE(CreateProgramWithIL)
#undef HETERO_DECLARE
  Birthplace birthplace;
};

/// Loads libOpenCL.so.1 on first use. Throws if that fails, or if it was done
/// before a fork: drivers have threads, and would wait for them for ever.
const OpenCLDriver &driver();

struct Release {
  void operator()(cl_context object) const;
  void operator()(cl_command_queue object) const;
  void operator()(cl_mem object) const;
  void operator()(cl_program object) const;
  void operator()(cl_kernel object) const;
  void operator()(cl_event object) const;
};

/// Holds one reference to an OpenCL object.
template <typename Handle>
using OpenCLOwned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

} // namespace hetero::runtime::opencl

#endif // HETERO_RUNTIME_OPENCL_DRIVER_H
