// The fake CUDA driver: modules, launches and tensor maps.

#include "test/runtime/fake/Cuda.h"

#include <cstring>

using namespace hetero::test::fake;

struct CUfunc_st {
  KernelCode kernel;
  CUcontext context;
  unsigned sharedLimit = 48 << 10;
};
struct CUmod_st {
  std::vector<std::unique_ptr<CUfunc_st>> functions;
};

namespace {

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

void writeLog(unsigned count, CUjit_option *options, void **values) {
  std::map<CUjit_option, void *> given;
  for (unsigned index = 0; index < count; ++index)
    given[options[index]] = values[index];
  std::strncpy(
      static_cast<char *>(given.at(CU_JIT_ERROR_LOG_BUFFER)), kBuildLog,
      reinterpret_cast<size_t>(given.at(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)));
}

} // namespace

extern "C" {

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count,
                            CUjit_option *options, void **values) {
  std::string_view code = static_cast<const char *>(image);
  return serve(__func__, Call::Unsafe, [&] {
    if (code == kStaleBinary)
      return CUDA_ERROR_INVALID_IMAGE;
    // CUDA 12.8, which this claims to be, knows PTX 8.7.
    if (code.starts_with(".version 9."))
      return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
    if (code == kBadCode) {
      writeLog(count, options, values);
      return CUDA_ERROR_INVALID_PTX;
    }
    state().builds += code.starts_with(kBinaryMark) ? 0 : 1;
    *module = created(new CUmod_st);
    return CUDA_SUCCESS;
  });
}
CUresult cuModuleUnload(CUmodule module) { return destroy(module); }
CUresult cuModuleGetFunction(CUfunction *function, CUmodule module,
                             const char *name) {
  return serve(__func__, Call::Plain, [&] {
    if (!state().kernels.contains(name))
      return CUDA_ERROR_NOT_FOUND;
    module->functions.push_back(
        std::make_unique<CUfunc_st>(state().kernels[name], currentContext()));
    *function = module->functions.back().get();
    return CUDA_SUCCESS;
  });
}
// Only the report asks for these two, and it does without an answer.
CUresult cuFuncGetAttribute(int *, CUfunction_attribute, CUfunction) {
  return CUDA_ERROR_NOT_SUPPORTED;
}
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *, CUfunction, int,
                                                     size_t) {
  return CUDA_ERROR_NOT_SUPPORTED;
}
CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute which,
                            int value) {
  return serve(__func__, Call::Plain, [&] {
    if (which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
      function->sharedLimit = value;
  });
}
CUresult cuOccupancyMaxActiveClusters(int *clusters, CUfunction,
                                      const CUlaunchConfig *config) {
  return describe(*config).cluster > 1
             ? answer(__func__, Call::Plain, clusters, kActiveClusters)
             : CUDA_ERROR_INVALID_VALUE;
}
CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function,
                          void **parameters, void **) {
  return serve(__func__, Call::Plain, [&] {
    LaunchSeen seen = state().lastLaunch = describe(*config);
    bool isLoaded = function->context == currentContext() ||
                    function->context == currentContext()->primary;
    if (!isLoaded || seen.blocks == 0 || seen.blocks % seen.cluster != 0 ||
        seen.sharedBytes > function->sharedLimit ||
        config->gridDimY * config->gridDimZ * config->blockDimY *
                config->blockDimZ !=
            1)
      return CUDA_ERROR_INVALID_VALUE;
    if (state().dropsLaunches)
      return CUDA_SUCCESS;
    std::vector<std::string> arguments;
    arguments.reserve(function->kernel.parameterBytes.size());
    for (std::size_t bytes : function->kernel.parameterBytes)
      arguments.emplace_back(static_cast<char *>(*parameters++), bytes);
    return append(config->hStream,
                  kernelWork(function->kernel, seen.blocks, arguments));
  });
}
static CUresult encodeMap(const char *call, CUtensorMap *map,
                          CUtensorMapDataType type, cuuint32_t rank,
                          void *address, const cuuint64_t *sizes,
                          const cuuint64_t *strides, const cuuint32_t *box,
                          const cuuint32_t *steps, CUtensorMapSwizzle swizzle,
                          CUtensorMapL2promotion promotion) {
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
  return serve(call, Call::Plain, [&] {
    ++state().mapsEncoded;
    static_assert(sizeof fields <= sizeof *map);
    std::memcpy(map, &fields, sizeof fields);
    return isLegal ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
  });
}

CUresult cuTensorMapEncodeTiled(
    CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *address,
    const cuuint64_t *sizes, const cuuint64_t *strides, const cuuint32_t *box,
    const cuuint32_t *steps, CUtensorMapInterleave, CUtensorMapSwizzle swizzle,
    CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill) {
  return encodeMap(__func__, map, type, rank, address, sizes, strides, box,
                   steps, swizzle, promotion);
}

CUresult cuTensorMapEncodeIm2col(
    CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *address,
    const cuuint64_t *sizes, const cuuint64_t *strides, const int *lower,
    const int *upper, cuuint32_t channels, cuuint32_t pixels,
    const cuuint32_t *steps, CUtensorMapInterleave, CUtensorMapSwizzle swizzle,
    CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill) {
  // The box of the windows' corners may not be empty.
  for (unsigned axis = 1; axis + 1 < rank; ++axis)
    if (lower[axis - 1] - upper[axis - 1] >= static_cast<int>(sizes[axis]) ||
        steps[axis] > 8)
      return CUDA_ERROR_INVALID_VALUE;
  std::array<cuuint32_t, 5> box = {channels, pixels}, ones = {1, 1, 1, 1, 1};
  return encodeMap(__func__, map, type, rank, address, sizes, strides,
                   box.data(), ones.data(), swizzle, promotion);
}

} // extern "C"
