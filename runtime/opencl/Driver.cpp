#include "runtime/opencl/Driver.h"

#include "runtime/SharedLibrary.h"

namespace hetero::runtime::opencl {
namespace {

Driver load() {
  SharedLibrary library("libOpenCL.so.1");
  Driver table;
#define HETERO_LOAD(name) library.require("cl" #name, table.name.unchecked);
  HETERO_OPENCL_FUNCTIONS(HETERO_LOAD)
#undef HETERO_LOAD
  library.find("clCreateProgramWithIL", table.CreateProgramWithIL.unchecked);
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

} // namespace

const Driver &driver() {
  static const Driver table = load();
  return table;
}

void check(const char *call, cl_int status, std::string_view detail) {
  if (status == CL_SUCCESS)
    return;
  bool isOutOfMemory = status == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
                       status == CL_OUT_OF_HOST_MEMORY;
  fail(isOutOfMemory ? Error::Code::OutOfMemory : Error::Code::Driver, call,
       " failed with ", statusName(status), " (", status, ")",
       isOutOfMemory ? "; free some memory, or use smaller tensors" : "",
       detail.empty() ? "" : ": ", detail);
}

void Release::operator()(cl_context object) const {
  driver().ReleaseContext.unchecked(object);
}
void Release::operator()(cl_command_queue object) const {
  driver().ReleaseCommandQueue.unchecked(object);
}
void Release::operator()(cl_mem object) const {
  driver().ReleaseMemObject.unchecked(object);
}
void Release::operator()(cl_program object) const {
  driver().ReleaseProgram.unchecked(object);
}
void Release::operator()(cl_kernel object) const {
  driver().ReleaseKernel.unchecked(object);
}
void Release::operator()(cl_event object) const {
  driver().ReleaseEvent.unchecked(object);
}

} // namespace hetero::runtime::opencl
