// Which of an artifact's variants runs, on a device and for some arguments.

#ifndef HETERO_RUNTIME_ARTIFACT_CHOOSE_H
#define HETERO_RUNTIME_ARTIFACT_CHOOSE_H

#include "hetero/Export.h"
#include "runtime/artifact/Artifact.h"
#include "runtime/artifact/TargetInfo.h"

#include <array>
#include <optional>
#include <span>
#include <string_view>

namespace hetero::runtime {

/// The targets of host code: the levels of the x86-64 ABI, oldest first.
inline constexpr std::array<std::string_view, 3> kHostLevels{
    "x86-64", "x86-64-v3", "x86-64-v4"};

/// Ends the name of an `sm_` target that is reached through OpenCL.
inline constexpr std::string_view kOpenCLSuffix = "-opencl";

/// The part of the target `vulkan` that is for drivers that run on the CPU.
inline constexpr std::string_view kSoftwareVulkan = "vulkan-cpu";

/// A device's target as artifacts name it. The host's is its highest level.
HETERO_API std::string artifactTargetOf(const TargetInfo &device);

/// Both are names of targets. One that this release does not know runs nowhere.
HETERO_API bool runsOn(std::string_view code, std::string_view device);

/// The variants that can run on a device, in the order in which they are tried.
/// Throws `Unsupported`, with the reasons, if there is none.
HETERO_API std::vector<Variant> keepRunnable(std::vector<Variant> variants,
                                             const TargetInfo &device);

/// Whether code that assumes `assumed` is right for a view that is `actual`.
HETERO_API bool subsumes(const ViewClass &assumed, const ViewClass &actual);

/// The first variant that is right for the arguments and meant for their sizes;
/// or else the first that is right. If that one has estimates, it starts a menu
/// of variants with the same target and guard, and the cost model picks one.
HETERO_API std::optional<std::size_t>
chooseVariant(std::span<const Variant> variants, const Guard &arguments);

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_ARTIFACT_CHOOSE_H
