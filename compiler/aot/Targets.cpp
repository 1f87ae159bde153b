#include "compiler/aot/Targets.h"

#include "dialects/hetero/Target.h"
#include "runtime/artifact/Choose.h"
#include "runtime/support/Errors.h"

#include "llvm/ADT/STLExtras.h"

namespace hetero::aot {
namespace {

using runtime::kHostLevels;
using runtime::TargetInfo;

constexpr int64_t kKiB = 1024;
/// What every NVIDIA chip has, and all that NVIDIA's OpenCL offers.
constexpr int64_t kLeastNvidiaShared = 48 * kKiB;
/// PoCL offers the size of the L2 cache. OpenCL promises only 32 KiB.
constexpr int64_t kRoomyCpuShared = 256 * kKiB;

TargetInfo withShared(TargetInfo info, int64_t bytes) {
  info.sharedBytes = bytes;
  return info;
}

/// Each level doubles the width of the vector registers.
TargetFamily hostTarget(size_t level) {
  std::string name(kHostLevels[level]);
  TargetInfo info{.name = "host", .simdBytes = int64_t{16} << level};
  return {name, name, {info}, info, /*profitsFromAlignment=*/false};
}

TargetFamily nvidiaTarget(const ir::Target &chip, bool throughOpenCL) {
  TargetInfo usual{.name = chip.name(), .throughOpenCL = throughOpenCL};
  TargetInfo least = withShared(usual, kLeastNvidiaShared);
  TargetFamily target{.name = runtime::artifactTargetOf(usual),
                      .tiers = {throughOpenCL ? least : usual},
                      .least = least};
  // A later chip runs this code, but a consumer card has less shared memory.
  if (auto consumer = ir::Target::named("sm_120");
      consumer && consumer->sharedBytes < chip.sharedBytes && !chip.hopper &&
      !throughOpenCL)
    target.tiers.push_back(withShared(usual, consumer->sharedBytes));
  return target;
}

/// Cooperative matrices as NVIDIA has them; then only those that most makers'
/// drivers have; then none. The least is what Vulkan promises.
TargetFamily vulkanTarget() {
  TargetInfo usual{.name = "vulkan"};
  TargetInfo common = withShared(usual, 32 * kKiB);
  common.matrices = {
      .subgroupThreads = 32, .shape = {16, 16}, .depths = {16, 0, 16}};
  TargetInfo plain = withShared(usual, 32 * kKiB);
  plain.maxThreads = 256;
  plain.accumulatorRegisters = 32;
  plain.matrices.emplace();
  TargetInfo least = withShared(plain, 16 * kKiB);
  least.maxThreads = 128;
  return {.name = usual.name, .tiers = {usual, common, plain}, .least = least};
}

/// Lavapipe may crash on a GPU's code: see `hiddenZero` in ShaderMemory.cpp. It
/// is meant for tests, so right results are enough for it.
TargetFamily softwareVulkanTarget() {
  TargetInfo least = vulkanTarget().least;
  least.simdBytes = 32;
  return {.name = std::string(runtime::kSoftwareVulkan), .least = least};
}

TargetFamily resolve(llvm::StringRef name) {
  if (const auto *level = llvm::find(kHostLevels, std::string_view(name));
      level != kHostLevels.end())
    return hostTarget(level - kHostLevels.begin());
  llvm::StringRef base = name;
  bool throughOpenCL = base.consume_back(runtime::kOpenCLSuffix);
  std::optional<ir::Target> known = ir::Target::named(base);
  bool isNvidia = known && known->kind == ir::Target::Kind::Nvidia;
  if (!known || (throughOpenCL && (!isNvidia || known->hopper)))
    runtime::refuse("unknown target '", name.str(), "'; the targets are ",
                    ir::Target::knownNames().str(),
                    "; and for an artifact also sm_75-opencl and later, "
                    "x86-64, x86-64-v3 and x86-64-v4");
  if (isNvidia)
    return nvidiaTarget(*known, throughOpenCL);
  if (known->isVulkan())
    return vulkanTarget();
  TargetInfo usual{.name = name.str()};
  TargetFamily target{.name = usual.name,
                      .tiers = {usual},
                      .least = usual,
                      .profitsFromAlignment = !known->isCpu()};
  if (known->isCpu())
    target.tiers = {withShared(usual, kRoomyCpuShared), usual};
  return target;
}

} // namespace

std::vector<TargetFamily>
resolveTargets(const std::vector<std::string> &names) {
  if (names.empty())
    runtime::refuse("an artifact needs at least one target");
  std::vector<TargetFamily> targets;
  auto add = [&](TargetFamily target) {
    if (std::ranges::count(targets, target.name, &TargetFamily::name) == 0)
      targets.push_back(std::move(target));
  };
  for (const std::string &name : names)
    if (name != "host")
      add(resolve(name));
  if (llvm::is_contained(names, "vulkan"))
    add(softwareVulkanTarget());
  if (llvm::is_contained(names, "host"))
    for (size_t level = 0; level < kHostLevels.size(); ++level) {
      TargetFamily target = hostTarget(level);
      // Processors without AVX2 are rare: right results are enough for them.
      if (level == 0)
        target.tiers.clear();
      add(std::move(target));
    }

  const std::vector<TargetFamily> all = targets;
  std::ranges::sort(targets, std::greater(), [&](const TargetFamily &device) {
    return llvm::count_if(all, [&](const TargetFamily &code) {
      return runtime::runsOn(code.name, device.name);
    });
  });
  return targets;
}

} // namespace hetero::aot
