// How a Vulkan kernel receives its parameters. The compiler and the runtime
// both follow this, and so do artifacts, so it must never change.
//
// There are no descriptors: a pointer is a buffer device address. The push
// constants are
//
//   0  u32  the number of this dispatch's first block
//   4  u32  the blocks in the whole grid, which may take several dispatches
//   8  the parameters, in order
//
// If the parameters do not fit, offset 8 has the address of a buffer that holds
// them, at the offsets that they would have had.

#ifndef HETERO_RUNTIME_ARTIFACT_SHADERABI_H
#define HETERO_RUNTIME_ARTIFACT_SHADERABI_H

#include <cstdint>

namespace hetero::runtime {

/// The least `maxPushConstantsSize` that Vulkan allows.
inline constexpr std::uint32_t kPushConstantBytes = 128;
inline constexpr std::uint32_t kFirstParameterOffset = 8;

/// Gives each parameter 4 or 8 bytes, at a multiple of that.
struct ParameterPacker {
  /// The offset of the next parameter, which has so many `bytes`.
  std::uint32_t add(std::uint32_t bytes) {
    std::uint32_t slot = bytes > 4 ? 8 : 4;
    std::uint32_t offset = (end + slot - 1) / slot * slot;
    end = offset + slot;
    return offset;
  }
  [[nodiscard]] bool fitsPushConstants() const {
    return end <= kPushConstantBytes;
  }

  std::uint32_t end = kFirstParameterOffset;
};

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_ARTIFACT_SHADERABI_H
