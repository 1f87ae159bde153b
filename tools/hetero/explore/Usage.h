// How much of a multiprocessor each kernel takes.

#ifndef HETERO_TOOLS_HETERO_EXPLORE_USAGE_H
#define HETERO_TOOLS_HETERO_EXPLORE_USAGE_H

#include "hetero/Device.h"
#include "tools/hetero/explore/Report.h"

namespace hetero::tool {

/// One for each launch. The figures for PTX come from the CUDA driver, or else
/// from ptxas if it is on the PATH; the rest are the planner's.
std::vector<Usage> findUsage(const runtime::Variant &variant,
                             const runtime::TargetInfo &target,
                             const std::optional<Device> &device);

} // namespace hetero::tool

#endif // HETERO_TOOLS_HETERO_EXPLORE_USAGE_H
