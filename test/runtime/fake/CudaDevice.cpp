// The fake CUDA driver: devices, contexts and memory.

#include "test/runtime/fake/Cuda.h"

#include <cstring>
#include <list>
#include <utility>

using namespace hetero::test::fake;

namespace {

CUctx_st contexts[] = {{0}, {1}, {2}};
thread_local CUcontext contextStack[8];
thread_local int contextDepth = 0;
thread_local CUstreamCaptureMode captureMode = CU_STREAM_CAPTURE_MODE_GLOBAL;

CUresult enqueue(const char *name, CUstream stream, const Work &work) {
  return serve(name, Call::Plain, [&] { return append(stream, work); });
}

template <typename T = void>
T *pointerOf(CUdeviceptr pointer) {
  return reinterpret_cast<T *>(pointer);
}

template <typename T>
CUresult fill(const char *name, CUdeviceptr to, T value, size_t count,
              CUstream stream) {
  return enqueue(name, stream,
                 [=] { std::fill_n(pointerOf<T>(to), count, value); });
}

CUresult allocate(const char *name, void **memory, size_t bytes) {
  return serve(name, Call::Unsafe, [&] {
    if (bytes > state().largestAllocation)
      return CUDA_ERROR_OUT_OF_MEMORY;
    *memory = std::aligned_alloc(256, (bytes + 255) / 256 * 256);
    std::memset(*memory, 0xff, bytes);
    noteCreated(*memory);
    return CUDA_SUCCESS;
  });
}

} // namespace

CUcontext hetero::test::fake::currentContext() {
  return contextDepth == 0 ? nullptr : contextStack[contextDepth - 1];
}

void *hetero::test::fake::makeCudaContext(int device, int multiprocessors) {
  static auto *made = new std::list<CUctx_st>;
  return &made->emplace_back(
      device, multiprocessors ? &contexts[device] : nullptr, multiprocessors);
}

CUresult hetero::test::fake::admit(const char *name, Call kind) {
  if (kind >= Call::Plain && !currentContext())
    return CUDA_ERROR_INVALID_CONTEXT;
  if (kind == Call::Unsafe && openCaptures > 0 &&
      captureMode != CU_STREAM_CAPTURE_MODE_RELAXED)
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  if (kind == Call::Cleanup ||
      (kind == Call::Thread && state().fault == Fault::LostDevice))
    return CUDA_SUCCESS;
  // cuda.h turns some names into those of their second versions.
  std::string_view call = name;
  std::optional<Fault> fault = faultOf(call.substr(0, call.find("_v2")));
  if (!fault)
    return CUDA_SUCCESS;
  return fault == Fault::LostDevice    ? CUDA_ERROR_ILLEGAL_ADDRESS
         : fault == Fault::OutOfMemory ? CUDA_ERROR_OUT_OF_MEMORY
                                       : CUDA_ERROR_UNKNOWN;
}

extern "C" {

CUresult cuInit(unsigned) {
  return serve(__func__, Call::Global,
               [] { return static_cast<CUresult>(state().initResult); });
}
CUresult cuGetErrorName(CUresult error, const char **name) {
  *name = error == CUDA_ERROR_INVALID_PTX ? "CUDA_ERROR_INVALID_PTX"
                                          : "CUDA_ERROR_FAKE";
  return CUDA_SUCCESS;
}
CUresult cuGetErrorString(CUresult, const char **text) {
  *text = "a fake cause";
  return CUDA_SUCCESS;
}
CUresult cuDriverGetVersion(int *version) {
  return answer(__func__, Call::Global, version, 12080);
}
CUresult cuDeviceGetCount(int *count) {
  return answer(__func__, Call::Global, count, std::size(contexts));
}
CUresult cuDeviceGet(CUdevice *device, int index) {
  return answer(__func__, Call::Global, device, index);
}
CUresult cuDeviceGetName(char *name, int length, CUdevice) {
  return serve(__func__, Call::Global,
               [&] { std::strncpy(name, "Fake GPU", length); });
}
CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) {
  return answer(__func__, Call::Global, uuid,
                CUuuid{{static_cast<char>(device + 1)}});
}
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which,
                              CUdevice device) {
  const std::map<CUdevice_attribute, int> values{
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device == 2 ? 6 : 9},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, state().computeMode},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, kMultiprocessors},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1024},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 227 << 10},
      {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 50 << 20},
      {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 2619000},
      {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 5120}};
  return answer(__func__, Call::Global, value, values.at(which));
}
CUresult cuDeviceTotalMem(size_t *bytes, CUdevice) {
  return answer(__func__, Call::Global, bytes, size_t{80} << 30);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  return answer(__func__, Call::Global, context, &contexts[device]);
}
CUresult cuCtxGetCurrent(CUcontext *context) {
  return answer(__func__, Call::Thread, context, currentContext());
}
CUresult cuCtxGetDevice(CUdevice *device) {
  return serve(__func__, Call::Plain,
               [&] { *device = currentContext()->device; });
}
CUresult cuCtxFromGreenCtx(CUcontext *context, CUgreenCtx green) {
  return answer(__func__, Call::Global, context,
                reinterpret_cast<CUcontext>(green));
}
CUresult cuGreenCtxGetDevResource(CUgreenCtx green, CUdevResource *resource,
                                  CUdevResourceType type) {
  return serve(__func__, Call::Global, [&] {
    *resource = {.type = type};
    resource->sm.smCount = reinterpret_cast<CUcontext>(green)->multiprocessors;
  });
}
CUresult cuCtxPushCurrent(CUcontext context) {
  return serve(__func__, Call::Thread,
               [&] { contextStack[contextDepth++] = context; });
}
CUresult cuCtxPopCurrent(CUcontext *context) {
  return serve("", Call::Cleanup,
               [&] { *context = contextStack[--contextDepth]; });
}
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
  bool restores = captureMode == CU_STREAM_CAPTURE_MODE_RELAXED;
  return serve(__func__, restores ? Call::Cleanup : Call::Thread,
               [&] { std::swap(captureMode, *mode); });
}

CUresult cuMemAlloc(CUdeviceptr *pointer, size_t bytes) {
  void *memory = nullptr;
  CUresult result = allocate(__func__, &memory, bytes);
  *pointer = reinterpret_cast<CUdeviceptr>(memory);
  return result;
}
CUresult cuMemHostAlloc(void **memory, size_t bytes, unsigned) {
  return allocate(__func__, memory, bytes);
}
CUresult cuMemFreeHost(void *memory) {
  return serve("", Call::Cleanup, [&] {
    noteDestroyed(memory);
    std::free(memory);
  });
}
CUresult cuMemFree(CUdeviceptr pointer) {
  return cuMemFreeHost(pointerOf(pointer));
}
CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes,
                       CUstream stream) {
  return enqueue(__func__, stream,
                 [=] { std::memcpy(pointerOf(to), pointerOf(from), bytes); });
}
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes,
                           CUstream stream) {
  std::string staged(static_cast<const char *>(from), bytes);
  return enqueue(__func__, stream,
                 [=] { std::memcpy(pointerOf(to), staged.data(), bytes); });
}
CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes,
                           CUstream stream) {
  // Into pageable memory, this copy is done when the call returns.
  return serve(__func__, Call::Unsafe, [&] {
    drain(stream);
    std::memcpy(to, pointerOf(from), bytes);
  });
}
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count,
                         CUstream stream) {
  return fill(__func__, to, value, count, stream);
}
CUresult cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count,
                          CUstream stream) {
  return fill(__func__, to, value, count, stream);
}
CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count,
                          CUstream stream) {
  return fill(__func__, to, value, count, stream);
}

} // extern "C"
