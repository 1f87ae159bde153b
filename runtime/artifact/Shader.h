// What a SPIR-V module for Vulkan asks of a device, read from the module
// itself.

#ifndef HETERO_RUNTIME_ARTIFACT_SHADER_H
#define HETERO_RUNTIME_ARTIFACT_SHADER_H

#include "runtime/artifact/TargetInfo.h"

#include <string_view>
#include <vector>

namespace hetero::runtime {

/// The capabilities that Hetero uses and that a device may lack, by their
/// numbers in the SPIR-V specification.
enum class ShaderCapability : std::uint16_t {
  Float16 = 9,
  Float64 = 10,
  Int16 = 22,
  Int8 = 39,
  SharedMemory8Bit = 4429,
  SharedMemory16Bit = 4430,
  Storage16Bit = 4433,
  Storage8Bit = 4448,
  DenormPreserve = 4464,
  RoundingModeRte = 4467,
};

/// An execution mode that fixes how floats of one width behave.
struct FloatControl {
  ShaderCapability capability; ///< `DenormPreserve` or `RoundingModeRte`.
  std::uint32_t bits;
};

class Shader {
public:
  /// Throws `Unsupported` unless `bytes` are SPIR-V for Vulkan. It reads only
  /// the declarations, and leaves the rest to the driver.
  explicit Shader(std::string_view bytes);

  [[nodiscard]] bool uses(ShaderCapability capability) const;
  /// What a device with these `matrices` lacks for it, or nothing.
  [[nodiscard]] std::string findLack(const MatrixSupport &matrices) const;
  /// Its code, with the `controls` on every kernel. A module cannot state them
  /// itself, since a device that lacks one would have to refuse it.
  [[nodiscard]] std::vector<std::uint32_t>
  codeWith(const std::vector<FloatControl> &controls) const;

  struct EntryPoint {
    std::uint32_t id = 0;
    std::string name;
  };
  std::vector<EntryPoint> kernels;
  /// The cooperative matrices that it multiplies. All is 0 if there are none.
  MatrixSupport matrices;

private:
  std::vector<std::uint32_t> words, capabilities;
  std::size_t afterEntryPoints = 0; ///< An index into `words`.
};

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_ARTIFACT_SHADER_H
