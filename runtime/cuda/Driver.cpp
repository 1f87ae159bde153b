#include "runtime/cuda/Driver.h"

#include "runtime/support/DriverError.h"
#include "runtime/support/SharedLibrary.h"

namespace hetero::runtime::cuda {
namespace {

CudaDriver load() {
  SharedLibrary library("libcuda.so.1", "NVIDIA's driver 525 (CUDA 12.0)");
  CudaDriver table;
#define HETERO_LOAD(name, suffix, ...)                                         \
  library.require("cu" #name suffix, table.name.unchecked);
  HETERO_CUDA_FUNCTIONS(HETERO_LOAD)
#undef HETERO_LOAD
#define HETERO_LOAD(name, suffix, ...)                                         \
  library.find("cu" #name suffix, table.name.unchecked);
  HETERO_CUDA_OPTIONAL_FUNCTIONS(HETERO_LOAD)
#undef HETERO_LOAD
  return table;
}

Diagnosis diagnose(Result result) {
  using enum Error::Code;
#define HETERO_CASE(value, theirs) case value:
  switch (result) {
    HETERO_CUDA_FATAL_ERRORS(HETERO_CASE)
    return kLostDevice;
  case kOutOfMemory:
    return kNoMemory;
  case kInvalidPtx:
    return kFailedBuild;
  case kOutOfResources:
    return kKernelTooLarge;
  case kUnsupportedPtx:
    return {Unsupported, "install a newer NVIDIA driver"};
  case kNoBinary:
    return {Unsupported, "compile for this device's target"};
  case kNoCompiler:
    return {Unsupported, "install the driver's libnvidia-ptxjitcompiler.so.1"};
  case kCompilerDisabled:
    return {Unsupported, "unset CUDA_DISABLE_PTX_JIT"};
  case kNotInitialized:
    return {Driver, "if this process was forked from one that used CUDA, start "
                    "it with exec"};
  case kStubLibrary:
    return {Driver, "take the toolkit's stubs folder off LD_LIBRARY_PATH"};
  case kNoDevice:
    return {Driver, "check nvidia-smi and CUDA_VISIBLE_DEVICES"};
  case kUnavailable:
    return {Driver, "another process may hold the GPU; check nvidia-smi"};
  case kDriverMismatch:
    return {Driver, "reboot if the driver was upgraded, or else reinstall it"};
  default:
    return {};
  }
#undef HETERO_CASE
}

} // namespace

CudaDriver &driver() {
  static CudaDriver table = load();
  return table;
}

void throwDriverError(const char *call, Result result, std::string_view subject,
                      std::string_view log) {
  const char *name = nullptr;
  const char *meaning = nullptr;
  driver().GetErrorName.unchecked(result, &name);
  driver().GetErrorString.unchecked(result, &meaning);
  failCall(call,
           concat(name ? name : concat("error ", result),
                  meaning ? concat(" (", meaning, ")") : ""),
           diagnose(result), subject, log);
}

} // namespace hetero::runtime::cuda
