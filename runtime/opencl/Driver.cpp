#include "runtime/opencl/Driver.h"

#include "runtime/opencl/Pocl.h"
#include "runtime/support/DriverError.h"
#include "runtime/support/SharedLibrary.h"

namespace hetero::runtime::opencl {
namespace {

OpenCLDriver load() {
  SharedLibrary library("libOpenCL.so.1", "a loader for OpenCL 1.2");
  OpenCLDriver table;
#define HETERO_LOAD(name) library.require("cl" #name, table.name.address);
  HETERO_OPENCL_FUNCTIONS(HETERO_LOAD)
#undef HETERO_LOAD
  library.find("clCreateProgramWithIL", table.CreateProgramWithIL.address);
  containPocl(reinterpret_cast<void *>(table.GetPlatformIDs.address));
  return table;
}

/// OpenCL has no function for this.
std::string_view statusName(cl_int status) {
#define HETERO_NAME(name)                                                      \
  case name:                                                                   \
    return #name;
  switch (status) {
    HETERO_NAME(CL_DEVICE_NOT_FOUND)
    HETERO_NAME(CL_DEVICE_NOT_AVAILABLE)
    HETERO_NAME(CL_COMPILER_NOT_AVAILABLE)
    HETERO_NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE)
    HETERO_NAME(CL_OUT_OF_RESOURCES)
    HETERO_NAME(CL_OUT_OF_HOST_MEMORY)
    HETERO_NAME(CL_PROFILING_INFO_NOT_AVAILABLE)
    HETERO_NAME(CL_MEM_COPY_OVERLAP)
    HETERO_NAME(CL_BUILD_PROGRAM_FAILURE)
    HETERO_NAME(CL_MAP_FAILURE)
    HETERO_NAME(CL_MISALIGNED_SUB_BUFFER_OFFSET)
    HETERO_NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
    HETERO_NAME(CL_INVALID_VALUE)
    HETERO_NAME(CL_INVALID_PLATFORM)
    HETERO_NAME(CL_INVALID_DEVICE)
    HETERO_NAME(CL_INVALID_CONTEXT)
    HETERO_NAME(CL_INVALID_QUEUE_PROPERTIES)
    HETERO_NAME(CL_INVALID_COMMAND_QUEUE)
    HETERO_NAME(CL_INVALID_MEM_OBJECT)
    HETERO_NAME(CL_INVALID_BINARY)
    HETERO_NAME(CL_INVALID_BUILD_OPTIONS)
    HETERO_NAME(CL_INVALID_PROGRAM)
    HETERO_NAME(CL_INVALID_PROGRAM_EXECUTABLE)
    HETERO_NAME(CL_INVALID_KERNEL_NAME)
    HETERO_NAME(CL_INVALID_KERNEL_DEFINITION)
    HETERO_NAME(CL_INVALID_KERNEL)
    HETERO_NAME(CL_INVALID_ARG_INDEX)
    HETERO_NAME(CL_INVALID_ARG_VALUE)
    HETERO_NAME(CL_INVALID_ARG_SIZE)
    HETERO_NAME(CL_INVALID_KERNEL_ARGS)
    HETERO_NAME(CL_INVALID_WORK_GROUP_SIZE)
    HETERO_NAME(CL_INVALID_WORK_ITEM_SIZE)
    HETERO_NAME(CL_INVALID_EVENT_WAIT_LIST)
    HETERO_NAME(CL_INVALID_EVENT)
    HETERO_NAME(CL_INVALID_OPERATION)
    HETERO_NAME(CL_INVALID_BUFFER_SIZE)
    HETERO_NAME(CL_INVALID_GLOBAL_WORK_SIZE)
    HETERO_NAME(CL_PLATFORM_NOT_FOUND_KHR)
  default:
    return "an error";
  }
#undef HETERO_NAME
}

std::string describe(cl_int status) {
  return concat(statusName(status), " (", status, ")");
}

Diagnosis diagnose(std::string_view call, cl_int status) {
  using enum Error::Code;
  switch (status) {
  case CL_MEM_OBJECT_ALLOCATION_FAILURE:
  case CL_OUT_OF_HOST_MEMORY:
    return kNoMemory;
  case CL_OUT_OF_RESOURCES:
    if (call == "clCreateBuffer")
      return kNoMemory;
    if (call == "clEnqueueNDRangeKernel")
      return kKernelTooLarge;
    return {Driver, "free some buffers or tensors; if it persists, an earlier "
                    "kernel has failed, and the process must be restarted"};
  case CL_INVALID_WORK_GROUP_SIZE:
    return kKernelTooLarge;
  case CL_DEVICE_NOT_AVAILABLE:
    if (call == "clCreateContext")
      return {Driver, "another process may hold the device"};
    return kLostDevice;
  case CL_BUILD_PROGRAM_FAILURE:
  case CL_INVALID_BINARY:
    return kFailedBuild;
  case CL_COMPILER_NOT_AVAILABLE:
    return {Unsupported, "install the driver's compiler"};
  case CL_PROFILING_INFO_NOT_AVAILABLE:
    return {Unsupported, "to time a launch on your own queue, create it with "
                         "CL_QUEUE_PROFILING_ENABLE"};
  default:
    return {};
  }
}

/// In a forked child, the object is left alone.
template <typename Function, typename Handle>
void release(OpenCLEntry<Function> OpenCLDriver::*entry, Handle object) {
  ignoringErrors([&] { (driver().*entry).unchecked(object); });
}

} // namespace

const OpenCLDriver &driver() {
  static const OpenCLDriver table = load();
  table.birthplace.requireHere("the OpenCL driver");
  return table;
}

void check(const char *call, cl_int status, std::string_view subject,
           std::string_view log) {
  if (status != CL_SUCCESS)
    failCall(call, describe(status), diagnose(call, status), subject, log);
}

void checkOutcome(const char *call, cl_int status) {
  // This one is about the call itself.
  if (status == CL_SUCCESS || status == CL_OUT_OF_HOST_MEMORY)
    return check(call, status);
  failCall(call, describe(status), kLostDevice, "", "");
}

void Release::operator()(cl_context object) const {
  release(&OpenCLDriver::ReleaseContext, object);
}
void Release::operator()(cl_command_queue object) const {
  release(&OpenCLDriver::ReleaseCommandQueue, object);
}
void Release::operator()(cl_mem object) const {
  release(&OpenCLDriver::ReleaseMemObject, object);
}
void Release::operator()(cl_program object) const {
  release(&OpenCLDriver::ReleaseProgram, object);
}
void Release::operator()(cl_kernel object) const {
  release(&OpenCLDriver::ReleaseKernel, object);
}
void Release::operator()(cl_event object) const {
  release(&OpenCLDriver::ReleaseEvent, object);
}

} // namespace hetero::runtime::opencl
