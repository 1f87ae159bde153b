#include "runtime/cuda/Driver.h"

#include "runtime/SharedLibrary.h"

namespace hetero::runtime::cuda {
namespace {

Driver load() {
  SharedLibrary library("libcuda.so.1");
  Driver table;
#define HETERO_LOAD(name, suffix, ...)                                         \
  library.require("cu" #name suffix, table.name.unchecked);
  HETERO_CUDA_FUNCTIONS(HETERO_LOAD)
#undef HETERO_LOAD
  return table;
}

std::string_view remedyFor(Result result) {
  switch (result) {
  case kOutOfMemory:
    return "; free some device memory, or use smaller tensors";
  case kUnsupportedPtx:
    return "; install a newer NVIDIA driver";
  case kIllegalAddress:
  case kLaunchFailed:
    return "; the device is lost to this process, which must be restarted";
  default:
    return "";
  }
}

} // namespace

Driver &driver() {
  static Driver table = load();
  return table;
}

void throwDriverError(const char *call, Result result,
                      std::string_view detail) {
  const char *name = nullptr;
  const char *meaning = nullptr;
  driver().GetErrorName.unchecked(result, &name);
  driver().GetErrorString.unchecked(result, &meaning);
  fail(result == kOutOfMemory ? Error::Code::OutOfMemory : Error::Code::Driver,
       call, " failed with ", name ? name : concat("error ", result),
       meaning ? concat(" (", meaning, ")") : "", remedyFor(result),
       detail.empty() ? "" : ": ", detail);
}

} // namespace hetero::runtime::cuda
