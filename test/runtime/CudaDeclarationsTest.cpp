// The runtime's declarations of the CUDA driver agree with the real cuda.h.

#include "runtime/cuda/Driver.h"

#include <cuda.h>
#include <gtest/gtest.h>

namespace hetero::runtime::cuda {
namespace {

/// What the calling convention sees of a type, through any pointers.
template <typename T>
std::string abiOf() {
  using Plain = std::remove_cv_t<T>;
  if constexpr (std::is_pointer_v<Plain>)
    return "*" + abiOf<std::remove_pointer_t<Plain>>();
  else if constexpr (requires { sizeof(Plain); })
    return (std::is_floating_point_v<Plain> ? "f" : "") +
           std::to_string(sizeof(Plain));
  else
    return "opaque";
}

template <typename Returned, typename... Parameters>
std::string abiOf(Returned (*)(Parameters...)) {
  return (abiOf<Returned>() + ... + (" " + abiOf<Parameters>()));
}

#define HETERO_QUOTE(text) #text
#define HETERO_SYMBOL_OF(function) HETERO_QUOTE(function)

TEST(CudaDeclarations, FunctionsHaveTheSameParameters) {
#define HETERO_CHECK(name, suffix, ...)                                        \
  EXPECT_EQ(abiOf(CudaDriver{}.name.unchecked), abiOf(decltype(&cu##name){}))  \
      << #name;
  HETERO_CUDA_FUNCTIONS(HETERO_CHECK)
  HETERO_CUDA_OPTIONAL_FUNCTIONS(HETERO_CHECK)
#undef HETERO_CHECK
}

TEST(CudaDeclarations, SymbolsAreTheVersionsThatTheHeaderCalls) {
  // Its second version came with CUDA 12.8, and older drivers lack that.
#undef cuEventElapsedTime
#define HETERO_CHECK(name, suffix, ...)                                        \
  EXPECT_STREQ("cu" #name suffix, HETERO_SYMBOL_OF(cu##name));
  HETERO_CUDA_FUNCTIONS(HETERO_CHECK)
  HETERO_CUDA_OPTIONAL_FUNCTIONS(HETERO_CHECK)
#undef HETERO_CHECK
}

TEST(CudaDeclarations, ConstantsHaveTheSameValues) {
#define HETERO_CHECK(name, value, theirs) EXPECT_EQ(name, int{theirs});
  HETERO_CUDA_CONSTANTS(HETERO_CHECK)
#undef HETERO_CHECK
#define HETERO_CHECK(value, theirs) EXPECT_EQ(value, int{theirs});
  HETERO_CUDA_FATAL_ERRORS(HETERO_CHECK)
#undef HETERO_CHECK
  EXPECT_EQ(reinterpret_cast<CUstream>(kLegacyStream), CU_STREAM_LEGACY);
  EXPECT_EQ(reinterpret_cast<CUstream>(kPerThreadStream), CU_STREAM_PER_THREAD);
}

TEST(CudaDeclarations, StructuresHaveTheSameLayout) {
  EXPECT_EQ(sizeof(LaunchAttribute), sizeof(CUlaunchAttribute));
  EXPECT_EQ(offsetof(LaunchAttribute, value),
            offsetof(CUlaunchAttribute, value));
  EXPECT_EQ(offsetof(LaunchConfig, block), offsetof(CUlaunchConfig, blockDimX));
  EXPECT_EQ(offsetof(LaunchConfig, sharedBytes),
            offsetof(CUlaunchConfig, sharedMemBytes));
  EXPECT_EQ(offsetof(LaunchConfig, stream), offsetof(CUlaunchConfig, hStream));
  EXPECT_EQ(offsetof(LaunchConfig, attributes),
            offsetof(CUlaunchConfig, attrs));
  EXPECT_EQ(offsetof(LaunchConfig, attributeCount),
            offsetof(CUlaunchConfig, numAttrs));
  EXPECT_EQ(offsetof(DeviceResource, multiprocessors),
            offsetof(CUdevResource, sm.smCount));
  EXPECT_GE(alignof(TensorMap), alignof(CUtensorMap));
}

} // namespace
} // namespace hetero::runtime::cuda
