// Defined against the real cuda.h, so the runtime's own declarations meet
// NVIDIA's in every call.

#include "test/runtime/FakeCuda.h"

#include <cuda.h>

#include <cstring>
#include <memory>
#include <mutex>
#include <utility>

using namespace hetero::test::fake;
using Work = std::function<void()>;

namespace {

/// Events keep it alive after its stream is destroyed.
struct Backlog {
  void runUntil(std::size_t end) {
    for (; done < end; --state().unfinishedWork)
      std::exchange(work[done++], nullptr)();
  }
  std::vector<Work> work;
  std::size_t done = 0;
};

} // namespace

struct CUctx_st {};
struct CUgraph_st {
  std::vector<Work> work;
};
struct CUgraphExec_st : CUgraph_st {};
struct CUstream_st {
  CUcontext context;
  std::shared_ptr<Backlog> backlog = std::make_shared<Backlog>();
  std::unique_ptr<CUgraph_st> capture;
};
struct CUevent_st {
  void operator()() const {
    if (backlog)
      backlog->runUntil(end);
  }
  CUcontext context;
  bool isTimed;
  std::shared_ptr<Backlog> backlog;
  std::size_t end = 0;
};
struct CUfunc_st {
  KernelCode kernel;
  CUcontext context;
  unsigned sharedLimit = 48 << 10;
};
struct CUmod_st {
  std::vector<std::unique_ptr<CUfunc_st>> functions;
};

namespace {

std::mutex driverMutex;
CUctx_st contexts[3];
int openCaptures = 0;
thread_local CUcontext contextStack[8];
thread_local int contextDepth = 0;
thread_local CUstreamCaptureMode captureMode = CU_STREAM_CAPTURE_MODE_GLOBAL;

CUcontext current() {
  return contextDepth == 0 ? nullptr : contextStack[contextDepth - 1];
}

/// Cleanup never fails; an unsafe call needs relaxed mode during a capture.
enum class Call { Plain, Unsafe, Cleanup };

template <typename Body>
CUresult serve(const char *name, Call kind, Body body) {
  std::scoped_lock lock(driverMutex);
  if (!current())
    return CUDA_ERROR_INVALID_CONTEXT;
  if (kind == Call::Unsafe && openCaptures > 0 &&
      captureMode != CU_STREAM_CAPTURE_MODE_RELAXED)
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  if (kind != Call::Cleanup && state().callsUntilFailure > 0) {
    if (--state().callsUntilFailure == 0) {
      state().failedCall = name;
      return CUDA_ERROR_UNKNOWN;
    }
  }
  if constexpr (std::is_void_v<decltype(body())>) {
    body();
    return CUDA_SUCCESS;
  } else {
    return body();
  }
}

template <typename T, typename Make>
CUresult create(const char *name, T **object, Make make) {
  return serve(name, Call::Plain, [&] {
    *object = new T(make());
    ++state().liveObjects;
  });
}

template <typename T>
CUresult destroy(T *object) {
  return serve("", Call::Cleanup, [&] {
    delete object;
    --state().liveObjects;
  });
}

CUresult append(CUstream stream, Work work) {
  if (stream->context != current())
    return CUDA_ERROR_INVALID_HANDLE;
  state().unfinishedWork += stream->capture ? 0 : 1;
  (stream->capture ? stream->capture->work : stream->backlog->work)
      .push_back(std::move(work));
  return CUDA_SUCCESS;
}

CUresult enqueue(const char *name, CUstream stream, Work work) {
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
    ++state().liveObjects;
    return CUDA_SUCCESS;
  });
}

LaunchSeen describe(const CUlaunchConfig &config) {
  LaunchSeen seen{config.gridDimX, config.blockDimX, config.sharedMemBytes};
  for (unsigned index = 0; index < config.numAttrs; ++index) {
    const auto &[id, padding, value] = config.attrs[index];
    if (id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
      seen.cluster =
          value.clusterDim.x * value.clusterDim.y * value.clusterDim.z;
    if (id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
      seen.overlaps = value.programmaticStreamSerializationAllowed == 1;
  }
  return seen;
}

Work kernelWork(const KernelCode &kernel, int blocks, void **parameters) {
  std::vector<std::string> values;
  values.reserve(kernel.parameterBytes.size());
  for (std::size_t bytes : kernel.parameterBytes)
    values.emplace_back(static_cast<char *>(*parameters++), bytes);
  return [values, blocks, code = kernel.code]() mutable {
    std::vector<void *> pointers;
    pointers.reserve(values.size());
    for (std::string &value : values)
      pointers.push_back(value.data());
    for (int block = 0; block < blocks; ++block)
      code(pointers.data(), block, blocks, nullptr);
  };
}

template <typename T, typename U>
CUresult answer(T *to, U value) {
  *to = value;
  return CUDA_SUCCESS;
}

} // namespace

State &hetero::test::fake::state() {
  static auto *state = new State;
  return *state;
}

// The runtime calls the first version, which every driver has.
#undef cuEventElapsedTime

extern "C" {

CUresult cuInit(unsigned) { return CUDA_SUCCESS; }
CUresult cuGetErrorName(CUresult error, const char **name) {
  return answer(name, error == CUDA_ERROR_INVALID_PTX ? "CUDA_ERROR_INVALID_PTX"
                                                      : "CUDA_ERROR_FAKE");
}
CUresult cuGetErrorString(CUresult, const char **text) {
  return answer(text, "a fake cause");
}
CUresult cuDriverGetVersion(int *version) { return answer(version, 12080); }
CUresult cuDeviceGetCount(int *count) { return answer(count, 3); }
CUresult cuDeviceGet(CUdevice *device, int index) {
  return answer(device, index);
}
CUresult cuDeviceGetName(char *name, int length, CUdevice) {
  std::strncpy(name, "Fake GPU", length);
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which,
                              CUdevice device) {
  const std::map<CUdevice_attribute, int> values{
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device == 2 ? 6 : 9},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, kMultiprocessors},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1024},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 227 << 10},
      {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 50 << 20},
      {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 2619000},
      {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 5120}};
  return answer(value, values.at(which));
}
CUresult cuDeviceTotalMem(size_t *bytes, CUdevice) {
  return answer(bytes, size_t{80} << 30);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  return answer(context, &contexts[device]);
}
CUresult cuCtxGetCurrent(CUcontext *context) {
  return answer(context, current());
}
CUresult cuCtxPushCurrent(CUcontext context) {
  return answer(&contextStack[contextDepth++], context);
}
CUresult cuCtxPopCurrent(CUcontext *context) {
  return answer(context, contextStack[--contextDepth]);
}

