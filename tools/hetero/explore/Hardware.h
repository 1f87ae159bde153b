// What a device can do at most, and how much of it a kernel takes.

#ifndef HETERO_TOOLS_HETERO_EXPLORE_HARDWARE_H
#define HETERO_TOOLS_HETERO_EXPLORE_HARDWARE_H

#include "hetero/Device.h"
#include "tools/hetero/explore/Report.h"

namespace hetero::tool {

/// One for each launch. The figures for PTX come from the CUDA driver, or else
/// from ptxas if it is on the PATH; the rest are the planner's.
std::vector<Usage> findUsage(const runtime::Variant &variant,
                             const runtime::TargetInfo &target,
                             const std::optional<Device> &device);

Roof findRoof(const codegen::Plan &plan, const std::optional<Device> &device);

} // namespace hetero::tool

#endif // HETERO_TOOLS_HETERO_EXPLORE_HARDWARE_H
