// How much of a multiprocessor each kernel takes.

#ifndef HETERO_EXPLORE_REPORT_USAGE_H
#define HETERO_EXPLORE_REPORT_USAGE_H

#include "explore/report/Report.h"
#include "hetero/Device.h"

namespace hetero::explore {

/// One for each launch. The figures for PTX come from the CUDA driver, or else
/// from ptxas if it is on the PATH; the rest are the planner's.
std::vector<KernelUsage> findUsage(const runtime::Variant &variant,
                                   const runtime::TargetInfo &target,
                                   const std::optional<Device> &device);

} // namespace hetero::explore

#endif // HETERO_EXPLORE_REPORT_USAGE_H
