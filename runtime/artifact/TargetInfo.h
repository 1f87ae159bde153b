// What the compiler needs to know about a device.

#ifndef HETERO_RUNTIME_ARTIFACT_TARGETINFO_H
#define HETERO_RUNTIME_ARTIFACT_TARGETINFO_H

#include <cstdint>
#include <string>

namespace hetero::runtime {

/// A limit of 0 stands for the target's usual value.
struct TargetInfo {
  /// `sm_90a`, `sm_80` and so on, `spirv-gpu`, `spirv-cpu` or `host`.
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
};

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_ARTIFACT_TARGETINFO_H
