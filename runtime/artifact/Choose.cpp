#include "runtime/artifact/Choose.h"

#include "runtime/artifact/Shader.h"
#include "runtime/support/Errors.h"

#include <algorithm>
#include <charconv>

namespace hetero::runtime {
namespace {

/// These also ask whether the system saves the wider registers.
std::string_view hostLevel() {
  return kHostLevels[__builtin_cpu_supports("x86-64-v4")   ? 2
                     : __builtin_cpu_supports("x86-64-v3") ? 1
                                                           : 0];
}

/// The parts of a name such as `sm_90a` or `sm_80-opencl`.
struct ChipName {
  int capability = 0;
  bool isSpecific = false; ///< Its code loads on no other chip.
  bool throughOpenCL = false;
};

std::optional<ChipName> chipNamed(std::string_view name) {
  constexpr std::string_view prefix = "sm_";
  if (!name.starts_with(prefix))
    return std::nullopt;
  ChipName chip;
  auto [end, error] = std::from_chars(
      name.data() + prefix.size(), name.data() + name.size(), chip.capability);
  std::string_view suffix = name.substr(end - name.data());
  chip.isSpecific = suffix == "a";
  chip.throughOpenCL = suffix == kOpenCLSuffix;
  if (error != std::errc() ||
      !(suffix.empty() || chip.isSpecific || chip.throughOpenCL))
    return std::nullopt;
  return chip;
}

bool isSpirv(std::string_view target) {
  return target == "spirv-gpu" || target == "spirv-cpu";
}

/// What the device lacks for a variant of its own kind, or nothing.
std::string findLack(const Variant &variant, const TargetInfo &device) {
  if (variant.needsF64 && !device.hasF64)
    return "needs f64, which the device lacks";
  if (device.matrices)
    for (const Image &image : variant.images)
      if (std::string lack = Shader(image.bytes).findLack(*device.matrices);
          !lack.empty())
        return lack;
  for (const Launch &launch : variant.launches) {
    if (device.sharedBytes > 0 && launch.sharedBytes > device.sharedBytes)
      return concat("needs ", launch.sharedBytes,
                    " bytes of shared memory, and the device has ",
                    device.sharedBytes);
    if (device.maxThreads > 0 && launch.threads > device.maxThreads)
      return concat("needs ", launch.threads,
                    " threads to a block, and the device has ",
                    device.maxThreads);
  }
  return {};
}

[[noreturn]] void refuseDevice(const std::vector<Variant> &variants,
                               const TargetInfo &device) {
  std::string target = artifactTargetOf(device);
  // A target's last variant is its most modest.
  const Variant *last = nullptr;
  for (const Variant &variant : variants)
    last = runsOn(variant.target, target) ? &variant : last;
  if (last)
    fail(Error::Code::Unsupported, "the artifact's code for ", last->target,
         " ", findLack(*last, device));
  std::string others;
  for (std::size_t index = 0; index < variants.size(); ++index)
    if (index == 0 || variants[index].target != variants[index - 1].target)
      others +=
          concat(index == 0 ? ", only for " : ", ", variants[index].target);
  fail(Error::Code::Unsupported, "the artifact has no code for ", target,
       others, "; add ", target, " to the targets that it is compiled for");
}

/// Estimates were made for a usual device of their target.
void fitEstimates(Variant &variant, const TargetInfo &device, bool isCpu) {
  auto replace = [](double &usual, std::int64_t actual) {
    usual = actual > 0 ? static_cast<double>(actual) : usual;
  };
  for (cost::Estimate &estimate : variant.estimates)
    if (auto *gpu = std::get_if<cost::Profile>(&estimate.profile)) {
      replace(gpu->multiprocessors, device.multiprocessors);
      replace(gpu->gigabytesPerSecond, device.gigabytesPerSecond);
    } else if (isCpu) {
      replace(std::get<cost::LinearProfile>(estimate.profile).workers,
              device.multiprocessors);
    }
}

bool isRightFor(const Variant &variant, const Guard &arguments) {
  // A program of several ops has temporaries even in its leanest form.
  bool isLean = !variant.guard.mayUseWorkspace || variant.temporaries.empty();
  return (arguments.mayUseWorkspace || isLean) &&
         std::ranges::equal(variant.guard.views, arguments.views, subsumes);
}

bool isMeantFor(const Variant &variant, const Guard &arguments) {
  for (const SizeRange &meant : variant.guard.ranges)
    for (const SizeRange &given : arguments.ranges)
      if (meant.input == given.input && meant.axis == given.axis &&
          (given.max < meant.min || given.min > meant.max))
        return false;
  return true;
}

} // namespace

std::string artifactTargetOf(const TargetInfo &device) {
  if (device.name == "host")
    return std::string(hostLevel());
  return concat(device.name, device.throughOpenCL ? kOpenCLSuffix : "");
}

bool runsOn(std::string_view code, std::string_view device) {
  if (auto needed = chipNamed(code), given = chipNamed(device); needed && given)
    return needed->throughOpenCL == given->throughOpenCL &&
           (needed->isSpecific ? code == device
                               : needed->capability <= given->capability);
  if (auto level = std::ranges::find(kHostLevels, device);
      level != kHostLevels.end())
    return std::ranges::find(kHostLevels, code) <= level;
  return (isSpirv(code) && isSpirv(device)) ||
         (code == "vulkan" && device == code);
}

std::vector<Variant> keepRunnable(std::vector<Variant> variants,
                                  const TargetInfo &device) {
  std::string target = artifactTargetOf(device);
  bool isSoftware = target == "vulkan" && device.simdBytes != 0;
  std::string_view own = isSoftware ? kSoftwareVulkan : target;
  auto canRun = [&](const Variant &variant) {
    return (runsOn(variant.target, target) ||
            (isSoftware && variant.target == own)) &&
           findLack(variant, device).empty();
  };
  if (std::ranges::none_of(variants, canRun))
    refuseDevice(variants, device);
  std::erase_if(variants, std::not_fn(canRun));
  // SPIR-V that is meant for another kind of device is a last resort.
  if ((isSpirv(target) || isSoftware) &&
      std::ranges::count(variants, own, &Variant::target) > 0)
    std::erase_if(variants, [&](const Variant &variant) {
      return variant.target != own;
    });
  for (Variant &variant : variants)
    fitEstimates(variant, device,
                 device.name == "host" || variant.target == "spirv-cpu");
  return variants;
}

// Code with no unit axis reads every stride at run time, so it also takes the
// strides of 0 and 1 that `classify` gives to axes of size 1. Code with one
// never reads that axis's stride, and its alignment is about the others; so
// the axes must agree.
bool subsumes(const ViewClass &assumed, const ViewClass &actual) {
  if (assumed.unitAxis != actual.unitAxis)
    return assumed == ViewClass{};
  return (actual.aligned || !assumed.aligned) &&
         (actual.whole || !assumed.whole) && (actual.joins || !assumed.joins);
}

std::optional<std::size_t> chooseVariant(std::span<const Variant> variants,
                                         const Guard &arguments) {
  std::optional<std::size_t> first;
  for (std::size_t index = 0; index < variants.size(); ++index) {
    if (!isRightFor(variants[index], arguments))
      continue;
    bool isMeant = isMeantFor(variants[index], arguments);
    if (isMeant || !first)
      first = index;
    if (isMeant)
      break;
  }
  if (!first || variants[*first].estimates.empty())
    return first;

  const Variant &leader = variants[*first];
  std::vector<std::size_t> menu;
  for (std::size_t index = *first;
       index < variants.size() && variants[index].guard == leader.guard &&
       variants[index].target == leader.target;
       ++index)
    if (!variants[index].estimates.empty() &&
        isRightFor(variants[index], arguments))
      menu.push_back(index);
  return menu[cost::pickEntry(
      menu, freeSizesOf(arguments),
      [&](std::size_t index) { return std::span(variants[index].estimates); })];
}

} // namespace hetero::runtime
