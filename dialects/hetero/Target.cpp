#include "dialects/hetero/Target.h"

#include "llvm/ADT/STLExtras.h"

namespace hetero::ir {
namespace {

constexpr int64_t kKiB = 1024;
constexpr int64_t kMiB = kKiB * kKiB;

/// Shared memory is the opt-in limit of a block, from the CUDA programming
/// guide's table of compute capabilities. The rest describes a common card.
struct Chip {
  int64_t capability, sharedKiB, multiprocessors, cacheMiB, gigabytesPerSecond;
};
constexpr Chip kChips[] = {
    {75, 64, 40, 4, 320},       {80, 163, 108, 40, 1900},
    {86, 99, 82, 6, 930},       {87, 163, 16, 4, 200},
    {89, 99, 128, 72, 1000},    {90, 227, 132, 50, 3350},
    {100, 227, 148, 126, 8000}, {103, 227, 148, 126, 8000},
    {110, 227, 20, 32, 270},    {120, 99, 170, 96, 1790},
    {121, 99, 48, 24, 270},
};

std::optional<Target> nvidiaTarget(llvm::StringRef name) {
  Target target;
  target.kind = Target::Kind::Nvidia;
  target.hopper = name == "90a";
  if (name.drop_back(target.hopper).getAsInteger(10, target.chip))
    return std::nullopt;
  // A chip that the table lacks runs the code of the one before it.
  const Chip *match = nullptr;
  for (const Chip &chip : kChips)
    if (chip.capability <= target.chip)
      match = &chip;
  if (!match || target.chip > 999)
    return std::nullopt;
  target.sharedBytes =
      (match->capability == target.chip ? match->sharedKiB : 48) * kKiB;
  target.multiprocessors = match->multiprocessors;
  target.maxThreads = 1024;
  target.parameterBytes = 4 * kKiB;
  target.cacheBytes = match->cacheMiB * kMiB;
  target.gigabytesPerSecond = match->gigabytesPerSecond;
  return target;
}

} // namespace

std::optional<Target> Target::named(llvm::StringRef name) {
  if (name.consume_front("sm_"))
    return nvidiaTarget(name);
  // OpenCL's full profile promises 32 KiB of local memory and 1 KiB of
  // parameters.
  if (name == "spirv-gpu")
    return Target{.kind = Kind::SpirvGpu,
                  .opencl = true,
                  .multiprocessors = 32,
                  .sharedBytes = 32 * kKiB,
                  .maxThreads = 256,
                  .parameterBytes = kKiB,
                  .cacheBytes = 4 * kMiB,
                  .gigabytesPerSecond = 400};
  // What NVIDIA's GPUs offer since Ampere, and AMD's nearly so since RDNA 3.
  if (name == "vulkan")
    return Target{.kind = Kind::Vulkan,
                  .multiprocessors = 48,
                  .sharedBytes = 48 * kKiB,
                  .maxThreads = 1024,
                  .parameterBytes = kKiB,
                  .cacheBytes = 4 * kMiB,
                  .gigabytesPerSecond = 480,
                  .sharedPoolBytes = 96 * kKiB,
                  .accumulatorRegisters = 128,
                  .subgroupThreads = 32,
                  .matrixShape = {16, 16},
                  .matrixDepths = {16, 16, 32}};
  if (name != "spirv-cpu" && name != "host")
    return std::nullopt;
  bool host = name == "host";
  return Target{.kind = host ? Kind::Host : Kind::SpirvCpu,
                .opencl = !host,
                .multiprocessors = 8,
                .sharedBytes = (host ? 1024 : 32) * kKiB,
                .maxThreads = host ? 1 : 1024,
                .parameterBytes = host ? kMiB : kKiB,
                .simdBytes = 32,
                .cacheBytes = 8 * kMiB,
                .gigabytesPerSecond = 40};
}

llvm::StringRef Target::knownNames() {
  return "sm_75 and later (sm_90a for Hopper), vulkan, spirv-gpu, spirv-cpu "
         "and host";
}

std::string Target::name() const {
  switch (kind) {
  case Kind::Nvidia:
    return "sm_" + std::to_string(chip) + (hopper ? "a" : "");
  case Kind::SpirvGpu:
    return "spirv-gpu";
  case Kind::SpirvCpu:
    return "spirv-cpu";
  case Kind::Host:
    return "host";
  case Kind::Vulkan:
    return "vulkan";
  }
  return {};
}

llvm::hash_code hash_value(const Target &target) { // NOLINT: LLVM's name.
  return llvm::hash_combine(target.kind, target.chip, target.sharedBytes);
}

} // namespace hetero::ir
