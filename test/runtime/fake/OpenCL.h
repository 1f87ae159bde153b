// The fake OpenCL driver's objects, and how it serves a call.

#ifndef HETERO_TEST_RUNTIME_FAKE_OPENCL_H
#define HETERO_TEST_RUNTIME_FAKE_OPENCL_H

#include "test/runtime/fake/Core.h"
#include "test/runtime/fake/Platforms.h"

namespace hetero::test::fake::opencl {

struct Counted {
  int references = 1;
};

/// The status of a call that is to fail, or success.
cl_int admit(const char *name);

template <typename Body>
cl_int serve(const char *name, Body body) {
  std::scoped_lock lock(driverMutex());
  cl_int refusal = admit(name);
  return refusal != CL_SUCCESS ? refusal : body();
}

/// For calls that return an object, which `body` sets unless it fails.
template <typename Handle, typename Body>
Handle create(const char *name, cl_int *status, Body body) {
  Handle object = nullptr;
  cl_int result = serve(name, [&] { return body(object); });
  if (status)
    *status = result;
  return object;
}

template <typename T>
cl_int retain(const char *name, T *object) {
  return serve(name, [&] {
    requireLive(object);
    ++object->references;
    return CL_SUCCESS;
  });
}

/// This never fails, not even on a lost device.
template <typename T>
cl_int release(T *object) {
  std::scoped_lock lock(driverMutex());
  requireLive(object);
  if (--object->references == 0) {
    noteDestroyed(object);
    delete object;
  }
  return CL_SUCCESS;
}

/// Where the reply to a query goes.
struct Question {
  /// Replies with the entry for `which`.
  [[nodiscard]] cl_int
  answer(const std::map<cl_uint, std::string> &replies) const;

  cl_uint which;
  std::size_t room;
  void *value;
  std::size_t *size;
};

template <typename T>
std::string replyOfAll(const std::vector<T> &values) {
  std::string bytes;
  for (const T &value : values)
    bytes += reply(value);
  return bytes;
}

/// Work keeps the bytes that it uses, as it would the buffer.
using Bytes = std::shared_ptr<std::vector<char>>;

} // namespace hetero::test::fake::opencl

struct _cl_context : hetero::test::fake::opencl::Counted {
  std::vector<cl_device_id> devices;
};

struct _cl_command_queue : hetero::test::fake::opencl::Counted {
  cl_context context;
  cl_device_id device;
  cl_command_queue_properties properties;
  std::shared_ptr<hetero::test::fake::Backlog> backlog;
  /// How much of the backlog the device has been given.
  std::shared_ptr<std::size_t> flushed = std::make_shared<std::size_t>();
};

struct _cl_mem : hetero::test::fake::opencl::Counted {
  cl_context context;
  hetero::test::fake::opencl::Bytes bytes;
};

#endif // HETERO_TEST_RUNTIME_FAKE_OPENCL_H
