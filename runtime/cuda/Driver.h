// The part of the CUDA driver API that Hetero uses, declared here so that
// building needs no toolkit. A test compares all of it with the real cuda.h.

#ifndef HETERO_RUNTIME_CUDA_DRIVER_H
#define HETERO_RUNTIME_CUDA_DRIVER_H

#include "hetero/Export.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace hetero::runtime::cuda {

using Result = int;
using Handle = void *; ///< A context, module, function, stream, event or graph.
using Pointer = std::uint64_t;

/// X(our name, value, the name in cuda.h)
#define HETERO_CUDA_CONSTANTS(X)                                               \
  X(kSuccess, 0, CUDA_SUCCESS)                                                 \
  X(kOutOfMemory, 2, CUDA_ERROR_OUT_OF_MEMORY)                                 \
  X(kNotInitialized, 3, CUDA_ERROR_NOT_INITIALIZED)                            \
  X(kStubLibrary, 34, CUDA_ERROR_STUB_LIBRARY)                                 \
  X(kUnavailable, 46, CUDA_ERROR_DEVICE_UNAVAILABLE)                           \
  X(kNoDevice, 100, CUDA_ERROR_NO_DEVICE)                                      \
  X(kNoBinary, 209, CUDA_ERROR_NO_BINARY_FOR_GPU)                              \
  X(kInvalidPtx, 218, CUDA_ERROR_INVALID_PTX)                                  \
  X(kNoCompiler, 221, CUDA_ERROR_JIT_COMPILER_NOT_FOUND)                       \
  X(kUnsupportedPtx, 222, CUDA_ERROR_UNSUPPORTED_PTX_VERSION)                  \
  X(kCompilerDisabled, 223, CUDA_ERROR_JIT_COMPILATION_DISABLED)               \
  X(kNotReady, 600, CUDA_ERROR_NOT_READY)                                      \
  X(kOutOfResources, 701, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES)                  \
  X(kDriverMismatch, 803, CUDA_ERROR_SYSTEM_DRIVER_MISMATCH)                   \
  X(kComputeMode, 20, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE)                        \
  X(kProhibited, 2, CU_COMPUTEMODE_PROHIBITED)                                 \
  X(kMaxThreads, 1, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)                 \
  X(kMultiprocessors, 16, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)            \
  X(kClockKilohertz, 13, CU_DEVICE_ATTRIBUTE_CLOCK_RATE)                       \
  X(kResidentThreads, 39, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)  \
  X(kMemoryKilohertz, 36, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)               \
  X(kMemoryBusBits, 37, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH)           \
  X(kL2Bytes, 38, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)                           \
  X(kMajor, 75, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)                  \
  X(kMinor, 76, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)                  \
  X(kMaxShared, 97, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)     \
  X(kStaticShared, 1, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)                     \
  X(kLocalBytes, 3, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)                        \
  X(kRegisters, 4, CU_FUNC_ATTRIBUTE_NUM_REGS)                                 \
  X(kDynamicShared, 8, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)        \
  X(kLargeClusters, 14, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED)   \
  X(kErrorLog, 5, CU_JIT_ERROR_LOG_BUFFER)                                     \
  X(kErrorLogBytes, 6, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)                     \
  X(kSplitCompile, 34, CU_JIT_SPLIT_COMPILE)                                   \
  X(kClusterSize, 4, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)                    \
  X(kDependentLaunch, 6,                                                       \
    CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)                     \
  X(kNonBlocking, 1, CU_STREAM_NON_BLOCKING)                                   \
  X(kNotCapturing, 0, CU_STREAM_CAPTURE_STATUS_NONE)                           \
  X(kRelaxedCapture, 2, CU_STREAM_CAPTURE_MODE_RELAXED)                        \
  X(kMultiprocessorResource, 1, CU_DEV_RESOURCE_TYPE_SM)                       \
  X(kUntimed, 2, CU_EVENT_DISABLE_TIMING)                                      \
  X(kPortable, 1, CU_MEMHOSTALLOC_PORTABLE)                                    \
  X(kDeviceMapped, 2, CU_MEMHOSTALLOC_DEVICEMAP)                               \
  X(kMapU8, 0, CU_TENSOR_MAP_DATA_TYPE_UINT8)                                  \
  X(kMapU16, 1, CU_TENSOR_MAP_DATA_TYPE_UINT16)                                \
  X(kMapU32, 2, CU_TENSOR_MAP_DATA_TYPE_UINT32)                                \
  X(kMapU64, 4, CU_TENSOR_MAP_DATA_TYPE_UINT64)                                \
  X(kMapTf32, 11, CU_TENSOR_MAP_DATA_TYPE_TFLOAT32)                            \
  X(kNoInterleave, 0, CU_TENSOR_MAP_INTERLEAVE_NONE)                           \
  X(kNoSwizzle, 0, CU_TENSOR_MAP_SWIZZLE_NONE)                                 \
  X(kSwizzle32, 1, CU_TENSOR_MAP_SWIZZLE_32B)                                  \
  X(kSwizzle64, 2, CU_TENSOR_MAP_SWIZZLE_64B)                                  \
  X(kSwizzle128, 3, CU_TENSOR_MAP_SWIZZLE_128B)                                \
  X(kPromote128, 2, CU_TENSOR_MAP_L2_PROMOTION_L2_128B)                        \
  X(kFillZeros, 0, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE)

