// The fake OpenCL driver: platforms, devices and contexts.

#include "test/runtime/fake/OpenCL.h"

#include <algorithm>

namespace hetero::test::fake {

_cl_device_id usualDevice() {
  return {{{CL_DEVICE_TYPE, reply<cl_device_type>(CL_DEVICE_TYPE_GPU)},
           {CL_DEVICE_NAME, "Fake GPU"},
           {CL_DEVICE_VERSION, "OpenCL 3.0"},
           {CL_DRIVER_VERSION, "1.0"},
           {CL_DEVICE_PROFILE, "FULL_PROFILE"},
           {CL_DEVICE_EXTENSIONS, "cl_khr_il_program cl_khr_fp64"},
           {CL_DEVICE_IL_VERSION, "SPIR-V_1.0 SPIR-V_1.2 SPIR-V_1.1"},
           {CL_DEVICE_MAX_COMPUTE_UNITS, reply<cl_uint>(8)},
           {CL_DEVICE_GLOBAL_MEM_SIZE, reply(cl_ulong{4} << 30)},
           {CL_DEVICE_MAX_MEM_ALLOC_SIZE, reply(cl_ulong{1} << 30)},
           {CL_DEVICE_LOCAL_MEM_SIZE, reply(cl_ulong{32} << 10)},
           {CL_DEVICE_MAX_WORK_GROUP_SIZE, reply<std::size_t>(512)},
           {CL_DEVICE_MAX_WORK_ITEM_SIZES,
            opencl::replyOfAll<std::size_t>({256, 256, 64})},
           {CL_DEVICE_MAX_PARAMETER_SIZE, reply<std::size_t>(1024)},
           {CL_DEVICE_SINGLE_FP_CONFIG,
            reply<cl_device_fp_config>(CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN)},
           {CL_DEVICE_ADDRESS_BITS, reply<cl_uint>(64)},
           {CL_DEVICE_ENDIAN_LITTLE, reply<cl_bool>(CL_TRUE)},
           {CL_DEVICE_COMPILER_AVAILABLE, reply<cl_bool>(CL_TRUE)},
           {CL_DEVICE_AVAILABLE, reply<cl_bool>(CL_TRUE)}}};
}

std::vector<_cl_platform_id> &platforms() {
  static auto *all = [] {
    _cl_device_id old = usualDevice();
    old.replies[CL_DEVICE_VERSION] = "OpenCL 1.2";
    old.replies[CL_DEVICE_HOST_UNIFIED_MEMORY] = reply<cl_bool>(CL_TRUE);
    return new std::vector<_cl_platform_id>{{"Fake", {usualDevice(), old}}};
  }();
  return *all;
}

cl_int opencl::admit(const char *name) {
  std::optional<Fault> fault = faultOf(name);
  if (!fault)
    return CL_SUCCESS;
  return fault == Fault::LostDevice    ? CL_DEVICE_NOT_AVAILABLE
         : fault == Fault::OutOfMemory ? CL_OUT_OF_HOST_MEMORY
                                       : CL_INVALID_OPERATION;
}

cl_int
opencl::Question::answer(const std::map<cl_uint, std::string> &replies) const {
  auto found = replies.find(which);
  if (found == replies.end() || (value && room < found->second.size()))
    return CL_INVALID_VALUE;
  if (value)
    std::ranges::copy(found->second, static_cast<char *>(value));
  if (size)
    *size = found->second.size();
  return CL_SUCCESS;
}

} // namespace hetero::test::fake

using namespace hetero::test::fake;
using namespace hetero::test::fake::opencl;

namespace {

template <typename T>
cl_int list(std::vector<T> &all, cl_uint room, T **handles, cl_uint *count,
            cl_int ifNone) {
  if (handles && room == 0)
    return CL_INVALID_VALUE;
  if (all.empty())
    return ifNone; // The count is left as it was.
  for (std::size_t index = 0; index < room && index < all.size(); ++index)
    handles[index] = &all[index];
  if (count)
    *count = all.size();
  return CL_SUCCESS;
}

cl_platform_id platformOf(cl_device_id device) {
  for (_cl_platform_id &platform : platforms())
    for (_cl_device_id &each : platform.devices)
      if (&each == device)
        return &platform;
  misuse("a device of no platform");
}

} // namespace

extern "C" {

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *all, cl_uint *count) {
  return serve(__func__, [&] {
    return list(platforms(), room, all, count, CL_PLATFORM_NOT_FOUND_KHR);
  });
}
cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info which,
                         size_t room, void *value, size_t *size) {
  return serve(__func__, [&] {
    return Question{which, room, value, size}.answer(
        {{CL_PLATFORM_NAME, platform->name}});
  });
}
cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type, cl_uint room,
                      cl_device_id *all, cl_uint *count) {
  return serve(__func__, [&] {
    return list(platform->devices, room, all, count, CL_DEVICE_NOT_FOUND);
  });
}
cl_int clGetDeviceInfo(cl_device_id device, cl_device_info which, size_t room,
                       void *value, size_t *size) {
  return serve(__func__, [&] {
    Question question{which, room, value, size};
    return which == CL_DEVICE_PLATFORM
               ? question.answer({{which, reply(platformOf(device))}})
               : question.answer(device->replies);
  });
}

cl_context clCreateContext(const cl_context_properties *, cl_uint count,
                           const cl_device_id *devices,
                           void (*)(const char *, const void *, size_t, void *),
                           void *, cl_int *status) {
  return create<cl_context>(__func__, status, [&](cl_context &context) {
    context = created(new _cl_context{{}, {devices, devices + count}});
    return CL_SUCCESS;
  });
}
cl_int clGetContextInfo(cl_context context, cl_context_info which, size_t room,
                        void *value, size_t *size) {
  return serve(__func__, [&] {
    return Question{which, room, value, size}.answer(
        {{CL_CONTEXT_DEVICES, replyOfAll(context->devices)}});
  });
}
cl_int clRetainContext(cl_context context) { return retain(__func__, context); }
cl_int clReleaseContext(cl_context context) { return release(context); }

} // extern "C"
