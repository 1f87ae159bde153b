// The devices that Hetero compiles for, and their limits.

#ifndef HETERO_DIALECTS_HETERO_TARGET_H
#define HETERO_DIALECTS_HETERO_TARGET_H

#include "llvm/ADT/Hashing.h"
#include "llvm/ADT/StringRef.h"

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace hetero::ir {

inline constexpr int64_t kWarpThreads = 32;
inline constexpr int64_t kWarpgroupThreads = 128;
/// The widest access of one thread, and what `aligned` views are aligned to.
inline constexpr int64_t kVectorBytes = 16;

/// The value of `#hetero.target`.
struct Target {
  enum class Kind : uint8_t { Nvidia, SpirvGpu, SpirvCpu, Host, Vulkan };

  Kind kind = Kind::SpirvGpu;
  int64_t chip = 0;    ///< NVIDIA's compute capability, such as 86.
  bool hopper = false; ///< sm_90a, whose code loads on no other chip.
  bool opencl = false; ///< Kernels follow OpenCL's conventions.
  bool f64 = true;
  bool vnni = false; ///< x86's dot products of bytes, as wide as `simdBytes`.
  int64_t multiprocessors = 0;
  int64_t sharedBytes = 0; ///< The most that one block may have.
  int64_t maxThreads = 0;
  int64_t parameterBytes = 0; ///< Of all of one kernel's parameters together.
  int64_t simdBytes = 0;
  int64_t cacheBytes = 0;
  int64_t gigabytesPerSecond = 0;

  // Vulkan runs on every maker's GPUs, so these come from the device.

  /// The shared memory that the blocks on one multiprocessor divide among them.
  int64_t sharedPoolBytes = 0;
  /// The most registers that a thread should give to its accumulator.
  int64_t accumulatorRegisters = 0;
  /// The threads that hold one cooperative matrix.
  int64_t subgroupThreads = 0;
  /// The M and N of a product of cooperative matrices, and its K for f16, bf16
  /// and bytes. K is 0 for a type that the device cannot multiply.
  std::array<int64_t, 2> matrixShape = {};
  std::array<int64_t, 3> matrixDepths = {};

  /// The usual device of a name such as `sm_90a`, if it is a known one.
  static std::optional<Target> named(llvm::StringRef name);
  /// For messages: the names that `named` knows.
  static llvm::StringRef knownNames();

  std::string name() const;
  bool isCuda() const { return kind == Kind::Nvidia && !opencl; }
  bool isCpu() const { return kind == Kind::SpirvCpu || kind == Kind::Host; }
  bool isVulkan() const { return kind == Kind::Vulkan; }
  bool hasCooperativeMatrices() const {
    return matrixDepths != decltype(matrixDepths){};
  }
  bool hasMmaSync() const { return isCuda() && chip >= 80; }
  bool hasWgmma() const { return isCuda() && hopper; }
  bool hasCpAsync() const { return isCuda() && chip >= 80; }
  bool hasTma() const { return isCuda() && chip >= 90; }
  /// `setmaxnreg`, by which a producer hands its registers to the consumers.
  bool hasRegisterReallocation() const { return isCuda() && hopper; }
  bool hasDependentLaunch() const { return isCuda() && chip >= 90; }

  bool operator==(const Target &) const = default;
};

llvm::hash_code hash_value(const Target &target); // NOLINT: LLVM's name.

} // namespace hetero::ir

#endif // HETERO_DIALECTS_HETERO_TARGET_H