/// The errors after which a context never works again.
/// X(value, the name in cuda.h)
#define HETERO_CUDA_FATAL_ERRORS(X)                                            \
  X(4, CUDA_ERROR_DEINITIALIZED)                                               \
  X(214, CUDA_ERROR_ECC_UNCORRECTABLE)                                         \
  X(220, CUDA_ERROR_NVLINK_UNCORRECTABLE)                                      \
  X(226, CUDA_ERROR_CONTAINED)                                                 \
  X(700, CUDA_ERROR_ILLEGAL_ADDRESS)                                           \
  X(702, CUDA_ERROR_LAUNCH_TIMEOUT)                                            \
  X(709, CUDA_ERROR_CONTEXT_IS_DESTROYED)                                      \
  X(710, CUDA_ERROR_ASSERT)                                                    \
  X(714, CUDA_ERROR_HARDWARE_STACK_ERROR)                                      \
  X(715, CUDA_ERROR_ILLEGAL_INSTRUCTION)                                       \
  X(716, CUDA_ERROR_MISALIGNED_ADDRESS)                                        \
  X(717, CUDA_ERROR_INVALID_ADDRESS_SPACE)                                     \
  X(718, CUDA_ERROR_INVALID_PC)                                                \
  X(719, CUDA_ERROR_LAUNCH_FAILED)                                             \
  X(721, CUDA_ERROR_TENSOR_MEMORY_LEAK)                                        \
  X(810, CUDA_ERROR_MPS_CLIENT_TERMINATED)                                     \
  X(911, CUDA_ERROR_EXTERNAL_DEVICE)

#define HETERO_DEFINE(name, value, theirs) inline constexpr int name = value;
HETERO_CUDA_CONSTANTS(HETERO_DEFINE)
#undef HETERO_DEFINE

/// Handles that stand for a default stream, as does null for the first.
inline constexpr std::uintptr_t kLegacyStream = 1, kPerThreadStream = 2;

struct LaunchAttribute {
  int id = 0;
  alignas(8) std::array<unsigned, 16> value{};
};

struct LaunchConfig {
  std::array<unsigned, 3> grid{1, 1, 1};
  std::array<unsigned, 3> block{1, 1, 1};
  unsigned sharedBytes = 0;
  Handle stream = nullptr;
  LaunchAttribute *attributes = nullptr;
  unsigned attributeCount = 0;
};

struct alignas(128) TensorMap {
  std::array<std::uint64_t, 16> opaque{};
};

using Uuid = std::array<unsigned char, 16>;

/// What a green context has of a device. The driver writes all of it.
struct DeviceResource {
  int type = 0;
  std::array<unsigned char, 92> internal{};
  unsigned multiprocessors = 0;
  std::array<unsigned char, 44> rest{};
};

