// How the fake CUDA driver serves a call. It is defined against the real
// cuda.h, so the runtime's own declarations meet NVIDIA's in every call.

#ifndef HETERO_TEST_RUNTIME_FAKE_CUDA_H
#define HETERO_TEST_RUNTIME_FAKE_CUDA_H

#include "test/runtime/fake/Core.h"

#include <cuda.h>

struct CUctx_st {
  CUdevice device = 0;
  /// For a green context: the primary one, whose modules it shares.
  CUcontext primary = nullptr;
  unsigned multiprocessors = 0;
};

namespace hetero::test::fake {

enum class Call {
  Global,  ///< Needs no context.
  Thread,  ///< Concerns the calling thread, so it works on a lost device.
  Plain,   ///< Needs a current context, as do the rest.
  Unsafe,  ///< Needs relaxed mode during a capture.
  Cleanup, ///< Never fails.
};

CUcontext currentContext();
inline int openCaptures = 0;

/// Gives the reason, if any, why a call cannot be served now.
CUresult admit(const char *name, Call kind);

template <typename Body>
CUresult serve(const char *name, Call kind, Body body) {
  std::scoped_lock lock(driverMutex());
  if (CUresult refusal = admit(name, kind))
    return refusal;
  if constexpr (std::is_void_v<decltype(body())>) {
    body();
    return CUDA_SUCCESS;
  } else {
    return body();
  }
}

template <typename T, typename U>
CUresult answer(const char *name, Call kind, T *to, U value) {
  return serve(name, kind, [&] { *to = value; });
}

template <typename T, typename Make>
CUresult create(const char *name, T **object, Make make) {
  return serve(name, Call::Plain, [&] { *object = created(new T(make())); });
}

template <typename T>
CUresult destroy(T *object) {
  return serve("", Call::Cleanup, [&] {
    noteDestroyed(object);
    delete object;
  });
}

/// Adds work to a stream, or to the graph that it is capturing. These two need
/// the driver's lock.
CUresult append(CUstream stream, Work work);
void drain(CUstream stream);

} // namespace hetero::test::fake

#endif // HETERO_TEST_RUNTIME_FAKE_CUDA_H
