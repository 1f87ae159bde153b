// The platforms and devices that the fake OpenCL driver reports.

#ifndef HETERO_TEST_RUNTIME_FAKE_PLATFORMS_H
#define HETERO_TEST_RUNTIME_FAKE_PLATFORMS_H

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include <map>
#include <string>
#include <vector>

namespace hetero::test::fake {

/// The bytes of a reply to a query.
template <typename T>
std::string reply(const T &value) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a handle.
  return {reinterpret_cast<const char *>(&value), sizeof(T)};
}

} // namespace hetero::test::fake

struct _cl_device_id {
  /// A query that has no reply here is an error.
  std::map<cl_device_info, std::string> replies;
  std::string lastBuildOptions;
};

struct _cl_platform_id {
  std::string name;
  std::vector<_cl_device_id> devices;
};

namespace hetero::test::fake {

/// A GPU for OpenCL 3.0 that takes SPIR-V.
_cl_device_id usualDevice();

/// At first, one platform with two usual devices, but the second has only
/// OpenCL 1.2 and its extension for SPIR-V. That one also claims to share the
/// host's memory, and yet keeps a copy of it, as a driver may.
std::vector<_cl_platform_id> &platforms();

} // namespace hetero::test::fake

#endif // HETERO_TEST_RUNTIME_FAKE_PLATFORMS_H