/// X(name without "cu", the symbol's version suffix, parameters...). The newest
/// of them, which encode tensor maps, came with CUDA 12.0.
// clang-format off
#define HETERO_CUDA_FUNCTIONS(X)                                               \
  X(Init, "", unsigned)                                                        \
  X(GetErrorName, "", Result, const char **)                                   \
  X(GetErrorString, "", Result, const char **)                                 \
  X(DriverGetVersion, "", int *)                                               \
  X(DeviceGetCount, "", int *)                                                 \
  X(DeviceGet, "", int *, int)                                                 \
  X(DeviceGetName, "", char *, int, int)                                       \
  X(DeviceGetUuid, "_v2", Uuid *, int)                                         \
  X(DeviceGetAttribute, "", int *, int, int)                                   \
  X(DeviceTotalMem, "_v2", std::size_t *, int)                                 \
  X(DevicePrimaryCtxRetain, "", Handle *, int)                                 \
  X(CtxGetCurrent, "", Handle *)                                               \
  X(CtxGetDevice, "", int *)                                                   \
  X(CtxPushCurrent, "_v2", Handle)                                             \
  X(CtxPopCurrent, "_v2", Handle *)                                            \
  X(MemAlloc, "_v2", Pointer *, std::size_t)                                   \
  X(MemFree, "_v2", Pointer)                                                   \
  X(MemHostAlloc, "", void **, std::size_t, unsigned)                          \
  X(MemFreeHost, "", void *)                                                   \
  X(MemcpyAsync, "", Pointer, Pointer, std::size_t, Handle)                    \
  X(MemcpyHtoDAsync, "_v2", Pointer, const void *, std::size_t, Handle)        \
  X(MemcpyDtoHAsync, "_v2", void *, Pointer, std::size_t, Handle)              \
  X(MemsetD8Async, "", Pointer, unsigned char, std::size_t, Handle)            \
  X(MemsetD16Async, "", Pointer, unsigned short, std::size_t, Handle)          \
  X(MemsetD32Async, "", Pointer, unsigned, std::size_t, Handle)                \
  X(ModuleLoadDataEx, "", Handle *, const void *, unsigned, int *, void **)    \
  X(ModuleUnload, "", Handle)                                                  \
  X(ModuleGetFunction, "", Handle *, Handle, const char *)                     \
  X(FuncGetAttribute, "", int *, int, Handle)                                  \
  X(FuncSetAttribute, "", Handle, int, int)                                    \
  X(OccupancyMaxActiveBlocksPerMultiprocessor, "", int *, Handle, int,         \
    std::size_t)                                                               \
  X(OccupancyMaxActiveClusters, "", int *, Handle, const LaunchConfig *)       \
  X(LaunchKernelEx, "", const LaunchConfig *, Handle, void **, void **)        \
  X(TensorMapEncodeTiled, "", TensorMap *, int, std::uint32_t, void *,         \
    const std::uint64_t *, const std::uint64_t *, const std::uint32_t *,       \
    const std::uint32_t *, int, int, int, int)                                 \
  X(TensorMapEncodeIm2col, "", TensorMap *, int, std::uint32_t, void *,        \
    const std::uint64_t *, const std::uint64_t *, const int *, const int *,    \
    std::uint32_t, std::uint32_t, const std::uint32_t *, int, int, int, int)   \
  X(StreamCreate, "", Handle *, unsigned)                                      \
  X(StreamDestroy, "_v2", Handle)                                              \
  X(StreamGetCtx, "", Handle, Handle *)                                        \
  X(StreamSynchronize, "", Handle)                                             \
  X(StreamWaitEvent, "", Handle, Handle, unsigned)                             \
  X(StreamIsCapturing, "", Handle, int *)                                      \
  X(StreamBeginCapture, "_v2", Handle, int)                                    \
  X(StreamEndCapture, "", Handle, Handle *)                                    \
  X(ThreadExchangeStreamCaptureMode, "", int *)                                \
  X(EventCreate, "", Handle *, unsigned)                                       \
  X(EventDestroy, "_v2", Handle)                                               \
  X(EventRecord, "", Handle, Handle)                                           \
  X(EventQuery, "", Handle)                                                    \
  X(EventSynchronize, "", Handle)                                              \
  X(EventElapsedTime, "", float *, Handle, Handle)                             \
  X(GraphInstantiateWithFlags, "", Handle *, Handle, unsigned long long)       \
  X(GraphLaunch, "", Handle, Handle)                                           \
  X(GraphDestroy, "", Handle)                                                  \
  X(GraphExecDestroy, "", Handle)

/// These came with CUDA 12.3 or, with green contexts, 12.4. They stay null
/// before that.
#define HETERO_CUDA_OPTIONAL_FUNCTIONS(X)                                      \
  X(StreamGetGreenCtx, "", Handle, Handle *)                                   \
  X(CtxFromGreenCtx, "", Handle *, Handle)                                     \
  X(GreenCtxGetDevResource, "", Handle, DeviceResource *, int)                  \
  X(StreamGetCaptureInfo, "_v3", Handle, int *, std::uint64_t *, Handle *,     \
    const Handle **, const std::uint64_t **, std::size_t *)
// clang-format on

/// Throws an error that names the call, the cause and, if known, the remedy.
[[noreturn]] void throwDriverError(const char *call, Result result,
                                   std::string_view subject = "",
                                   std::string_view log = "");

/// A driver function. Calling it throws if it fails; `unchecked` does not.
template <typename... Parameters>
struct CudaEntry {
  void operator()(Parameters... arguments) const {
    if (Result result = unchecked(arguments...); result != kSuccess)
      throwDriverError(name, result);
  }

  const char *name;
  Result (*unchecked)(Parameters...) = nullptr;
};

struct CudaDriver {
#define HETERO_DECLARE(name, suffix, ...)                                      \
  CudaEntry<__VA_ARGS__> name{"cu" #name};
  HETERO_CUDA_FUNCTIONS(HETERO_DECLARE)
  HETERO_CUDA_OPTIONAL_FUNCTIONS(HETERO_DECLARE)
#undef HETERO_DECLARE
};

/// Loads libcuda.so.1 on first use, and throws if that fails.
/// Measurements may replace an entry while no queue is at work.
HETERO_API CudaDriver &driver();

} // namespace hetero::runtime::cuda

#endif // HETERO_RUNTIME_CUDA_DRIVER_H
