#include "bindings/c/Boundary.h"

namespace hetero::capi {
namespace {

thread_local std::string messageText;
/// Apart from the text, so that a message needs no memory when there is none.
thread_local const char *message = "";

hetero_status statusOf(Error::Code code) {
  using enum Error::Code;
  switch (code) {
  case InvalidArgument:
    return HETERO_INVALID_ARGUMENT;
  case InvalidProgram:
    return HETERO_INVALID_PROGRAM;
  case DeviceNotFound:
    return HETERO_DEVICE_NOT_FOUND;
  case Unsupported:
    return HETERO_UNSUPPORTED;
  case OutOfMemory:
    return HETERO_OUT_OF_MEMORY;
  case Driver:
    return HETERO_DRIVER;
  case DeviceLost:
    return HETERO_DEVICE_LOST;
  case Internal:
    break;
  }
  return HETERO_INTERNAL;
}

hetero_status record(hetero_status status, const char *function,
                     const char *cause) noexcept {
  message = "a call failed, and there is no memory for its message";
  runtime::ignoringErrors([&] {
    messageText = runtime::concat(function, ": ", cause);
    message = messageText.c_str();
  });
  return status;
}

} // namespace

hetero_status recordFailure(const char *function) noexcept {
  try {
    throw;
  } catch (const Error &error) {
    return record(statusOf(error.code()), function, error.what());
  } catch (const std::bad_alloc &) {
    return record(HETERO_OUT_OF_MEMORY, function, "the host is out of memory");
  } catch (const std::exception &error) {
    return record(HETERO_INTERNAL, function, error.what());
  } catch (...) {
    return record(HETERO_INTERNAL, function, "an unknown exception");
  }
}

} // namespace hetero::capi

const char *hetero_last_error() { return hetero::capi::message; }
