// What the compiler needs to know about a device.

#ifndef HETERO_RUNTIME_ARTIFACT_TARGETINFO_H
#define HETERO_RUNTIME_ARTIFACT_TARGETINFO_H

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace hetero::runtime {

/// The cooperative matrices of a Vulkan device, as in `ir::Target`.
struct MatrixSupport {
  std::int64_t subgroupThreads = 0;
  std::array<std::int64_t, 2> shape = {};
  std::array<std::int64_t, 3> depths = {}; ///< For f16, bf16 and bytes.
};

/// A limit of 0 stands for the target's usual value.
struct TargetInfo {
  /// `sm_90a`, `sm_80` and so on, `vulkan`, `spirv-gpu`, `spirv-cpu` or `host`.
  std::string name;
  /// An `sm_` target that is reached through OpenCL, not the CUDA driver.
  bool throughOpenCL = false;
  bool hasF64 = true;
  std::int64_t multiprocessors = 0;
  std::int64_t sharedBytes = 0; ///< The most that one block may have.
  std::int64_t maxThreads = 0;  ///< To a block.
  std::int64_t simdBytes = 0;   ///< Of a CPU's vector registers.
  std::int64_t cacheBytes = 0;  ///< A GPU's L2.
  std::int64_t gigabytesPerSecond = 0;
  /// Of all of one kernel's parameters together, or 0 if that is not known.
  std::int64_t maxParameterBytes = 0;
  bool hasVnni = false; ///< For vectors of `simdBytes`.

  // For Vulkan alone, as in `ir::Target`.
  std::int64_t sharedPoolBytes = 0;
  std::int64_t accumulatorRegisters = 0;
  std::optional<MatrixSupport> matrices; ///< Unset for the usual ones.
};

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_ARTIFACT_TARGETINFO_H
