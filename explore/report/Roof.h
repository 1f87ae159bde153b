// The most that a device can compute and move.

#ifndef HETERO_EXPLORE_REPORT_ROOF_H
#define HETERO_EXPLORE_REPORT_ROOF_H

#include "explore/report/Report.h"
#include "hetero/Device.h"

namespace hetero::explore {

Roof findRoof(const Tilings &plan, const std::optional<Device> &device);

} // namespace hetero::explore

#endif // HETERO_EXPLORE_REPORT_ROOF_H