CUresult cuMemAlloc(CUdeviceptr *pointer, size_t bytes) {
  void *memory = nullptr;
  CUresult result = allocate("cuMemAlloc", &memory, bytes);
  *pointer = reinterpret_cast<CUdeviceptr>(memory);
  return result;
}
CUresult cuMemHostAlloc(void **memory, size_t bytes, unsigned) {
  return allocate("cuMemHostAlloc", memory, bytes);
}
CUresult cuMemFreeHost(void *memory) {
  return serve("", Call::Cleanup, [&] {
    std::free(memory);
    --state().liveObjects;
  });
}
CUresult cuMemFree(CUdeviceptr pointer) {
  return cuMemFreeHost(pointerOf(pointer));
}
CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes,
                       CUstream stream) {
  return enqueue("cuMemcpyAsync", stream,
                 [=] { std::memcpy(pointerOf(to), pointerOf(from), bytes); });
}
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes,
                           CUstream stream) {
  std::string staged(static_cast<const char *>(from), bytes);
  return enqueue("cuMemcpyHtoDAsync", stream,
                 [=] { std::memcpy(pointerOf(to), staged.data(), bytes); });
}
CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes,
                           CUstream stream) {
  // Into pageable memory, this copy is done when the call returns.
  return serve("cuMemcpyDtoHAsync", Call::Unsafe, [&] {
    stream->backlog->runUntil(stream->backlog->work.size());
    std::memcpy(to, pointerOf(from), bytes);
  });
}
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count,
                         CUstream stream) {
  return fill("cuMemsetD8Async", to, value, count, stream);
}
CUresult cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count,
                          CUstream stream) {
  return fill("cuMemsetD16Async", to, value, count, stream);
}
CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count,
                          CUstream stream) {
  return fill("cuMemsetD32Async", to, value, count, stream);
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count,
                            CUjit_option *options, void **values) {
  if (std::strcmp(static_cast<const char *>(image), "bad PTX") != 0)
    return create("cuModuleLoadDataEx", module, [] { return CUmod_st{}; });
  std::map<CUjit_option, void *> given;
  for (unsigned index = 0; index < count; ++index)
    given[options[index]] = values[index];
  std::strncpy(
      static_cast<char *>(given.at(CU_JIT_ERROR_LOG_BUFFER)),
      "line 1: syntax error",
      reinterpret_cast<size_t>(given.at(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)));
  return CUDA_ERROR_INVALID_PTX;
}
CUresult cuModuleUnload(CUmodule module) { return destroy(module); }
CUresult cuModuleGetFunction(CUfunction *function, CUmodule module,
                             const char *name) {
  return serve("cuModuleGetFunction", Call::Plain, [&] {
    if (!state().kernels.contains(name))
      return CUDA_ERROR_NOT_FOUND;
    module->functions.push_back(
        std::make_unique<CUfunc_st>(state().kernels[name], current()));
    return answer(function, module->functions.back().get());
  });
}
CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute which,
                            int value) {
  return serve("cuFuncSetAttribute", Call::Plain, [&] {
    if (which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
      function->sharedLimit = value;
  });
}
CUresult cuOccupancyMaxActiveClusters(int *clusters, CUfunction,
                                      const CUlaunchConfig *config) {
  return describe(*config).cluster > 1 ? answer(clusters, kActiveClusters)
                                       : CUDA_ERROR_INVALID_VALUE;
}
CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function,
                          void **parameters, void **) {
  return serve("cuLaunchKernelEx", Call::Plain, [&] {
    LaunchSeen seen = state().lastLaunch = describe(*config);
    if (function->context != current() || seen.blocks == 0 ||
        seen.blocks % seen.cluster != 0 ||
        seen.sharedBytes > function->sharedLimit ||
        config->gridDimY * config->gridDimZ * config->blockDimY *
                config->blockDimZ !=
            1)
      return CUDA_ERROR_INVALID_VALUE;
    if (state().dropsLaunches)
      return CUDA_SUCCESS;
    return append(config->hStream,
                  kernelWork(function->kernel, static_cast<int>(seen.blocks),
                             parameters));
  });
}
CUresult cuTensorMapEncodeTiled(
    CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *address,
    const cuuint64_t *sizes, const cuuint64_t *strides, const cuuint32_t *box,
    const cuuint32_t *steps, CUtensorMapInterleave, CUtensorMapSwizzle swizzle,
    CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill) {
  MapFields fields{address, {},       {}, {}, type, static_cast<int>(rank),
                   swizzle, promotion};
  bool isLegal = reinterpret_cast<std::uintptr_t>(map) % 64 == 0 &&
                 reinterpret_cast<std::uintptr_t>(address) % 16 == 0;
  for (unsigned axis = 0; axis < rank; ++axis) {
    fields.sizes[axis] = sizes[axis];
    fields.box[axis] = box[axis];
    isLegal &= sizes[axis] > 0 && box[axis] <= 256 && steps[axis] == 1;
    if (axis + 1 < rank) {
      fields.strides[axis] = strides[axis];
      isLegal &= strides[axis] % 16 == 0 && strides[axis] >> 40 == 0;
    }
  }
  ++state().mapsEncoded;
  static_assert(sizeof fields <= sizeof *map);
  std::memcpy(map, &fields, sizeof fields);
  return isLegal ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuStreamCreate(CUstream *stream, unsigned) {
  return create("cuStreamCreate", stream,
                [] { return CUstream_st{current()}; });
}
CUresult cuStreamDestroy(CUstream stream) { return destroy(stream); }
CUresult cuStreamGetCtx(CUstream stream, CUcontext *context) {
  return answer(context, stream->context);
}
CUresult cuStreamSynchronize(CUstream stream) {
  // An error here is that of earlier work, so the stream is idle either way.
  serve("", Call::Cleanup,
        [&] { stream->backlog->runUntil(stream->backlog->work.size()); });
  return serve("cuStreamSynchronize", Call::Unsafe, [&] {
    return stream->capture ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED
                           : CUDA_SUCCESS;
  });
}
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned) {
  return serve("cuStreamWaitEvent", Call::Plain, [&] {
    return stream->capture ? CUDA_ERROR_STREAM_CAPTURE_ISOLATION
                           : append(stream, *event);
  });
}
CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
  return serve("", Call::Cleanup, [&] {
    *status = stream->capture ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                              : CU_STREAM_CAPTURE_STATUS_NONE;
  });
}
CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode) {
  return serve("cuStreamBeginCapture", Call::Plain, [&] {
    stream->capture = std::make_unique<CUgraph_st>();
    ++openCaptures;
  });
}
CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
  return serve("", Call::Cleanup, [&] {
    *graph = stream->capture.release();
    --openCaptures;
    ++state().liveObjects;
  });
}
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
  return answer(mode, std::exchange(captureMode, *mode));
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
  return create("cuEventCreate", event, [&] {
    return CUevent_st{current(), (flags & CU_EVENT_DISABLE_TIMING) == 0};
  });
}
CUresult cuEventDestroy(CUevent event) { return destroy(event); }
CUresult cuEventRecord(CUevent event, CUstream stream) {
  return serve("cuEventRecord", Call::Plain, [&] {
    if (stream->capture || event->context != stream->context)
      return CUDA_ERROR_INVALID_HANDLE;
    ++state().eventsRecorded;
    event->backlog = stream->backlog;
    return answer(&event->end, stream->backlog->work.size());
  });
}
CUresult cuEventSynchronize(CUevent event) {
  return serve("cuEventSynchronize", Call::Unsafe, [&] { (*event)(); });
}
CUresult cuEventQuery(CUevent event) {
  // Each question moves the stream on by one piece of work.
  return serve("cuEventQuery", Call::Unsafe, [&] {
    if (event->backlog->done >= event->end)
      return CUDA_SUCCESS;
    event->backlog->runUntil(event->backlog->done + 1);
    return CUDA_ERROR_NOT_READY;
  });
}
CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
  // Each piece of work takes a millisecond.
  return serve("cuEventElapsedTime", Call::Plain, [&] {
    if (!start->isTimed || !end->isTimed || end->backlog->done < end->end)
      return CUDA_ERROR_NOT_READY;
    return answer(milliseconds, static_cast<float>(end->end - start->end));
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph,
                                     unsigned long long) {
  return create("cuGraphInstantiateWithFlags", executable,
                [&] { return CUgraphExec_st{*graph}; });
}
CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return serve("cuGraphLaunch", Call::Plain, [&] {
    for (const Work &work : executable->work)
      append(stream, work);
  });
}
CUresult cuGraphDestroy(CUgraph graph) { return destroy(graph); }
CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return destroy(executable);
}

} // extern "C"
