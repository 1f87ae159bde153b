// What a cache entry's name is a digest of: all that its code depends on.

#ifndef HETERO_COMPILER_CACHE_KEY_H
#define HETERO_COMPILER_CACHE_KEY_H

#include "hetero/Device.h"
#include "runtime/artifact/Artifact.h"
#include "runtime/artifact/TargetInfo.h"

namespace hetero::cache {

/// What the variants of one kernel have in common.
struct HETERO_API Origin {
  /// The ELF build id of this library, which holds all of MLIR and LLVM too.
  std::string compiler;
  /// The host's processor and its features, for a device that is a CPU.
  std::string processor;
  DeviceInfo device;
  runtime::TargetInfo target;
  /// The program's bytecode, after the front end.
  std::string_view program;

  /// Throws if the library has no build id.
  static Origin of(const Device &device, std::string_view program);

  [[nodiscard]] std::string digest() const;
};

/// What sets one variant apart.
struct HETERO_API VariantRequest {
  runtime::Guard guard;
  std::string schedule;
  std::string pipeline;
  std::string menuEntry;

  bool operator==(const VariantRequest &) const = default;

  /// Gives 64 hexadecimal digits, from an `Origin::digest`.
  [[nodiscard]] std::string key(std::string_view origin) const;
};

} // namespace hetero::cache

#endif // HETERO_COMPILER_CACHE_KEY_H
