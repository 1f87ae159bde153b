// The fake OpenCL driver: programs and kernels.

#include "test/runtime/fake/OpenCL.h"

#include <algorithm>
#include <cstring>

using namespace hetero::test::fake;
using namespace hetero::test::fake::opencl;

struct _cl_program : Counted {
  [[nodiscard]] std::string binaryFor(cl_device_id device) const {
    return device == builtFor ? kBinaryMark + code : "";
  }
  std::vector<cl_device_id> devices;
  std::string code;
  cl_device_id builtFor = nullptr;
};

struct _cl_kernel : Counted {
  KernelCode code;
  std::map<cl_uint, std::string> arguments;
};

namespace {

template <typename T>
T valueOf(const std::string &bytes) {
  T value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a handle.
  if (bytes.size() != sizeof(T))
    misuse("a kernel argument of the wrong size");
  bytes.copy(reinterpret_cast<char *>(&value), bytes.size());
  return value;
}

/// Joins each `cl_mem` and the offset behind it into a pointer.
Work launchOf(const _cl_kernel &kernel, std::size_t groups) {
  const auto &[code, parameterBytes, pointers] = kernel.code;
  std::vector<std::string> arguments;
  std::vector<Bytes> used;
  cl_uint next = 0;
  for (std::size_t index = 0; index < parameterBytes.size(); ++index) {
    std::string argument = kernel.arguments.at(next++);
    if (argument.size() != parameterBytes[index])
      misuse("a kernel argument of the wrong size");
    if (std::ranges::count(pointers, index) != 0) {
      auto offset = valueOf<std::int64_t>(kernel.arguments.at(next++));
      if (auto *buffer = valueOf<cl_mem>(argument)) {
        requireLive(buffer);
        argument = reply(used.emplace_back(buffer->bytes)->data() + 4 * offset);
      }
    }
    arguments.push_back(argument);
  }
  return [used, run = kernelWork(kernel.code, groups, arguments)] { run(); };
}

cl_program programOf(const char *name, cl_context context, const void *code,
                     size_t bytes, cl_int *status) {
  return create<cl_program>(name, status, [&](cl_program &program) {
    program = created(new _cl_program{
        {}, context->devices, {static_cast<const char *>(code), bytes}});
    return CL_SUCCESS;
  });
}

cl_program programByExtension(cl_context context, const void *code,
                              size_t bytes, cl_int *status) {
  return programOf("clCreateProgramWithILKHR", context, code, bytes, status);
}

} // namespace

extern "C" {

void *clGetExtensionFunctionAddressForPlatform(cl_platform_id,
                                               const char *name) {
  return std::strcmp(name, "clCreateProgramWithILKHR") == 0
             ? reinterpret_cast<void *>(programByExtension)
             : nullptr;
}
cl_program clCreateProgramWithIL(cl_context context, const void *code,
                                 size_t bytes, cl_int *status) {
  // The loader would jump through an empty entry of the driver's table.
  if (std::ranges::all_of(context->devices, [](cl_device_id device) {
        return device->replies[CL_DEVICE_VERSION] == "OpenCL 1.2";
      }))
    misuse("a function of OpenCL 2.1 on an older driver");
  return programOf(__func__, context, code, bytes, status);
}
cl_program clCreateProgramWithBinary(cl_context, cl_uint,
                                     const cl_device_id *devices,
                                     const size_t *sizes,
                                     const unsigned char **binaries, cl_int *,
                                     cl_int *status) {
  return create<cl_program>(__func__, status, [&](cl_program &program) {
    std::string code(reinterpret_cast<const char *>(binaries[0]), sizes[0]);
    if (!code.starts_with(kBinaryMark))
      return CL_INVALID_BINARY;
    program = created(new _cl_program{{}, {devices[0]}, code});
    return CL_SUCCESS;
  });
}
cl_int clBuildProgram(cl_program program, cl_uint, const cl_device_id *devices,
                      const char *options, void (*)(cl_program, void *),
                      void *) {
  return serve(__func__, [&] {
    devices[0]->lastBuildOptions = options;
    if (program->code == kBadCode)
      return CL_BUILD_PROGRAM_FAILURE;
    state().builds += program->code.starts_with(kBinaryMark) ? 0 : 1;
    program->builtFor = devices[0];
    return CL_SUCCESS;
  });
}
cl_int clGetProgramBuildInfo(cl_program program, cl_device_id,
                             cl_program_build_info which, size_t room,
                             void *value, size_t *size) {
  return serve(__func__, [&] {
    return Question{which, room, value, size}.answer(
        {{CL_PROGRAM_BUILD_LOG, program->code == kBadCode ? kBuildLog : ""}});
  });
}
cl_int clGetProgramInfo(cl_program program, cl_program_info which, size_t room,
                        void *value, size_t *size) {
  return serve(__func__, [&] {
    std::vector<size_t> sizes;
    sizes.reserve(program->devices.size());
    for (cl_device_id device : program->devices)
      sizes.push_back(program->binaryFor(device).size());
    if (which != CL_PROGRAM_BINARIES)
      return Question{which, room, value, size}.answer(
          {{CL_PROGRAM_DEVICES, replyOfAll(program->devices)},
           {CL_PROGRAM_BINARY_SIZES, replyOfAll(sizes)}});
    if (room < sizes.size() * sizeof(char *))
      return CL_INVALID_VALUE;
    auto **binary = static_cast<char **>(value);
    for (cl_device_id device : program->devices)
      std::ranges::copy(program->binaryFor(device), *binary++);
    return CL_SUCCESS;
  });
}
cl_int clReleaseProgram(cl_program program) { return release(program); }

cl_kernel clCreateKernel(cl_program program, const char *name, cl_int *status) {
  return create<cl_kernel>(__func__, status, [&](cl_kernel &kernel) {
    if (!program->builtFor)
      return CL_INVALID_PROGRAM_EXECUTABLE;
    if (!state().kernels.contains(name))
      return CL_INVALID_KERNEL_NAME;
    kernel = created(new _cl_kernel{{}, state().kernels[name]});
    return CL_SUCCESS;
  });
}
cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t bytes,
                      const void *value) {
  return serve(__func__, [&] {
    kernel->arguments[index].assign(static_cast<const char *>(value), bytes);
    return CL_SUCCESS;
  });
}
cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel,
                              cl_uint rank, const size_t *,
                              const size_t *global, const size_t *local,
                              cl_uint, const cl_event *, cl_event *) {
  return serve(__func__, [&] {
    requireLive(kernel);
    if (rank != 1 || *global == 0)
      return CL_INVALID_GLOBAL_WORK_SIZE;
    if (*local > 256 || *global % *local != 0)
      return CL_INVALID_WORK_GROUP_SIZE;
    if (!state().dropsLaunches)
      queue->backlog->add(launchOf(*kernel, *global / *local));
    return CL_SUCCESS;
  });
}
cl_int clReleaseKernel(cl_kernel kernel) { return release(kernel); }

} // extern "C"
